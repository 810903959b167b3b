"""Audits and trade-offs as documents and as JSON."""
