"""Error rates as charts, tables and JSON, and the documents of evaluations."""
