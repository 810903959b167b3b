"""Whether two stored templates can be told to show one person (Gomez-Barrero et al., 2018)."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from scipy.linalg import qr

from engine.core.arrays import Doubles, Floats, Integers
from engine.core.progress import Progress
from engine.core.workers import blocks, run_all, run_detached
from engine.data.splits import stream
from engine.metrics.rates import MIN_GENUINE
from engine.pairwise.counting import Block
from engine.pairwise.scorers import Scorer
from engine.pairwise.tiles import score_pairs
from engine.privacy.attacks import directions, products
from engine.verification.experiment import sample_pairs

BINS = 100
_PAIRS = 400_000
_COMPONENTS = (24, 64, 128)
_BLOCK_ROWS = 512
MATCHING, COMPONENTS, RECOVERED = "matching", "components", "recovered"


@dataclass(frozen=True, eq=False)
class Linkability:
    """The score densities of mated and non-mated templates, with D(s) and its mean D_sys."""

    d_sys: float
    edges: Doubles
    mated: Doubles  # densities
    non_mated: Doubles
    local: Doubles  # D(s); NaN where no pair fell
    mated_pairs: int
    non_mated_pairs: int


class Linker:
    """Tries to link templates, always on the same sample of pairs."""

    def __init__(self, scorer: Scorer, people: Integers, seed: int, progress: Progress) -> None:
        """`scorer` may be any that has a row and a column for each of `people`."""
        block, random = Block(scorer, np.arange(len(people))), stream(seed, "links")
        first, second = run_detached(lambda: sample_pairs(block, people, _PAIRS, random), progress)
        order = np.argsort(first, kind="stable")
        self._first, self._second, self._seed = first[order], second[order], seed
        self._mated = people[self._first] == people[self._second]

    def link(
        self, scorer: Scorer, templates: Floats, recovered: Floats | None, progress: Progress
    ) -> Mapping[str, Linkability]:
        """The result of each attack. There is none if either kind of pair is too rare.

        Args:
            scorer: Compares the stored templates with each other.
            templates: The same as centred numbers, n × w.
            recovered: The unit embeddings that were recovered from them, if any.
            progress: Reports the advance, and can cancel.
        """
        if min(self._mated.sum(), (~self._mated).sum()) < MIN_GENUINE:
            return {}
        scores = score_pairs(scorer, self._first, self._second, progress)
        found = {MATCHING: linkability(scores[self._mated], scores[~self._mated], scorer.steps)}
        progress = progress.quiet()
        leading = _leading_components(templates, stream(self._seed, "components"), progress)
        counts = {min(count, leading.shape[1]) for count in _COMPONENTS}
        tried = (
            self._by_cosine(directions(leading[:, :n].copy()), progress) for n in sorted(counts)
        )
        found[COMPONENTS] = max(tried, key=lambda one: one.d_sys)
        if recovered is not None:
            found[RECOVERED] = self._by_cosine(recovered, progress)
        return found

    def _by_cosine(self, unit: Floats, progress: Progress) -> Linkability:
        # A product of whole blocks is several times quicker than gathering the pairs' rows.
        def score(rows: slice) -> Floats:
            pairs = slice(*self._first.searchsorted([rows.start, rows.stop]))
            cosines = unit[rows] @ unit[rows.start :].T
            first, second = self._first[pairs], self._second[pairs]
            return np.asarray(cosines[first - rows.start, second - rows.start])

        scores = np.concatenate(run_all(score, blocks(len(unit), _BLOCK_ROWS), progress))
        return linkability(scores[self._mated].astype(float), scores[~self._mated].astype(float))


def _leading_components(centred: Floats, random: np.random.Generator, progress: Progress) -> Floats:
    """The rows along their first principal axes, by subspace iteration. Noise lies in the rest."""
    count = min(_COMPONENTS[-1], *centred.shape)
    axes = random.standard_normal((count, centred.shape[1]), np.float32)
    for _ in range(3):
        spanning = products(centred, axes, progress).astype(np.float64, order="F")
        # NumPy's would hold the interpreter, as it does for up to 500 columns.
        rows = qr(spanning, mode="economic", overwrite_a=True)[0].astype(np.float32, order="C")
        axes = products(centred.T, rows.T, progress).T
    turn = np.linalg.eigh(axes @ axes.T)[1][:, ::-1]
    return products(centred, directions(turn.T @ axes), progress)


def linkability(mated: Doubles, non_mated: Doubles, steps: int | None = None) -> Linkability:
    """Compute D_sys from scores. With `steps` they are multiples of 1 / steps, between edges."""
    edges = np.histogram_bin_edges(np.concatenate([mated, non_mated]), BINS)
    if steps:
        after = np.ceil(np.round(edges * steps, 6))
        after[-1] += 1
        edges = (np.unique(after) - 0.5) / steps
    same, different = (np.histogram(side, edges, density=True)[0] for side in (mated, non_mated))
    with np.errstate(invalid="ignore"):
        local = np.maximum(0, (same - different) / (same + different))  # 2 LR / (1 + LR) − 1
    d_sys = float(np.nansum(local * same * np.diff(edges)))
    return Linkability(d_sys, edges, same, different, local, len(mated), len(non_mated))
