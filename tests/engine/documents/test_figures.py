"""What a journal asks of a figure and of a table."""

import re
import shutil
import subprocess
from itertools import combinations

import numpy as np
import pytest
from matplotlib.text import Text
from PIL import Image
from pypdf import PdfReader

from engine.documents.axes import tick_texts
from engine.documents.chart_export import chart_figure, save_chart
from engine.documents.charts import Axis, Bars, Chart, Line, Points
from engine.documents.document import Column, Table
from engine.documents.figure_settings import FigureSettings
from engine.documents.latex import table_latex
from engine.documents.marks import marks
from tests.documents import POINTS, STEPS, TRICKY

PLAIN = Axis("")


def drawn(x, y, *layers, **settings):
    figure = chart_figure(Chart("", x, y, layers), FigureSettings(**settings))
    figure.draw_without_rendering()
    return figure.axes[0]


def apart(texts):
    boxes = [Text.get_window_extent(text) for text in texts]
    return not any(first.overlaps(second) for first, second in combinations(boxes, 2))


@pytest.mark.parametrize("limits", [None, (1e-4, 0.5)])
def test_a_det_fits_its_curves(limits):
    fmr = np.geomspace(1e-4, 1, 50)
    rate = Axis("", "deviate", limits, percent=True)
    axes = drawn(rate, rate, Line(fmr, np.geomspace(0.068, 0.003, 50)))
    assert axes.axis() == pytest.approx((1e-4 if limits else 5e-5, 0.1, 0.005, 0.1))


@pytest.mark.parametrize(
    ("axis", "ticks", "texts"),
    [
        (Axis("", "log10"), np.log10([0.2, 0.5, 1]), "0.2 0.5 1"),
        (Axis("", "log10"), [0, 10, 900], "10⁰ 10¹⁰ 10⁹⁰⁰"),
        (Axis("", "log10"), 9 + np.log10([5, 10, 20]), "5×10⁹ 1×10¹⁰ 2×10¹⁰"),
        (Axis("", "log", percent=True), [1e-6, 1e-3, 1], "0.0001 0.1 100"),
        (PLAIN, [-0.5, 1e-17, 0.1 + 0.2, 1], "−0.5 0.0 0.3 1.0"),
        (PLAIN, [-2e30, 0, 2e30], "−2×10³⁰ 0 2×10³⁰"),
    ],
)
def test_an_axis_has_one_notation(axis, ticks, texts):
    assert " ".join(tick_texts(axis, ticks)) == texts


@pytest.mark.slow
@pytest.mark.parametrize("scale", ["linear", "log", "log10"])
def test_ticks_are_round_and_apart_on_any_range(scale):
    random = np.random.default_rng(0)
    for _ in range(8):
        ends = random.uniform(-8, 12) + np.array([0, 10 ** random.uniform(-0.7, 1.3)])
        values = ends if scale == "log10" else 10**ends
        axes = drawn(Axis("", scale), Axis("", scale), Line(values, values))
        for labels in (axes.get_xticklabels(), axes.get_yticklabels()):
            texts = [label.get_text() for label in labels]
            digits = [re.sub(r"\D|×.*", "", text.split("×")[0]).strip("0") for text in texts]
            assert len(set(texts)) == len(texts) > 1
            assert max(map(len, digits)) <= 3, texts
            assert apart(labels), texts


def test_the_last_tick_stays_on_the_page():
    names = ("kept", "strays from its identity", "identity matches a kept one")
    axes = drawn(
        Axis("Photos"), PLAIN, Bars(names, np.array([241.0, 2, 335])), figure_size="single"
    )
    assert axes.get_xticklabels()[-1].get_window_extent().x1 < axes.figure.bbox.x1


@pytest.mark.parametrize("continued", [False, True])
def test_twelve_curves_differ_without_colour(continued):
    lines = [Line(STEPS, STEPS, label=f"System {n}", colour=n) for n in range(12)]
    lines += [Line(STEPS, STEPS, "dashed")] * continued
    found = marks(Chart("", PLAIN, PLAIN, tuple(lines)))
    assert len(set(found)) == len(lines)
    assert any(mark.dashes for mark in found[:12]) != continued  # there dashes mean a forecast


@pytest.mark.parametrize(("scale", "bars"), [("linear", 2), ("log", 0), ("log10", 0)])
def test_bars_stand_on_linear_axes_only(scale, bars):
    axes = drawn(Axis("", scale), PLAIN, Bars(("a", "b"), np.array([5.0, 7])))
    assert len(axes.patches) == bars
    assert bars or list(axes.lines[-1].get_xdata()) == [5, 7]


def test_the_texts_of_crowded_points_do_not_collide():
    x, y = np.append(np.random.default_rng(0).normal(0.5, 0.03, (2, 12)), [[0, 1], [0, 1]], 1)
    axes = drawn(PLAIN, PLAIN, Points(x, y, texts=tuple(f"k = {n}" for n in range(14))))
    assert len(axes.texts) == 14
    assert apart(axes.texts)


@pytest.mark.slow
def test_files_have_the_chosen_size_and_true_type_text(tmp_path):
    settings = FigureSettings(figure_width=101.6, figure_height=76.2)
    for kind in ("pdf", "png", "svg"):
        save_chart(POINTS, tmp_path / f"plot.{kind}", settings, "Иван $x$")
    assert Image.open(tmp_path / "plot.png").size == (2400, 1800)
    assert 'width="288pt" height="216pt"' in (tmp_path / "plot.svg").read_text("utf-8")
    [page] = PdfReader(tmp_path / "plot.pdf").pages
    assert (page.mediabox.width, page.mediabox.height) == pytest.approx((288, 216))
    assert "Иван $x$" in page.extract_text()
    assert "_underscored" in page.extract_text()
    for font in page["/Resources"]["/Font"].values():
        assert "/FontFile2" in font.get_object()["/DescendantFonts"][0]["/FontDescriptor"]


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("pdflatex"), reason="LaTeX is not installed")
def test_latex_sets_any_name_and_keeps_a_table_on_the_page(tmp_path):
    signs = "".join(map(chr, [*range(33, 0x180), *range(0x391, 0x3CA), *range(0x2010, 0x2031)]))
    names = [TRICKY, "[张伟]", "Иван Nguyễn", *re.findall(".{1,8}", signs)]
    rates = [Column(f"FNMR at FMR {n} %", [0.5] * len(names), "percent") for n in range(20)]
    table = table_latex(Table(TRICKY, (Column("Name", names), *rates)))
    start = r"\documentclass[twocolumn]{article}\usepackage{booktabs,graphicx}\begin{document}"
    (tmp_path / "t.tex").write_text(f"{start}\n{table}\\end{{document}}", encoding="utf-8")
    command = ["pdflatex", "-interaction=nonstopmode", "t.tex"]
    run = subprocess.run(command, cwd=tmp_path, capture_output=True, errors="replace")
    assert not re.findall("^!.*|Overfull.*|Float too large.*", run.stdout, re.MULTILINE)
    assert run.returncode == 0
