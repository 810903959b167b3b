"""The scores of other systems as a document."""
