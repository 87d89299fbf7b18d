"""From prepared frames to log densities."""
