"""The HTTP server, its two APIs and the live page."""
