"""Results of one analysis that were kept to be compared: their names, and what sets them apart."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from msgspec.structs import replace

from engine.app.analyses import analysis_named
from engine.app.report import Reported
from engine.app.studies.provenance import InputRecord, Provenance
from engine.app.studies.study import Entry
from engine.core.serialisation import Summary, to_json
from engine.core.settings import Setting
from engine.core.wording import distinct_names, listed
from engine.documents.document import Column, Document, Note, Section, Table, text_table
from engine.verification.systems import System

_NAMED_BY = 2  # so many of the settings that differ make up a name
_MAX_VALUE = 36  # characters of a value in a name
_PAIRED_BY_NAMES = Note(
    "These results are of different datasets, and are paired only because their people have the "
    "same names. To match the photos too, give the datasets to one run.",
    warning=True,
)


@dataclass(frozen=True)
class _Difference:
    """An input or setting that is not the same for all, with None where it had no effect."""

    name: str
    label: str
    texts: list[str | None]
    needs_label: bool = True


def same_result(first: Entry, second: Entry) -> bool:
    """Whether two entries have the same inputs, settings and numbers."""

    def essence(entry: Entry) -> bytes:
        inputs = {name: _state(one) for name, one in sorted(entry.provenance.inputs.items())}
        return to_json((inputs, entry.provenance.settings, entry.summary))

    return essence(first) == essence(second)


class KeptComparison:
    """Entries of one analysis side by side. Those without a name are named by what differs."""

    def __init__(self, entries: Sequence[Entry]) -> None:
        self._entries, self._analysis = entries, analysis_named(entries[0].analysis)
        self._differences = [*self._differing_inputs(), *self._differing_settings()]
        self.names = distinct_names([self._name(place) for place in range(len(entries))])

    @property
    def named_entries(self) -> list[tuple[str, Entry]]:
        return list(zip(self.names, self._entries, strict=True))

    def document(self) -> Document:
        """The overlaid curves and paired differences, if the results have any, and what differs."""
        # Late, since they bring SciPy.
        from engine.verification.reports.comparison import SideBySide
        from engine.verification.reports.several import merged_document

        documents = {name: one.document for name, one in self.named_entries if one.document}
        merged = merged_document(f"Comparison of {listed(self.names, 3)}", documents)
        tables = (self._settings_table(),) if self._differences else ()
        if all(one.systems for one in self._entries):
            compared = SideBySide(self._systems())
            if compared.pairs_any and any(one.name == "data" for one in self._differences):
                merged = replace(merged, notes=(_PAIRED_BY_NAMES, *merged.notes))
            return compared.opening(merged, *tables)
        section = Section("Comparison", tables=(*_headline_tables(documents), *tables))
        differing = listed([one.label.lower() for one in self._differences])
        return replace(
            merged,
            findings=(f"These results differ in: {differing}.",) if differing else (),
            notes=(*self._curveless_note(), *merged.notes),
            sections=(section,),
        )

    def summary(self) -> Summary:
        """As the JSON of several inputs, with the settings that differ."""
        from engine.verification.reports.comparison import SideBySide

        return {
            "analysis": self._analysis.name,
            "systems": [{"name": name, **(one.summary or {})} for name, one in self.named_entries],
            "differences": SideBySide(self._systems()).summary(),
            "differing": {one.name: one.texts for one in self._differences},
        }

    def reported(self) -> Reported:
        """The comparison, with the inputs and settings behind it."""
        return Reported(self.document(), self.provenance(), self._analysis.settings_type)

    def provenance(self) -> Provenance:
        """Each input once, and the settings that all share. The document has the others."""
        inputs: dict[str, InputRecord] = {}
        differing = {one.name for one in self._differences}
        for name, entry in self.named_entries:
            for field, record in entry.provenance.inputs.items():
                inputs[f"{field} of {name}" if field in differing else field] = record
        first = self._entries[0].provenance
        shared = {
            name: one for name, one in self._in_effect(first).items() if name not in differing
        }
        versions = dict.fromkeys(one.provenance.version for one in self._entries)
        return replace(first, inputs=inputs, settings=shared, version=listed([*versions]))

    def _systems(self) -> list[System]:
        """Every entry's systems under its name. One that no difference touched is there once."""
        systems = [
            replace(one, run=f"{name}, {one.run}" if one.run else name)
            for name, entry in self.named_entries
            for one in entry.systems
        ]
        methods = {
            one.method: [two for two in systems if two.method == one.method] for one in systems
        }
        untouched = [
            own
            for own in methods.values()
            if len(own) == len(self._entries) and all(one.errs_like(own[0]) for one in own)
        ]
        if len(untouched) == len(methods):
            return systems
        once = [replace(own[0], run="") for own in untouched]
        return [*once, *(one for one in systems if all(one.method != two.method for two in once))]

    def _name(self, place: int) -> str:
        telling = [one for one in self._differences if None not in one.texts]
        # Tables and legends name the methods anyway.
        telling = [one for one in telling if one.name != "methods"] or telling
        parts = [
            f"{one.label} " * one.needs_label + _shortened(one.texts[place] or "")
            for one in telling[:_NAMED_BY]
        ]
        return self._entries[place].name or ", ".join(parts) or f"Result {place + 1}"

    def _differing_inputs(self) -> Iterator[_Difference]:
        for declared in self._analysis.inputs:
            records = [one.provenance.inputs.get(declared.name) for one in self._entries]
            states = [to_json(_state(one)) for one in records]
            if len({*states}) > 1:
                # Files of one name are told apart by their folders, or else by a number.
                kinds = dict(zip(states, records, strict=True))
                paths = [one.files[0].path if one and one.files else None for one in kinds.values()]
                titles = distinct_names([*map(_title, kinds.values())], paths)
                texts: list[str | None] = [titles[[*kinds].index(state)] for state in states]
                is_first = declared is self._analysis.inputs[0]
                yield _Difference(declared.name, declared.label, texts, not is_first)

    def _differing_settings(self) -> Iterator[_Difference]:
        values = [self._in_effect(one.provenance) for one in self._entries]
        for name, declared in self._analysis.settings_type.declared().items():
            texts = [_text(declared, own[name]) if name in own else None for own in values]
            if name == "leave_out":  # it is without effect only when it is empty
                texts = [text or "nothing" for text in texts]
            if len({*texts}) > 1:
                yield _Difference(name, declared.label, texts)

    def _in_effect(self, provenance: Provenance) -> dict[str, Any]:
        return provenance.in_effect(self._analysis.settings_type)

    def _settings_table(self) -> Table:
        columns = (
            Column(name, [one.texts[place] for one in self._differences], missing="no effect")
            for place, name in enumerate(self.names)
        )
        labels = Column("Input or setting", [one.label for one in self._differences])
        return Table("What differs", (labels, *columns))

    def _curveless_note(self) -> Iterator[Note]:
        older = [name for name, one in self.named_entries if not one.systems]
        if len(older) < len(self.names):
            yield Note(
                f"{listed(older)} came from an older study, without what an overlay and a paired "
                "interval need. Run it again, and keep that in its place.",
                warning=True,
            )


def kept_comparisons(entries: Sequence[Entry]) -> Iterator[KeptComparison]:
    """For each analysis with kept results, their comparison with each other and with its latest."""
    for analysis in dict.fromkeys(one.analysis for one in entries if one.kept):
        found = [one for one in entries if one.analysis == analysis and one.document]
        kept = [one for one in found if one.kept]
        kept += [one for one in found if not any(same_result(one, other) for other in kept)]
        if len(kept) > 1:
            yield KeptComparison(kept)


def _headline_tables(documents: dict[str, Document]) -> Iterator[Table]:
    """The headline figures side by side, and then with their intervals and conditions."""
    values = [{one.label: one.value for one in own.headlines} for own in documents.values()]
    labels = dict.fromkeys(label for own in values for label in own)
    rows = [(label, *(own.get(label, "–") for own in values)) for label in labels]
    yield text_table("Results side by side", ("Figure", *documents), rows)
    details = [
        (label, name, one.value, one.detail)
        for label in labels
        for name, own in documents.items()
        for one in own.headlines
        if one.label == label and one.detail
    ]
    if details:
        yield text_table("In detail", ("Figure", "Result", "Value", "Detail"), details)


def _state(record: InputRecord | None) -> object:
    """What makes an input the same: its contents, and how they were read."""
    if record is None:
        return None
    readings = [(one.sample, one.layout, one.table_format, one.photos) for one in record.sources]
    return [file.sha256 or file.path for file in record.files], readings


def _title(record: InputRecord | None) -> str:
    if record is None:
        return "none"
    titles = [one.title for one in record.outlines] or [file.path.name for file in record.files]
    return listed(titles) or "data in memory"


def _text(declared: Setting, value: Any) -> str:
    if declared.kind is bool:
        return "on" if value else "off"
    if isinstance(value, str):
        return value
    return declared.format(value) or declared.unset.lower()


def _shortened(text: str) -> str:
    """A long list by its first item, and any other long text by its end."""
    if len(text) <= _MAX_VALUE:
        return text
    first, *others = re.split(", | and ", text)
    if others and len(first) < _MAX_VALUE:
        return f"{first} and {'others' if others[-1].endswith(' more') else f'{len(others)} more'}"
    return f"…{text[1 - _MAX_VALUE :]}"
