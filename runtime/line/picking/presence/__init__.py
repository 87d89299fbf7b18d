"""One frame for each part that passes, with no trigger."""
