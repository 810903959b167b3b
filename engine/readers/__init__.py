"""From files to datasets, scores and pair lists."""
