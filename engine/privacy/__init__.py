"""What templates leak, and other protection schemes to compare with."""
