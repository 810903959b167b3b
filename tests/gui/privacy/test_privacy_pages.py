import numpy as np
import pytest
from PySide6.QtCore import Qt, QTimer

from engine.data.sample import POPULATION, sample_dataset
from engine.data.saving import save_dataset
from engine.documents.charts import Points
from engine.gallery.rows import checksum
from engine.methods.settings import EncoderSettings
from gui.gallery.enroll_page import EnrollPage
from gui.privacy.privacy_page import PrivacyPage
from gui.privacy.tradeoff_page import TradeoffPage


def choose_few_people(page):
    data = page.workspace.add(sample_dataset(POPULATION).subset(np.arange(480)))
    page.form.set_values({"data": data})


@pytest.mark.slow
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
    page.workspace.encoder_chosen.connect(lambda settings, _: chosen.append(settings))
    user.click(page.enroll_button)
    assert chosen == [EncoderSettings(length=512)]


@pytest.mark.slow
def test_only_the_chosen_protection_has_a_say(open_page, user):
    page = open_page(PrivacyPage)
    choose_few_people(page)
    user.click(page.primary_button)
    assert "Choose an attribute" in user.reads(page.form)
    page.form.set_values({"attribute": ["region"], "erase": ["age"], "scheme": "noise"})
    assert not page.form.field("erase").isVisible()
    user.click(page.primary_button)
    assert list(page.finding.result.findings) == ["cosine", "noise"]
    assert not page.enroll_button.isEnabled()


@pytest.mark.slow
def test_a_point_goes_to_enrollment_by_mouse_and_by_keyboard(open_page, user, qtbot):
    page = open_page(TradeoffPage)
    choose_few_people(page)
    small = {"schemes": ["negative"], "lengths": [256], "erasures": [1]}
    page.form.set_values({"attribute": "gender", **small})
    user.click(page.primary_button)
    chosen = []
    page.workspace.encoder_chosen.connect(lambda settings, _: chosen.append(settings))
    plot = page.results.section.plots[0]
    unprotected, ours, *_ = (layer for layer in plot.chart.layers if isinstance(layer, Points))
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


@pytest.fixture
def files(tmp_path):
    """Three files with nobody in common."""
    everyone = sample_dataset(POPULATION)
    paths = {name: tmp_path / f"{name}.npz" for name in ("data", "fit", "staff")}
    for part, path in enumerate(paths.values()):
        rows = np.flatnonzero(everyone.identities.codes % 3 == part)[:480]
        save_dataset(everyone.subset(rows), path)
    return paths


def audit(open_page, user, page_type, **paths):
    page = open_page(page_type, EnrollPage)
    for name, path in paths.items():
        user.drop(page.form.field(name), path)
    small = {"schemes": ["negative"], "lengths": [256], "length": 256, "erasures": []}
    attribute = ["gender"] if page_type is PrivacyPage else "gender"
    page.form.set_values({"attribute": attribute, **small})
    user.click(page.primary_button)
    return page, page.window().page(EnrollPage)


@pytest.mark.slow
def test_a_sign_projection_goes_through_both_pages_by_mouse(open_page, user, files, tmp_path):
    embeddings, path = np.load(files["data"])["embeddings"], tmp_path / "signs.npy"
    np.save(path, embeddings @ np.random.default_rng(0).standard_normal((128, 256)) > 0)
    privacy = open_page(PrivacyPage, TradeoffPage)
    user.drop(privacy.form.field("data"), files["data"])
    user.drop(privacy.form.field("protected"), path)
    assert not any(privacy.form.field(name).isVisible() for name in ("scheme", "erase"))
    user.click(privacy.form.field("attribute").boxes["gender"])
    user.click(privacy.primary_button)
    assert "from your templates (signs.npy)" in user.reads(privacy)
    assert not privacy.enroll_button.isEnabled()

    page = privacy.window().page(TradeoffPage)
    privacy.window().show_page(page)
    page.form.set_values({**privacy.form.inputs(), "attribute": "gender"})
    for box in page.form.field("schemes").boxes.values():
        user.click(box)
    user.click(page.primary_button)
    layers = page.results.section.plots[0].chart.layers
    [point] = (layer for layer in layers if layer.label == "Your templates (signs.npy)")
    audited = privacy.finding.result.findings["protected"]
    assert (*point.x, *point.y) == (audited.readings["gender"].strongest.value, audited.eer)


def enroll_with_first_point(page):
    page.enroll_menu.aboutToShow.emit()
    page.enroll_menu.actions()[0].trigger()


@pytest.mark.slow
@pytest.mark.parametrize("page_type", [PrivacyPage, TradeoffPage])
@pytest.mark.parametrize("inputs", [("data", "fit"), ("data",)])
def test_the_gallery_is_fitted_on_what_was_audited(open_page, user, files, page_type, inputs):
    page, enrolling = audit(open_page, user, page_type, **{name: files[name] for name in inputs})
    audited = page.form.value(inputs[-1])
    user.drop(enrolling.form.field("data"), files["staff"])
    # Neither what the forms hold by now nor closing the dataset has a say.
    for form in (page.form, enrolling.form):
        form.set_values({"fit": enrolling.dataset()})
    page.workspace.close(audited)
    if page_type is PrivacyPage:
        user.click(page.enroll_button)
    else:
        enroll_with_first_point(page)
    user.click(enrolling.primary_button)
    contents = enrolling.session.gallery.contents
    assert (contents.origin.fit_checksum, contents.encoder.length) == (checksum(audited), 256)


@pytest.mark.slow
def test_a_study_hands_on_its_fitting_set_and_no_other(open_page, user, files, tmp_path):
    page, enrolling = audit(open_page, user, TradeoffPage, data=files["data"], fit=files["fit"])
    study = page.window().study
    user.will_choose(tmp_path / "audit.antipode-study")
    study.save()
    user.wait()
    study.open(study.path)
    user.wait()
    enroll_with_first_point(page)
    user.wait()
    assert enrolling.form.value("fit").title == "fit.npz"
    assert len(enrolling.form.value("fit"))

    files["fit"].unlink()
    study.open(study.path)
    user.wait()
    user.will_answer("Cancel")
    enroll_with_first_point(page)
    user.wait()
    user.will_answer("Cancel")
    user.click(enrolling.primary_button)
    assert enrolling.session.gallery.contents is None


def test_the_synthetic_sample_never_becomes_the_fitting_set(open_page):
    enrolling = open_page(EnrollPage)
    workspace = enrolling.workspace
    workspace.encoder_chosen.emit(EncoderSettings(length=256), workspace.sample(POPULATION))
    assert (enrolling.form.value("length"), enrolling.form.value("fit")) == (256, None)
