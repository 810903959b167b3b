"""Results turned into documents, and documents into figures, text and reports."""
