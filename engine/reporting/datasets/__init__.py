"""How a dataset was read, in words."""
