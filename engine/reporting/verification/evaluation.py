"""An evaluation as a document."""

from collections.abc import Iterator

from msgspec.structs import replace

from engine.reporting.charts import Chart
from engine.reporting.document import Document, Headline, Note, Section
from engine.reporting.verification import rate_charts, rate_tables
from engine.reporting.verification.groups import groups_section
from engine.reporting.verification.methods import method_citations, method_colour
from engine.reporting.verification.pair_tables import lost_table, worst_tables
from engine.reporting.verification.protocol_tables import carried_table, fold_tables
from engine.reporting.verification.series import Series
from engine.reporting.verification.setup import (
    encoder_paragraphs,
    fitting_sentence,
    people,
    setup_notes,
)
from engine.reporting.wording import counted, percent
from engine.verification.evaluation import Evaluation, MethodResult
from engine.verification.settings import METHOD_TITLES


def present_evaluation(result: Evaluation) -> Document:
    settings, setup = result.settings, result.setup
    series = [
        Series(METHOD_TITLES[name], method.rates, method_colour(name))
        for name, method in result.methods.items()
    ]
    protocol = _protocol(result)
    return Document(
        f"Error rates of {setup.title}",
        headlines=tuple(_headline(name, method) for name, method in result.methods.items()),
        notes=(
            Note(protocol),
            *rate_tables.rates_notes(series[0].rates),
            *_sampling_notes(result),
            *setup_notes(setup, settings.encoder),
        ),
        sections=tuple(_sections(result, series)),
        method=(
            f"{protocol} The seed is {settings.seed}.",
            *encoder_paragraphs(setup, settings.encoder),
            rate_tables.RATES_METHOD,
            f"{rate_tables.INTERVALS_METHOD} They do not cover the encoder's random draw.",
        ),
        citations=method_citations(result.methods, settings.encoder),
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
    title, rates = METHOD_TITLES[name], method.rates
    if method.accuracy and not rates.rough:
        # To two decimals, as papers quote it.
        mean, error = 100 * method.accuracy.mean, 100 * method.accuracy.standard_error
        detail = f"± {error:.2f} · EER {percent(rates.eer)}"
        return Headline(f"{title} accuracy", f"{mean:.2f} %", detail)
    return rate_tables.eer_headline(f"{title} EER", rates)


def _sampling_notes(result: Evaluation) -> Iterator[Note]:
    for name, method in result.methods.items():
        if method.sampled:
            yield Note(
                f"{METHOD_TITLES[name]} is slow, so it scored a seeded sample of the pairs: "
                f"{method.rates.impostor:,} impostor and {method.rates.genuine:,} genuine."
            )


def _sections(result: Evaluation, series: list[Series]) -> Iterator[Section]:
    curves = rate_charts.det_chart(series), rate_charts.roc_chart(series)
    failures = (
        f"Failures to acquire: {result.setup.failures:,} of {result.setup.attempted:,} samples."
    )
    yield Section(
        "Error rates",
        curves if series[0].rates.equal_error else (),
        (
            replace(rate_tables.overview_table(series), caption=failures),
            *carried_table(result),
            rate_tables.operating_points_table(series),
            *fold_tables(result),
        ),
    )
    yield Section("Scores", tuple(_score_charts(result)))
    if result.settings.by:
        yield groups_section(result)
    yield Section("Worst pairs", tables=worst_tables(result))
    if result.setup.pair_list and result.setup.pair_list.lost:
        yield Section("Unscored pairs", tables=(lost_table(result.setup.pair_list),))


def _score_charts(result: Evaluation) -> Iterator[Chart]:
    """The threshold lines start at the target FMR, where the pairs support it."""
    for name, method in result.methods.items():
        title, point = METHOD_TITLES[name], method.rates.at_fmr[result.settings.fmr]
        threshold = point.threshold if point else None
        yield rate_charts.histogram_chart(
            f"{title} scores",
            method.rates,
            threshold=threshold,
            log=result.settings.log_histograms,
            predicted=method.predicted,
        )
        yield rate_charts.threshold_chart(f"{title} errors", method.rates, threshold=threshold)
