"""Generated faces against a real set, beside what chance gives."""

from collections.abc import Iterator, Sequence

import numpy as np

from engine.capacity.leakage import (
    COPY_RATIO,
    PAIRS_LISTED,
    UNUSUAL_SHARE,
    Chance,
    ClosePair,
    Leakage,
    Nearest,
)
from engine.capacity.reports.common import (
    MAX_CHARTED,
    PartReport,
    SetSeries,
    even_edges,
    figures,
    first_few,
    shares_histogram,
    uncharted_notes,
)
from engine.capacity.results import CapacityResult
from engine.core.serialisation import Summary
from engine.core.wording import counted, percent, round_percent
from engine.documents.charts import Axis, Chart, Rule
from engine.documents.document import Column, FaceSheet, Note, Section, Table
from engine.documents.faces import face_sheets

_Searched = Sequence[tuple[SetSeries, Leakage]]
_SAME_PERSON = 0.5  # a ratio that a second photo of one person reaches, and hardly a stranger
_SEVERAL = 3  # one or two people recur in any two sets from one source
_RATIO = (
    "The distance ratio is a face's distance to the nearest real face, divided by the distance "
    "from that real face to its own fifth-nearest neighbour"
)


def _sections(result: CapacityResult, sets: Sequence[SetSeries]) -> Iterator[Section]:
    searched = _searched(sets)
    chance = result.find(Chance)
    if chance is None or not searched:
        return
    explanation = Note(
        f"Among {chance.samples:,} real faces, even a stranger often finds a match. {_RATIO}: "
        "0 is a copy, and 1 is as close as strangers come anyway."
    )
    yield Section(
        "Leakage",
        tuple(_chart(one, leakage, chance) for one, leakage in searched[:MAX_CHARTED]),
        (_shares_table(searched, chance), _pairs_table(searched)),
        (explanation, *uncharted_notes(len(searched))),
        tuple(sheet for one, leakage in searched for sheet in _sheets(one, leakage)),
    )


def _searched(sets: Sequence[SetSeries]) -> _Searched:
    return [(one, leakage) for one in sets if (leakage := one.population.find(Leakage))]


def _notes(result: CapacityResult, sets: Sequence[SetSeries]) -> list[Note]:
    chance = result.find(Chance)
    if chance is None:
        return []
    verdicts = [_verdict(one, leakage.nearest, chance) for one, leakage in _searched(sets)]
    warnings = [note for note in verdicts if note and note.warning]
    return first_few(warnings, "Leakage") or [note for note in verdicts if note][:1]


def _verdict(one: SetSeries, nearest: Nearest, chance: Chance) -> Note | None:
    """A warning for near copies or an excess of close faces, and a remark for what is in doubt."""
    unusual, expected = chance.unusual(nearest), percent(chance.expected_share)
    same, findings = int((nearest.ratios <= _SAME_PERSON).sum()), []
    if copies := int(nearest.copies.sum()):
        findings.append(counted(copies, "near copy", "near copies"))
    elif same >= _SEVERAL:
        findings.append(f"{same:,} faces are as close as a second photo of the same person")
    if chance.exceeds(nearest, chance.expected_share):
        share = percent(float(unusual.mean()))
        findings.append(f"{share} of its faces are unusually close, where chance gives {expected}")
    if findings:
        text = f"{one.name} may leak faces of {chance.title} (see Leakage): {'; '.join(findings)}."
        return Note(text, warning=True)
    if not same and not chance.exceeds(nearest, UNUSUAL_SHARE):
        return None
    remedy = "" if chance.repeat_cosine is None else ", perhaps because people recur in it"
    return Note(
        f"{one.name} has {counted(int(unusual.sum()), 'face')} unusually close to real ones, the "
        f"closest at cosine {nearest.cosines[nearest.ratios.argmin()]:.2f}: check the pairs under "
        f"Leakage. Within {chance.title}, {expected} are as close{remedy}."
    )


def _chart(one: SetSeries, leakage: Leakage, chance: Chance) -> Chart:
    own, real = np.sort(leakage.nearest.ratios), np.sort(chance.others.ratios)
    edges = even_edges(own, real)
    layers = (
        shares_histogram(real, edges, "Chance: real faces", "reference"),
        shares_histogram(own, edges, one.name, one.colour),
        Rule("x", _limit(chance), label="Unusually close below", colour="ink"),
    )
    x, y = Axis("Distance ratio (0 is a copy)"), Axis("Share of faces", percent=True)
    return Chart(f"Nearest real face: {one.name}", x, y, layers)


def _limit(chance: Chance) -> float:
    return max(COPY_RATIO, chance.unusual_ratio)


def _sheets(one: SetSeries, leakage: Leakage) -> tuple[FaceSheet, ...]:
    flagged = len(leakage.flagged)
    pairs = [pair for pair in leakage.closest if pair.unusual or not flagged]
    rows = ((f"Ratio {pair.ratio:.2f}, cosine {pair.cosine:.2f}", pair.faces) for pair in pairs)
    if not flagged:
        return face_sheets(f"Closest to real faces: {one.name}", rows, "None is unusually close.")
    caption = f"The closest {len(pairs):,} of {flagged:,}." * (len(pairs) < flagged)
    return face_sheets(f"Unusually close to real faces: {one.name}", rows, caption)


def _shares_table(searched: _Searched, chance: Chance) -> Table:
    thresholds = [one.estimate.threshold for one, _ in searched]
    nearest = [leakage.nearest for _, leakage in searched]
    matching = (own.share_from(at) for own, at in zip(nearest, thresholds, strict=True))
    columns = (
        Column("Set", [one.name for one, _ in searched]),
        Column("Near copies", [int(own.copies.sum()) for own in nearest], "count"),
        figures("Unusually close", (chance.unusual(own).mean() for own in nearest), "percent"),
        figures("Close by chance", [chance.expected_share] * len(nearest), "percent"),
        figures("Threshold", thresholds),
        figures("With a match", matching, "percent"),
        figures("Match by chance", map(chance.strangers.share_from, thresholds), "percent"),
        figures("Highest cosine", (own.cosines.max() for own in nearest)),
    )
    caption = (
        f"A near copy has a ratio of {COPY_RATIO} or less. Unusually close is below "
        f"{_limit(chance):.2f}, where at most {round_percent(UNUSUAL_SHARE)} of real strangers lie."
    )
    if chance.repeat_cosine is not None:
        caption += (
            f" {chance.title} lacks confirmed identities, so two faces above cosine "
            f"{chance.repeat_cosine:.2f} are not taken for strangers, though they count as close "
            "by chance."
        )
    return Table("Matches in the real set", columns, caption)


def _pairs_table(searched: _Searched) -> Table:
    rows = [(one.name, pair) for one, leakage in searched for pair in leakage.closest]
    rows.sort(key=lambda row: row[1].ratio)
    pairs = [pair for _, pair in rows]
    identities = [pair.real_identity for pair in pairs]
    columns = (
        figures("Distance ratio", (pair.ratio for pair in pairs), digits=3),
        figures("Cosine", (pair.cosine for pair in pairs)),
        Column("Finding", [*map(_finding, pairs)]),
        Column("Set", [name for name, _ in rows]),
        Column("Generated face", [pair.generated for pair in pairs]),
        Column("Real face", [pair.real for pair in pairs]),
        *((Column("Real identity", [*identities]),) if any(identities) else ()),
    )
    return Table("Closest pairs", columns)


def _finding(pair: ClosePair) -> str:
    if pair.ratio <= COPY_RATIO:
        return "near copy"
    return "unusually close" if pair.unusual else "as by chance"


def _summary(result: CapacityResult, one: SetSeries) -> Summary:
    leakage, chance = one.population.find(Leakage), result.find(Chance)
    if leakage is None or chance is None:
        return {"leakage": None}
    threshold, nearest = one.estimate.threshold, leakage.nearest
    summary = {
        "threshold": threshold,
        "matched": nearest.share_from(threshold),
        "matched_by_chance": chance.strangers.share_from(threshold),
        "unusual_cosine": float(np.quantile(chance.strangers.cosines, 1 - UNUSUAL_SHARE)),
        "unusual_ratio": _limit(chance),
        "unusually_close": float(chance.unusual(nearest).mean()),
        "unusually_close_by_chance": chance.expected_share,
        "excess": chance.exceeds(nearest, chance.expected_share),
        "near_copies": int(nearest.copies.sum()),
        "closest": [
            {
                "generated": pair.generated,
                "real": pair.real,
                "cosine": pair.cosine,
                "ratio": pair.ratio,
                "unusually_close": pair.unusual,
            }
            for pair in leakage.closest[:PAIRS_LISTED]
        ],
    }
    return {"leakage": summary}


def _method(result: CapacityResult) -> Iterator[str]:
    if chance := result.find(Chance):
        yield (
            f"{_RATIO}. Chance is the same ratio for {len(chance.others.rows):,} faces of "
            f"{chance.title}, each against the rest of that set."
        )


REPORT = PartReport(_sections, _summary, _notes, _method)
