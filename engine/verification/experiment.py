"""An evaluation made ready: its protocol planned, its methods fitted, and the facts of both."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import accumulate
from pathlib import Path

import numpy as np

from engine.core.arrays import Array, Integers
from engine.core.errors import InputError
from engine.core.progress import Progress
from engine.data.dataset import Dataset
from engine.data.labels import Labels
from engine.data.splits import stream
from engine.methods.encoder import Encoder
from engine.methods.fitting import FittedMethods, fit_methods
from engine.methods.method import Faces, Method
from engine.methods.own import OWN, Protect
from engine.methods.own_templates import OwnFacts, take_own
from engine.methods.registry import methods_named
from engine.metrics.scored_pairs import ScoredPairs
from engine.pairwise.counting import Block, Pairs
from engine.pairwise.scorers import Scorer
from engine.pairwise.tiles import score_pairs
from engine.verification.comparisons import Comparisons, ListedComparisons, SweptComparisons
from engine.verification.protocols import (
    Fitting,
    ListReport,
    Overlap,
    Plan,
    Round,
    Sample,
    Samples,
    plan_all_pairs,
    plan_pair_list,
)
from engine.verification.settings import EvaluationSettings

SAMPLED_PAIRS = 400_000
MAX_GROUPS = 50


@dataclass(frozen=True)
class EncoderFacts:
    """What reports say of the encoder; of one per fold, the least favourable figures."""

    length: int
    bins: int
    people: int
    rows: int
    small_fit: bool
    collapsed: int


@dataclass(frozen=True)
class Setup:
    """The facts of how an experiment was set up, which are reported beside its result."""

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
    unmatched: int  # not in every dataset of a comparison
    left_out: tuple[Sample, ...]  # by the user
    names: tuple[str, ...]  # of the people, by their numbers
    pair_list: ListReport | None
    encoder: EncoderFacts | None
    overlaps: Mapping[str, Overlap]  # with the separate "fit" and "dev" sets that were used
    warnings: tuple[str, ...]  # about how the inputs were read
    own: OwnFacts | None = None  # the user's templates


def describe_setup(
    plan: Plan,
    encoders: Sequence[Encoder | None],
    others: Mapping[str, Dataset | None],
    progress: Progress,
) -> Setup:
    samples, rows = plan.samples, plan.tested_rows
    failures = sum(len(dataset.skipped) for dataset in samples.datasets)
    repeats = sum(dataset.repeats for dataset in samples.datasets)
    unmatched = sum(dataset.unmatched for dataset in samples.datasets)
    used = {role: other for role, other in others.items() if other is not None}
    return Setup(
        title=samples.data.title,
        probes_title=None if samples.probes is None else samples.probes.title,
        fitting=plan.fitting,
        rounds=len(plan.rounds),
        samples=len(rows),
        people=len(samples.people.subset(rows).values),
        attempted=len(samples.people) + failures + repeats + unmatched,
        failures=failures,
        unlabelled=0 if plan.pair_list else int(np.count_nonzero(~samples.people.known)),
        repeats=repeats - plan.repeated_probes,
        repeated_probes=plan.repeated_probes,
        unmatched=unmatched,
        left_out=plan.left_out,
        names=samples.people.values,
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


def round_seed(seed: int, number: int) -> int:
    """The seed of the templates in one round of an experiment."""
    return int(stream(seed, "round", number).integers(2**31))


class Trials:
    """A plan's rounds, each with its fitted methods."""

    def __init__(self, plan: Plan, fits: Sequence[FittedMethods], seed: int) -> None:
        self.plan, self._seed = plan, seed
        self._scorers: list[Callable[..., Scorer]] = []
        for number, (one, fitted) in enumerate(zip(plan.rounds, fits, strict=True)):
            references = probes = Faces(plan.samples.embeddings(one.references))
            if one.probes is not None:
                probes = Faces(plan.samples.embeddings(one.probes))
            own_seed = round_seed(seed, number)
            self._scorers.append(
                partial(fitted.scorer, references=references, probes=probes, seed=own_seed)
            )

    def is_sampled(self, method: Method) -> bool:
        """Whether the method is too slow for this many pairs, and scores a sample of them."""
        sizes = (
            len(one.references) * len(one.references if one.probes is None else one.probes)
            for one in self.plan.rounds
        )
        return method.slow and not self.plan.pair_list and sum(sizes) > 2 * SAMPLED_PAIRS

    def comparisons(self, method: Method, progress: Progress) -> Comparisons:
        """The method's comparisons of all rounds together."""
        listed = bool(self.plan.pair_list) or self.is_sampled(method)
        blocks, parts = [], []
        for number, share in enumerate(progress.split(*[1] * len(self.plan.rounds))):
            one, (making, scoring) = self.plan.rounds[number], share.split(1, listed)
            scorer = self._scorers[number](method, progress=making)
            blocks.append(Block(scorer, one.references, one.probes))
            if listed:
                parts.append(self._score_listed(blocks[-1], number, scoring))
        codes = self.plan.samples.people.codes
        if not listed:
            return SweptComparisons(Pairs(blocks, codes))
        pairs = ScoredPairs(*(np.concatenate(column) for column in zip(*parts, strict=True)))
        starts = accumulate((len(columns[0]) for columns in parts[:-1]), initial=0)
        return ListedComparisons(pairs, codes, blocks[0].scorer.steps, tuple(starts))

    def _score_listed(self, block: Block, number: int, progress: Progress) -> tuple[Array, ...]:
        listed, codes = self.plan.rounds[number].listed, self.plan.samples.people.codes
        if listed is None:
            count = SAMPLED_PAIRS // len(self.plan.rounds)
            places = sample_pairs(block, codes, count, stream(self._seed, "sample", number))
            references, probes = block.references[places[0]], block.columns[places[1]]
            genuine = codes[references] == codes[probes]
        else:
            references, probes, genuine = listed.references, listed.probes, listed.genuine
            places = block.references.searchsorted(references), block.columns.searchsorted(probes)
        # Probe by probe, since the soft score prepares a probe anew for each batch that names it.
        order, scores = np.argsort(places[1], kind="stable"), np.empty(len(genuine))
        comparing = progress.named("Comparing pairs")
        scores[order] = score_pairs(block.scorer, places[0][order], places[1][order], comparing)
        return references, probes, genuine, scores


@dataclass(frozen=True, eq=False)
class Experiment:
    """An evaluation that is planned and fitted, and ready to be scored or exported."""

    settings: EvaluationSettings
    setup: Setup
    test: Trials
    development: Trials | None
    groups: Labels | None


def prepare(
    data: Dataset,
    fit: Dataset | None = None,
    probes: Dataset | None = None,
    pairs: Path | None = None,
    dev: Dataset | None = None,
    protected: Dataset | Protect | None = None,
    *,
    settings: EvaluationSettings,
    progress: Progress,
) -> Experiment:
    """Plan the pairs and fit the methods. The arguments are those of `evaluate`."""
    _refuse_mixtures(
        settings.folds, fit=fit, probes=probes, pairs=pairs, dev=dev, protected=protected
    )
    for field, other in (("fit", fit), ("dev", dev)):
        if other is not None:
            data.require_comparable(other, field)
    own = None
    if protected is not None:
        given = {"probes": probes, "dev": dev}
        own, data, kept = take_own(protected, data, given, settings.protected_metric, progress)
        probes, dev = kept.values()
    methods, seed = methods_named(settings.methods), settings.seed
    fitting = choose_fitting(methods, dev if fit is None else fit)
    planning, learning = progress.split(pairs is not None, 10)
    if pairs is None:
        random = stream(seed, "split")
        plan = plan_all_pairs(data, probes, fitting, settings.folds, random, planning)
    else:
        learns = settings.encoder.learns or any(method.learns for method in methods)
        fitting = "theory" if fitting == "half" and not learns else fitting
        plan = plan_pair_list(
            data, pairs, settings.pair_settings, fitting, stream(seed, "split"), planning
        )
    plan = plan.without(settings.leave_out, progress)
    dev = None if dev is None else plan.samples.set_apart(dev, progress)
    fit = dev if fit is None else plan.samples.set_apart(fit, progress)
    groups = _groups(plan, settings)
    dev_plan = None if dev is None else _plan_development(dev)
    fits = [
        fit_methods(
            methods,
            fitting_data(plan, one, fit),
            settings.encoder,
            settings.method_settings,
            seed,
            share,
        )
        for one, share in zip(plan.rounds, learning.split(*[1] * len(plan.rounds)), strict=True)
    ]
    if own is not None:
        fits = [replace(one, methods={**one.methods, OWN: own}) for one in fits]
    others = {"fit": fit if fitting == "separate" else None, "dev": dev}
    setup = describe_setup(plan, [one.encoder for one in fits], others, progress)
    return Experiment(
        settings,
        replace(setup, own=own.facts) if own else setup,
        Trials(plan, fits, seed),
        None if dev_plan is None else Trials(dev_plan, fits, seed + 1),
        groups,
    )


def choose_fitting(methods: Sequence[Method], fit: Dataset | None) -> Fitting:
    """Where the methods' fit should come from, given a separate fitting set or None."""
    if not any(method.needs_fitting_set for method in methods):
        return "none"
    return "half" if fit is None else "separate"


def fitting_data(plan: Plan, one: Round, fit: Dataset | None) -> Dataset:
    """The rows to fit a round on. If nothing learns, the dataset stands in for its dimension."""
    if one.fitting is not None:
        return plan.samples.data.subset(one.fitting)
    return plan.samples.data if fit is None else fit


def _plan_development(dev: Dataset) -> Plan:
    known = dev.require_identities("choosing a threshold", "dev").known
    return Plan(Samples(dev), [Round(np.flatnonzero(known))], "separate")


def _groups(plan: Plan, settings: EvaluationSettings) -> Labels | None:
    if settings.by is None:
        return None
    groups = plan.samples.groups(settings.by, settings.band_width)
    if not 0 < len(groups.values) <= MAX_GROUPS:
        raise InputError(
            f"“{settings.by}” makes {len(groups.values):,} groups, and 1 to {MAX_GROUPS} can be "
            "compared. Choose another attribute, or wider bands.",
            "by",
        )
    return groups


def _refuse_mixtures(folds: int | None, **inputs: object) -> None:
    given = {name for name, value in inputs.items() if value is not None}
    if isinstance(inputs["protected"], Dataset) and given & {"probes", "dev"}:
        raise InputError(
            "Your own templates stand beside the dataset alone, so there are none of a probe or "
            "development set. Leave that out, or pass a `protect` function in Python.",
            "protected",
        )
    if {"pairs", "probes"} <= given:
        raise InputError("A pair list names its own probes. Give it or a probe set.", "pairs")
    if folds and "pairs" in given:
        raise InputError("A pair list brings its own folds. Give it or a number of folds.", "folds")
    if folds and given & {"fit", "dev"}:
        raise InputError(
            "Folds are fitted on one another, so they take no fitting or development set.", "folds"
        )
