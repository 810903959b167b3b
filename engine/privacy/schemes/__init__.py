"""Other ways to protect embeddings. They serve comparisons only, and never a gallery."""
