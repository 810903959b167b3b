"""Systems side by side: their curves on one plot, one table of figures, and their differences."""

import math
from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from engine.core.serialisation import Summary
from engine.core.wording import NOT_ENOUGH_DATA, counted, listed, percent
from engine.documents.charts import Chart
from engine.documents.document import Column, Document, Headline, Note, Section, Table
from engine.metrics.rates import MIN_GENUINE
from engine.verification.differences import RateDifference, SystemDifference, differences
from engine.verification.reports.rates import (
    cmc_chart,
    curves_det_chart,
    curves_roc_chart,
    open_set_chart,
    rate_column,
    rate_headline,
)
from engine.verification.systems import System

PAIRED_METHOD = (
    "The interval of a difference is paired: a jackknife leaves each person out of both systems at "
    "once, and Student's t is taken on the variance of the difference. Each interval is at 95 % "
    "by itself, without a correction for the number of comparisons, and covers the choice of "
    "people only."
)
DIFFERENCES = "Differences"
_UNPAIRED = {
    "other people": "they were tested on different people",
    "no people": "a score file does not name the people that it compares",
}
_VERDICTS_IN_WORDS = 3
_MAX_HEADLINES = 4
_MAX_CURVES = 5  # in the first plot; more hide each other


class SideBySide:
    """The parts of a document, and of JSON, that compare systems."""

    def __init__(self, systems: Sequence[System]) -> None:
        self._runs, self._differences = {one.run for one in systems}, differences(systems)
        self._methods = [*dict.fromkeys(one.method for one in systems)]
        # Those that are compared stand next to each other.
        self._systems = sorted(systems, key=lambda one: self._methods.index(one.method))

    @property
    def pairs_any(self) -> bool:
        return any(one.is_paired for one in self._differences)

    def label(self, system: System) -> str:
        """What tells the system from the others: its run, its method or both."""
        run = system.run if len(self._runs) > 1 else ""
        method = system.method if len(self._methods) > 1 or not run else ""
        return f"{method} ({run})" if method and run else method or run

    def opening(self, document: Document, *tables: Table) -> Document:
        """The document led by this comparison, whose first section gains `tables`."""
        first, *others = self._sections()
        few = self._systems if len(self._systems) <= _MAX_HEADLINES else ()
        return replace(
            document,
            headlines=tuple(map(self._headline, few)),
            findings=self.findings(),
            notes=(*self.notes(), *document.notes),
            sections=(replace(first, tables=first.tables + tables), *others, *document.sections),
            method=tuple(dict.fromkeys([*document.method, PAIRED_METHOD])),
        )

    def findings(self) -> tuple[str, ...]:
        """The ranking and its verdict, to open a report with. A lone system has none."""
        ranking = self._ranking() if len(self._systems) > 1 else ""
        return tuple(filter(None, (ranking, self._verdict())))

    def notes(self) -> Iterator[Note]:
        """Whether the differences are real, in words, and where they could not be paired."""
        if verdict := self._verdict():
            yield Note(verdict)
        for pairing, reason in _UNPAIRED.items():
            if pairs := [one for one in self._differences if one.pairing == pairing]:
                yield Note(
                    f"{self._named(pairs)} cannot be paired, since {reason}. Whether they really "
                    "differ is therefore not known.",
                    warning=True,
                )
        if pairs := [one for one in self._differences if one.pairing == "other pairs"]:
            yield Note(
                f"{self._named(pairs)} are paired by their people's names, but not all of their "
                "comparisons are the same. That is a part of their difference.",
                warning=True,
            )

    def table(self) -> Table:
        """Systems down and figures across, without those that no system's data supports."""
        known = {
            rate.key: rate for one in self._systems for rate in one.rates if rate.value is not None
        }
        values = [{rate.key: rate.value for rate in one.rates} for one in self._systems]
        columns = [
            rate_column(rate.title, [own.get(key) for own in values]).with_best(
                max if rate.higher_is_better else min
            )
            for key, rate in known.items()
        ]
        names = [self.label(one) + " (rough)" * _is_rough(one) for one in self._systems]
        missed, at = ("FNMR", "FMR") if self._systems[0].cmc is None else ("FNIR", "FPIR")
        return Table(
            "Systems side by side",
            (Column("System" if len(self._runs) > 1 else "Method", [*names]), *columns),
            f"Each {missed} is at the {at} in its heading. The best of each column is marked.",
        )

    def differences_section(self, *notes: Note) -> Iterator[Section]:
        """A table for the figure to quote and one for the rest, of the systems that have them."""
        keys = [*dict.fromkeys(key for two in self._differences for key in two.rates)]
        if keys:
            tables = (self._difference_table(part) for part in (keys[:1], keys[1:]) if part)
            yield Section(DIFFERENCES, (), tuple(tables), notes)

    def summary(self) -> list[Summary]:
        """The `differences` of the JSON, where a system is named by its run or else its method."""
        return [_difference_summary(one, len(self._runs) > 1) for one in self._differences]

    def _sections(self) -> Iterator[Section]:
        """The overlay with the table, and the differences. A crowd is split by method."""
        overall = self._charts(self._systems)
        groups = [[one for one in self._systems if one.method == name] for name in self._methods]
        overlays = [group for group in groups if len(group) > 1] if len(groups) > 1 else []
        apart = tuple(self._charts(one, apart=True)[0] for one in overlays)
        crowded = apart and len(self._systems) > _MAX_CURVES
        yield Section("Comparison", apart if crowded else overall, (self.table(),))
        if apart:
            yield Section("All together", overall) if crowded else Section("By method", apart)
        yield from self.differences_section()

    def _ranking(self) -> str:
        ranked = sorted((one for one in self._systems if not _is_rough(one)), key=_badness)
        parts = [f"{percent(one.rates[0].value)} for {self.label(one)}" for one in ranked]
        return f"{self._systems[0].rates[0].title}, best first: {'; '.join(parts)}." * bool(parts)

    def _headline(self, system: System) -> Headline:
        rate = system.rates[0]
        label = f"{rate.title} of {self.label(system)}"
        if _is_rough(system):
            return Headline(label, NOT_ENOUGH_DATA)
        return rate_headline(label, rate.value, rate.interval)

    def _charts(self, systems: Sequence[System], *, apart: bool = False) -> tuple[Chart, ...]:
        """Overlays of these systems; `apart` says that they are those of one method."""
        suffix = f": {systems[0].method}" if apart else ""
        curves = [
            (one.run if apart else self.label(one), place, one.curve)
            for place, one in enumerate(systems)
        ]
        cmcs = [one.cmc for one in systems if one.cmc is not None]
        if not cmcs:
            return curves_det_chart(f"DET curve{suffix}", curves), curves_roc_chart(curves)
        searches = [(*curve, cmc) for curve, cmc in zip(curves, cmcs, strict=True)]
        return cmc_chart(f"Closed set: CMC{suffix}", searches), *open_set_chart(searches)

    def _difference_table(self, keys: Sequence[str]) -> Table:
        rows = [
            (one, one.rates[key]) for key in keys for one in self._differences if key in one.rates
        ]
        figures = [Column("Figure", [rate.rate.title for _, rate in rows])] * (len(keys) > 1)
        digits = _digits([rate for _, rate in rows])
        return Table(
            f"Differences in {'the other figures' if figures else rows[0][1].rate.title}",
            (
                *figures,
                Column("First", [self.label(one.first) for one, _ in rows]),
                Column("Second", [self.label(one.second) for one, _ in rows]),
                Column("Difference", [100 * rate.value for _, rate in rows], "number", digits),
                Column(
                    "Paired 95 % interval",
                    [rate.interval and _span(rate.interval, digits) for _, rate in rows],
                    help="From resampling the same people for both.",
                ),
                Column("Better", [self._better(one, rate) for one, rate in rows]),
            ),
            "First minus second, in percentage points.",
        )

    def _better(self, pair: SystemDifference, rate: RateDifference) -> str:
        if not pair.is_paired:
            return "unknown: not paired"
        if rate.interval is None:
            return "unknown: no interval"
        if not rate.is_real:
            return "no clear difference"
        return self.label(pair.first if rate.favours_first else pair.second)

    def _verdict(self) -> str:
        """What the paired intervals of the figure to quote say."""
        lead = self._systems[0].rates[0]
        paired = [one for one in self._differences if one.is_paired]
        judged = [
            (one, rate) for one in paired if (rate := one.rates.get(lead.key)) and rate.interval
        ]
        if not judged:
            return "There are too few pairs or people to judge the differences." * bool(paired)
        real = sum(rate.is_real for _, rate in judged)
        if len(judged) > _VERDICTS_IN_WORDS or (len(judged) > 1 and not real):
            return (
                f"In {lead.title}, {real or 'none'} of {counted(len(judged), 'difference')} "
                f"{'are' if real > 1 else 'is'} beyond chance, by paired 95 % intervals."
            )
        return (
            f"In {lead.title}, by paired 95 % intervals: "
            + "; ".join(self._in_words(one, rate) for one, rate in judged)
            + "."
        )

    def _in_words(self, pair: SystemDifference, rate: RateDifference) -> str:
        better, worse = self.label(pair.first), self.label(pair.second)
        if not rate.is_real or rate.interval is None:
            return f"“{better}” and “{worse}” may differ by chance alone"
        if not rate.favours_first:
            better, worse = worse, better
        digits = _digits([rate])
        gain, span = (
            _points(abs(rate.value), digits),
            _span(sorted(map(abs, rate.interval)), digits),
        )
        return f"“{better}” beats “{worse}” by {gain} points ({span})"

    def _named(self, pairs: Sequence[SystemDifference]) -> str:
        if len(pairs) == len(self._differences) > 1:
            return "These systems"
        names = [f"“{self.label(one.first)}” and “{self.label(one.second)}”" for one in pairs]
        return listed(names, 3) if len(names) > 1 else names[0]


def _is_rough(system: System) -> bool:
    return system.curve.genuine < MIN_GENUINE


def _badness(system: System) -> float:
    rate = system.rates[0]
    return 1.0 if rate.value is None else -rate.value if rate.higher_is_better else rate.value


def _digits(rates: Sequence[RateDifference]) -> int:
    """The decimals of percentage points that give the narrowest interval two digits."""
    halves = [(one.interval[1] - one.interval[0]) / 2 for one in rates if one.interval]
    return max(1, -1 - math.floor(math.log10(min(halves)))) if halves else 3


def _points(fraction: float, digits: int) -> str:
    return f"{100 * fraction:z.{digits}f}".replace("-", "−")


def _span(ends: Sequence[float], digits: int) -> str:
    return " to ".join(_points(end, digits) for end in ends)


def _difference_summary(found: SystemDifference, by_run: bool) -> Summary:
    lead = found.first.rates[0].key
    values = {key: rate.value for key, rate in found.rates.items()}
    intervals = {key: rate.interval for key, rate in found.rates.items()}
    first, second = found.first, found.second
    return {
        "first": first.run if by_run else first.key,
        "second": second.run if by_run else second.key,
        "methods": [first.key, second.key] if first.key else None,
        "paired": found.is_paired,
        "pairing": found.pairing,
        f"{lead}_difference": values.pop(lead, None),
        "interval": intervals.pop(lead, None),
        "other_differences": values,
        "other_intervals": intervals,
    }
