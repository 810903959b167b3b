"""What template length and bin count cost in accuracy: one evaluation for each combination."""

from dataclasses import dataclass

from engine.core.progress import Progress
from engine.data.dataset import Dataset
from engine.methods.cosine import COSINE
from engine.methods.method import Method
from engine.methods.registry import METHODS
from engine.metrics.rates import FMR_TARGETS, ErrorRates
from engine.verification.experiment import Experiment, Setup, prepare
from engine.verification.settings import EvaluationSettings, SweepSettings

_OVERHEAD = 500  # a combination's fixed cost, in positions


@dataclass(frozen=True, eq=False)
class SweepPoint:
    """One score's error rates at one length and bin count."""

    length: int
    bins: int
    method: str
    runs: tuple[ErrorRates, ...]  # one for each seed
    collapsed: int

    @property
    def template_bytes(self) -> int:
        """A template's size at whole bits per position."""
        return -(-self.length * (self.bins - 1).bit_length() // 8)


@dataclass(frozen=True, eq=False)
class Sweep:
    """The points measured so far, beside the cosine of the same pairs."""

    settings: SweepSettings
    setup: Setup  # of the first run
    cosine: tuple[ErrorRates, ...]  # one for each seed
    points: tuple[SweepPoint, ...]


def sweep_encoders(
    data: Dataset, fit: Dataset | None = None, *, settings: SweepSettings, progress: Progress
) -> Sweep:
    """Evaluate every combination of length and bins on the same pairs, publishing after each.

    Each of several runs has its own seed, and so its own encoders and any split of the people.
    """
    encoders, methods = settings.encoders(), tuple(dict.fromkeys(settings.methods))
    shares = progress.split(*(one.length + _OVERHEAD for one in encoders))
    points: list[SweepPoint] = []
    setups: list[Setup] = []
    cosines: list[ErrorRates] = []
    for encoder, share in zip(encoders, shares, strict=True):
        found: dict[str, list[ErrorRates]] = {method: [] for method in methods}
        for run, part in enumerate(share.split(*[1] * settings.runs)):
            first = encoder is encoders[0]
            preparing, baseline, *scoring = part.split(1, first, *[2] * len(methods))
            asked = EvaluationSettings(methods, encoder=encoder, seed=settings.seed + run)
            experiment = prepare(data, fit, settings=asked, progress=preparing)
            setups.append(experiment.setup)
            if first:
                cosines.append(_rates(experiment, COSINE, baseline.named("Comparing: cosine")))
            facts = setups[-1 - run].encoder
            assert facts is not None
            for method, one in zip(methods, scoring, strict=True):
                stage = f"Comparing at L = {facts.length:,}, k = {facts.bins}"
                found[method].append(_rates(experiment, METHODS[method], one.named(stage)))
        assert facts is not None
        points += [
            SweepPoint(facts.length, facts.bins, method, tuple(runs), facts.collapsed)
            for method, runs in found.items()
        ]
        result = Sweep(settings, setups[-settings.runs], tuple(cosines), tuple(points))
        if encoder is not encoders[-1]:
            progress.publish(result)
    return result


def _rates(experiment: Experiment, method: Method, progress: Progress) -> ErrorRates:
    encoding, comparing = progress.split(1, 2)
    return experiment.test.comparisons(method, encoding).rates(FMR_TARGETS, comparing)
