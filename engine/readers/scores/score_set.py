"""The comparisons that a score file holds."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from engine.core.arrays import Doubles, Integers, Mask


@dataclass(frozen=True, eq=False)
class NamedScores:
    """The comparisons of a file that says whom they compare, where their scores are finite."""

    people: tuple[str, ...]
    references: Integers  # places in `people`
    probes: Integers
    scores: Doubles
    lines: Integers


@dataclass(frozen=True, eq=False)
class ScoreSet:
    """A system's genuine and impostor scores. One that is not finite is a failure to acquire."""

    layout: str  # completes "Read as …"
    genuine: Doubles
    impostor: Doubles
    impostor_counts: Integers | None = None  # how often each occurred, if not once
    named: NamedScores | None = None
    assumptions: tuple[str, ...] = ()  # sentences on what was guessed or left out
    layout_guessed: bool = False  # the file does not state it

    @classmethod
    def labelled(cls, layout: str, scores: Doubles, mated: Mask) -> ScoreSet:
        return cls(layout, scores[mated], scores[~mated])

    @classmethod
    def of_people(
        cls, layout: str, scores: Doubles, people: tuple[str, ...], sides: Integers, lines: Integers
    ) -> ScoreSet:
        """Comparisons that are genuine where both sides show one person.

        `sides` has two rows: the place in `people` of each reference, and of each probe.
        """
        references, probes = sides
        finite = np.isfinite(scores)
        named = NamedScores(
            people, references[finite], probes[finite], scores[finite], lines[finite]
        )
        return replace(cls.labelled(layout, scores, references == probes), named=named)

    def assuming(self, *sentences: str) -> ScoreSet:
        return replace(self, assumptions=(*self.assumptions, *sentences))

    def failing_at(self, code: float) -> ScoreSet:
        """With every score that equals `code` as a failure to acquire."""
        genuine, impostor = (
            np.where(side == code, np.nan, side) for side in (self.genuine, self.impostor)
        )
        if named := self.named:
            kept = named.scores != code
            parts = named.references, named.probes, named.scores, named.lines
            references, probes, scores, lines = (part[kept] for part in parts)
            named = NamedScores(named.people, references, probes, scores, lines)
        return replace(self, genuine=genuine, impostor=impostor, named=named)

    def failures(self) -> tuple[int, int]:
        """The failures to acquire among the genuine and among the impostor comparisons."""
        genuine, impostor = ~np.isfinite(self.genuine), ~np.isfinite(self.impostor)
        counts = impostor if self.impostor_counts is None else self.impostor_counts[impostor]
        return int(genuine.sum()), int(counts.sum())
