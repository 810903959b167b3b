"""From embeddings to positive and negative templates, and the scores between them."""
