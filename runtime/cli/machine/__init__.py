"""The commands that look at this machine: its cameras, its speed and its providers."""
