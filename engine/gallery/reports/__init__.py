"""This feature's results as documents and as JSON."""
