"""Whether labels fit their faces: a person's rows show one face, and no face has two names."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from engine.core.arrays import Doubles, Floats, Integers, Mask
from engine.core.errors import InputError
from engine.core.progress import Progress
from engine.data.dataset import Dataset, mean_faces
from engine.gallery.contents import Contents
from engine.gallery.evidence import samples, with_newcomers
from engine.gallery.same_faces import NOBODY, earlier_owners, enrolled_owners
from engine.gallery.score_counts import ScoreCounts
from engine.gallery.settings import MAIN_SCORE
from engine.methods.negation import negate_securely
from engine.pairwise.extremes import widest_within_groups
from engine.pairwise.packing import PackedTemplates
from engine.pairwise.scorers import PositiveScorer
from engine.pairwise.tiles import score_matrix, score_pairs

_MAX_PARTNERS = 15  # of its person's other rows, a row is compared with so many
_MIN_PEOPLE, _MAX_PEOPLE = 10, 300  # for a batch to show how alike its strangers are
_PEOPLE_SAMPLED = 1000  # at least, of a large batch, to show how alike one person's rows are
_MIN_PAIRS = 40
_MAX_LUCK = 0.001
# The spread of agreement between strangers' positives, times k. It is that of cosines of 0.13.
_USUAL_SPREAD = 0.11


@dataclass(frozen=True, eq=False)
class Checked:
    """The templates of the people who have rows left, and what speaks against their labels."""

    persons: Integers  # each one's place among the groups that were checked
    groups: list[Integers]  # the rows that each template is the mean of
    positives: PackedTemplates
    negatives: PackedTemplates
    strays: Integers  # rows that were left out, since they do not show their person
    owners: dict[int, int]  # see `_second_names`

    @property
    def undoubted(self) -> Integers:
        """The places of those whose face has no other name."""
        return np.delete(np.arange(len(self.groups)), list(self.owners))


def check_labels(
    contents: Contents, data: Dataset, groups: Sequence[Integers], trusted: bool, progress: Progress
) -> Checked:
    """Make a template of each group of rows, and compare it with the others and the gallery's.

    If the labels are `trusted`, no row is left out.
    """
    voting, averaging, encoding, negating, searching = progress.named("Checking the labels").split(
        0 if trusted else len(data) / max(1, len(groups)), 0.3, 1, 0.3, 1
    )
    strays = np.zeros(0, np.int64) if trusted else _stray_rows(contents, data, groups, voting)
    stray = np.isin(np.arange(len(data)), strays)
    left = [rows[~stray[rows]] for rows in groups]
    _require_fitting_labels(data, groups, left)
    # Of two names for one face, the one with more rows stands, or else the earlier.
    persons = sorted(
        (person for person, rows in enumerate(left) if len(rows)),
        key=lambda person: (-len(left[person]), left[person][0]),
    )
    left, encoder = [left[person] for person in persons], contents.encoder
    faces = mean_faces(data, left, averaging, as_given=not encoder.normalises)
    positives = encoder.positives(faces, encoding)
    negatives = negate_securely(positives, negating)
    owners = _second_names(contents, faces, positives, negatives, searching)
    return Checked(np.array(persons, np.int64), left, positives, negatives, strays, owners)


def _stray_rows(
    contents: Contents, data: Dataset, groups: Sequence[Integers], progress: Progress
) -> Integers:
    """The rows that resemble most of their group no more than a stranger's would.

    A group without a majority, such as three people under one name, loses all its rows.
    """
    albums = [rows for rows in groups if len(rows) > 1]
    if not albums:
        return np.zeros(0, np.int64)
    step = max(1, len(albums) // _PEOPLE_SAMPLED)
    sampling, sifting, judging = progress.split(1, step > 1, step > 1)
    judged = _Albums.compared(contents, data, albums[::step], sampling)
    level, spread = _strangers(contents, data, groups)
    limit = level + _margin(judged, level, spread)
    if step > 1:
        # Cosines are far quicker, and the sample shows above which no pair comes near the limit.
        lowest, _ = widest_within_groups(data.unit, albums, sifting)
        sampled = lowest[::step]
        near = sampled[judged.lowest < limit + spread].max(initial=-np.inf)
        clear = sampled[sampled > near].min(initial=np.inf)
        doubtful = [albums[at] for at in np.flatnonzero(lowest <= clear)]
        judged = _Albums.compared(contents, data, doubtful, judging)
    stray = judged.likeness < limit
    no_majority = 2 * np.add.reduceat(stray, judged.starts, dtype=np.int64) >= judged.sizes
    return np.sort(judged.rows[stray | no_majority.repeat(judged.sizes)])


@dataclass(frozen=True, eq=False)
class _Albums:
    """How well the positive templates agree within groups of several rows."""

    rows: Integers  # group after group
    sizes: Integers
    starts: Integers
    likeness: Doubles  # what each row reaches with at least half of its group's other rows
    lowest: Doubles  # of each group's pairs

    @classmethod
    def compared(
        cls, contents: Contents, data: Dataset, albums: Sequence[Integers], progress: Progress
    ) -> "_Albums":
        encoding, comparing = progress.split(3, 1)
        random = np.random.default_rng(0)
        rows = np.concatenate([random.permutation(album) for album in albums])
        positives = contents.encoder.positives(data.embeddings[rows], encoding)
        sizes = np.array([len(album) for album in albums])
        starts = np.cumsum(sizes) - sizes
        size, start = sizes.repeat(sizes), starts.repeat(sizes)
        compared: Mask = np.arange(1, _MAX_PARTNERS + 1) < size[:, None]
        own, steps = np.nonzero(compared)
        partners = start[own] + (own - start[own] + steps + 1) % size[own]
        scorer, scores = PositiveScorer(positives, positives), np.full(compared.shape, -1.0)
        scores[compared] = score_pairs(scorer, own, partners, comparing)
        scores.sort(axis=1)
        each, counts = np.arange(len(rows)), compared.sum(axis=1)
        lowest = np.minimum.reduceat(scores[each, -counts], starts)
        return cls(rows, sizes, starts, scores[each, -((counts + 1) // 2)], lowest)


def _margin(albums: _Albums, level: float, spread: float) -> float:
    """How far above the strangers' `level` a row's likeness must lie."""
    margin, many = 2.5 * spread, len(albums.sizes) >= _MIN_PEOPLE
    # If most labels are right, this is how far the recogniser lifts a true match.
    gap = float(np.median(albums.likeness[albums.starts] if many else albums.likeness)) - level
    if many and gap > 1.3 * spread:
        return min(0.22 * gap, gap - 3 * spread)
    return min(margin, gap - 1.5 * spread) if gap > margin else margin


def _require_fitting_labels(
    data: Dataset, groups: Sequence[Integers], left: Sequence[Integers]
) -> None:
    """Refuse labels by which most people's rows do not belong together, as shuffled ones."""
    shares = [
        len(kept) / len(rows) for rows, kept in zip(groups, left, strict=True) if len(rows) > 1
    ]
    misfits = sum(share <= 2 / 3 for share in shares)
    if misfits > max(1, len(shares) / 2):
        raise InputError(
            f"The labels of {data.title} do not fit its embeddings: for {misfits:,} of the "
            f"{len(shares):,} people with several samples, many of them are no more alike than "
            "strangers. Check that the labels are in the order of the rows. Nothing was changed. "
            "To go on all the same, trust the labels (--trust-labels).",
            "trust_labels",
        )


def _second_names(
    contents: Contents,
    faces: Floats,
    positives: PackedTemplates,
    negatives: PackedTemplates,
    progress: Progress,
) -> dict[int, int]:
    """For each newcomer whose face clearly has a name already, the place of its owner.

    Places count the gallery's people and then the newcomers, of whom the earlier keeps a face.
    """
    enrolled, count = len(contents.people), len(faces)
    comparisons = count * enrolled + count * (count - 1) // 2
    if not comparisons:
        return {}
    counting, searching, pairing = progress.split(2000, enrolled, math.sqrt(count) * 10)
    limit = _same_face_score(contents, faces, negatives, comparisons, counting)
    owners = np.full(count, NOBODY)
    # A short negative with many bins gives some strangers a perfect score by the luck of its draw.
    luck = enrolled * (1 - 1 / positives.bins) ** positives.length
    if enrolled and luck < _MAX_LUCK:
        owners = enrolled_owners(contents.people.negatives, positives, limit, searching)
    rest = np.flatnonzero(owners == NOBODY)
    if len(rest) > 1:
        rows = rest if len(rest) < count else slice(None)
        earlier = earlier_owners(negatives.subset(rows), positives.subset(rows), limit, pairing)
        owners[rest[earlier != NOBODY]] = enrolled + rest[earlier[earlier != NOBODY]]
    return {int(one): int(owners[one]) for one in np.flatnonzero(owners != NOBODY)}


def _same_face_score(
    contents: Contents,
    faces: Floats,
    negatives: PackedTemplates,
    comparisons: int,
    progress: Progress,
) -> float:
    """The negative score that strangers like these reach in hardly any of so many comparisons.

    The newcomers' own scores count, or faces of another kind would all seem to be one person.
    """
    intakes, _ = with_newcomers(contents, negatives, faces, progress, methods=[MAIN_SCORE])
    own = intakes[-1].within[MAIN_SCORE]
    kinds = [*samples(intakes, MAIN_SCORE)[:1], *([own] if own.pairs > 1 else [])]
    threshold = contents.decision(MAIN_SCORE).threshold or 0.0
    limits = []
    for counts in kinds:
        spread = counts.spread
        if counts.pairs < _MIN_PAIRS:
            # Among so few, the pair in question may be the upper quartile itself.
            lower_spread = 1.5 * (counts.median - counts.quantile(0.25))
            spread = max(lower_spread, _usual_negative_spread(contents, counts.median))
        # The tail of real impostor scores is exponential, and few pairs tell its start badly.
        reach = 3.6 + 0.3 * math.log(comparisons) + 3 / math.sqrt(counts.pairs)
        limits += [counts.median + reach * spread, threshold + spread]
    return min(1.0, max(limits, default=1.0))


def _strangers(
    contents: Contents, data: Dataset, groups: Sequence[Integers]
) -> tuple[float, float]:
    """The median and spread of agreement between different people's positive templates."""
    encoder = contents.encoder
    if len(groups) >= _MIN_PEOPLE:
        rows = [group[0] for group in groups[:: -(-len(groups) // _MAX_PEOPLE)]]
        positives = encoder.positives(data.embeddings[rows])
        scores = score_matrix(PositiveScorer(positives, positives))[np.triu_indices(len(rows), 1)]
        low, level, high = np.quantile(scores, [0.16, 0.5, 0.84])
        return level, (high - low) / 2
    calibration = contents.decision(MAIN_SCORE).calibration
    known = [
        *samples(contents.intakes, MAIN_SCORE),
        *([calibration.impostors] if calibration else []),
    ]
    counts: ScoreCounts | None = next((one for one in known if one.pairs >= _MIN_PAIRS), None)
    others = encoder.bins - 1
    if counts is None:
        return 1 / encoder.bins, _usual_spread(contents, 1 / encoder.bins)
    level = 1 - others * (1 - counts.median)
    variance = max(0.0, counts.spread**2 - _negation_variance(contents, counts.median))
    return level, max(others * math.sqrt(variance), _usual_spread(contents, level))


def _usual_spread(contents: Contents, agreement: float) -> float:
    bins = contents.encoder.bins
    return _USUAL_SPREAD * (1 - agreement) / (bins - 1)


def _usual_negative_spread(contents: Contents, score: float) -> float:
    others = contents.encoder.bins - 1
    faces = _usual_spread(contents, 1 - others * (1 - score)) / others
    return math.sqrt(faces**2 + _negation_variance(contents, score))


def _negation_variance(contents: Contents, score: float) -> float:
    """What the draw of a negative adds to the variance of scores around `score`."""
    encoder = contents.encoder
    return (1 - score) * (1 - 1 / (encoder.bins - 1)) / encoder.length
