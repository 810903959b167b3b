"""How many different people a face generator can make, and how far to trust the figure."""
