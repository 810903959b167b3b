"""The pages that work on the open gallery."""
