"""Opening datasets and photos."""
