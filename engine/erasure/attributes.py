"""Whether an attribute is a quantity, such as age, or a set of groups, such as gender."""

from engine.arrays import Doubles
from engine.datasets.labels import Labels

_MOST_NUMBERED_GROUPS = 10


def quantities(labels: Labels) -> Doubles | None:
    """Each row's number, or None for groups. A few distinct numbers are codes for groups."""
    return labels.numbers if len(labels.values) > _MOST_NUMBERED_GROUPS else None
