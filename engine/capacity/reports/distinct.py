"""The faces that the matcher tells apart, and how many more photos would add."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict

import numpy as np

from engine.capacity.distinct import RealCount
from engine.capacity.forecast import (
    MAX_GRAPH_ROWS,
    MIN_PHOTOS,
    RANGE_ORDERS,
    REACH,
    Forecast,
    Growth,
)
from engine.capacity.reports.common import (
    DIVERSITY,
    PartReport,
    SetSeries,
    by_matcher,
    distinct_column,
    figures,
    rough,
)
from engine.capacity.results import CapacityResult, Distinct
from engine.capacity.settings import USUAL_WANTED, CapacitySettings
from engine.core import citations
from engine.core.arrays import Doubles
from engine.core.serialisation import Summary
from engine.documents.charts import Axis, Band, Chart, Layer, Line, Rule
from engine.documents.document import Column, Section, Table, text_table

_BEYOND = "beyond what the sample can tell"
_TOO_FEW = f"no forecast from fewer than {MIN_PHOTOS} photos"

Counted = Sequence[tuple[SetSeries, Distinct]]


def forecast_text(count: Distinct, settings: CapacitySettings) -> str:
    """The answers to both questions: how many faces in more photos, and photos for more faces."""
    if count.forecast is None:
        return f"{_TOO_FEW.capitalize()}."
    samples, people = _asked(count, settings)
    return (
        f"In {samples:,} photos: {_count_text(count.forecast, samples)}. "
        f"Photos for {people:,}: {_photos_text(count.forecast, people)}."
    )


def _asked(count: Distinct, settings: CapacitySettings) -> tuple[int, int]:
    """The photos to forecast for, and the people wanted."""
    return settings.forecast or REACH * count.growth.samples, settings.wanted_people or USUAL_WANTED


def _count_text(forecast: Forecast, samples: int) -> str:
    found = forecast.count_at(samples)
    if found is None:
        return _BEYOND
    low, expected, high = (rough(round(count)) for count in found)
    return f"about {expected}" + (f" ({low} to {high})" if low != high else "")


def _photos_text(forecast: Forecast, people: int) -> str:
    fewest, expected, most = forecast.photos_for(people)
    if expected is None or fewest is None:
        return f"over {rough(fewest or forecast.limit)}, {_BEYOND}"
    if most is None:
        return f"about {rough(expected)} (at least {rough(fewest)})"
    span = f" ({rough(fewest)} to {rough(most)})" if fewest != most else ""
    return f"about {rough(expected)}{span}"


def _sections(result: CapacityResult, sets: Sequence[SetSeries]) -> Iterator[Section]:
    for ending, lot in by_matcher(sets):
        if own := [(one, one.distinct) for one in lot if one.distinct]:
            chart = _growth_chart(f"Distinct faces against photos{ending}", own, result)
            tables = (
                _forecast_table(f"Forecast{ending}", own, result.settings),
                _counts_table(f"Distinct faces{ending}", own, result),
            )
            yield Section(DIVERSITY, (chart,), tables)


def _curve(growth: Growth) -> tuple[Doubles, Doubles]:
    sizes = np.unique(np.geomspace(1, growth.samples, 200).round().astype(np.int64))
    return sizes.astype(float), growth.means[sizes - 1]


def _growth_chart(title: str, own: Counted, result: CapacityResult) -> Chart:
    layers: list[Layer] = []
    for one, count in own:
        layers.append(one.line(*_curve(count.growth)))
        if count.forecast is not None:
            sizes = count.growth.samples * np.geomspace(1, REACH, 30)
            low, expected, high = count.forecast.beyond(sizes)
            layers.append(Band(sizes, low, high, colour=one.colour))
            layers.append(Line(sizes, expected, "dashed", colour=one.colour))
    if reals := [real for one, _ in own if (real := _real_count(one))]:
        longest, label = max(reals, key=lambda count: count.samples), f"{result.real_title} (real)"
        layers.append(Line(*_curve(longest.growth), label=label, colour="reference"))
    if people := result.settings.wanted_people:
        layers.append(Rule("y", people, "dotted", label=f"{people:,} wanted", colour="ink"))
    caption = (
        f"Faces told apart at cosine {own[0][1].threshold:.4g}, averaged over orders. Dashed: the "
        "forecast, with its 90 % band."
    )
    x, y = Axis("Photos", "log"), Axis("Distinct faces", "log")
    return Chart(title, x, y, tuple(layers), caption)


def _forecast_table(title: str, own: Counted, settings: CapacitySettings) -> Table:
    rows = []
    for one, count in own:
        samples, people = _asked(count, settings)
        forecast, test = count.forecast, count.backtest
        rows.append(
            (
                one.name,
                f"{samples:,}",
                _count_text(forecast, samples) if forecast else _TOO_FEW,
                _photos_text(forecast, people) if forecast else "–",
                f"off by {100 * test.error:.0f} %; {test.covered} of {test.parts} in band"
                if test
                else "too few photos",
            )
        )
    heads = ("Set", "Photos", "Distinct faces", f"Photos for {people:,} faces", "Backtest")
    caption = (
        "With 90 % bands. The backtest foretells the set's own count from each of its tenths, or "
        "from fewer parts of a small set, and gives the median error."
    )
    if any(one.measured.angles.identities for one, _ in own):
        caption += " Further photos are taken to repeat identities as often as these do."
    return Table(title, text_table(title, heads, rows).columns, caption)


def _counts_table(title: str, own: Counted, result: CapacityResult) -> Table:
    growths = [count.growth for _, count in own]
    columns = [
        Column("Set", [one.name for one, _ in own]),
        Column("Photos", [growth.samples for growth in growths], "count"),
        figures("Mean over orders", (growth.mean for growth in growths), "count"),
        Column("Lowest", [growth.lowest for growth in growths], "count"),
        Column("Highest", [growth.highest for growth in growths], "count"),
        distinct_column([count for _, count in own], "In file order"),
    ]
    caption = (
        "A face counts if it matches none before it. That is no head count: different people "
        "match at times, and photos of one person at times do not."
    )
    reals = [(count, _real_count(one)) for one, count in own]
    if any(real for _, real in reals):
        unknown = (np.nan,) * 3
        compared = [
            (real.samples, count.growth.at(real.samples), real.growth.mean) if real else unknown
            for count, real in reals
        ]
        heads = ("Beside real: photos", "This set", "Real set")
        for head, values in zip(heads, zip(*compared, strict=True), strict=True):
            columns.append(figures(head, values, "count"))
        caption += f" The real photos are drawn at random from {result.real_title}."
    if any(growth.samples > MAX_GRAPH_ROWS for growth in growths):
        caption += f" Sets of over {MAX_GRAPH_ROWS:,} photos are walked in three orders only."
    return Table(title, tuple(columns), caption)


def _real_count(one: SetSeries) -> Distinct | None:
    found = one.population.find(RealCount)
    return found.distinct if found else None


def _summary(result: CapacityResult, one: SetSeries) -> Summary:
    own, real = one.distinct, _real_count(one)
    summary: Summary = dict.fromkeys(("real", "forecast", "wanted", "backtest"))
    if own and real and own.threshold == real.threshold:
        summary["real"] = {
            "samples": real.samples,
            "distinct": int(own.among_first(real.samples)),
            "real_distinct": real.count,
            "distinct_mean": own.growth.at(real.samples),
            "real_distinct_mean": real.growth.mean,
        }
    if own and own.forecast:
        samples, people = _asked(own, result.settings)
        found = own.forecast.count_at(samples)
        summary["forecast"] = {
            "samples": samples,
            "distinct": found and found[1],
            "interval": found and [found[0], found[2]],
            "limit": own.forecast.limit,
        }
        fewest, expected, most = own.forecast.photos_for(people)
        summary["wanted"] = {"people": people, "samples": expected, "interval": [fewest, most]}
        summary["backtest"] = own.backtest and asdict(own.backtest)
    return summary


def _method(result: CapacityResult) -> Iterator[str]:
    if result.settings.counts_distinct:
        yield (
            "The distinct count takes the photos in turn, and keeps each whose cosine to all kept "
            "ones is below the threshold. It is averaged over random orders, and its range is that "
            f"of at most {RANGE_ORDERS}. The forecast takes the n-th photo to be new with "
            "probability (1 + b·p·n)^(−1/b), with b and p fitted to the curve. Its 90 % band comes "
            "from fits to random halves, and an allowance for the model's error."
        )


REPORT = PartReport(_sections, _summary, method=_method, citations=(citations.DCFACE,))
