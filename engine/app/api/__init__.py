"""The Python API: a thin layer over the jobs that the window and the command line run."""
