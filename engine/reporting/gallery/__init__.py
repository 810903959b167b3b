"""Galleries, enrollments, verifications and searches as documents and as JSON."""
