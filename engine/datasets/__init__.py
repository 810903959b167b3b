"""Whatever users bring, turned into one `Dataset`."""
