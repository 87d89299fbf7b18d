"""The model folder: what it holds, how it is written, and its formats."""
