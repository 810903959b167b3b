"""The pages that measure what templates leak."""
