"""The checks of `--self-test` that need no window."""
