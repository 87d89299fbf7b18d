"""What tells that a station needs a person."""
