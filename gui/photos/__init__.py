"""Choosing the models and rules with which photos are read."""
