"""Other systems' score files."""
