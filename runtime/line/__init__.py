"""Running on a line: sources, a loop and outputs."""
