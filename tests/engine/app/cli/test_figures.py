"""Plots saved for print by a command and from Python."""

import numpy as np
import pytest
from pypdf import PdfReader

from engine.app.api import antipode


@pytest.fixture
def scores(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "s.txt").write_text("".join(f"1 {n + 30}\n-1 {n}\n" for n in range(50)))
    return "scores", "s.txt"


@pytest.mark.slow
def test_a_command_saves_its_figures_and_replaces_none_unasked(cli, scores):
    saved = cli.json(*scores, "--figures", "paper", "--figure-width", "127")["figures"]
    assert {PdfReader(path).pages[0].mediabox.width for path in saved} == {360}
    assert "--overwrite" in cli.error(*scores, "--figures", "paper")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--font-size 9", "needs --figures"),
        ("--figures s.txt", "is a file"),
        ("--figures no/paper", "does not exist"),
        ("--figures paper --figure-width 3.5", "It is in mm"),
        ("--figures paper --figure-height 20", "needs a height"),
    ],
)
def test_bad_options_are_refused_and_write_nothing(cli, scores, tmp_path, options, message):
    assert message in cli.error(*scores, *options.split())
    assert [path.name for path in tmp_path.iterdir()] == ["s.txt"]


@pytest.mark.slow
def test_python_takes_the_same_choices_and_embeds_true_type(tmp_path):
    result = antipode.error_rates(np.arange(30, 80), np.arange(50))
    figure = result.figures(figure_size="double", font_size=11)["DET curve"]
    assert figure.get_figwidth() * 25.4 == pytest.approx(180)
    assert figure.axes[0].get_xticklabels()[0].get_fontsize() == 11
    figure.savefig(tmp_path / "det.pdf")
    assert b"/FontFile2" in (tmp_path / "det.pdf").read_bytes()
    assert all(path.is_file() for path in result.save_figures(tmp_path, figure_format="svg"))
