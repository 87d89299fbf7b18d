"""gpnd-runtime, and what all commands share."""
