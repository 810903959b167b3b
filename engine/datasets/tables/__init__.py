"""Delimited text and workbooks as cells, for datasets, score files and pair lists alike."""
