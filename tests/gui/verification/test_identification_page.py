import pytest

from engine.data.sample import PROBES
from gui.verification.identification_page import IdentificationPage


@pytest.mark.slow
def test_the_sample_gives_closed_and_open_set_results(open_page, user):
    page = open_page(IdentificationPage)
    user.press(page, "Try with sample data")
    assert "Soft rank 1" in user.reads(page)
    titles = [plot.chart.title for plot in page.results.section.plots]
    assert titles == ["Closed set: CMC", "Open set: FNIR against FPIR"]

    page.form.set_values({"probes": page.workspace.sample(PROBES), "methods": ["cosine"]})
    assert "Strangers" not in user.reads(page.form)
    user.press(page, "Measure")
    assert "700 people, searched by 150 mated and 50 non-mated probes" in user.reads(page)
