"""Search accuracy: how often a probe's own person comes first, and how often a stranger matches."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from engine.core.arrays import Doubles, Integers
from engine.core.errors import InputError
from engine.core.progress import SILENT, Progress
from engine.data.dataset import Dataset, mean_faces
from engine.data.labels import UNKNOWN
from engine.data.splits import stream
from engine.methods.fitting import fit_methods
from engine.methods.method import Faces
from engine.methods.registry import MethodSettings, methods_named
from engine.metrics.curve import ErrorCurve, OperatingPoint
from engine.metrics.rates import thinned
from engine.pairwise.ranking import top_matches
from engine.pairwise.scorers import Scorer
from engine.verification.experiment import Setup, choose_fitting, describe_setup, fitting_data
from engine.verification.protocols import Plan, plan_all_pairs
from engine.verification.settings import IdentificationSettings

FPIR_TARGETS = (0.1, 0.01, 0.001)


@dataclass(frozen=True, eq=False)
class SearchRates:
    """One method's search accuracy. In its curve, FMR stands for FPIR and FNMR for FNIR."""

    cmc: Doubles  # the share of mated probes found by rank 1, 2, …
    curve: ErrorCurve
    at_fpir: Mapping[float, OperatingPoint | None]
    ranks: Integers  # of each mated probe's own person; exact up to the last rank of `cmc`


@dataclass(frozen=True, eq=False)
class Identification:
    """The search accuracy of the methods so far, by name, with the numbers of people and probes."""

    settings: IdentificationSettings
    setup: Setup
    enrolled: int
    mated: int
    non_mated: int
    searchers: Integers  # who each mated probe shows, as places in `setup.names`
    methods: Mapping[str, SearchRates]


def measure_identification(
    data: Dataset,
    fit: Dataset | None = None,
    probes: Dataset | None = None,
    *,
    settings: IdentificationSettings,
    progress: Progress = SILENT,
) -> Identification:
    """Enroll the people of `data`, search with `probes`, and measure each method's accuracy.

    Without `probes`, one sample of each enrolled person is the reference and the rest search.
    Without `fit`, the encoder is fitted on half of the people.
    """
    if fit is not None:
        data.require_comparable(fit, "fit")
    methods, seed = methods_named(settings.methods), settings.seed
    learning, *shares = progress.split(*[1] * (1 + len(methods)))
    fitting = choose_fitting(methods, fit)
    plan = plan_all_pairs(data, probes, fitting, None, stream(seed, "split"), learning)
    data, fit = plan.samples.data, None if fit is None else plan.samples.set_apart(fit, progress)
    reference_rows, probe_rows = _choose_sides(plan, settings)
    codes = plan.samples.people.codes
    mates = _mates(codes[reference_rows], codes[probe_rows])
    learnt_from = fitting_data(plan, plan.rounds[0], fit)
    fitted = fit_methods(methods, learnt_from, settings.encoder, MethodSettings(), seed, learning)
    others = {"fit": fit if fitting == "separate" else None}
    setup = describe_setup(plan, [fitted.encoder], others, progress)
    enrolled = data.require_identities("a gallery").subset(reference_rows).groups()
    references = mean_faces(data, [reference_rows[rows] for rows in enrolled], progress)
    sides = Faces(references), Faces(plan.samples.embeddings(probe_rows))
    mated, found = int(np.count_nonzero(mates != UNKNOWN)), dict[str, SearchRates]()
    sizes = len(references), mated, len(mates) - mated, codes[probe_rows][mates != UNKNOWN]
    for method, share in zip(methods, shares, strict=True):
        if found:
            progress.publish(Identification(settings, setup, *sizes, dict(found)))
        making, searching = share.named(f"Searching: {method.title}").split(1, 2)
        scorer = fitted.scorer(method, *sides, seed, making)
        found[method.name] = search_rates(scorer, mates, settings.ranks, searching)
    return Identification(settings, setup, *sizes, found)


def search_rates(
    scorer: Scorer, mates: Integers, ranks: int, progress: Progress = SILENT
) -> SearchRates:
    """Rank the references for every probe, and count the errors. A tie counts against the mate.

    `mates` gives each probe's own reference, or `UNKNOWN`.
    """
    candidates, scores = top_matches(scorer, ranks + 1, progress)
    mated = mates != UNKNOWN
    own = np.where(candidates == mates[:, None], scores, -np.inf).max(axis=1)[mated]
    rank = np.count_nonzero(scores[mated] >= own[:, None], axis=1) + np.isinf(own)
    found = np.bincount(rank, minlength=ranks + 1).cumsum()[1 : min(ranks, scorer.shape[0]) + 1]
    # A probe whose mate is not first is missed at any threshold, as if it scored below all others.
    below_all = scores.min() - 1
    curve = ErrorCurve.from_scores(np.where(rank == 1, own, below_all), scores[~mated, 0])
    chosen = {target: curve.threshold_for_fmr(target) for target in FPIR_TARGETS}
    at_fpir = {target: None if at is None else curve.at(at) for target, at in chosen.items()}
    return SearchRates(found / len(own), thinned(curve), at_fpir, rank)


def _choose_sides(plan: Plan, settings: IdentificationSettings) -> tuple[Integers, Integers]:
    """The rows that are enrolled, and those that search."""
    (tested,) = plan.rounds
    if tested.probes is not None:
        return tested.references, tested.probes
    random = stream(settings.seed, "gallery")
    shuffled = random.permutation(tested.references)
    one_each = shuffled[np.unique(plan.samples.people.codes[shuffled], return_index=True)[1]]
    enrolled = np.sort(random.permutation(one_each)[int(settings.strangers * len(one_each)) :])
    return enrolled, np.setdiff1d(tested.references, enrolled)


def _mates(reference_codes: Integers, probe_codes: Integers) -> Integers:
    people = np.unique(reference_codes)
    mated = np.isin(probe_codes, people)
    if not mated.any():
        raise InputError(
            "No probe shows an enrolled person, so there is nobody to find. People need two "
            "samples each, or the same name in the dataset and the probe set.",
            "data",
        )
    return np.where(mated, people.searchsorted(probe_codes), UNKNOWN)
