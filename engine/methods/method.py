"""What a method is: the entry that describes it, and what its `fit` returns.

There are two kinds. A `Scheme` makes real-valued templates of its own. A `Score` compares a probe
with the templates of the encoder, which all scores share.

Entries are read at start-up, so their modules import Numba, SciPy and scikit-learn, and with them
`engine.pairwise`, only inside functions.
"""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from engine.core.arrays import Floats
from engine.core.progress import SILENT, Progress
from engine.core.settings import Settings
from engine.core.workers import blocks
from engine.data.dataset import Dataset
from engine.data.splits import stream
from engine.data.unit_rows import UnitRows
from engine.methods.settings import EncoderSettings

if TYPE_CHECKING:
    from engine.documents.charts import Stroke
    from engine.methods.encoder import Encoder
    from engine.pairwise.packing import PackedTemplates
    from engine.pairwise.scorers import Scorer

MAX_SLOW_PROBES = 1000
"""How many probes the score-based attack sends to a slow method."""
_PROTECTED_AT_ONCE = 4096


class Faces:
    """One side of one comparison: n × d embeddings as they were read, and the templates of them.

    Templates are made when a method first needs them, and then kept. Use it from one thread.
    """

    def __init__(self, embeddings: Floats) -> None:
        self.embeddings = embeddings
        self._made: dict[Hashable, PackedTemplates] = {}

    def positives(self, encoder: Encoder, progress: Progress = SILENT) -> PackedTemplates:
        """The n positive templates."""
        return self.templates(encoder, lambda: encoder.positives(self.embeddings, progress))

    def templates(self, key: Hashable, make: Callable[[], PackedTemplates]) -> PackedTemplates:
        """What `make` returned at the first call with this `key`."""
        if key not in self._made:
            self._made[key] = make()
        return self._made[key]


class FittedMethod(ABC):
    """A method that is ready to compare any faces."""

    @abstractmethod
    def compare(
        self, references: Faces, probes: Faces, random: np.random.Generator, progress: Progress
    ) -> Scorer:
        """Protect the references, and score them against the probes, which may be the same."""


class FittedScheme(FittedMethod):
    """A fitted `Scheme`. References and probes are protected alike, each with its own draw."""

    @abstractmethod
    def protect(self, unit: Floats, random: np.random.Generator) -> Floats:
        """The n × w float32 templates of n × d unit embeddings, which stay as they are."""

    def scorer(self, references: Floats, probes: Floats) -> Scorer:
        """Compare templates that `protect` made: by their cosine, unless this is overridden."""
        from engine.pairwise.scorers import CosineScorer

        return CosineScorer(directions(references), directions(probes))

    def recover(self, templates: Floats, known: Floats, progress: Progress) -> Floats | None:
        """The scheme's own recovery attack: a new n × d array of embeddings for n × w templates.

        `known` holds m × d unit embeddings of other people. With None, audits learn the way back
        by ridge regression.
        """
        return None

    def compare(
        self, references: Faces, probes: Faces, random: np.random.Generator, progress: Progress
    ) -> Scorer:
        return self.scorer(
            self._protect_all(references, random, progress),
            self._protect_all(probes, random, progress),
        )

    def _protect_all(self, faces: Faces, random: np.random.Generator, progress: Progress) -> Floats:
        unit, parts = UnitRows.of(faces.embeddings), []
        for rows in blocks(len(unit), _PROTECTED_AT_ONCE) or [slice(0, 0)]:
            progress.check()
            parts.append(self.protect(unit[rows], random))
        return np.concatenate(parts)


def directions(templates: Floats) -> UnitRows:
    """The templates at unit length. One of zeros has no direction, and scores 0."""
    rows = UnitRows.of(templates)
    rows.lengths[rows.lengths == 0] = 1
    return rows


class FittedScore(FittedMethod):
    """A `Score` with its encoder. Making one must be quick: a gallery does so for each probe."""

    def __init__(self, encoder: Encoder, settings: Any) -> None:
        self.encoder, self.settings = encoder, settings

    def protect(
        self, positives: PackedTemplates, random: np.random.Generator, progress: Progress
    ) -> PackedTemplates:
        """The templates that are stored: negatives, unless this is overridden."""
        from engine.methods.negation import negate

        return negate(positives, random, progress)

    @abstractmethod
    def scorer(self, stored: PackedTemplates, probes: Faces, progress: Progress) -> Scorer:
        """Compare the templates that `protect` made with probes."""

    def stored(
        self, references: Faces, random: np.random.Generator, progress: Progress = SILENT
    ) -> PackedTemplates:
        """The references' stored templates. Scores with the same `protect` share one draw."""
        encoding, protecting = progress.split(10, 1)
        return references.templates(
            (self.encoder, type(self).protect),
            lambda: self.protect(references.positives(self.encoder, encoding), random, protecting),
        )

    def compare(
        self, references: Faces, probes: Faces, random: np.random.Generator, progress: Progress
    ) -> Scorer:
        storing, probing = progress.split(1, probes is not references)
        return self.scorer(self.stored(references, random, storing), probes, probing)


@dataclass(frozen=True)
class TradeoffList:
    """A list of values that a trade-off tries for one setting, each as a point."""

    setting: str
    name: str  # of the list, as an option and in studies
    label: str
    default: tuple[Any, ...]


_ENCODER_LISTS = (
    TradeoffList("length", "lengths", "Template lengths", (EncoderSettings.length,)),
    TradeoffList("bins", "bin_counts", "Bins", (EncoderSettings.bins,)),
    TradeoffList("erasure", "erasures", "Erasure strengths", (0.0, EncoderSettings.erasure, 2.0)),
)


@dataclass(frozen=True, eq=False, kw_only=True)
class Method(ABC):
    """One way to protect and compare faces: all that commands, forms and reports know about it."""

    encoded: ClassVar[bool]  # it works on the encoder's templates

    name: str  # in options, JSON, studies and galleries, so it never changes
    title: str
    colour: int  # a hue of `palette`
    citation: str = ""
    short_title: str = ""  # for checklists, if the title does not fit two abreast
    templates_title: str = ""  # what audits call its templates, if not by the title
    settings: type[Settings] = Settings  # its own, under names that no other setting has
    details: Callable[[Any], str] | None = None  # words its settings, if not as label and value
    varied: tuple[TradeoffList, ...] = ()  # those of its settings that a trade-off varies
    learns: bool = False  # from people, beyond what the encoder learns
    protects: bool = True  # False for the baselines, whose templates hide nothing
    audited: bool = True  # audits and trade-offs offer it as a protection
    audit_note: str = ""  # a paragraph on how its audit differs
    by_default: bool = False  # evaluations compare it unless methods are chosen
    effort: float = 1  # the time to score all pairs, where cosine takes 1
    slow: bool = False  # a comparison takes microseconds, so only a sample of pairs is scored

    @abstractmethod
    def generator(self, seed: int) -> np.random.Generator:
        """The source of its templates' randomness, which is the same whatever else is compared."""

    @property
    def audit_title(self) -> str:
        return self.templates_title or self.title

    @property
    def needs_fitting_set(self) -> bool:
        return self.encoded or self.learns

    @property
    def setting_names(self) -> tuple[str, ...]:
        """The settings that it reads: the encoder's, if it uses that, and its own."""
        return (*(EncoderSettings.declared() if self.encoded else ()), *self.settings.declared())

    @property
    def tradeoff_lists(self) -> tuple[TradeoffList, ...]:
        return (*(_ENCODER_LISTS if self.encoded else ()), *self.varied)

    def describe(self, settings: Settings) -> str:
        """The values of its own settings in a few words. Empty if it has none."""
        if self.details:
            return self.details(settings)
        return ", ".join(
            f"{one.label.lower()} {one.format(getattr(settings, name))}"
            for name, one in self.settings.declared().items()
        )


@dataclass(frozen=True, eq=False, kw_only=True)
class Scheme(Method):
    """A method with templates of its own.

    `fit(data, settings, random, progress)` gets its own settings. Unless the scheme `learns`, it
    may read only the dimension of `data`, which can be the very people who are tested.
    """

    encoded = False

    fit: Callable[[Dataset, Any, np.random.Generator, Progress], FittedScheme]

    def generator(self, seed: int) -> np.random.Generator:
        return stream(seed, "templates", self.name)


@dataclass(frozen=True, kw_only=True)
class GalleryUse:
    """What a gallery needs to know to calibrate a score and to show it."""

    explanation: str  # for the reports' method section
    digits: int  # decimals shown
    limits: tuple[float, float] = (-math.inf, math.inf)  # of a threshold
    # Roughly how far strangers' scores spread at a template length, if they do not move in steps.
    spread: Callable[[int], float] = lambda length: 0.05
    # Each reference takes work of its own. So calibration samples fewer, and the main score picks
    # those that a search or a check needs.
    costly: bool = False


@dataclass(frozen=True, eq=False, kw_only=True)
class Score(Method):
    """A method that scores probes against the encoder's templates.

    `fit(encoder, settings)` gets its own settings; in galleries, searches and sweeps, their
    defaults. A subclass of `FittedScore` will do.
    """

    encoded = True

    fit: Callable[[Encoder, Any], FittedScore]
    definition: str = ""  # a sentence for the method section of evaluations
    stroke: Stroke = "solid"  # of its lines, where colours stand for something else
    gallery: GalleryUse | None = None  # set if a gallery can use it; it must then store negatives

    def generator(self, seed: int) -> np.random.Generator:
        return np.random.default_rng(stream(seed, "negatives").integers(2**63, size=2))
