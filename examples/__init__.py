"""Runnable examples, and the synthetic parts that they and the tests use."""
