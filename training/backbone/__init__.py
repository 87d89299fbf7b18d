"""The pretrained network that describes cells."""
