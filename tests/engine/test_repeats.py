"""Every experiment gives the figures of the clean dataset, whatever is repeated in it."""

from itertools import product

import numpy as np
import pytest

from engine.data.dataset import assemble
from engine.data.saving import save_dataset
from tests.engine.verification.oracle import faces

COUNTS = {"repeats", "fit_repeats", "dev_repeats", "reference_repeats", "real_repeats"}
SOME = np.arange(2, 60, 7)
REPEATS = {
    "joined": lambda count: (np.arange(count), lambda name: name),
    "joined under new names": lambda count: (np.arange(count), lambda name: f"A{name}"),
    "some": lambda count: (SOME, lambda name: name),
    "some under other names": lambda count: (SOME, lambda name: f"P{int(name[1:]) ^ 1}"),
}
SHORT = "--length 64"
CAPACITY = "--distinct --leakage --sample-curve --by side"


def extended(data, source, rows, rename=str, prefix=""):
    """`data`, and after it the `rows` of `source`."""
    return assemble(
        data.title,
        np.vstack([data.embeddings, source.embeddings[rows]]),
        identities=[*data.identities.texts(), *map(rename, source.identities.subset(rows).texts())],
        names=[*data.names, *(prefix + source.names[row] for row in rows)],
        attributes={
            name: [*labels.texts(), *source.attributes[name].subset(rows).texts()]
            for name, labels in data.attributes.items()
        },
    )


def figures(summary):
    """Without the counts of repeats."""
    if isinstance(summary, list):
        return [*map(figures, summary)]
    if not isinstance(summary, dict):
        return summary
    if "points" in summary and "repeats" in summary and "inter_angle" in summary:
        summary = summary | {"samples": summary["samples"] - summary["repeats"]}
    return {key: figures(value) for key, value in summary.items() if key not in COUNTS}


@pytest.fixture
def sets():
    return {
        "data": faces(60, blur=1.0),
        "other": faces(range(100, 150), seed=1),
        "probes": faces(range(30, 90), seed=2, blur=1.0),
    }


@pytest.fixture
def words(tmp_path):
    """A command's words, once the datasets that it names are saved."""

    def prepare(command, datasets):
        for name, data in datasets.items():
            save_dataset(data, tmp_path / f"{name}.npz")
        paths = {name: tmp_path / f"{name}.npz" for name in datasets}
        return [word.format(folder=tmp_path, **paths) for word in command.split()]

    return prepare


COMMANDS = [
    f"evaluate {{data}} --by side {SHORT}",
    f"evaluate {{data}} --folds 3 --methods cosine,negative {SHORT}",
    "evaluate {data} --fit {other} --probes {probes} --enlarge none",
    f"evaluate {{data}} --dev {{other}} --fit {{probes}} --methods negative {SHORT}",
    f"identification {{data}} {SHORT}",
    f"identification {{data}} --probes {{probes}} --fit {{other}} {SHORT}",
    "sweep {data} --lengths 32,64 --bins 4",
]


def test_theta_counts_a_face_as_often_as_it_was_made(cli, words, sets):
    data = extended(sets["data"], sets["data"], SOME.repeat(5))
    [found] = cli.json(*words("capacity {data} --thresholds 0.5", {"data": data}))["datasets"]
    lowest = (data.unit[:] @ data.unit[:].T).min(axis=1)
    assert found["inter_angle"] == pytest.approx(np.arccos(np.quantile(lowest, 0.05)) / 2, abs=1e-6)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("command", "kind"),
    [
        *product(COMMANDS, REPEATS),
        *product(
            [f"capacity {{data}} --reference {{other}} --real {{probes}} {CAPACITY}"],
            ["joined", "joined under new names"],
        ),
    ],
)
def test_repeats_change_no_figure_and_are_counted(cli, words, sets, command, kind):
    clean = cli.json(*words(command, sets))
    spoilt = {name: extended(one, one, *REPEATS[kind](len(one))) for name, one in sets.items()}
    found = cli.json(*words(command, spoilt))
    assert figures(found) == figures(clean)
    added = {name: len(spoilt[name]) - len(sets[name]) for name in sets if f"{{{name}}}" in command}
    counts = [part.get(key, 0) for part in (found, *found.get("datasets", ())) for key in COUNTS]
    assert sum(counts) == sum(added.values())
    assert "exact repeat" in cli.text(*words(command, spoilt))


@pytest.mark.slow
@pytest.mark.parametrize(
    "command",
    [
        "audit {data} --attribute side --scheme noise",
        "tradeoff {data} --fit {other} --attribute side --schemes noise --noise-cosines 0.8",
    ],
)
def test_repeats_do_not_reach_the_classifiers(cli, words, sets, command):
    clean = cli.json(*words(command, sets))
    kind = REPEATS["some under other names"]
    spoilt = {name: extended(one, one, *kind(len(one))) for name, one in sets.items()}
    found = cli.json(*words(command, spoilt))
    assert figures(found) == figures(clean)
    assert (found["repeats"], found["fit_repeats"]) == (len(SOME), len(SOME) * ("--fit" in command))


def test_templates_keep_their_rows_but_not_their_weight(cli, words, sets):
    command, data = f"templates {{data}} {SHORT}", sets["data"]
    clean = cli.json(*words(command, sets))
    found = cli.json(*words(command, {"data": extended(data, data, SOME, "A{}".format)}))
    assert found == clean | {"rows": len(data) + len(SOME), "repeats": len(SOME)}


def test_exported_scores_are_those_of_the_clean_set(cli, words, sets, tmp_path):
    data = sets["data"]
    for name, one in (("clean", data), ("twice", extended(data, data, np.arange(len(data))))):
        command = f"evaluate {{data}} --methods cosine --export-scores {{folder}}/{name}.txt"
        cli.json(*words(f"{command} --export-format bob-4", {"data": one}))
    assert (tmp_path / "twice.txt").read_text() == (tmp_path / "clean.txt").read_text()


@pytest.mark.parametrize(
    ("role", "count"), [("probes", "repeated_probes"), ("other", "fit_repeats")]
)
def test_a_tested_row_under_another_name_is_no_probe_and_is_not_fitted_on(
    cli, words, sets, role, count
):
    command = "evaluate {data} --fit {other} --probes {probes} --enlarge none"
    clean = cli.json(*words(command, sets))
    spoilt = extended(sets[role], sets["data"], SOME, "A{}".format)
    assert cli.json(*words(command, sets | {role: spoilt})) == clean | {count: len(SOME)}


def test_a_pair_list_scores_originals_and_loses_only_what_is_no_evidence(
    cli, words, sets, tmp_path
):
    def run(data, *pairs):
        (tmp_path / "pairs.txt").write_text("\n".join(f"{one} {other}" for one, other in pairs))
        return cli.json(*words("evaluate {data} --pairs {folder}/pairs.txt", {"data": data}))

    data = sets["data"]
    file = data.names
    listed = [(file[row], file[row + 1]) for row in range(20)]
    clean = run(data, *listed, (file[30], file[40]))
    twice = run(extended(data, data, np.arange(len(data))), *listed, (file[30], file[40]))
    assert twice == clean | {"repeats": len(data)}
    spoilt = extended(data, data, np.array([0, 30]), "A{}".format, "copy-")
    worthless = [(f"copy-{file[0]}", file[row]) for row in (0, 2)] + [(file[40], file[30])]
    found = run(spoilt, *listed, (f"copy-{file[30]}", file[40]), *worthless)
    assert found["methods"] == clean["methods"]
    lost = [(pair["line"], pair["reason"]) for pair in found["pairs"]["unscored"]]
    assert lost == [(22, "repeat"), (23, "repeat"), (24, "repeat")]


def test_a_generators_repeats_are_shown_and_the_right_rows_are_exported(cli, words, sets, tmp_path):
    data = sets["data"]
    command = "capacity {data} --thresholds 0.5 --export-distinct {folder}/"
    cli.json(*words(f"{command}clean.npz", sets))
    spoilt = data.subset(np.arange(len(data)).repeat(2))
    said = " ".join(cli.text(*words(f"{command}twice.npz", {"data": spoilt})).split())
    assert "180 exact repeats among 360 photos" in said
    clean, twice = (np.load(tmp_path / f"{name}.npz")["filename"] for name in ("clean", "twice"))
    assert twice.tolist() == clean.tolist()
