"""The list of analyses agrees with their code, their commands and the modules named in strings."""

import inspect
import json
import re
from functools import partial
from pkgutil import resolve_name

import pytest

from engine.app.analyses import ANALYSES, analysis_named
from engine.app.cli.program import run_command
from engine.readers.formats.registry import FORMATS
from resources import MANUAL

ROOT = MANUAL.parent
each_analysis = pytest.mark.parametrize("analysis", ANALYSES, ids=lambda one: one.name)


@each_analysis
def test_a_job_takes_the_declared_inputs(analysis):
    parameters = dict(inspect.signature(analysis.load().job).parameters)
    del parameters["settings"], parameters["progress"]
    required = {name: one.default is one.empty for name, one in parameters.items()}
    assert required == {one.name: one.required for one in analysis.inputs}


@each_analysis
def test_a_command_offers_the_declared_inputs(analysis, capsys, monkeypatch):
    monkeypatch.setenv("COLUMNS", "200")
    with pytest.raises(SystemExit, match="0"):
        run_command([{"evaluation": "evaluate"}.get(analysis.name, analysis.name), "--help"])
    printed = capsys.readouterr().out
    assert all((one.option_help or one.help) in printed for one in analysis.inputs)


def test_every_module_and_function_named_in_a_string_exists():
    sources = [path for package in ("engine", "gui") for path in (ROOT / package).rglob("*.py")]
    text = "".join(path.read_text(encoding="utf-8") for path in sources)
    references = re.findall(r'"((?:engine|gui)\.[\w.]+(?::\w+)?)"', text)
    assert references
    for reference in references:
        resolve_name(reference if ":" in reference else f"{reference}:")


def test_every_format_has_its_reader():
    deferred = [
        value for one in FORMATS for value in vars(one).values() if isinstance(value, partial)
    ]
    assert deferred
    assert all(callable(resolve_name(*one.args)) for one in deferred)


def test_a_study_without_a_required_input_gets_a_message(cli, tmp_path):
    content = json.loads((ROOT / "tests/fixtures/format-1.antipode-study").read_bytes())
    del content["study"]["entries"][1]["provenance"]["inputs"]["data"]
    path = tmp_path / "edited.antipode-study"
    path.write_text(json.dumps(content))
    assert "needs the input “data”" in cli.error("run", path)


@pytest.mark.parametrize(
    ("analysis", "values", "listed", "left_out"),
    [
        ("evaluation", {}, "length bins", "erasure block_size band_width pair_labels"),
        ("evaluation", {"methods": ["cosine"], "erase": ["age"]}, "fmr", "seed bins erase erasure"),
        ("evaluation", {"methods": ["cosine"], "folds": 3}, "seed", "bins"),
        ("identification", {"methods": ["cosine"], "probes": "a record"}, "ranks", "seed"),
        ("evaluation", {"erase": ["age"], "enlarge": "none"}, "erasure", "length"),
        ("identification", {"probes": "a record"}, "ranks", "strangers"),
        ("audit", {"scheme": "pe-miu"}, "block_size", "bins noise_cosine"),
        ("tradeoff", {"schemes": ["pe-miu"]}, "seed", "lengths"),
        ("scores", {"genuine": "a", "impostor": "b"}, "impostor_histogram", "matrix"),
        ("capacity", {}, "quantile", "leakage smallest_group repeats"),
        ("capacity", {"data": ("one", "two")}, "repeats", "fmrs"),
    ],
)
def test_settings_without_effect_are_known(analysis, values, listed, left_out):
    settings = analysis_named(analysis).settings_type
    assert {*listed.split()} <= settings.in_effect(values).keys()
    assert {*left_out.split()} <= settings.declared().keys() - settings.in_effect(values).keys()
