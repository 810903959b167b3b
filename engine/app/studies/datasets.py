"""A study's datasets without reading them, and telling sample data from the user's own."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np

from engine.app.analyses import Input, analysis_named
from engine.app.studies.provenance import InputRecord, Outline, UnreadDataset, members
from engine.app.studies.study import Entry, Study
from engine.core.wording import legible
from engine.data.dataset import Dataset
from engine.data.labels import Labels
from engine.data.sample import sample_dataset
from engine.data.source import Source
from engine.verification.score_sample import sample_score_paths


def stand_ins(study: Study) -> dict[Source, Dataset]:
    """A dataset for each source of the study. No file is read: all but samples are unread."""
    attributes = tuple(dict.fromkeys(_attributes_named(study)))
    found: dict[Source, Dataset] = {}
    for record in study.records:
        for place, source in enumerate(record.sources):
            if source.path is None:
                found[source] = sample_dataset(source.sample or "")
            elif source not in found:
                # Without an outline, the forms must at least offer what the settings choose.
                title = source.title or legible(source.path.name)
                guess = Outline(title, attributes=attributes, identities_from_folders=True)
                outline = record.outlines[place] if record.outlines else guess
                found[source] = unread_dataset(_part_of(record, source), outline)
    return found


def unread_dataset(record: InputRecord, outline: Outline) -> UnreadDataset:
    """The stand-in for the one source of `record`."""
    rows = np.zeros(0, np.int32)
    return UnreadDataset(
        outline.title,
        np.zeros((0, outline.dimension), np.float32),
        np.zeros(0, np.float32),
        rows,
        attributes=dict.fromkeys(outline.attributes, Labels(rows, ())),
        extractor=outline.extractor,
        source=record.sources[0],
        identities_from_folders=outline.identities_from_folders,
        record=record,
        outline=outline,
    )


def renamed(dataset: Dataset, title: str) -> Dataset:
    """The dataset under the user's name for it, which its source keeps for studies."""
    source = dataset.source and replace(dataset.source, title=title)
    return replace(dataset, title=title, source=source)


def in_place_of(stored: Source, read: Dataset) -> Dataset:
    """The dataset that was read from a study's source, under the study's name for it."""
    # Reading fills in automatic choices, and stored results know their input without those.
    read = replace(read, source=read.source and replace(read.source, photos=stored.photos))
    return renamed(read, stored.title) if stored.title else read


def is_sample(one: Dataset | Path) -> bool:
    """Whether a dataset or a score file is one of the built-in synthetic ones."""
    return one in sample_score_paths() if isinstance(one, Path) else one.is_sample


def only_samples(inputs: Iterable[Input]) -> bool:
    """Whether there are inputs, and none of them is the user's own."""
    return {*map(is_sample, members(*inputs))} == {True}


def is_trial(entry: Entry) -> bool:
    """Whether an entry has inputs, and all of them are built-in samples."""
    records = entry.provenance.inputs.values()
    kinds = {is_sample(file.path) for one in records for file in one.files}
    return kinds | {bool(source.sample) for one in records for source in one.sources} == {True}


def _part_of(record: InputRecord, source: Source) -> InputRecord:
    """The record of one of several sources: without the files that only the others read."""
    others = {path for one in record.sources for path in (*one.paths, *one.labels)}
    others -= {*source.paths, *source.labels}
    return InputRecord(tuple(one for one in record.files if one.path not in others), (source,))


def _attributes_named(study: Study) -> Iterator[str]:
    for entry in study.entries:
        for name, declared in analysis_named(entry.analysis).settings_type.declared().items():
            value = entry.provenance.settings.get(name) if declared.attribute else None
            named = value if isinstance(value, list | tuple) else [value]
            yield from (one for one in named if isinstance(one, str))
