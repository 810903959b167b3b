"""Removing attributes such as gender from embeddings, before they are encoded."""
