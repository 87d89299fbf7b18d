"""The arithmetic of thresholds and error rates."""
