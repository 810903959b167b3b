from engine.verification import score_sample as sample
from gui.verification.scores_page import ScoresPage


def test_the_sample_carries_a_threshold(user, open_page, tmp_path, monkeypatch):
    monkeypatch.setattr(sample, "user_cache_path", lambda *_, **__: tmp_path)
    page = open_page(ScoresPage)
    user.click(page.results.sample_button)
    assert "HTER at the carried threshold" in user.reads(page.results)
    assert 0 < page.finding.result.carried[None].mean_error < 0.05


def test_two_files_of_distances(user, open_page, tmp_path):
    page = open_page(ScoresPage)
    page.form.field("files").editor.setCurrentText("Genuine and impostor files")
    for name, text in {"genuine": "1\n2\n", "impostor": "3\nfour\n5\n"}.items():
        (tmp_path / name).write_text(text)
        user.drop(page.window(), tmp_path / name)
    user.click(page.primary_button)
    assert "line 2, column 1: “four”" in user.reads(page.form.field("impostor").parent())
    (tmp_path / "impostor").write_text("3\n4\n5\n")
    user.click(page.primary_button)
    assert "look reversed" in user.reads(page.results)
    user.click(page.form.field("distance").editor)
    user.click(page.primary_button)
    assert page.finding.result.test.rates.eer == 0

    restored, request = open_page(ScoresPage), page.finding.request
    restored.restore({**request.inputs, **request.settings.values()})
    assert restored.request() == request


def test_bobs_reference_values(user, open_page, real_data):
    page = open_page(ScoresPage)
    for field, name in {"scores": "test-1.txt", "dev": "dev-1.txt"}.items():
        user.will_choose(real_data / "scores" / name)
        user.click(page.form.field(field).browse_button)
    user.click(page.primary_button)
    assert "FMR 5.64 %, FNMR 6.13 %" in user.reads(page.results)  # 27 of 479, and 29 of 473


def test_a_question_stands_beside_the_field_that_settles_it(user, open_page, tmp_path):
    path = tmp_path / "verify.csv"
    path.write_text(
        "img1,img2,verified,score\na_1.jpg,a_2.jpg,True,0.9\nb_1.jpg,b_2.jpg,False,0.3\n"
        "a_1.jpg,b_1.jpg,True,0.6\na_2.jpg,b_2.jpg,False,0.1\na_1.jpg,a_1.jpg,True,1.0\n"
    )
    page = open_page(ScoresPage)
    user.drop(page.window(), path)
    user.click(page.primary_button)
    field = page.form.field("person_from")
    assert "“all-but-last-word” if it is “a”" in user.reads(field.parent())
    field.editor.setCurrentIndex(field.editor.count() - 1)
    user.click(page.primary_button)
    assert page.finding.result.test.rates.eer == 0.5
    assert "1 comparison of a sample with itself" in user.reads(page.results)
