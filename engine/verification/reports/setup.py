"""How an experiment was set up, in words and as JSON."""

from collections import Counter
from collections.abc import Collection, Iterator
from dataclasses import asdict

from engine.core.serialisation import Summary
from engine.core.wording import counted, percent
from engine.documents.document import Note
from engine.methods.registry import SCORES
from engine.methods.settings import FEW_PEOPLE, EncoderSettings, erasure_title
from engine.verification.experiment import EncoderFacts, Setup
from engine.verification.protocols import ListReport, Overlap

LOSS_REASONS = {
    "missing": "not in the dataset",
    "failed": "a failure to acquire",
    "unlabelled": "without an identity",
    "repeat": "an exact repeat",
}
_ROLES = {"fit": "fitting", "dev": "development"}
_ENLARGEMENTS = {
    "rotations": "enlarged by random rotations",
    "network": "enlarged by a network trained on identities",
    "none": "without enlargement",
}


def people(count: int) -> str:
    return counted(count, "person", "people")


def fitting_sentence(setup: Setup) -> str:
    """Whom the methods were fitted on. Empty where nothing was fitted."""
    match setup.fitting:
        case "separate":
            return f"Fitted on {setup.overlaps['fit'].title}."
        case "half":
            return "Fitted on half of the people; every method is tested on the other half."
        case "other folds":
            return "Each fold is fitted on the other folds' people."
        case "unlisted":
            return "Fitted on the people that the list does not name."
        case "theory":
            return "The list leaves too few people to fit on, so the bins come from theory."
    return ""


def encoder_paragraphs(
    setup: Setup, settings: EncoderSettings, methods: Collection[str]
) -> tuple[str, ...]:
    facts = setup.encoder
    if facts is None:
        return ()
    erased = ""
    if settings.erase:
        erased = (
            f" Before encoding, {' and '.join(settings.erase)} was erased "
            f"({erasure_title(settings.erasure)}); cosine scores are of the embeddings as given."
        )
    definitions = " ".join(
        score.definition for name, score in SCORES.items() if name in methods and score.definition
    )
    return (
        f"Templates have L = {facts.length:,} positions and k = {facts.bins} bins, "
        f"{_ENLARGEMENTS[settings.enlarge]}. {definitions}{erased}",
    )


def _left_out_sentence(setup: Setup) -> str:
    """Every sample that the user left out, by name."""
    names = ", ".join(
        one.key + f" (filed as {one.identity})" * bool(one.identity) for one in setup.left_out
    )
    pairs = setup.pair_list.left_out if setup.pair_list else 0
    cost = f", and so {counted(pairs, 'listed pair')}" * bool(pairs)
    return f"Left out by choice, {counted(len(setup.left_out), 'sample')}{cost}: {names}."


def setup_notes(setup: Setup, settings: EncoderSettings) -> Iterator[Note]:
    """Notes on overlaps, the fit and what was left out, warnings first."""
    roles = {one: role for role, one in setup.overlaps.items()}
    for overlap, role in roles.items():
        yield from _overlap_notes(overlap, _ROLES[role])
    yield from (Note(text, warning=True) for text in setup.warnings)
    if setup.left_out:
        yield Note(_left_out_sentence(setup), warning=True)
    if setup.pair_list:
        yield from _list_notes(setup.pair_list)
    if setup.encoder:
        yield from _encoder_notes(setup.encoder, settings, setup.fitting != "theory")
    left_out = [
        text
        for count, text in (
            (setup.failures, _failures(setup)),
            (setup.unlabelled, f"{counted(setup.unlabelled, 'sample')} without an identity"),
            (setup.repeats, counted(setup.repeats, "exact repeat")),
            *(
                (one.repeats, f"{counted(one.repeats, 'exact repeat')} in the {_ROLES[role]} set")
                for one, role in roles.items()
            ),
            (setup.repeated_probes, f"{counted(setup.repeated_probes, 'probe')} also enrolled"),
        )
        if count
    ]
    if left_out:
        yield Note(f"Left out: {'; '.join(left_out)}.")


def setup_summary(setup: Setup) -> Summary:
    return {
        "fitting": setup.fitting,
        "samples": setup.samples,
        "people": setup.people,
        "skipped": setup.failures,
        "failure_to_acquire_rate": setup.failures / setup.attempted,
        "unlabelled": setup.unlabelled,
        "repeats": setup.repeats,
        **{
            f"{role}_repeats": setup.overlaps[role].repeats if role in setup.overlaps else 0
            for role in _ROLES
        },
        "repeated_probes": setup.repeated_probes,
        "unmatched": setup.unmatched,
        "shared": {
            role: {"people": overlap.people, "samples": overlap.rows}
            for role, overlap in setup.overlaps.items()
        },
        "encoder": setup.encoder and asdict(setup.encoder),
    }


def _failures(setup: Setup) -> str:
    failures = counted(setup.failures, "failure to acquire", "failures to acquire")
    return f"{failures} ({percent(setup.failures / setup.attempted)})"


def _overlap_notes(overlap: Overlap, role: str) -> Iterator[Note]:
    shared = [people(overlap.people)] if overlap.people else []
    shared += [counted(overlap.rows, "identical sample")] if overlap.rows else []
    if shared:
        yield Note(
            f"The {role} set and the test set share {' and '.join(shared)}, so this result is "
            "in-sample and may be too good.",
            warning=True,
        )
    elif overlap.people is None:
        yield Note(f"Without identities, people shared with the {role} set cannot be ruled out.")


def _list_notes(report: ListReport) -> Iterator[Note]:
    listed = counted(report.listed, "listed pair")
    yield from (Note(text, warning=True) for text in report.warnings)
    if report.lost:
        reasons = Counter(pair.reason for pair in report.lost)
        causes = ", ".join(
            f"{count:,} for a sample that is {LOSS_REASONS[reason]}"
            for reason, count in reasons.items()
        )
        yield Note(
            f"{len(report.lost):,} of {listed} could not be scored: {causes}.",
            warning=True,
        )
    if report.spent_on_fitting:
        yield Note(
            f"{report.spent_on_fitting:,} of {listed} were left out, because their people were "
            "needed for fitting. To score them all, give a fitting set or evaluate cosine alone.",
            warning=True,
        )


def _encoder_notes(facts: EncoderFacts, settings: EncoderSettings, fitted: bool) -> Iterator[Note]:
    if facts.collapsed:
        yield Note(
            f"{facts.collapsed:,} of {facts.length:,} features have so many tied values that a bin "
            "has no width. They say less about a face than the others.",
            warning=True,
        )
    if facts.small_fit and fitted:
        learnt = settings.learns
        effect = "these rates may not hold for a larger one" if learnt else "bins come from theory"
        size = f"{people(facts.people)} known, where {FEW_PEOPLE} are wanted"
        yield Note(f"The fit is small ({size}), so {effect}.", warning=learnt)
