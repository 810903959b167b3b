"""Datasets, their labels, and splits of their people."""
