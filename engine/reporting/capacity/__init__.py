"""Capacity results as documents and JSON."""
