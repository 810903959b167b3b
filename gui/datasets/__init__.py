"""Opening datasets and choosing among the open ones."""
