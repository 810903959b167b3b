"""Repeating a study: from its entries back to requests, their results, and one document of all."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import msgspec
from msgspec.structs import replace

from engine.app.analyses import Analysis, Input, Request, analysis_named
from engine.app.report import Reported
from engine.app.studies.provenance import InputRecord
from engine.app.studies.reporting import present_study, reported, study_results
from engine.app.studies.study import Entry, Study, record_entry
from engine.core.errors import InputError
from engine.core.progress import Progress
from engine.core.serialisation import Summary, to_json
from engine.data.dataset import Dataset
from engine.data.source import Source
from engine.documents.document import Document, Headline, Note

# Other processors round sums differently in the last digits.
_TOLERANCE = 1e-6
_REMEDY = "Correct the name, or open the study with a newer Antipode."
_KINDS = {"dataset": "one dataset", "datasets": "a list of datasets", "file": "a plain file"}
_VERDICTS = {
    True: Headline("", "Same numbers", tone="good"),
    False: Headline("", "Different numbers", tone="bad"),
    None: Headline("", "Not run before"),
}


@dataclass(frozen=True)
class Repetition:
    """One entry of a study, run again, and whether it gave the numbers that were saved."""

    entry: Entry  # with the new result
    same: bool | None  # None if the study held no result to compare with


def load_sources(sources: Iterable[Source], progress: Progress) -> dict[Source, Dataset]:
    """Load each source once."""
    from engine.readers.loading import load_dataset  # late: not needed to start

    each = list(dict.fromkeys(sources))
    shares = progress.split(*[1] * len(each))
    return {one: load_dataset(one, share) for one, share in zip(each, shares, strict=True)}


def entry_request(entry: Entry, datasets: Mapping[Source, Dataset]) -> Request[Any]:
    """The request that an entry stands for. An input that is not among `datasets` is left unset.

    Raises InputError if the entry names an analysis, setting or input that this version lacks, or
    holds an input of the wrong kind.
    """
    analysis = analysis_named(entry.analysis)
    if unknown := sorted(entry.provenance.settings.keys() - analysis.settings_type.declared()):
        raise InputError(f"The analysis “{analysis.name}” has no setting “{unknown[0]}”. {_REMEDY}")
    inputs = {
        name: _input(analysis, name, record, datasets)
        for name, record in entry.provenance.inputs.items()
    }
    return Request(analysis, inputs, analysis.settings_type.from_values(entry.provenance.settings))


def repeat_study(study: Study, progress: Progress) -> list[Repetition]:
    """Load a study's data and run each entry. Raises InputError if any cannot be run."""
    loading, *shares = progress.muted().split(0.3, *[1] * len(study.entries))
    datasets = load_sources(
        (one for record in study.records for one in record.sources_as_read), loading
    )
    requests = [entry_request(entry, datasets) for entry in study.entries]
    repetitions = []
    for entry, request, share in zip(study.entries, requests, shares, strict=True):
        running, hashing = share.split(20, 1)
        result = request.run(running)
        new = record_entry(request, (result, request.analysis.present(result)), math.inf, hashing)
        summary = msgspec.json.decode(to_json(new.summary))
        same = None if entry.summary is None else _agree(summary, entry.summary)
        repetitions.append(Repetition(replace(new, kept=entry.kept, name=entry.name), same))
    return repetitions


def _input(
    analysis: Analysis[Any], name: str, record: InputRecord, datasets: Mapping[Source, Dataset]
) -> Input:
    try:
        declared = analysis.input_named(name)
    except InputError as error:
        raise InputError(f"{error} {_REMEDY}") from None
    several = declared.several and record.many
    kind = "datasets" if several and declared.kind == "dataset" else declared.kind
    if record.kind != kind:
        raise InputError(
            f"The input “{name}” of the analysis “{analysis.name}” must be {_KINDS[kind]}, and the "
            f"study gives {_KINDS[record.kind]}. Use a copy that was not edited."
        )
    if kind == "file":
        return tuple(file.path for file in record.files) if several else record.files[0].path
    found = tuple(datasets[source] for source in record.sources if source in datasets)
    return found if kind == "datasets" else next(iter(found), None)


def _agree(new: Any, old: Any) -> bool:
    """Whether the numbers are the same. Text is not compared, as a moved file has a new name."""
    if isinstance(new, dict) and isinstance(old, dict):
        return all(key in new and _agree(new[key], old[key]) for key in old)
    if isinstance(new, list) and isinstance(old, list):
        return len(new) == len(old) and all(map(_agree, new, old))
    if isinstance(new, float) and isinstance(old, float):
        return math.isclose(new, old, rel_tol=_TOLERANCE, abs_tol=1e-12)
    return bool(new == old) or (isinstance(new, str) and isinstance(old, str))


def summarise_repetitions(repetitions: Sequence[Repetition]) -> Summary:
    """The JSON of `antipode run`."""
    return {
        "same": all(one.same is not False for one in repetitions),
        "analyses": [
            {"analysis": one.entry.analysis, "same": one.same, "result": one.entry.summary}
            for one in repetitions
        ],
    }


def present_repetitions(title: str, repetitions: Sequence[Repetition]) -> Document:
    """One document for a study that was run again: a verdict for each entry, then its result."""
    results = [reported(one.entry) for one in repetitions]
    verdicts = (
        replace(_VERDICTS[one.same], label=result.document.title)
        for one, result in zip(repetitions, results, strict=True)
    )
    return present_study(title, results, [*verdicts])


def repeated_results(repetitions: Sequence[Repetition]) -> list[Reported]:
    """The new results for a report, each with a note that says whether it is the saved one."""
    entries = []
    for one in repetitions:
        assert one.entry.document is not None
        verdict = f"Run again from the study: {_VERDICTS[one.same].value.lower()}."
        notes = (Note(verdict, warning=one.same is False), *one.entry.document.notes)
        entries.append(replace(one.entry, document=replace(one.entry.document, notes=notes)))
    return study_results(entries)
