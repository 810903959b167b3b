"""The pages of the Capacity tab."""
