"""The job that turns score files into error rates."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np

from engine.core.arrays import Doubles
from engine.core.errors import InputError, explain
from engine.core.progress import Progress
from engine.core.workers import run_detached
from engine.data.labels import Labels
from engine.metrics.curve import ErrorCurve, OperatingPoint
from engine.metrics.rates import ErrorRates, rates_from_curve
from engine.metrics.scored_pairs import ScoredPairs
from engine.readers.scores.columns import GENUINE, IMPOSTOR
from engine.readers.scores.failures import mark_failures
from engine.readers.scores.reading import read_scores
from engine.readers.scores.score_set import NamedScores, ScoreSet
from engine.readers.scores.settings import ScoreSettings
from engine.readers.scores.sides import Side, read_side, with_counted_impostors

_WORST = 20


@dataclass(frozen=True)
class WorstComparison:
    """A line of a score file whose score is among the worst of its kind."""

    score: float  # as written
    reference_identity: str
    probe_identity: str
    line: int


@dataclass(frozen=True, eq=False)
class MeasuredScores:
    """The error rates of one set of scores. For distances, those in `rates` have changed sign."""

    title: str
    layout: str
    rates: ErrorRates
    failed_genuine: int
    failed_impostor: int
    assumptions: tuple[str, ...]
    layout_guessed: bool
    # Empty unless the file names people.
    people: tuple[str, ...] = ()
    worst_genuine: tuple[WorstComparison, ...] = ()
    worst_impostor: tuple[WorstComparison, ...] = ()

    @property
    def looks_reversed(self) -> bool:
        return self.rates.auc is not None and self.rates.auc < 0.5 - 1e-9


@dataclass(frozen=True, eq=False)
class ScoreReport:
    """The error rates of test scores, and at the thresholds of any development scores."""

    test: MeasuredScores
    development: MeasuredScores | None
    # The test errors at each development threshold, by its target FMR; None is equal errors.
    carried: Mapping[float | None, OperatingPoint | None]
    distance: bool


def measure_scores(
    scores: Path | None = None,
    genuine: Path | None = None,
    impostor: Path | None = None,
    dev: Path | None = None,
    dev_genuine: Path | None = None,
    dev_impostor: Path | None = None,
    *,
    settings: ScoreSettings,
    progress: Progress,
) -> ScoreReport:
    """Read score files and measure their error rates.

    Test and development scores each come as one file, or as a genuine and an impostor file.
    """
    test_files = _given({"scores": scores, "genuine": genuine, "impostor": impostor})
    dev_files = _given({"dev": dev, "dev_genuine": dev_genuine, "dev_impostor": dev_impostor})
    if not test_files:
        raise InputError("Give a score file, or a genuine and an impostor file.", "scores")
    testing, developing = progress.split(1, bool(dev_files))
    test, curve = _measure(test_files, settings, testing)
    if not dev_files:
        return ScoreReport(test, None, {}, settings.distance)
    development, _ = _measure(dev_files, settings, developing)
    chosen = development.rates.points.items()
    carried = {target: point and curve.at(point.threshold) for target, point in chosen}
    return ScoreReport(test, development, carried, settings.distance)


def measure_arrays(
    genuine: Doubles, impostor: Doubles, settings: ScoreSettings, progress: Progress
) -> ScoreReport:
    """Measure the error rates of genuine and impostor scores that are in memory."""
    scores = ScoreSet("arrays of genuine and impostor scores", genuine, impostor)
    measured, _ = _count(scores, "the given arrays", "genuine", settings, progress)
    return ScoreReport(measured, None, {}, settings.distance)


def _given(files: Mapping[str, Path | None]) -> dict[str, Path]:
    """The files that are given, of a single, a genuine and an impostor file by their fields."""
    single, *sides = files
    given = {field: path for field, path in files.items() if path is not None}
    if single in given and len(given) > 1:
        raise InputError("Give one score file or a genuine and an impostor file, not both.", single)
    if single not in given and len(given) == 1:
        missing = next(side for side in sides if side not in given)
        raise InputError("Genuine and impostor files come in pairs: give the other too.", missing)
    return given


def _measure(
    files: Mapping[str, Path], settings: ScoreSettings, progress: Progress
) -> tuple[MeasuredScores, ErrorCurve]:
    reading, counting = progress.split(4, 1)
    title = " and ".join(path.name for path in files.values())
    return _count(_read(files, settings, reading), title, next(iter(files)), settings, counting)


def _count(
    scores: ScoreSet, title: str, field: str, settings: ScoreSettings, counting: Progress
) -> tuple[MeasuredScores, ErrorCurve]:
    counting.named("Counting errors").report(0)
    scores = run_detached(partial(mark_failures, scores, title, settings), counting)
    # Distances change sign, so that a higher score is always the better match.
    sign = -1.0 if settings.distance else 1.0
    curve = run_detached(lambda: _curve(scores, sign), counting)
    if not curve.genuine + curve.impostor:
        raise InputError(f"No score in {title} is a finite number.", field)
    rates = run_detached(lambda: rates_from_curve(curve), counting)
    measured = MeasuredScores(
        title, scores.layout, rates, *scores.failures(), scores.assumptions, scores.layout_guessed
    )
    if (named := scores.named) is None:
        return measured, curve
    return run_detached(lambda: _by_people(measured, named, sign, curve, counting), counting), curve


def _curve(scores: ScoreSet, sign: float) -> ErrorCurve:
    """The errors of the finite scores times `sign`."""
    genuine, impostor = (sign * one[np.isfinite(one)] for one in (scores.genuine, scores.impostor))
    if scores.impostor_counts is None:
        return ErrorCurve.from_scores(genuine, impostor)
    values, places = np.unique(np.concatenate([genuine, impostor]), return_inverse=True)
    counts = np.zeros(len(values), np.int64)
    counts[places[len(genuine) :]] = scores.impostor_counts[np.isfinite(scores.impostor)]
    mated = np.bincount(places[: len(genuine)], minlength=len(values))
    return ErrorCurve.from_counts(values, mated, counts)


def _by_people(
    measured: MeasuredScores, named: NamedScores, sign: float, curve: ErrorCurve, progress: Progress
) -> MeasuredScores:
    """With the intervals and the worst pairs, which both need to know who was compared."""
    people, mated = named.people, named.references == named.probes
    pairs = ScoredPairs(named.references, named.probes, mated, sign * named.scores)
    rates = pairs.add_intervals(measured.rates, curve, np.arange(len(people)), progress)

    def described(place: int) -> WorstComparison:
        names = people[pairs.references[place]], people[pairs.probes[place]]
        return WorstComparison(float(named.scores[place]), *names, int(named.lines[place]))

    genuine, impostor = (tuple(map(described, pairs.worst(side, _WORST))) for side in (True, False))
    notes = (*measured.assumptions, *_spelling_notes(people))
    return replace(
        measured,
        rates=rates,
        assumptions=notes,
        people=people,
        worst_genuine=genuine,
        worst_impostor=impostor,
    )


def _spelling_notes(people: tuple[str, ...]) -> Iterator[str]:
    """A name typed in two ways turns genuine pairs into impostors."""
    alike = [rows for rows in Labels.from_texts(people, fold_case=True).groups() if len(rows) > 1]
    if alike:
        first, second = (people[place][:40] for place in alike[0][:2])
        yield f"Names that differ only in case count as two people: “{first}” and “{second}”."


def _read(files: Mapping[str, Path], settings: ScoreSettings, progress: Progress) -> ScoreSet:
    sides: list[Side] = []
    for (field, path), share in zip(files.items(), progress.split(*[1] * len(files)), strict=True):
        with _blaming(field):
            if len(files) == 1:
                return read_scores(path, settings, share)
            sides.append(read_side(path, IMPOSTOR if sides else GENUINE, settings, share))
    genuine, impostor = sides
    scores = ScoreSet("lists of genuine and impostor scores", genuine.scores, impostor.scores)
    scores = scores.assuming(*genuine.assumptions, *impostor.assumptions)
    return with_counted_impostors(scores, impostor) if settings.impostor_histogram else scores


@contextmanager
def _blaming(field: str) -> Iterator[None]:
    """Show a reader's complaint beside the file that it is about."""
    try:
        yield
    except (InputError, OSError) as error:
        raise InputError(explain(error) or "", getattr(error, "field", None) or field) from error
