"""The one tile loop and its kernels. Nothing else compares many rows with many."""
