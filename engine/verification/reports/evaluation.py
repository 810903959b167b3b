"""An evaluation as a document and as JSON."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict
from statistics import fmean, stdev

from msgspec.structs import replace

from engine.core.serialisation import Summary
from engine.core.wording import NOT_ENOUGH_DATA, counted, percent, round_percent
from engine.documents.charts import Chart
from engine.documents.document import Column, Document, Headline, Note, Section, Table
from engine.methods.own_templates import own_summary
from engine.methods.registry import METHODS, citations_of
from engine.metrics.rates import MIN_GENUINE, Interval
from engine.verification.evaluation import Evaluation, Gap, GroupRates, MethodResult, WorstPair
from engine.verification.protocols import ListReport, Sample
from engine.verification.reports.comparison import PAIRED_METHOD, SideBySide
from engine.verification.reports.rates import (
    INTERVALS_METHOD,
    MISFILED,
    ONE_PERSON_TWICE,
    RATES_METHOD,
    RateSeries,
    curves_det_chart,
    det_chart,
    eer_headline,
    histogram_chart,
    interval_text,
    operating_points_table,
    overview_table,
    point_columns,
    point_summary,
    rate_column,
    rated_system,
    rates_notes,
    rates_summary,
    roc_chart,
    target_key,
    target_text,
    threshold_chart,
)
from engine.verification.reports.setup import (
    LOSS_REASONS,
    encoder_paragraphs,
    fitting_sentence,
    people,
    setup_notes,
    setup_summary,
)
from engine.verification.systems import System, SystemRate

WORST_PAIRS = "Worst pairs"


def worst_rows(result: Evaluation) -> list[list[tuple[str, WorstPair]]]:
    """The method and the pair in each row of each table of worst pairs."""
    methods = {METHODS[name].title: method for name, method in result.methods.items()}
    return [
        [(title, pair) for title, one in methods.items() for pair in one.worst_impostor],
        [(title, pair) for title, one in methods.items() for pair in one.worst_genuine],
    ]


def worst_tables(result: Evaluation) -> tuple[Table, ...]:
    impostor, genuine = worst_rows(result)
    return (
        _worst_table("Highest impostor scores", impostor, ONE_PERSON_TWICE),
        _worst_table("Lowest genuine scores", genuine, MISFILED),
    )


def lost_table(report: ListReport) -> Table:
    return Table(
        f"Pairs of {report.title} that could not be scored",
        (
            Column("Line", [pair.line for pair in report.lost], "count"),
            Column("Sample", [pair.name for pair in report.lost]),
            Column("The sample is", [LOSS_REASONS[pair.reason] for pair in report.lost]),
        ),
    )


def _worst_table(title: str, rows: Sequence[tuple[str, WorstPair]], caption: str) -> Table:
    pairs = [pair for _, pair in rows]
    sides = {"Reference": [one.reference for one in pairs], "Probe": [one.probe for one in pairs]}
    photos = [Column(side, [one.photo for one in sides[side]], "photo") for side in sides]
    columns = (
        Column("Method", [method for method, _ in rows]),
        Column("Score", [pair.score for pair in pairs], "number"),
        *(column for column in photos if any(column.cells)),
        *(Column(f"{side} identity", [one.identity for one in sides[side]]) for side in sides),
        *(Column(f"{side} sample", [*map(_short_name, sides[side])]) for side in sides),
    )
    return Table(title, columns, caption)


def _short_name(sample: Sample) -> str:
    """The sample's name, without a folder that only repeats the identity beside it."""
    return sample.name.removeprefix(f"{sample.identity}/")


def carried_table(result: Evaluation) -> Iterator[Table]:
    development = result.setup.overlaps.get("dev")
    if development is None:
        return
    rows = [
        (target, name, method.carried[target])
        for target in next(iter(result.methods.values())).carried
        for name, method in result.methods.items()
    ]
    tests = [carried.test if carried else None for *_, carried in rows]
    chosen = [carried.development if carried else None for *_, carried in rows]
    threshold, *measured = point_columns(tests)
    yield Table(
        f"At thresholds fixed on {development.title}",
        (
            Column("Target", [target_text(target) for target, *_ in rows]),
            Column("Method", [METHODS[name].title for _, name, _ in rows]),
            threshold,
            *measured,
            Column("Dev FMR", [point.fmr if point else None for point in chosen], "percent"),
            Column("Dev FNMR", [point.fnmr if point else None for point in chosen], "percent"),
        ),
        "FMR, FNMR and the counts are of the test set. The other tables choose thresholds on the "
        "test set itself.",
    )


def fold_tables(result: Evaluation) -> Iterator[Table]:
    methods = result.methods.items()
    if result.settings.folds:
        yield _fold_table("EER by fold", {name: method.fold_eers for name, method in methods})
    if accuracies := {name: method.accuracy.by_fold for name, method in methods if method.accuracy}:
        caption = (
            "Each fold is judged at the threshold that does best on the others. The ± of the "
            "headline is the standard error of the mean."
        )
        yield _fold_table("Accuracy by fold", accuracies, caption)


def _fold_table(
    title: str, rates: Mapping[str, Sequence[float | None]], caption: str = ""
) -> Table:
    count = len(next(iter(rates.values())))
    names = Column("Fold", [*map(str, range(1, count + 1)), "Mean", "Standard deviation"])
    columns = []
    for name, values in rates.items():
        known = [value for value in values if value is not None]
        spread = [fmean(known), stdev(known)] if len(known) == count else [None, None]
        columns.append(rate_column(METHODS[name].title, [*values, *spread]))
    return Table(title, (names, *columns), caption)


def groups_section(result: Evaluation) -> Section:
    found = {METHODS[name].title: one.groups for name, one in result.methods.items() if one.groups}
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
        f"A group counts with at least {MIN_GENUINE} genuine pairs for FNMR, and with enough "
        "impostor pairs to expect three false matches for FMR.",
    )


def _group_table(title: str, rates: GroupRates) -> Table:
    groups = rates.groups
    points = [*(group.point for group in groups), rates.across]
    names = [one.name + " (rough)" * (one.point.genuine < MIN_GENUINE) for one in groups]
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


def evaluation_systems(result: Evaluation) -> tuple[System, ...]:
    """Each method's record, for comparisons."""
    systems = []
    for name, method in result.methods.items():
        carried, further = method.carried.get(None), []
        if method.accuracy:
            further = [SystemRate("accuracy", "Accuracy", method.accuracy.mean, None, True)]
        system = rated_system(
            method.rates, result.setup.names, carried.test if carried else None, *further
        )
        systems.append(replace(system, method=METHODS[name].title, key=name))
    return tuple(systems)


def present_evaluation(result: Evaluation) -> Document:
    settings, setup = result.settings, result.setup
    series = [
        RateSeries(METHODS[name].title, method.rates, METHODS[name].colour)
        for name, method in result.methods.items()
    ]
    protocol = _protocol(result)
    return Document(
        f"Error rates of {setup.title}",
        headlines=tuple(_headline(name, method) for name, method in result.methods.items()),
        notes=(
            Note(protocol),
            *rates_notes(series[0].rates),
            *_sampling_notes(result),
            *setup_notes(setup, settings.encoder),
        ),
        sections=tuple(_sections(result, series)),
        method=(
            protocol,
            *encoder_paragraphs(setup, settings.encoder, result.methods),
            *([setup.own.description] if setup.own else ()),
            RATES_METHOD,
            INTERVALS_METHOD
            + " They do not cover the encoder's random draw."
            * any(METHODS[name].encoded for name in result.methods),
            *[PAIRED_METHOD] * (len(series) > 1),
        ),
        citations=citations_of(result.methods, settings.encoder),
        assumptions=tuple(
            text for one in (setup.pair_list, setup.own) if one for text in one.assumptions
        ),
        # A pair list is quoted by its accuracy, which the headlines have.
        findings=() if setup.pair_list else SideBySide(evaluation_systems(result)).findings(),
    )


def _protocol(result: Evaluation) -> str:
    setup = result.setup
    tested = counted(setup.samples, "sample")
    tested += f" of {people(setup.people)}" if setup.people else ""
    if setup.pair_list:
        folds = counted(setup.pair_list.folds, "fold")
        pairs = f"The pairs of {setup.pair_list.title}, in {folds}: {tested}."
    elif setup.probes_title:
        pairs = f"Every reference against every probe of {setup.probes_title}: {tested}."
    else:
        pairs = f"All pairs of {tested}."
    sentences = [pairs]
    if result.settings.folds:
        sentences.append(f"Pairs stay within {setup.rounds} folds of people, which are pooled.")
    return " ".join([*sentences, fitting_sentence(setup)]).strip()


def _headline(name: str, method: MethodResult) -> Headline:
    title, rates = METHODS[name].title, method.rates
    if method.accuracy and not rates.rough:
        # To two decimals, as papers quote it.
        mean, error = 100 * method.accuracy.mean, 100 * method.accuracy.standard_error
        detail = f"± {error:.2f} · EER {percent(rates.eer)}"
        return Headline(f"{title} accuracy", f"{mean:.2f} %", detail)
    return eer_headline(f"{title} EER", rates)


def _sampling_notes(result: Evaluation) -> Iterator[Note]:
    for name, method in result.methods.items():
        if method.sampled:
            yield Note(
                f"{METHODS[name].title} is slow, so it scored a seeded sample of the pairs: "
                f"{method.rates.impostor:,} impostor and {method.rates.genuine:,} genuine."
            )


def _sections(result: Evaluation, series: list[RateSeries]) -> Iterator[Section]:
    curves = det_chart(series), roc_chart(series)
    failures = (
        f"Failures to acquire: {result.setup.failures:,} of {result.setup.attempted:,} samples."
    )
    compared = SideBySide(evaluation_systems(result))
    yield Section(
        "Error rates",
        curves if series[0].rates.equal_error else (),
        (
            *[compared.table()] * (len(series) > 1),
            replace(overview_table(series), caption=failures),
            *carried_table(result),
            operating_points_table(series),
            *fold_tables(result),
        ),
    )
    yield from compared.differences_section(*compared.notes())
    yield Section("Scores", tuple(_score_charts(result)))
    if result.settings.by:
        yield groups_section(result)
    yield Section(WORST_PAIRS, tables=worst_tables(result))
    if result.setup.pair_list and result.setup.pair_list.lost:
        yield Section("Unscored pairs", tables=(lost_table(result.setup.pair_list),))


def _score_charts(result: Evaluation) -> Iterator[Chart]:
    """Each method's histogram and errors, with the line at the target FMR if pairs support it."""
    for name, method in result.methods.items():
        title, point = METHODS[name].title, method.rates.at_fmr[result.settings.fmr]
        threshold = point.threshold if point else None
        yield histogram_chart(
            f"{title} scores",
            method.rates,
            threshold=threshold,
            log=result.settings.log_histograms,
            predicted=method.predicted,
        )
        yield threshold_chart(f"{title} errors", method.rates, threshold=threshold)


def summarise_evaluation(result: Evaluation) -> Summary:
    listed = result.setup.pair_list
    return {
        "methods": {name: _method(method) for name, method in result.methods.items()},
        **setup_summary(result.setup),
        **own_summary(result.setup.own),
        "pairs": listed and _pair_list(listed),
        "left_out": [
            {"sample": one.key, "identity": one.identity} for one in result.setup.left_out
        ],
        "differences": SideBySide(evaluation_systems(result)).summary(),
    }


def _method(method: MethodResult) -> Summary:
    accuracy = method.accuracy
    return {
        **rates_summary(method.rates),
        "sampled": method.sampled,
        "accuracy": accuracy and accuracy.mean,
        "accuracy_standard_error": accuracy and accuracy.standard_error,
        "fold_accuracies": accuracy and accuracy.by_fold,
        "fold_eers": method.fold_eers or None,
        "carried": {
            "eer" if target is None else target_key(target): carried
            and {"dev": point_summary(carried.development), "test": point_summary(carried.test)}
            for target, carried in method.carried.items()
        }
        or None,
        **_groups(method.groups),
        "worst_genuine": [*map(_pair, method.worst_genuine)],
        "worst_impostor": [*map(_pair, method.worst_impostor)],
    }


def _groups(rates: GroupRates | None) -> Summary:
    if rates is None:
        return dict.fromkeys(("groups", "across_groups", "gaps"))
    return {
        "groups": {
            group.name: {
                **(point_summary(group.point) or {}),
                "fmr_interval": group.fmr_interval,
                "fnmr_interval": group.fnmr_interval,
            }
            for group in rates.groups
        },
        "across_groups": point_summary(rates.across),
        "gaps": {"fmr": _gap(rates.fmr_gap), "fnmr": _gap(rates.fnmr_gap)},
    }


def _gap(gap: Gap | None) -> Summary | None:
    return {**asdict(gap), "difference": gap.difference, "ratio": gap.ratio} if gap else None


def _pair(pair: WorstPair) -> Summary:
    return {
        "score": pair.score,
        "reference": pair.reference.name,
        "reference_identity": pair.reference.identity,
        "probe": pair.probe.name,
        "probe_identity": pair.probe.identity,
    }


def _pair_list(report: ListReport) -> Summary:
    return {
        "listed": report.listed,
        "folds": report.folds,
        "unscored": [asdict(pair) for pair in report.lost],
        "spent_on_fitting": report.spent_on_fitting,
        "left_out": report.left_out,
    }
