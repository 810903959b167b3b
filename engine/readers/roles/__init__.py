"""What each field of a file is used for."""
