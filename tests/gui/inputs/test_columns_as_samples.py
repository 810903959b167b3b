"""A table with a column per person, in the real window."""

import numpy as np

from gui.verification.evaluation_page import EvaluationPage


def test_the_preview_turns_a_table(user, qtbot, open_page, tmp_path):
    embeddings = np.random.default_rng(0).standard_normal((3, 128)).astype(np.float32)
    path = tmp_path / "a.csv"
    np.savetxt(path, embeddings.T, delimiter=",", header="ann,bob,cy", comments="")

    def turn(dialog):
        assert "3 embeddings in columns" in user.reads(dialog)
        dialog.options.samples_in.set_value("columns")
        qtbot.waitUntil(dialog.open_button.isEnabled, timeout=60_000)
        user.press(dialog, "Open", wait=False)

    page = open_page(EvaluationPage)
    user.on_dialog(turn)
    user.drop(page.window(), path)
    (dataset,) = page.workspace.datasets
    np.testing.assert_array_equal(dataset.embeddings, embeddings)
    assert dataset.identities.texts() == ["ann", "bob", "cy"]
