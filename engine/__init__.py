"""All of Antipode's logic. Nothing here imports Qt or pyplot."""

__version__ = "0.2.0"
