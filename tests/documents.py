"""A document with every kind of layer, whose texts would be markup if anything parsed them."""

import numpy as np

from engine.documents import charts
from engine.documents.charts import Axis, Chart
from engine.documents.document import Column, Document, Headline, Note, Section, Table

TRICKY = r"<b>Zoë</b> & $\frac$ 100%"
STEPS = np.linspace(0, 1, 11)
SCORES = Chart(
    "Scores",
    Axis("Score"),
    Axis("Share", percent=True),
    (
        charts.Histogram(STEPS, STEPS[1:], label=TRICKY, colour="genuine"),
        charts.ThresholdLine(0.5, STEPS, 1 - STEPS, STEPS / 2, label="Threshold"),
    ),
)
POINTS = Chart(
    "Points",
    Axis("FMR", "deviate", percent=True),
    Axis("Capacity", "log10"),
    (
        charts.Points(np.array([0.001, 0.1]), np.array([3.0, 900]), (TRICKY, "b"), ("one", "two")),
        charts.Line(STEPS, STEPS, label="_underscored"),
        charts.Band(STEPS, STEPS, 2 * STEPS),
        charts.Rule("y", 5.0),
    ),
)
BARS = Chart(TRICKY, Axis("Count", "log"), Axis(""), (charts.Bars((TRICKY,), np.array([5.0])),))
HEAT = Chart("Heat", Axis("x"), Axis("y"), (charts.HeatMap(np.eye(2), (TRICKY, "b"), levels=2),))
WEDGE = Chart("Wedge", Axis("", hidden=True), Axis("", hidden=True), (charts.Wedge(1.0),))
SECRET = Chart("Secret template", Axis("x"), Axis("y"), HEAT.layers, private=True)
CHARTS = (SCORES, POINTS, BARS, HEAT, WEDGE)
TABLE = Table(
    "Rates",
    (
        Column("Name", [TRICKY, "=1+1", "abe"]),
        Column("EER", [0.0123456, None, 0.001], "percent", missing="not enough data"),
        Column("Capacity", [10.1611, 2.75, float("nan")], "log10"),
    ),
)
DOCUMENT = Document(
    TRICKY,
    (Headline("EER", "1.23 %", TRICKY),),
    (Note(TRICKY, warning=True),),
    (Section("Plots", CHARTS, (TABLE,)), Section("Templates", (SECRET,))),
    method=("How θ was found.",),
    citations=("A cited work.",),
)
