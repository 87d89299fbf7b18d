"""Which frames get a verdict."""
