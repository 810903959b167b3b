"""Saved studies, and what it takes to repeat a result."""
