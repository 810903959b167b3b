"""The ways to protect and compare faces."""
