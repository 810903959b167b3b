"""A curated set as a document and as JSON."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from engine.capacity.curation import REAL_REASONS, Curation, Reason
from engine.capacity.leakage import MAX_PAIRS
from engine.capacity.prediction import marked
from engine.capacity.reports.common import figures
from engine.capacity.reports.prediction import (
    prediction_method,
    prediction_note,
    prediction_section,
    prediction_summary,
)
from engine.core.arrays import Integers
from engine.core.serialisation import Summary
from engine.core.wording import counted, listed, percent, round_percent
from engine.data.dataset import Dataset
from engine.documents.charts import Axis, Bars, Chart
from engine.documents.document import Column, Document, FaceSheet, Headline, Note, Section, Table
from engine.documents.faces import face_of, face_sheets
from engine.documents.palette import BLUE

_KEPT_SHOWN, _EXAMPLES = 1_000, 100
_ALL_LISTED = "The exported list has all."
_MEANINGS = {
    Reason.FAILURE: "It gave no usable embedding.",
    Reason.REPEAT: "Another photo has the very same embedding.",
    Reason.COPY: "It is far closer to a real face than that face's own neighbours are.",
    Reason.REAL_MATCH: "It reaches the threshold with a real face.",
    Reason.UNUSUALLY_CLOSE: "It is below the threshold, but the search for leaks flags it.",
    Reason.STRAY: "It does not match the other photos of its identity.",
    Reason.REAL_IDENTITY: "One of its photos is a near copy, or half resemble real faces.",
    Reason.NO_GROUP: "It has no value of the attribute.",
    Reason.SMALL_GROUP: "Its group is below the smallest size.",
    Reason.REPEATED_IDENTITY: "Half of its photos or more are lost to matches with kept ones.",
    Reason.LOOKALIKE: "It reaches the threshold with a kept face.",
    Reason.SURPLUS: "It could be kept, but its group is full.",
}


class _GroupCount(NamedTuple):
    name: str
    given: int
    kept: int
    people: int  # kept


def present_curation(curation: Curation) -> Document:
    """What was kept and why the rest was not, with the faces where there are photos."""
    prediction = curation.prediction
    sections = (
        _reasons_section(curation),
        *_kept_sections(curation),
        *_left_out_sections(curation),
        *([prediction_section(prediction, "Model labels")] if prediction else []),
    )
    return Document(
        f"Curated set of {curation.data.title}",
        tuple(_headlines(curation)),
        tuple(_notes(curation)),
        sections,
        method=tuple(_method(curation)),
    )


def summarise_curation(curation: Curation) -> Summary:
    """A curation as JSON. `kept` and `removed` add up to the rows of the input."""
    counts, people = curation.counts(), curation.people
    given, kept = (0, 0) if people is None else _identities(curation, people)
    return {
        "kept": len(curation.kept),
        "removed": sum(counts.values()),
        "reasons": {reason.text: count for reason, count in counts.items()},
        "threshold": curation.matcher.strictest,
        "thresholds_from": curation.matcher.name,
        "matched_by_chance": curation.matched_by_chance,
        "identities": None if people is None else {"given": given, "kept": kept},
        "groups": {
            one.name: {"given": one.given, "kept": one.kept, "kept_people": one.people}
            for one in _group_counts(curation)
        },
        "limiting_groups": curation.exhausted,
        **prediction_summary(curation.prediction),
    }


def _identities(curation: Curation, people: Integers) -> tuple[int, int]:
    """How many were given, and how many are kept."""
    return len(np.unique(people)), len(np.unique(people[curation.kept]))


def _group_counts(curation: Curation) -> list[_GroupCount]:
    if curation.groups is None:
        return []
    counts = []
    for name, rows in zip(curation.groups.values, curation.groups.groups(), strict=True):
        kept = rows[curation.reasons[rows] == Reason.KEPT]
        people = kept if curation.people is None else np.unique(curation.people[kept])
        counts.append(_GroupCount(name, len(rows), len(kept), len(people)))
    return counts


def _attribute(curation: Curation) -> str:
    name = curation.settings.balance or ""
    return marked(name) if curation.prediction else name


def _headlines(curation: Curation) -> Iterator[Headline]:
    data, matcher, counts = curation.data, curation.matcher, curation.counts()
    at = f"at cosine {matcher.strictest:.4g}"
    photos = f"{len(curation.kept):,} of {counted(len(data) + len(data.skipped), 'photo')}"
    if curation.people is None:
        yield Headline("Kept", photos, f"no two are alike {at}")
    else:
        given, kept = _identities(curation, curation.people)
        identities = f"{kept:,} of {counted(given, 'identity', 'identities')}"
        yield Headline("Kept", identities, f"{photos}; no faces of two identities are alike {at}")
    if curation.real is not None:
        resembling = sum(counts.get(one, 0) for one in (*REAL_REASONS, Reason.REAL_IDENTITY))
        copies = counted(counts.get(Reason.COPY, 0), "near copy", "near copies")
        chance = percent(curation.matched_by_chance)
        detail = f"with {copies}. By chance, {chance} of real faces match a stranger too"
        yield Headline("Left out as like real faces", counted(resembling, "photo"), detail)
    if sizes := [one.people for one in _group_counts(curation) if one.people]:
        groups = f"{sizes[0]:,} in each of {counted(len(sizes), 'group')}"
        limit = f"limited by {listed(curation.exhausted, 3)}"
        yield Headline(f"Balanced by {_attribute(curation)}", groups, limit)


def _notes(curation: Curation) -> Iterator[Note]:
    data, settings = curation.data, curation.settings
    if not len(curation.kept):
        yield Note(
            "Every face resembles a real one. Check that the real set is another set. The larger "
            "it is, the more strangers match it, and the higher the threshold has to be.",
            warning=True,
        )
    if data.identities_from_folders and not (settings.folders_are_people or settings.unconditional):
        yield Note(
            f"Single faces were kept, though {data.title} has sub-folders. To keep whole "
            "identities, confirm that each sub-folder is one person.",
            warning=True,
        )
    if curation.prediction:
        yield prediction_note(curation.prediction)
    if curation.real is None:
        yield Note("No real faces were given, so a kept face may still resemble a real person.")


def _reasons_section(curation: Curation) -> Section:
    counts = curation.counts()
    names = ["kept", *(reason.text for reason in counts)]
    photos = [len(curation.kept), *counts.values()]
    bars = Bars(tuple(names), np.array(photos, np.float64), colour=BLUE)
    chart = Chart("What became of the photos", Axis("Photos", whole=True), Axis(""), (bars,))
    columns = (
        Column("Verdict", [*names]),
        Column("Photos", [*photos], "count"),
        Column("Share", [count / sum(photos) for count in photos], "percent"),
        Column("Meaning", ["", *(_MEANINGS[reason] for reason in counts)]),
    )
    return Section("Reasons", (chart,), (Table("Verdicts", columns), *_group_tables(curation)))


def _group_tables(curation: Curation) -> Iterator[Table]:
    if counts := _group_counts(curation):
        identities = Column("Identities kept", [one.people for one in counts], "count")
        columns = (
            Column("Group", [one.name for one in counts]),
            Column("Photos", [one.given for one in counts], "count"),
            Column("Kept", [one.kept for one in counts], "count"),
            *([] if curation.people is None else [identities]),
        )
        yield Table(f"Balance by {_attribute(curation)}", columns)


def _kept_sections(curation: Curation) -> Iterator[Section]:
    data, kept = curation.data, curation.kept
    shown = kept[:_KEPT_SHOWN].tolist()
    if not shown:
        return
    cut = f"The first {len(shown):,} of {len(kept):,}. {_ALL_LISTED}" * (len(shown) < len(kept))
    people = None if curation.people is None else data.identities
    labels = {"Identity": people, "Group": curation.groups}
    columns = (
        Column("Photo", [*map(data.row_name, shown)]),
        *(Column(title, [*map(one.text, shown)]) for title, one in labels.items() if one),
    )
    together: dict[str, list[int]] = {}
    heads = people or curation.groups
    for row in shown:
        together.setdefault((heads.text(row) if heads else None) or "", []).append(row)
    faces = ((name, [face_of(data, row) for row in rows]) for name, rows in together.items())
    sheets = face_sheets("Kept faces", faces, cut)
    yield Section("Kept", tables=(Table("Kept photos", columns, cut),), faces=sheets)


def _left_out_sections(curation: Curation) -> Iterator[Section]:
    examples = {one: _examples(curation, one) for one in curation.counts() if one != Reason.FAILURE}
    rows = [row for some in examples.values() for row in some[:_EXAMPLES]]
    if not rows:
        return
    partners = [_partner(curation, row) for row in rows]
    columns = (
        Column("Photo", [*map(curation.data.row_name, rows)]),
        Column("Reason", [Reason(curation.reasons[row]).text for row in rows]),
        Column("Compared with", [one and one[0].row_name(one[1]) for one in partners]),
        figures("Cosine", curation.cosines[rows]),
    )
    caption = f"Up to {_EXAMPLES} for each reason, the clearest cases first. {_ALL_LISTED}"
    sheets = (one for reason, some in examples.items() for one in _sheets(curation, reason, some))
    yield Section("Left out", tables=(Table("Left out", columns, caption),), faces=tuple(sheets))


def _examples(curation: Curation, reason: Reason) -> list[int]:
    rows = np.flatnonzero(curation.reasons == reason)
    cosines = curation.cosines[rows]
    order = np.argsort(cosines if reason == Reason.STRAY else -cosines, kind="stable")
    shown: list[int] = rows[order[: MAX_PAIRS if reason == Reason.COPY else _EXAMPLES]].tolist()
    return shown


def _partner(curation: Curation, row: int) -> tuple[Dataset, int] | None:
    dataset = curation.real if curation.reasons[row] in REAL_REASONS else curation.data
    partner = int(curation.partners[row])
    return None if dataset is None or partner < 0 else (dataset, partner)


def _sheets(curation: Curation, reason: Reason, rows: list[int]) -> tuple[FaceSheet, ...]:
    role = "Real" if reason in REAL_REASONS else "Typical" if reason == Reason.STRAY else "Kept"
    pairs = [
        (
            f"Cosine {curation.cosines[row]:.2f}",
            [face_of(curation.data, row, "Left out"), face_of(*partner, role)],
        )
        for row in rows
        if (partner := _partner(curation, row))
    ]
    total = curation.counts()[reason]
    cut = f"The clearest {len(pairs):,} of {total:,}." * (len(pairs) < total)
    return face_sheets(reason.text.capitalize(), pairs, cut)


def _method(curation: Curation) -> Iterator[str]:
    matcher = curation.matcher
    fmr = f", meant to give FMR {round_percent(matcher.fmrs[0])}" if matcher.fmrs else ""
    choice = (
        "Faces with the fewest matches were kept first, and then exchanged at random for others "
        "to make room for more."
        if curation.people is None
        else "A photo strays if it does not match the mean of its identity's other photos. "
        "Identities with the fewest matches were taken first. One is kept if more than half of "
        "its photos match no face kept so far, and with those photos only."
    )
    yield f"Two faces are alike from cosine {matcher.strictest:.4g} ({matcher.name}{fmr}). {choice}"
    if curation.real is not None:
        yield (
            f"Every face that matches one of {curation.real.title}, or is unusually close to one "
            "beside that face's own neighbours, was left out first."
        )
    if curation.prediction:
        yield prediction_method(curation.prediction)
