"""Fitting good lessons: what a variant has in common, and how its frames are recognised."""
