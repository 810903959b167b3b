"""The pages of the Verification tab."""
