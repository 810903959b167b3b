"""What must work once the toys are listed. `test_toy_methods` runs this in a process of its own."""

import os
from pathlib import Path

import pytest

from engine.data.source import Source
from engine.readers.loading import load_dataset
from gui.privacy.privacy_page import PrivacyPage
from gui.privacy.tradeoff_page import TradeoffPage
from gui.verification.evaluation_page import EvaluationPage

FOLDER = Path(os.environ["TOY_FOLDER"])
PEOPLE, SHORT = FOLDER / "people.npz", ("--length", 256)


def test_evaluate_takes_their_settings_and_reports_them(cli, tmp_path):
    both = "evaluate", PEOPLE, "--methods", "cosine,rounding,mirror", *SHORT
    fine = cli.json(*both, "--levels", 10_000, "--report", tmp_path / "report.html")["methods"]
    coarse = cli.json(*both, "--levels", 2, "--reach", 0.01)["methods"]
    assert fine["rounding"]["eer"] == pytest.approx(fine["cosine"]["eer"], abs=0.002)
    assert all(fine[name]["d_prime"] > coarse[name]["d_prime"] for name in ("rounding", "mirror"))
    report = (tmp_path / "report.html").read_text("utf-8")
    for text in ("Rounding EER", "Mirror EER", "Rounded Faces", "Mirrored Negatives"):
        assert text in report
    assert "Levels must be at least 1" in cli.error(*both, "--levels", 0)


@pytest.mark.parametrize(
    ("options", "described"),
    [
        (("rounding", "--levels", 5), "Rounding, levels 5"),
        (("mirror", "--reach", 3, *SHORT), "Mirror, L = 256, reach 3"),
    ],
)
def test_they_can_be_audited(cli, tmp_path, options, described):
    report = tmp_path / "audit.html"
    found = cli.json(
        "audit", PEOPLE, "--attribute", "gender", "--report", report, "--scheme", *options
    )
    assert found["protected"]["eer"] < 0.4
    assert found["recovery_cosine"] > 0.3
    assert f"The protection audited: {described}." in report.read_text("utf-8")


def test_a_tradeoff_varies_the_listed_setting(cli):
    options = "--schemes", "rounding,mirror", "--level-counts", "3,30", "--lengths", 64
    options += "--erasures", "1"
    points = cli.json("tradeoff", PEOPLE, "--attribute", "gender", *options)["points"]
    assert [one["scheme"] for one in points] == ["rounding"] * 2 + ["mirror"] * 2
    assert [one["settings"] for one in points[:2]] == [{"levels": 3}, {"levels": 30}]


def test_a_new_gallery_calibrates_the_score(cli, tmp_path):
    gallery = "--gallery", tmp_path / "new.gallery"
    cli.json("enroll", PEOPLE, *gallery, "--fmr", 0.01)
    results = cli.json("verify", PEOPLE, *gallery, "--method", "mirror")["results"]
    assert sum(one["accepted"] for one in results) > 0.9 * len(results)
    cli.json("gallery", "list", gallery[1], "--report", tmp_path / "gallery.html")
    assert "The mirror score is a cosine" in (tmp_path / "gallery.html").read_text("utf-8")
    typed = "verify", PEOPLE, *gallery, "--method", "mirror", "--threshold", 2
    assert "mirror scores lie between -1 and 1" in cli.error(*typed)


def test_a_gallery_from_before_the_score_can_take_it_up(cli):
    path = FOLDER / "older.gallery"
    cli.json("enroll", PEOPLE, "--gallery", path, "--rows", "401-404")
    assert cli.json("gallery", "list", path)["thresholds"]["mirror"]["threshold"] is None
    thresholds = cli.json("gallery", "calibrate", path, PEOPLE)["thresholds"]
    assert 0 < thresholds["mirror"]["threshold"] < 1


def test_the_evaluation_form_offers_them_with_their_settings(open_page, user):
    page = open_page(EvaluationPage)
    form = page.form
    form.set_values({"data": page.workspace.add(load_dataset(Source(PEOPLE))), "length": 256})
    assert not {"levels", "reach"} & shown_fields(form)
    for name in ("rounding", "mirror"):
        user.click(form.field("methods").boxes[name])
    assert {"levels", "reach"} <= shown_fields(form)
    form.set_values({"levels": 3})
    user.click(page.primary_button)
    assert page.finding.result.settings.values()["levels"] == 3
    assert all(text in user.reads(page) for text in ("Rounding EER", "Mirror EER"))


def test_the_privacy_forms_show_only_what_they_read(open_page):
    form = open_page(PrivacyPage).form
    watched = {"levels", "reach", "bins"}
    for scheme, read in {"rounding": {"levels"}, "mirror": {"reach", "bins"}}.items():
        form.set_values({"scheme": scheme})
        assert shown_fields(form) & watched == read
    form = open_page(TradeoffPage).form
    assert {"rounding", "mirror"} <= form.field("schemes").boxes.keys()
    form.set_values({"schemes": ["rounding"]})
    assert shown_fields(form) & {"level_counts", "lengths"} == {"level_counts"}


def shown_fields(form):
    """Also those under Advanced, which is folded away."""
    return {name for name, row in form._rows.items() if row.shown}
