"""Repeatable work: what was run on which inputs, saved and run again."""
