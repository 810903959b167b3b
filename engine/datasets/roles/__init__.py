"""Which of a file's fields are features, identities, file names and attributes."""
