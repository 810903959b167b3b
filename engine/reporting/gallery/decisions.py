"""How a gallery's thresholds and their calibration are shown."""

from collections.abc import Sequence

import numpy as np

from engine.gallery.contents import Calibration, Decision
from engine.gallery.settings import LEAST_PEOPLE
from engine.reporting.charts import Axis, Chart, Histogram, Layer, Rule
from engine.reporting.document import Column, Headline, Note, Table
from engine.reporting.wording import NOT_ENOUGH_DATA, counted, round_percent

SCORE_METHOD = {
    "negative": "The negative score is the share of positions at which the probe's positive "
    "template differs from the stored negative one. The enrolled sample scores 1, and an unrelated "
    "face about 1 − 1/k.",
    "soft": "The soft score weighs each position of the stored negative template by how unlikely "
    "its bin is under the probe's real values. An unrelated face scores about 0.",
}
THRESHOLD_METHOD = (
    "A score at or above the threshold is accepted. A calibrated threshold is the lowest at which "
    "the false match rate (FMR) of the calibration data's impostor pairs does not exceed the "
    "target. It holds only for faces like those."
)


def score_text(method: str, score: float) -> str:
    return f"{score:.{score_digits(method)}f}"


def score_digits(method: str) -> int:
    return 4 if method == "negative" else 1


def threshold_headline(label: str, method: str, decision: Decision) -> Headline:
    if decision.threshold is None:
        return Headline(label, "None", "not calibrated")
    detail = "typed"
    if decision.calibration and decision.target:
        pairs = counted(decision.calibration.impostor_pairs, "impostor pair")
        detail = f"FMR {round_percent(decision.target)} on {pairs}"
    return Headline(label, score_text(method, decision.threshold), detail)


def missing_threshold_notes(decision: Decision) -> tuple[Note, ...]:
    if decision.threshold is not None:
        return ()
    calibration = decision.calibration
    if calibration and calibration.points and decision.target:
        cause = (
            f"{calibration.impostor_pairs:,} impostor pairs cannot support an FMR of "
            f"{round_percent(decision.target)}. Take an FMR of "
            f"{round_percent(calibration.points[0].target)} or more, calibrate on more data"
        )
    else:
        cause = f"Calibrate on data of at least {LEAST_PEOPLE} people known to be different"
    text = (
        f"There is no threshold, so probes get a score but no accept or reject. {cause}, or type "
        "a threshold (Enrollment › Threshold, or “gallery calibrate”)."
    )
    return (Note(text, warning=True),)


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
    if decision.threshold is not None:
        layers.append(Rule("x", decision.threshold, label="Threshold", colour="ink"))
    axes = Axis(f"{method.title()} score"), Axis("Share of comparisons", percent=True)
    return Chart(title, *axes, (*layers, *extra), caption)


def targets_table(calibrations: dict[str, Calibration]) -> Table:
    """What each target that the calibration supports would give."""
    targets = [point.target for point in next(iter(calibrations.values())).points]
    columns = [Column("Target FMR", list(map(round_percent, targets)))]
    for method, calibration in calibrations.items():
        points, name = calibration.points, method.title()
        columns += [
            Column(name, [one.threshold for one in points], "number", score_digits(method)),
            Column(f"{name} FMR", [one.fmr for one in points], "percent"),
            Column(
                f"{name} FNMR", [one.fnmr for one in points], "percent", missing=NOT_ENOUGH_DATA
            ),
        ]
    caption = "Rates on the calibration data itself, between single rows."
    return Table("Thresholds at each target", tuple(columns), caption)


def false_match_text(decision: Decision, comparisons: int) -> str:
    """What a threshold for one comparison would do to a search, where its FMR is known."""
    if decision.point is None:
        return ""
    chance = 1 - (1 - decision.point.fmr) ** comparisons
    rounded = round_percent(float(f"{chance:.2g}"))
    share = "nearly all" if chance > 0.99 else f"up to about {rounded} of"
    return f" Against this many people, {share} strangers would pass it."


def _pairs(calibration: Calibration) -> str:
    return (
        f"{calibration.impostor_pairs:,} impostor and {calibration.genuine_pairs:,} genuine pairs "
        f"of {calibration.people:,} people"
    )
