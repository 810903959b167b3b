"""How many different people a face generator can make, and how far to trust the figure.

The bound is measured by `job` and derived by `estimates`. Each further analysis is a part: a name
in `settings.PARTS`, with a module of that name here and another in `reports`.
"""
