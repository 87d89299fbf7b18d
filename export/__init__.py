"""A checkpoint in, a model folder out. `export.export.export` is the way in."""
