"""From photos or rows to samples."""
