"""Error rates from the scores of other systems."""
