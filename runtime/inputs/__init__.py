"""From a file, an array or a row to a prepared frame."""
