"""Error rates by group, as a section of an evaluation."""

from collections.abc import Mapping, Sequence

from engine.reporting.document import Column, Note, Section, Table
from engine.reporting.verification.rate_charts import curves_det_chart
from engine.reporting.verification.rate_tables import interval_text, point_columns
from engine.reporting.wording import NOT_ENOUGH_DATA, counted, percent, round_percent
from engine.verification.evaluation import Evaluation
from engine.verification.groups import Gap, GroupRates
from engine.verification.rates import LEAST_GENUINE, Interval
from engine.verification.settings import METHOD_TITLES


def groups_section(result: Evaluation) -> Section:
    found = {METHOD_TITLES[name]: one.groups for name, one in result.methods.items() if one.groups}
    if not found:
        text = "There are too few pairs to set a threshold at which to compare groups."
        return Section("Groups", notes=(Note(text, warning=True),))
    charts = [
        curves_det_chart(
            f"{title} DET by {result.settings.by}",
            [(group.name, colour, group.curve) for colour, group in enumerate(rates.groups)],
        )
        for title, rates in found.items()
    ]
    tables = [_group_table(title, rates) for title, rates in found.items()]
    note = _threshold_note(result, next(iter(found.values())))
    return Section("Groups", tuple(charts), (_gap_table(found), *tables), (note,))


def _threshold_note(result: Evaluation, rates: GroupRates) -> Note:
    target = round_percent(result.settings.fmr)
    aim = f"an FMR of {target}" if rates.target else f"equal errors (too few pairs for {target})"
    source = "the development set" if "dev" in result.setup.overlaps else "all pairs"
    text = (
        f"Each method has one threshold for everyone, set for {aim} on {source}. A pair belongs to "
        "a group when both of its samples do."
    )
    if rates.ungrouped:
        text += f" Left out: {counted(rates.ungrouped, 'sample')} without the attribute."
    return Note(text)


def _gap_table(found: Mapping[str, GroupRates]) -> Table:
    rows = [
        (title, rate, gap)
        for title, rates in found.items()
        for rate, gap in (("FMR", rates.fmr_gap), ("FNMR", rates.fnmr_gap))
    ]
    gaps: list[Gap | None] = [gap for *_, gap in rows]
    return Table(
        "Gaps between groups",
        (
            Column("Method", [title for title, *_ in rows]),
            Column("Rate", [rate for _, rate, _ in rows]),
            Column(
                "Gap",
                [gap.difference if gap else None for gap in gaps],
                "percent",
                missing=NOT_ENOUGH_DATA,
            ),
            Column("Ratio", [gap.ratio if gap else None for gap in gaps], "number", 2),
            Column(
                "Highest", [f"{gap.worst}: {percent(gap.high)}" if gap else None for gap in gaps]
            ),
            Column("Lowest", [f"{gap.best}: {percent(gap.low)}" if gap else None for gap in gaps]),
        ),
        f"A group counts with at least {LEAST_GENUINE} genuine pairs for FNMR, and with enough "
        "impostor pairs to expect three false matches for FMR.",
    )


def _group_table(title: str, rates: GroupRates) -> Table:
    groups = rates.groups
    points = [*(group.point for group in groups), rates.across]
    names = [one.name + " (rough)" * (one.point.genuine < LEAST_GENUINE) for one in groups]
    _, fmr, fnmr, *_ = point_columns(points)
    return Table(
        f"{title} at threshold {rates.across.threshold:.4f}",
        (
            Column("Group", [*names, "Across groups"]),
            fmr,
            _intervals("FMR", [group.fmr_interval for group in groups]),
            Column(
                "False matches", [f"{one.false_matches:,} of {one.impostor:,}" for one in points]
            ),
            fnmr,
            _intervals("FNMR", [group.fnmr_interval for group in groups]),
            Column(
                "False non-matches",
                [f"{one.false_non_matches:,} of {one.genuine:,}" for one in points],
            ),
        ),
    )


def _intervals(rate: str, intervals: Sequence[Interval | None]) -> Column:
    cells = [one and interval_text(one) for one in intervals]
    return Column(f"{rate} interval", [*cells, None], help="95 %, from resampling people.")
