"""Photos of faces, turned into a `Dataset` by models that the user chooses."""
