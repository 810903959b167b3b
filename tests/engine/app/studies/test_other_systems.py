"""A study that was saved on Windows opens and repeats on Linux, and the other way round."""

import json
from pathlib import Path

import pytest

from engine.app.studies.locations import open_study
from engine.core.serialisation import to_json, with_texts
from tests.engine.readers.photos.tiny_models import recogniser, saved, write_crops


def as_saved_under(study, root, separator):
    """Rewrite the study's paths as another machine would have written them."""

    def foreign(text):
        if not text.startswith(str(study.parent)):
            return text
        return separator.join([root, *Path(text).relative_to(study.parent).parts])

    study.write_bytes(to_json(with_texts(json.loads(study.read_bytes()), foreign)))


@pytest.mark.parametrize(("root", "separator"), [(r"D:\Zoë Lab", "\\"), ("/home/zoë/lab", "/")])
def test_photos_and_models_are_found_beside_the_study(cli, tmp_path, root, separator):
    photos = write_crops(tmp_path / "data" / "faces", "Ann/1.png", "Ann/2.png", "bo/1.png")
    model, study = saved(recogniser(), tmp_path / "tiny.onnx"), tmp_path / "a.antipode-study"
    cli.text("evaluate", photos, "--recognizer", model, "--methods", "cosine", "--keep", study)
    as_saved_under(study, root, separator)
    assert tmp_path.name not in study.read_text("utf-8")
    (source,) = open_study(study).entries[0].provenance.inputs["data"].sources
    assert (source.path, Path(source.photos.recognizer)) == (photos, Path(model))
    assert cli.json("run", study)["same"]
