"""The steps of build.spec."""
