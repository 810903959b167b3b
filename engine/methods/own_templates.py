"""Users' own templates: lined up with the originals, checked against them, and compared."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import PurePath

import numpy as np

from engine.core.arrays import Array, Doubles, Floats, Integers, Mask
from engine.core.errors import InputError
from engine.core.progress import Progress
from engine.core.serialisation import Summary
from engine.core.wording import counted
from engine.core.workers import blocks, run_all, run_detached
from engine.data.dataset import Dataset, SkippedRow
from engine.data.source import AUTO
from engine.methods.method import FittedScheme
from engine.methods.own import BY_COSINE, EUCLIDEAN, HAMMING, Protect
from engine.pairwise.packing import pack
from engine.pairwise.scorers import PositiveScorer, Scorer, square_tile

_FIELD = "protected"
_MAX_SYMBOLS = 256
_EXACT = 2**24  # float32 holds every whole number up to this
_MAX_ONE_HOT = 16_384
_CHECKED_ROWS, _SEARCHED_ROWS, _MIN_CHECKED = 1000, 20_000, 60
_METRIC_NAMES = {BY_COSINE: "cosine", HAMMING: "Hamming distance", EUCLIDEAN: "Euclidean distance"}


@dataclass(frozen=True)
class OwnFacts:
    """What reports say of a user's templates."""

    title: str
    metric: str
    width: int
    assumptions: tuple[str, ...]

    @property
    def description(self) -> str:
        return (
            f"Your templates ({self.title}) have {self.width:,} values each, and are compared by "
            f"{_METRIC_NAMES[self.metric]}. If your scheme learnt from any of the tested people, "
            "its figures are too good."
        )


def own_summary(own: OwnFacts | None) -> Summary:
    """What a result's JSON gains if the user gave templates."""
    return {"protected_metric": own.metric} if own else {}


@dataclass(frozen=True, eq=False)
class OwnTemplates(FittedScheme):
    """Protects an embedding by looking up the template that the user gave for it."""

    values: Floats  # under Hamming distance, the numbers of the symbols
    places: dict[int, int]  # rows of `values`, by the hash of the unit embedding
    facts: OwnFacts

    def has(self, unit: Floats) -> Mask:
        """Which of n × d unit embeddings have a template."""
        return np.array([hash(row.tobytes()) in self.places for row in unit], bool)

    def protect(self, unit: Floats, random: np.random.Generator | None = None) -> Floats:
        return self.values[[self.places[hash(row.tobytes())] for row in unit]]

    def scorer(self, references: Floats, probes: Floats) -> Scorer:
        if self.facts.metric == HAMMING:
            symbols = max(2, int(self.values.max()) + 1)
            return PositiveScorer(
                *(pack(one.astype(np.uint8), symbols) for one in (references, probes))
            )
        if self.facts.metric == EUCLIDEAN:
            return EuclideanScorer(references, probes)
        return super().scorer(references, probes)

    def as_features(self, templates: Floats) -> Floats:
        """New rows that a regression can use. Symbols have no order, so each gets a column."""
        symbols = int(self.values.max()) + 1 if self.facts.metric == HAMMING else 0
        if symbols <= 2 or symbols * self.facts.width > _MAX_ONE_HOT:
            return templates.copy()
        one_hot = np.eye(symbols, dtype=np.float32)[templates.astype(np.intp)]
        return one_hot.reshape(len(templates), symbols * self.facts.width)


class EuclideanScorer:
    """The Euclidean distance, negated so that a higher score means more alike."""

    steps = None
    bounds = None

    def __init__(self, references: Floats, probes: Floats) -> None:
        # In float64, since the distance of close rows is a small difference of large sums.
        self._references, self._probes = references.astype(np.float64), probes.astype(np.float64)
        self.shape = len(references), len(probes)
        self.tile_shape = square_tile(references.shape[1], 1 << 29)

    def tile(self, references: slice, probes: slice) -> Floats:
        left, right = self._references[references], self._probes[probes]
        squares = np.vecdot(left, left)[:, None] + np.vecdot(right, right) - 2 * left @ right.T
        return np.asarray(0 - np.sqrt(squares.clip(0)), np.float32)

    def pairs(self, references: Integers, probes: Integers) -> Floats:
        gaps = self._references[references] - self._probes[probes]
        return np.asarray(0 - np.linalg.norm(gaps, axis=1), np.float32)


def take_own(
    protected: Dataset | Protect,
    data: Dataset,
    others: Mapping[str, Dataset | None],
    metric: str,
    progress: Progress,
) -> tuple[OwnTemplates, Dataset, dict[str, Dataset | None]]:
    """The user's templates as a scheme, and the datasets without the rows that have none.

    Args:
        protected: Templates row for row beside `data`. Or a function, which is called
            once, with the rows of all datasets, so that any key that it draws serves them all.
        data: The originals.
        others: The job's other datasets, by their fields.
        metric: One of the choices of `metric_setting`.
        progress: Can cancel.
    """
    progress = progress.quiet()
    data.require_rows(2, "comparing templates", "data")
    if isinstance(protected, Dataset):
        covered, title = [data], protected.title
        values, vouched, assumptions = _line_up(protected, data)
    else:
        given = {field: one for field, one in others.items() if one is not None}
        for field, other in given.items():
            data.require_comparable(other, field)
        covered = [*dict.fromkeys([data, *given.values()])]
        title, vouched, assumptions = _function_title(protected), True, []
        values = _call(protected, np.concatenate([one.embeddings for one in covered]))
    usable = _usable(values, title)
    kept, start, places = dict[Dataset | None, Dataset](), 0, dict[int, int]()
    numbers = (np.cumsum(usable) - 1).tolist()
    for one in covered:
        rows = np.flatnonzero(usable[start : start + len(one)])
        kept[one] = _without_failures(one, rows)
        for part in blocks(len(rows), 4096):
            progress.check()
            for row, unit in zip(rows[part].tolist(), one.unit[rows[part]], strict=True):
                places.setdefault(hash(unit.tobytes()), numbers[start + row])
        start += len(one)
    kept[data].require_rows(2, "comparing templates", _FIELD)
    candidates = run_detached(lambda: _readings(values[usable], metric, title), progress)
    pairs = _Pairs(kept[data], progress)
    own = max(candidates, key=pairs.agreement) if len(candidates) > 1 else candidates[0]
    if not vouched:
        pairs.require_lined_up(own)
    facts = replace(own.facts, assumptions=(*assumptions, *own.facts.assumptions))
    rest = {field: kept.get(one, one) for field, one in others.items()}
    return OwnTemplates(own.values, places, facts), kept[data], rest


def _function_title(protect: Protect) -> str:
    name = str(getattr(protect, "__name__", type(protect).__name__))
    return name if name.isidentifier() else "protect"


def _call(protect: Protect, embeddings: Floats) -> Floats:
    made = np.asarray(protect(embeddings))
    if (
        made.ndim != 2
        or len(made) != len(embeddings)
        or made.dtype.kind not in "fiub"
        or not made.size
    ):
        raise InputError(
            f"`protect` was given {len(embeddings):,} embeddings at once, and must return a row of "
            f"numbers for each. It returned {made.dtype} of the shape {made.shape}.",
            _FIELD,
        )
    return made.astype(np.float32)


def _line_up(protected: Dataset, data: Dataset) -> tuple[Floats, bool, list[str]]:
    """A template for each usable row of `data`, whether names vouch for that, and assumptions."""
    given, read = _input_rows(protected), _input_rows(data)
    # To the readers a row of zeros is a failure to acquire, but as bits it is a template.
    values = np.full((given, protected.dimension), np.nan, np.float32)
    places = _places(protected)
    values[places] = protected.embeddings
    values[[one.row for one in protected.skipped if one.reason == "all zeros"]] = 0
    assumptions = []
    if given == read:
        rows = _places(data)
    elif given == len(data):
        rows = np.arange(given)
        assumptions.append(
            f"{protected.title} has no rows for the {len(data.skipped):,} of {data.title} that "
            "failed to acquire, so it was lined up with the others."
        )
    else:
        raise InputError(
            f"{protected.title} has {counted(given, 'row')} and {data.title} has {read:,}. Give "
            "one template for each original, in the same order.",
            _FIELD,
        )
    _, ours, theirs = np.intersect1d(rows, places, return_indices=True)
    return values[rows], _same_labels(data.subset(ours), protected.subset(theirs)), assumptions


def _input_rows(data: Dataset) -> int:
    return len(data) + len(data.skipped)


def _places(data: Dataset) -> Integers:
    """Each usable row's place among those and the skipped ones."""
    return data.input_rows if data.skipped else np.arange(len(data))


def _same_labels(data: Dataset, protected: Dataset) -> bool:
    """Whether the rows have the same file names. Raises InputError if labels say otherwise."""
    ours, theirs = ([PurePath(name).stem for name in one.names or ()] for one in (data, protected))
    if ours != theirs and 2 * len({*ours} & {*theirs}) > len({*ours}):
        row = next(row for row, name in enumerate(ours) if name != theirs[row])
        raise InputError(
            f"Row {data.input_rows[row] + 1:,} of {data.title} is “{data.row_name(row)}”, but its "
            f"template in {protected.title} is “{protected.row_name(row)}”. Put both in one order.",
            _FIELD,
        )
    if not data.identity_labels.groups_like(protected.identity_labels):
        raise InputError(
            f"{protected.title} and {data.title} disagree on which rows show the same person. Give "
            "one template for each original, in the same order.",
            _FIELD,
        )
    return ours == theirs and len({*ours}) > 1


def _usable(values: Floats, title: str) -> Mask:
    """Which templates exist. Zeros are one only among whole numbers that include 0."""
    usable = np.asarray(np.isfinite(values).all(axis=1))
    filled = usable & values.any(axis=1)
    others = values[filled]
    if not filled.any():
        raise InputError(f"{title} has no template that is finite and not all zeros.", _FIELD)
    return usable if _whole(others) and np.mean(others == 0) > 1e-3 else filled


def _whole(values: Floats) -> bool:
    return bool((values == np.rint(values)).all())


def _without_failures(data: Dataset, rows: Integers) -> Dataset:
    if len(rows) == len(data):
        return data
    failed = (
        SkippedRow(
            int(data.input_rows[row]),
            "no protected template",
            data.names[row] if data.names else None,
            data.identity_labels.text(row),
        )
        for row in np.delete(np.arange(len(data)), rows).tolist()
    )
    skipped = sorted([*data.skipped, *failed], key=lambda one: one.row)
    return replace(data.subset(rows), skipped=tuple(skipped))


def _readings(values: Floats, metric: str, title: str) -> list[OwnTemplates]:
    """The ways in which the values may be meant, given the metric that was asked for."""

    def reading(rows: Array, by: str, holds: str, always: bool = False) -> OwnTemplates:
        text = f"{title} holds {holds}, which were compared by {_METRIC_NAMES[by]}."
        text += " Another metric can be chosen (--protected-metric)."
        said = (text,) if always or metric == AUTO else ()
        return OwnTemplates(
            np.asarray(rows, np.float32), {}, OwnFacts(title, by, rows.shape[1], said)
        )

    whole, symbols = _whole(values), np.unique(values)
    if whole and np.abs(symbols).max() > _EXACT:
        raise InputError(
            f"{title} holds whole numbers above {_EXACT:,}, which cannot be read exactly. If they "
            "are packed bits, save them as bytes (uint8), or with one value for each bit.",
            _FIELD,
        )
    if metric in (BY_COSINE, EUCLIDEAN):
        return [reading(values, metric, "")]
    # The sign of exactly 0 is 0, which leaves a few of those among −1 and 1.
    bits = len(symbols) <= 2 or (symbols.tolist() == [-1, 0, 1] and np.mean(values == 0) < 1e-3)
    if bits:
        return [reading(values > symbols[0], HAMMING, "bits")]
    found = []
    if len(symbols) <= _MAX_SYMBOLS and (whole or metric == HAMMING):
        found.append(reading(symbols.searchsorted(values), HAMMING, "integers"))
    if whole and symbols[0] >= 0 and 127 < symbols[-1] < 256:
        unpacked = np.unpackbits(values.astype(np.uint8), axis=1)
        found.append(reading(unpacked, HAMMING, "bits packed into bytes", always=True))
    if metric == AUTO:
        found.append(reading(values, BY_COSINE, "integers" if whole else "real numbers"))
        found += [reading(values, EUCLIDEAN, "integers")] * whole
    if not found:
        raise InputError(
            f"Hamming distance counts equal values, and {title} has {len(symbols):,} different "
            f"ones, where the limit is {_MAX_SYMBOLS}. Give bits or small integers, or choose "
            "cosine or Euclidean distance.",
            "protected_metric",
        )
    return found


class _Pairs:
    """Some originals, each with its nearest neighbour and with any other row."""

    def __init__(self, data: Dataset, progress: Progress) -> None:
        random, self._data = np.random.default_rng(0), data
        searched = np.sort(random.permutation(len(data))[:_SEARCHED_ROWS])
        unit, chosen = data.unit[searched], random.permutation(len(searched))[:_CHECKED_ROWS]

        def nearest(part: slice) -> Integers:
            cosines = unit[chosen[part]] @ unit.T
            cosines[np.arange(len(cosines)), chosen[part]] = -2
            return np.asarray(cosines.argmax(axis=1))

        near = np.concatenate(run_all(nearest, blocks(len(chosen), 128), progress))
        anyone = (chosen + random.integers(1, len(unit), len(chosen))) % len(unit)
        first, second = np.tile(chosen, 2), np.append(near, anyone)
        self._cosines = np.vecdot(unit[first], unit[second])
        self._rows = searched[first], searched[second]

    def agreement(self, own: OwnTemplates) -> float:
        """How closely the templates' scores follow the originals' cosines."""
        scores = self._scores(own)
        scores -= scores.mean()
        return float(scores @ self._cosines / (np.linalg.norm(scores) or 1))

    def require_lined_up(self, own: OwnTemplates) -> None:
        """Refuse templates whose neighbours are not the originals'."""
        count = len(self._cosines) // 2
        if count < _MIN_CHECKED:
            return
        luck = 3 / np.sqrt(6 * count)
        here, *shifted = (self._kept_near(own, shift) for shift in (0, -1, 1))
        cause = "bear no relation to" if here < 0.5 + luck else ""
        if max(shifted) > here + luck:
            cause = "seem to be one row off from"
        if cause:
            raise InputError(
                f"The templates in {own.facts.title} {cause} the rows of {self._data.title}: faces "
                f"that are alike there are not so by {_METRIC_NAMES[own.facts.metric]}. Check that "
                "both are in one order, that one key serves all rows, and the metric. Equal file "
                "names in both settle the order.",
                _FIELD,
            )

    def _kept_near(self, own: OwnTemplates, shift: int) -> float:
        """The chance that neighbours' templates score higher than any two do."""
        near, anyone = np.split(self._scores(own, shift), 2)
        anyone.sort()
        ranks = anyone.searchsorted(near, "left") + anyone.searchsorted(near, "right")
        return float(ranks.mean() / (2 * len(anyone)))

    def _scores(self, own: OwnTemplates, shift: int = 0) -> Doubles:
        scorer = own.scorer(*(own.values[(rows + shift) % len(self._data)] for rows in self._rows))
        pairs = np.arange(len(self._cosines))
        return np.asarray(scorer.pairs(pairs, pairs), np.float64)
