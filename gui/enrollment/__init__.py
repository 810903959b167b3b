"""The pages of the Enrollment tab."""
