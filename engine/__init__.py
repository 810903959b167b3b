"""All of Antipode's logic. Nothing here imports Qt or pyplot."""

__version__ = "0.1.0"
