"""Error curves, thresholds and intervals."""
