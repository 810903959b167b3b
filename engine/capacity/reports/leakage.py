"""Generated faces against a real set, beside what chance gives."""

import math
from collections.abc import Iterator, Sequence

from engine.capacity.leakage import UNUSUAL_SHARE, Chance, Leakage, Nearest
from engine.capacity.reports.common import (
    MAX_CHARTED,
    PartReport,
    SetSeries,
    even_edges,
    figures,
    first_few,
    photo_columns,
    shares_histogram,
    uncharted_notes,
)
from engine.capacity.results import CapacityResult
from engine.core.serialisation import Summary
from engine.core.wording import counted, percent, round_percent
from engine.documents.charts import Axis, Chart, Rule
from engine.documents.document import Column, Note, Section, Table

_Searched = Sequence[tuple[SetSeries, Leakage]]


def _sections(result: CapacityResult, sets: Sequence[SetSeries]) -> Iterator[Section]:
    searched = _searched(sets)
    chance = result.find(Chance)
    if chance is None or not searched:
        return
    notes = [
        Note(
            f"Among {chance.samples:,} real faces, even a stranger often finds a match. Chance is "
            f"how close the faces of {chance.title} come to its other people; leakage shows as an "
            "excess over that."
        ),
        *uncharted_notes(len(searched)),
    ]
    if chance.repeat_cosine is not None:
        text = (
            f"Not all rows of {chance.title} have an identity, so two rows above cosine "
            f"{chance.repeat_cosine:.2f} were taken for one person. Identities make chance exact."
        )
        notes.append(Note(text))
    charts = tuple(_chart(one, leakage, chance) for one, leakage in searched[:MAX_CHARTED])
    tables = (_shares_table(searched, chance), _pairs_table(searched))
    yield Section("Leakage", charts, tables, tuple(notes))


def _searched(sets: Sequence[SetSeries]) -> _Searched:
    return [(one, leakage) for one in sets if (leakage := one.population.find(Leakage))]


def _notes(result: CapacityResult, sets: Sequence[SetSeries]) -> list[Note]:
    chance = result.find(Chance)
    if chance is None:
        return []
    warnings = [_warning(one, leakage.nearest, chance) for one, leakage in _searched(sets)]
    return first_few(warnings, "Leakage")


def _warning(one: SetSeries, nearest: Nearest, chance: Chance) -> Note | None:
    """A warning if many rows are somewhat closer than chance, or a few are much closer."""
    rows, share = len(nearest.cosines), chance.unusual_share(nearest)
    near_copy = (1 + chance.unusual_cosine) / 2
    findings = []
    if copies := round(rows * nearest.share_from(near_copy)):
        findings.append(f"{counted(copies, 'row')} above cosine {near_copy:.2f}")
    # Three standard errors, and no less than twice what is expected.
    if share > UNUSUAL_SHARE + max(UNUSUAL_SHARE, 3 * math.sqrt(UNUSUAL_SHARE / rows)):
        expected = round_percent(UNUSUAL_SHARE)
        findings.append(
            f"{percent(share)} of its rows unusually close, where chance gives {expected}"
        )
    text = f"{one.name} may leak faces of {chance.title} (see Leakage): {'; '.join(findings)}."
    return Note(text, warning=True) if findings else None


def _chart(one: SetSeries, leakage: Leakage, chance: Chance) -> Chart:
    own, strangers = leakage.nearest.cosines, chance.nearest.cosines
    edges = even_edges(own, strangers)
    layers = (
        shares_histogram(strangers, edges, "Chance: real strangers", "reference"),
        shares_histogram(own, edges, one.name, one.colour),
        Rule("x", one.estimate.threshold, label="Threshold", colour="ink"),
    )
    x, y = Axis("Cosine to the nearest real face"), Axis("Share of rows", percent=True)
    return Chart(f"Nearest real face: {one.name}", x, y, layers)


def _shares_table(searched: _Searched, chance: Chance) -> Table:
    thresholds = [one.estimate.threshold for one, _ in searched]
    nearest = [leakage.nearest for _, leakage in searched]
    matching = (own.share_from(at) for own, at in zip(nearest, thresholds, strict=True))
    columns = (
        Column("Set", [one.name for one, _ in searched]),
        figures("Threshold", thresholds),
        figures("Rows with a match", matching, "percent"),
        figures("By chance", map(chance.nearest.share_from, thresholds), "percent"),
        figures("Unusually close", map(chance.unusual_share, nearest), "percent"),
        figures("Highest cosine", (own.cosines[-1] for own in nearest)),
    )
    caption = (
        f"Unusually close is above cosine {chance.unusual_cosine:.4f}, which "
        f"{round_percent(UNUSUAL_SHARE)} of real strangers pass."
    )
    return Table("Matches in the real set", columns, caption)


def _pairs_table(searched: _Searched) -> Table:
    rows = [(one.name, pair) for one, leakage in searched for pair in leakage.closest]
    rows.sort(key=lambda row: -row[1].cosine)
    pairs = [pair for _, pair in rows]
    identities = [pair.real_identity for pair in pairs]
    columns = (
        figures("Cosine", (pair.cosine for pair in pairs)),
        *photo_columns("Generated", [pair.generated_photo for pair in pairs]),
        *photo_columns("Real", [pair.real_photo for pair in pairs]),
        Column("Set", [name for name, _ in rows]),
        Column("Generated row", [pair.generated for pair in pairs]),
        Column("Real row", [pair.real for pair in pairs]),
        *((Column("Real identity", [*identities]),) if any(identities) else ()),
    )
    return Table("Closest pairs", columns)


def _summary(result: CapacityResult, one: SetSeries) -> Summary:
    leakage, chance = one.population.find(Leakage), result.find(Chance)
    if leakage is None or chance is None:
        return {"leakage": None}
    threshold = one.estimate.threshold
    summary = {
        "threshold": threshold,
        "matched": leakage.nearest.share_from(threshold),
        "matched_by_chance": chance.nearest.share_from(threshold),
        "unusual_cosine": chance.unusual_cosine,
        "unusually_close": chance.unusual_share(leakage.nearest),
        "closest": [
            {"generated": pair.generated, "real": pair.real, "cosine": pair.cosine}
            for pair in leakage.closest
        ],
    }
    return {"leakage": summary}


def _method(result: CapacityResult) -> Iterator[str]:
    if chance := result.find(Chance):
        yield (
            f"Each row's nearest match in {chance.title} is compared with the nearest match "
            f"of {len(chance.nearest.cosines):,} of its own rows among its other people."
        )


REPORT = PartReport(_sections, _summary, _notes, _method)
