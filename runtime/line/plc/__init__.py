"""The handshake with a PLC, and its protocols."""
