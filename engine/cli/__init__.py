"""The command line: arguments to settings, results to text or JSON."""
