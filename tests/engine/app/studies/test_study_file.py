"""The study file. Every later version must open the one in fixtures whole, and repeat it.

That file is never written again. It holds four results on the built-in sample, a table of photos
that was added by hand, and settings that were not run.
"""

import json
import math
from codecs import BOM_UTF8
from pathlib import Path
from typing import get_args

import pytest
from msgspec.structs import replace

from engine.app.studies.datasets import stand_ins
from engine.app.studies.replay import entry_request
from engine.app.studies.study import Study, read_study, record_entry, save_study
from engine.core.errors import InputError
from engine.core.paths import native_path
from engine.core.progress import SILENT
from engine.core.serialisation import to_json
from engine.documents.charts import Axis, Layer, Rule
from engine.documents.document import Column, Document, Format, Section, cell_text
from tests.documents import SCORES

FORMAT_1 = Path(__file__).parents[3] / "fixtures" / "format-1.antipode-study"


def holds(new, old):
    """Whether nothing of `old` is lost or changed. A later version may add keys."""
    if isinstance(old, dict):
        return all(key in new and holds(new[key], old[key]) for key in old)
    if isinstance(old, list):
        return len(new) == len(old) and all(map(holds, new, old))
    return new == old or (isinstance(old, str) and new == native_path(old))


def test_format_1_opens_whole():
    study = read_study(FORMAT_1)
    saved = json.loads(FORMAT_1.read_bytes().replace(b'"labels":null', b'"labels":[]'))
    assert holds(json.loads(to_json(study)), saved["study"])
    sections = [one for entry in study.entries[:4] for one in entry.document.sections]
    layers = {type(layer) for one in sections for chart in one.charts for layer in chart.layers}
    formats = {column.format for one in sections for part in one.tables for column in part.columns}
    assert layers == set(get_args(Layer))
    assert formats == set(get_args(Format))


def test_format_2_opens_whole():
    path = FORMAT_1.with_stem("format-2")
    assert holds(json.loads(to_json(read_study(path))), json.loads(path.read_bytes())["study"])


@pytest.mark.slow
def test_format_1_repeats(cli):
    verdicts = [one["same"] for one in cli.json("run", FORMAT_1)["analyses"]]
    assert verdicts == [True, True, True, True, None]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"cells":[', '"cells":[1,', "do not fit together"),
        ('"digits":4', '"digits":-1', "do not fit together"),
        ('"x":[', '"x":[1,', "do not fit together"),
        ('"edges":[', '"edges":[1,', "do not fit together"),
        ('"colour":"genuine"', '"colour":"pink"', "do not fit together"),
        ('"sample":"population"', '"sample":null', "no hash"),
        ('"inputs":{"data"', '"inputs":{"dta"', "no input “dta”. Its inputs are: data, fit"),
        ('"many":true', '"many":false', "must be a list of datasets, and the study gives one"),
        ('"seed":7', '"sead":7', "no setting “sead”"),
        ('"dimension":512', '"dimension":null', "whole number"),
        ('"deltas":[]', '"deltas":3', "must be a list"),
        ('"summary":{', '"summary":{"deep":' + "[" * 100_000, "damaged"),
    ],
    ids=lambda text: text[:20],
)
def test_an_edit_that_makes_no_sense_gets_a_message(old, new, message, tmp_path):
    path = tmp_path / FORMAT_1.name
    path.write_bytes(FORMAT_1.read_bytes().replace(old.encode(), new.encode(), 1))
    with pytest.raises(InputError, match=message):
        [entry_request(entry, {}) for entry in read_study(path).entries]


def test_an_editor_may_add_a_byte_order_mark(tmp_path):
    path = tmp_path / FORMAT_1.name
    path.write_bytes(BOM_UTF8 + FORMAT_1.read_bytes())
    assert to_json(read_study(path)) == to_json(read_study(FORMAT_1))


def test_a_number_that_is_not_finite_does_not_spoil_the_file(tmp_path):
    request = entry_request(read_study(FORMAT_1).entries[0], {})
    layers = (*SCORES.layers, Rule("x", math.inf))
    chart = replace(SCORES, x=Axis("x", limits=(0, math.nan)), layers=layers)
    found = request.run(SILENT), Document("", sections=(Section("", (chart,)),))
    save_study(Study(entries=(record_entry(request, found, 0, SILENT),)), tmp_path / "study")
    (entry,) = read_study(tmp_path / "study").entries
    assert to_json(entry.document.sections[0].charts[0].layers) == to_json(SCORES.layers)
    assert cell_text(Column("", [], "log10"), math.inf) == "∞"


def test_format_2_keeps_names_and_outlines():
    path = FORMAT_1.with_stem("format-2-outlines")
    study = read_study(path)
    assert holds(json.loads(to_json(study)), json.loads(path.read_bytes())["study"])
    (dataset,) = stand_ins(study).values()
    assert (dataset.title, dataset.dimension) == ("Our lab", 128)
    assert "gender" in dataset.attributes


def test_show_refuses_a_spoilt_setting(cli, tmp_path):
    path = tmp_path / FORMAT_1.name
    path.write_bytes(FORMAT_1.read_bytes().replace(b'"seed":7', b'"seed":[7]', 1))
    assert "whole number" in cli.error("show", path)
