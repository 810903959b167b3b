"""Saving and reopening the state of the work."""
