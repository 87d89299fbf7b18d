"""The autoencoder, its objectives and its loop."""
