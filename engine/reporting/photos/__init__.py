"""Results of reading photos, as documents."""
