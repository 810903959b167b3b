"""How a gallery's thresholds and their calibration are shown."""

import math
from collections.abc import Sequence

import numpy as np

from engine.core.arrays import Doubles
from engine.core.wording import NOT_ENOUGH_DATA, counted, percent, round_percent
from engine.documents.charts import Axis, Chart, Histogram, Layer, Line, Rule
from engine.documents.document import Column, Headline, Note, Table
from engine.gallery.contents import Calibration, Decision
from engine.methods.registry import GALLERY_SCORES, SCORES, citations_of
from engine.methods.settings import CROWD, EncoderSettings
from engine.methods.template_scores import NEGATIVE
from engine.metrics.curve import impostors_needed

THRESHOLD_METHOD = (
    "A calibrated threshold is the lowest at which the false match rate (FMR) of the calibration "
    "data does not exceed the target, with a margin where its pairs are few. It is raised when the "
    "enrolled people clearly match each other more often. A score at or above it is accepted, "
    "unless the probe passes as several other people too and this score does not stand out."
)
_LAX_FMR = 0.1
_MAX_BARS = 60


def score_text(method: str, score: float) -> str:
    return f"{score:.{score_digits(method)}f}"


def score_digits(method: str) -> int:
    return GALLERY_SCORES[method].digits


def score_citations(*methods: str) -> tuple[str, ...]:
    """The works behind a gallery's negative templates and the named scores."""
    return citations_of([NEGATIVE.name, *methods], EncoderSettings())


def threshold_headline(label: str, method: str, decision: Decision) -> Headline:
    if decision.threshold is None:
        suggested = decision.suggestion
        detail = f"{score_text(method, suggested[0])} suggested" if suggested else "not calibrated"
        return Headline(label, "None", detail)
    return Headline(label, score_text(method, decision.threshold), _fmr_text(decision))


def _fmr_text(decision: Decision) -> str:
    """The FMR that is stated for a threshold, and what it rests on."""
    calibrated = decision.calibration.impostor_pairs if decision.calibration else 0
    enrolled = decision.enrolled.pairs if decision.enrolled else 0
    if decision.target is None:
        pairs = max(calibrated, enrolled)
        if decision.fmr == 0:
            return f"typed; no false match in {counted(pairs, 'pair')}"
        return f"typed; FMR {percent(decision.fmr)} measured" if pairs else "typed; FMR unknown"
    stated = f"FMR {round_percent(decision.target)}"
    if decision.likely_worst is not None:
        return f"a rough estimate for {stated}; may be {rough_percent(decision.likely_worst)}"
    if decision.point:
        return f"{stated} on {counted(calibrated, 'impostor pair')}"
    how = "on" if enrolled >= impostors_needed(decision.target) else "estimated from"
    return f"{stated} {how} {counted(enrolled, 'pair')} of enrolled people"


def threshold_notes(method: str, decision: Decision) -> tuple[Note, ...]:
    """Why there is no threshold, why it is not the calibrated one, or that a typed one is lax."""
    calibrated, enrolled, fmr = decision.calibrated, decision.enrolled, decision.fmr
    if suggested := decision.suggestion:
        text = (
            "There is no threshold, so probes get a score but no accept or reject. The enrolled "
            f"people suggest {score_text(method, suggested[0])}. {_doubt(decision, suggested[1])} "
            "Take it with “Use suggested threshold” (gallery calibrate --estimate)."
        )
    elif decision.likely_worst is not None:
        text = f"The threshold is an estimate. {_doubt(decision, decision.likely_worst)}"
    elif decision.threshold is None:
        text = (
            f"There is no threshold, so probes get a score but no accept or reject. "
            f"{_ways_to_a_threshold(decision)}, or type a threshold (Enrollment › Threshold, or "
            "“gallery calibrate”)."
        )
    elif decision.basis == "enrolled" and calibrated and enrolled:
        text = (
            f"The threshold was raised from {score_text(method, calibrated.threshold)} to "
            f"{score_text(method, decision.threshold)}, because enrolled people match each other "
            f"more often than the calibration data did: at the calibrated threshold, "
            f"{percent(enrolled.fmr(calibrated.threshold))} of {counted(enrolled.pairs, 'pair')} "
            "pass. Check that they come from one recogniser, or calibrate on faces like theirs."
        )
    elif decision.basis == "typed" and fmr is not None and fmr > _LAX_FMR:
        text = f"This threshold accepts {percent(fmr)} of impostors."
    else:
        return ()
    return (Note(text, warning=True),)


def _doubt(decision: Decision, worst: float) -> str:
    """How far an estimated threshold can be trusted, and how to get a better one."""
    assert decision.enrolled is not None
    assert decision.target is not None
    pairs = decision.enrolled.pairs
    return (
        f"That aims to accept {round_percent(decision.target)} of impostors, but it could well be "
        f"{rough_percent(worst)}, and {pairs:,} pairs of people confirm nothing below "
        f"{rough_percent(3 / pairs)}. {_ways_to_a_threshold(decision, 'or ')} for a firm one."
    )


def rough_percent(fraction: float) -> str:
    """A rate that is known only roughly, to two digits."""
    return round_percent(float(f"{fraction:.2g}"))


def _ways_to_a_threshold(decision: Decision, last: str = "") -> str:
    calibration, target = decision.calibration, decision.target
    assert target is not None
    people = max(CROWD, math.ceil(0.5 + math.sqrt(0.25 + 2 * impostors_needed(target))))
    more = counted(
        max(people - (decision.enrolled.people if decision.enrolled else 0), 1),
        "more person",
        "more people",
    )
    if calibration and calibration.points:
        return (
            f"{calibration.impostor_pairs:,} impostor pairs cannot support an FMR of "
            f"{round_percent(target)}. Take an FMR of "
            f"{round_percent(calibration.points[0].target)} or more, calibrate on more data, "
            f"{last}enroll about {more}"
        )
    return (
        f"Calibrate on data of at least {CROWD} people known to be different, "
        f"{last}enroll about {more}"
    )


def calibration_chart(
    title: str, method: str, decision: Decision, extra: Sequence[Layer] = ()
) -> Chart:
    """The calibration's histograms and the threshold, where there are such, with `extra` on top."""
    layers: list[Layer] = []
    caption = ""
    if calibration := decision.calibration:
        sides = {"impostor": calibration.impostor_counts, "genuine": calibration.genuine_counts}
        edges = np.array(calibration.edges)
        layers += [
            Histogram(edges, np.divide(counts, sum(counts)), label=side.title(), colour=side)
            for side, counts in sides.items()
            if any(counts)
        ]
        caption = f"Calibrated on {_pairs(calibration)}."
    if (enrolled := decision.enrolled) and decision.basis != "calibration":
        narrow = calibration.edges[1] - calibration.edges[0] if calibration else None
        layers.append(
            outline(enrolled.edges[:-1], narrow, "Between enrolled people", enrolled.counts)
        )
    if decision.threshold is not None:
        layers.append(Rule("x", decision.threshold, label="Threshold", colour="ink"))
    axes = Axis(f"{SCORES[method].title} score"), Axis("Share of comparisons", percent=True)
    return Chart(title, *axes, (*layers, *extra), caption)


def outline(
    scores: Doubles, narrow: float | None, label: str, counts: Sequence[int] | None = None
) -> Line:
    """A histogram's outline, scaled to bins of width `narrow` so that equal areas mean the same."""
    total = sum(counts) if counts else len(scores)
    bars = min(_MAX_BARS, 2 * math.isqrt(total))
    filled, edges = np.histogram(scores, bars, weights=counts)
    heights = filled / total * (min(1.0, narrow / (edges[1] - edges[0])) if narrow else 1.0)
    return Line(edges.repeat(2), np.pad(heights.repeat(2), 1), label=label, colour="ink")


def targets_table(calibrations: dict[str, Calibration]) -> Table:
    """What each target that the calibration supports would give."""
    listed = [(method, point) for method, one in calibrations.items() for point in one.points]
    listed.sort(key=lambda entry: entry[1].target)
    columns = (
        Column("Target FMR", [round_percent(point.target) for _, point in listed]),
        Column("Score", [SCORES[method].title for method, _ in listed]),
        Column("Threshold", [point.threshold for _, point in listed], "number"),
        Column("FMR", [point.fmr for _, point in listed], "percent"),
        Column("FNMR", [point.fnmr for _, point in listed], "percent", missing=NOT_ENOUGH_DATA),
    )
    rows = next(iter(calibrations.values())).rows_each
    references = (
        "single photos" if rows == 1 else f"means of {rows:.2g} photos on average, as enrolled"
    )
    caption = (
        f"Rates on the calibration data: single photos against {references}. Where pairs are few, "
        "the threshold has a margin, and the FMR shown is the target."
    )
    return Table("Thresholds at each target", columns, caption)


def _pairs(calibration: Calibration) -> str:
    return (
        f"{calibration.impostor_pairs:,} impostor and {calibration.genuine_pairs:,} genuine pairs "
        f"of {calibration.people:,} people"
    )
