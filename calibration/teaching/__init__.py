"""Learning from photos whose verdicts were wrong, with NumPy and SciPy alone."""
