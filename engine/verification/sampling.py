"""A seeded sample of a block's pairs, for methods that are too slow to score them all."""

import numpy as np

from engine.arrays import Integers
from engine.pairwise.counting import Block


def sample_pairs(
    block: Block, codes: Integers, count: int, random: np.random.Generator
) -> tuple[Integers, Integers]:
    """Places in the block of about `count` impostor pairs, and of up to as many genuine ones."""
    rows, columns = codes[block.references], codes[block.columns]
    draws = 2 * count if block.upper else count  # half of them land below the diagonal
    cells = _draw(len(rows) * len(columns), draws, random)
    anyone = np.array(np.divmod(cells, len(columns)))
    impostor = anyone[:, rows[anyone[0]] != columns[anyone[1]]]
    references, probes = np.hstack([_genuine(rows, columns, draws, random), impostor])
    wanted = references < probes if block.upper else slice(None)
    return references[wanted], probes[wanted]


def _genuine(
    rows: Integers, columns: Integers, draws: int, random: np.random.Generator
) -> Integers:
    """Number each row's genuine partners one after another, and draw from those numbers."""
    order = np.argsort(columns, kind="stable")
    first, after = (np.searchsorted(columns[order], rows, side) for side in ("left", "right"))
    starts = np.cumulative_sum(after - first, include_initial=True)
    drawn = _draw(int(starts[-1]), draws, random)
    references = np.searchsorted(starts, drawn, "right") - 1
    return np.array([references, order[first[references] + drawn - starts[references]]])


def _draw(population: int, count: int, random: np.random.Generator) -> Integers:
    return np.sort(random.choice(population, min(count, population), replace=False))
