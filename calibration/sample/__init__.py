"""The labelled frames, and whether they can be trusted."""
