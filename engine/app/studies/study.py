"""The study file: open datasets, settings and results, as versioned JSON. No embeddings."""

import math
from codecs import BOM_UTF8
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from engine.app.analyses import Request
from engine.app.assumptions import with_assumptions
from engine.app.studies.provenance import InputRecord, Provenance, record_result
from engine.core.errors import InputError
from engine.core.files import replacing
from engine.core.progress import Progress
from engine.core.serialisation import from_json, to_json
from engine.data.dataset import MAX_FEATURES
from engine.documents.charts import Axis, Chart, Rule, ThresholdLine
from engine.documents.document import Document
from engine.documents.validation import invalid_parts
from engine.verification.systems import System

STUDY_SUFFIX = ".antipode-study"
FORMAT_VERSION = 2
_FORMAT = "antipode-study"
_MAX_BYTES = 1 << 30


class Entry(Struct, frozen=True):
    """One analysis as it was set up and, if it was run, what it found."""

    analysis: str
    provenance: Provenance
    summary: dict[str, Any] | None = None
    document: Document | None = None
    systems: tuple[System, ...] = ()  # to overlay it on other results, and pair it with them
    kept: bool = False  # beside its page's latest result
    name: str = ""  # the user's for a kept result


class Study(Struct, frozen=True):
    """The datasets that were open and the analyses that were set up, as a file keeps them."""

    datasets: tuple[InputRecord, ...] = ()  # all that were open, one record each
    entries: tuple[Entry, ...] = ()
    folder: Path = Path()  # where it was saved, to find inputs that moved along with it

    @property
    def records(self) -> list[InputRecord]:
        """The records of the open datasets and of every entry's inputs."""
        used = [record for entry in self.entries for record in entry.provenance.inputs.values()]
        return [*self.datasets, *used]

    @property
    def without_unused(self) -> "Study":
        """The study without the open datasets that no entry uses, which need not be found."""
        used = {one for record in replace(self, datasets=()).records for one in record.sources}
        return replace(self, datasets=tuple(one for one in self.datasets if used & {*one.sources}))


class _Header(Struct):
    format: str
    version: int


class _File(_Header):
    study: Study


def record_entry(
    request: Request[Any], found: tuple[object, Document] | None, since: float, progress: Progress
) -> Entry:
    """The entry for a request. `found` is its result and document, from the time `since`."""
    provenance = record_result(request.inputs, request.settings, progress, since)
    if found is None:
        return Entry(request.analysis.name, provenance)
    result, document = found[0], with_assumptions(found[1], request.inputs)
    sections = tuple(
        replace(section, charts=tuple(_storable(one) for one in section.charts if not one.private))
        for section in document.sections
    )
    summary = request.analysis.summarise(result)
    stored, systems = replace(document, sections=sections), request.analysis.systems(result)
    return Entry(request.analysis.name, provenance, summary, stored, systems)


def _storable(chart: Chart) -> Chart:
    """The chart without lines and limits that are not finite, which JSON cannot hold."""

    def bounded(axis: Axis) -> Axis:
        return axis if all(map(math.isfinite, axis.limits or ())) else replace(axis, limits=None)

    layers = tuple(
        layer
        for layer in chart.layers
        if not isinstance(layer, Rule | ThresholdLine) or math.isfinite(layer.value)
    )
    return replace(chart, x=bounded(chart.x), y=bounded(chart.y), layers=layers)


def save_study(study: Study, path: Path) -> None:
    """Write a study, readable by its owner only. An old file is replaced whole or not at all."""
    placed = replace(study, folder=path.absolute().parent)
    with replacing(path, private=True) as stream:
        stream.write(to_json(_File(_FORMAT, FORMAT_VERSION, placed)))


def read_study(path: Path) -> Study:
    """Read a study. Raises InputError if it is damaged, foreign or of a newer format."""
    if path.stat().st_size > _MAX_BYTES:
        raise InputError(f"{path.name} is over 1 GB, which no study is.")
    content = path.read_bytes().removeprefix(BOM_UTF8)
    try:
        header = from_json(content, _Header)
        if header.format != _FORMAT:
            raise InputError(f"{path.name} is not an Antipode study.")
        if header.version > FORMAT_VERSION:
            raise InputError(
                f"{path.name} has study format {header.version}, and this Antipode reads up to "
                f"{FORMAT_VERSION}. Open it with a newer Antipode."
            )
        if header.version == 1:
            content = msgspec.json.encode(_with_lists_of_labels(msgspec.json.decode(content)))
        study = from_json(content, _File).study
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        raise InputError(f"{path.name} is damaged or is not an Antipode study: {error}.") from None
    if problem := next(_inconsistencies(study), None):
        raise InputError(f"{path.name} is damaged: {problem}. Use a copy that was not edited.")
    return study


def _with_lists_of_labels(part: Any) -> Any:
    """A study of format 1 as one of format 2: there a source had one labels file, or null."""
    if isinstance(part, list):
        return [*map(_with_lists_of_labels, part)]
    if not isinstance(part, dict):
        return part
    if "labels_format" in part:
        return part | {"labels": [part["labels"]] if part.get("labels") else []}
    return {key: _with_lists_of_labels(one) for key, one in part.items()}


def _inconsistencies(study: Study) -> Iterator[str]:
    for record in study.records:
        if 0 < len(record.outlines) < len(record.sources) or not all(
            0 <= one.dimension <= MAX_FEATURES for one in record.outlines
        ):
            yield "an outline does not fit its dataset"
        hashed = {file.path for file in record.files}
        for source in record.sources:
            # Else one file would be checked and another read.
            paths = {path.absolute() for path in source.paths}
            if not source.sample and not (paths and paths <= hashed):
                yield f"it has no hash for the input {source.path}"
    for entry in study.entries:
        if not all(one.is_valid for one in entry.systems) or (entry.kept and not entry.document):
            yield f"the parts of a result of “{entry.analysis}” do not fit together"
        for title in invalid_parts(entry.document) if entry.document else ():
            yield f"the parts of “{title}” do not fit together"
