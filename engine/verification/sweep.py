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
    rates: ErrorRates
    collapsed: int

    @property
    def template_bytes(self) -> int:
        """A template's size at whole bits per position."""
        return -(-self.length * (self.bins - 1).bit_length() // 8)


@dataclass(frozen=True, eq=False)
class Sweep:
    """The points measured so far, beside the cosine of the same pairs."""

    settings: SweepSettings
    setup: Setup
    cosine: ErrorRates
    points: tuple[SweepPoint, ...]


def sweep_encoders(
    data: Dataset, fit: Dataset | None = None, *, settings: SweepSettings, progress: Progress
) -> Sweep:
    """Evaluate every combination of length and bins on the same pairs, publishing after each."""
    encoders, methods = settings.encoders(), tuple(dict.fromkeys(settings.methods))
    shares = progress.split(*(one.length + _OVERHEAD for one in encoders))
    points: list[SweepPoint] = []
    cosine = None
    for encoder, share in zip(encoders, shares, strict=True):
        preparing, baseline, *scoring = share.split(1, cosine is None, *[2] * len(methods))
        asked = EvaluationSettings(methods, encoder=encoder, seed=settings.seed)
        experiment = prepare(data, fit, settings=asked, progress=preparing)
        facts = experiment.setup.encoder
        assert facts is not None
        cosine = cosine or _rates(experiment, COSINE, baseline.named("Comparing: cosine"))
        for method, part in zip(methods, scoring, strict=True):
            stage = f"Comparing at L = {facts.length:,}, k = {facts.bins}"
            rates = _rates(experiment, METHODS[method], part.named(stage))
            points.append(SweepPoint(facts.length, facts.bins, method, rates, facts.collapsed))
        result = Sweep(settings, experiment.setup, cosine, tuple(points))
        if encoder is not encoders[-1]:
            progress.publish(result)
    return result


def _rates(experiment: Experiment, method: Method, progress: Progress) -> ErrorRates:
    encoding, comparing = progress.split(1, 2)
    return experiment.test.comparisons(method, encoding).rates(FMR_TARGETS, comparing)
