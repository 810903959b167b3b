import numpy as np
from PySide6.QtCore import Qt, QTimer

from engine.datasets.sample import POPULATION, sample_dataset
from engine.reporting.charts import Points
from engine.templates.settings import EncoderSettings
from gui.enrollment.privacy_page import PrivacyPage
from gui.enrollment.tradeoff_page import TradeoffPage


def choose_few_people(page):
    data = page.workspace.add(sample_dataset(POPULATION).subset(np.arange(480)))
    page.form.set_values({"data": data})


def test_the_sample_gives_a_full_audit(open_page, user):
    page = open_page(PrivacyPage)
    page.form.set_values({"length": 512})
    user.click(page.results.sample_button)
    assert "Gender can be read from negative templates" in user.reads(page)
    for section, plots in {"All tests": 1, "Recovery": 1, "Linkability": 3, "Leakage": 1}.items():
        user.show_section(page, section)
        assert len(page.results.section.plots) == plots
    user.click(page.form.field("erase").boxes["gender"])
    assert page.results.stale
    chosen = []
    page.workspace.encoder_chosen.connect(chosen.append)
    user.click(page.enroll_button)
    assert chosen == [EncoderSettings(length=512)]


def test_only_the_chosen_protection_has_a_say(open_page, user):
    page = open_page(PrivacyPage)
    choose_few_people(page)
    user.click(page.primary_button)
    assert "Choose an attribute" in user.reads(page.form)
    page.form.set_values({"attribute": "region", "erase": ["age"], "scheme": "noise"})
    assert not page.form.field("erase").isVisible()
    user.click(page.primary_button)
    assert list(page.finding.result.findings) == ["cosine", "noise"]
    assert not page.enroll_button.isEnabled()


def test_a_point_goes_to_enrollment_by_mouse_and_by_keyboard(open_page, user, qtbot):
    page = open_page(TradeoffPage)
    choose_few_people(page)
    page.form.set_values({"attribute": "gender", "schemes": ["negative"], "lengths": [256]})
    user.click(page.primary_button)
    chosen = []
    page.workspace.encoder_chosen.connect(chosen.append)
    plot = page.results.section.plots[0]
    unprotected, ours = (layer for layer in plot.chart.layers if isinstance(layer, Points))
    for points in (unprotected, ours):
        place = plot.canvas.position_of(points.x[0], points.y[0])
        qtbot.mouseClick(plot.canvas, Qt.MouseButton.LeftButton, pos=place)
    assert chosen == [EncoderSettings(length=256)]

    def take_the_last():
        page.enroll_menu.setActiveAction(page.enroll_menu.actions()[-1])
        qtbot.keyClick(page.enroll_menu, Qt.Key.Key_Return)

    QTimer.singleShot(50, take_the_last)
    qtbot.keyClick(page.enroll_button, Qt.Key.Key_Space)
    qtbot.waitUntil(lambda: len(chosen) == 2)
    assert chosen[1] == EncoderSettings(length=256, erase=("gender",))
