"""A result as people see it: heat, regions and text."""
