"""The ways in: the command line, studies and the Python API."""
