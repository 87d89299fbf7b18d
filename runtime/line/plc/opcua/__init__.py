"""The handshake by OPC UA."""
