"""Industrial cameras, through harvesters and their vendor's GenTL producer."""
