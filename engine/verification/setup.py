"""The facts of how an experiment was set up, which are reported beside its result."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from engine.core.progress import Progress
from engine.data.dataset import Dataset
from engine.methods.encoder import Encoder
from engine.verification.protocols import Fitting, ListReport, Plan
from engine.verification.samples import Overlap


@dataclass(frozen=True)
class EncoderFacts:
    """Of several encoders, one per fold, the least favourable figures."""

    length: int
    bins: int
    people: int
    rows: int
    small_fit: bool
    collapsed: int


@dataclass(frozen=True)
class Setup:
    title: str
    probes_title: str | None
    fitting: Fitting
    rounds: int
    samples: int  # tested
    people: int
    attempted: int  # rows of the inputs, failed and repeated ones included
    failures: int
    unlabelled: int
    repeats: int  # exact repeats within the dataset and within the probes
    repeated_probes: int
    pair_list: ListReport | None
    encoder: EncoderFacts | None
    overlaps: Mapping[str, Overlap]  # with the separate "fit" and "dev" sets that were used
    warnings: tuple[str, ...]  # about how the inputs were read


def describe_setup(
    plan: Plan,
    encoders: Sequence[Encoder | None],
    others: Mapping[str, Dataset | None],
    progress: Progress,
) -> Setup:
    samples, rows = plan.samples, plan.tested_rows
    failures = sum(len(dataset.skipped) for dataset in samples.datasets)
    repeats = sum(dataset.repeats for dataset in samples.datasets)
    used = {role: other for role, other in others.items() if other is not None}
    return Setup(
        title=samples.data.title,
        probes_title=None if samples.probes is None else samples.probes.title,
        fitting=plan.fitting,
        rounds=len(plan.rounds),
        samples=len(rows),
        people=len(samples.people.subset(rows).values),
        attempted=len(samples.people) + failures + repeats,
        failures=failures,
        unlabelled=0 if plan.pair_list else int(np.count_nonzero(~samples.people.known)),
        repeats=repeats - plan.repeated_probes,
        repeated_probes=plan.repeated_probes,
        pair_list=plan.pair_list,
        encoder=_encoder_facts([encoder for encoder in encoders if encoder]),
        overlaps={role: samples.overlap(other, rows, progress) for role, other in used.items()},
        warnings=tuple(
            f"{dataset.title}: {warning}"
            for dataset in dict.fromkeys([*samples.datasets, *used.values()])
            for warning in dataset.warnings
        ),
    )


def _encoder_facts(encoders: Sequence[Encoder]) -> EncoderFacts | None:
    if not encoders:
        return None
    least = min(encoders, key=lambda encoder: encoder.fitted_people)
    collapsed = max(encoder.collapsed for encoder in encoders)
    return EncoderFacts(
        least.length, least.bins, least.fitted_people, least.fitted_rows, least.small_fit, collapsed
    )
