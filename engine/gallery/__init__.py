"""The encrypted store of negative templates, and enrolling, verifying and searching with it."""
