"""Results as plain data, and as text, figures and reports. It knows no feature."""
