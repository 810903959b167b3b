"""The analyses that the window, the command line, studies and the Python API all run.

Each declares its inputs and settings here, and command options, page fields and the checks on a
study are made from them. Its code is imported at the first run, because the window and `--help`
must start without numba, SciPy or scikit-learn.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, replace
from functools import partial, update_wrapper
from pathlib import Path
from typing import TYPE_CHECKING, Any, Generic, Literal, TypeAlias, TypeVar

from engine.capacity.curation_settings import CurationSettings
from engine.capacity.settings import CalculatorSettings, CapacitySettings
from engine.core.errors import InputError
from engine.core.progress import Progress
from engine.core.serialisation import Summary
from engine.core.settings import Settings
from engine.data.dataset import Dataset
from engine.documents.document import Document
from engine.privacy.settings import AuditSettings, TradeoffSettings
from engine.readers.scores.settings import ScoreSettings
from engine.verification.settings import (
    EvaluationSettings,
    IdentificationSettings,
    InspectionSettings,
    SweepSettings,
)

if TYPE_CHECKING:
    from engine.capacity.curation import Curation
    from engine.capacity.estimates import Estimate
    from engine.capacity.results import CapacityResult
    from engine.privacy.audit import Audit
    from engine.privacy.tradeoff import Tradeoff
    from engine.verification.evaluation import Evaluation
    from engine.verification.identification import Identification
    from engine.verification.scores import ScoreReport
    from engine.verification.several import Several
    from engine.verification.sweep import Sweep
    from engine.verification.systems import System
    from engine.verification.templates import TemplateInspection


Result = TypeVar("Result")
Input: TypeAlias = Dataset | Path | tuple[Any, ...] | None  # a tuple is of datasets or of paths
InputKind: TypeAlias = Literal["dataset", "datasets", "file"]


@dataclass(frozen=True)
class DeclaredInput:
    """A dataset, a list of datasets or a plain file that an analysis takes.

    Attributes:
        name: The job's parameter, the command's option, and the key in a study.
        kind: Whether its value is a `Dataset`, a tuple of them, or a `Path`.
        label: The title of its field in the window.
        help: The tooltip of that field.
        option_help: Its line in `--help`, where that differs from `help`.
        required: Whether the job cannot run without it.
        unset: What its empty field says. Without this, the field must be filled whenever the page
            shows it.
        several: Whether it may also be a tuple, with one value for each system to compare.
    """

    name: str
    kind: InputKind
    label: str
    help: str
    option_help: str = ""
    _: KW_ONLY
    required: bool = False
    unset: str = ""
    several: bool = False


@dataclass(frozen=True)
class Steps(Generic[Result]):
    """The code of an analysis: what computes its result, what words it, and what gives its JSON.

    `systems` gives the records by which results are overlaid and paired, if they can be.
    """

    job: Callable[..., Result]
    present: Callable[[Result], Document]
    summarise: Callable[[Result], Summary]
    systems: Callable[[Result], tuple[System, ...]] = lambda _: ()


@dataclass(frozen=True)
class Analysis(Generic[Result]):
    """An experiment that the window, the command line and studies all run in the same way.

    Attributes:
        name: Its key in studies, which therefore never changes.
        settings_type: The settings that its job takes.
        load: Imports its code.
        inputs: What its job takes besides settings. The first is the command's positional argument.
    """

    name: str
    settings_type: type[Settings]
    load: Callable[[], Steps[Result]]
    inputs: tuple[DeclaredInput, ...] = ()

    def job(self, *inputs: Input, **named: Any) -> Result:
        """Compute the result. Takes the inputs, and by name `settings` and `progress`."""
        return self.load().job(*inputs, **named)

    def present(self, result: Result) -> Document:
        """The result as the window, the terminal and reports show it."""
        return self.load().present(result)

    def summarise(self, result: Result) -> Summary:
        """The result as `--json` prints it."""
        return self.load().summarise(result)

    def systems(self, result: Result) -> tuple[System, ...]:
        """The result's systems, to set beside those of other results."""
        return self.load().systems(result)

    def input_named(self, name: str) -> DeclaredInput:
        """The declaration of an input. Raises InputError if the analysis has no such input."""
        for declared in self.inputs:
            if declared.name == name:
                return declared
        known = ", ".join(one.name for one in self.inputs) or "none"
        raise InputError(
            f"The analysis “{self.name}” has no input “{name}”. Its inputs are: {known}."
        )


@dataclass(frozen=True)
class Request(Generic[Result]):
    """An analysis with its inputs, by name, and its settings: all that one run needs."""

    analysis: Analysis[Result]
    inputs: Mapping[str, Input]
    settings: Settings

    def run(self, progress: Progress) -> Result:
        """Compute the result. Raises InputError if a required input is missing."""
        for declared in self.analysis.inputs:
            if declared.required and self.inputs.get(declared.name) in (None, ()):
                raise InputError(
                    f"The analysis “{self.analysis.name}” needs the input “{declared.name}”.",
                    declared.name,
                )
        return self.analysis.job(**self.inputs, settings=self.settings, progress=progress)


def one_or_several(values: Sequence[Any]) -> Input:
    """The value of an input that may be `several`: None, the only one, or a tuple."""
    return tuple(values) if len(values) > 1 else next(iter(values), None)


def _data(help: str, option_help: str = "") -> DeclaredInput:
    return DeclaredInput("data", "dataset", "Dataset", help, option_help, required=True)


_LABELLED_DATA = _data("Samples with identities, to test on.", "Samples with identities.")
_ENCODER_FIT = DeclaredInput(
    "fit",
    "dataset",
    "Fitting set",
    "Other people, to fit the encoder on.",
    "Other people, to fit on. Default: half of DATA's people.",
    unset="People set aside",
)
_PROTECTION_FIT = replace(
    _ENCODER_FIT, help="Other people, to fit the protection on.", unset="Half of the people"
)
_OUTSIDE = DeclaredInput(
    "outside",
    "dataset",
    "Attacker's own faces",
    "Further faces with the attribute, from the same extractor, on which the tests also train.",
    unset="None",
)
_PROTECTED = DeclaredInput(
    "protected",
    "dataset",
    "Your own templates",
    "What a scheme of your own made of the dataset, row for row: reals, integers or bits.",
    unset="None",
)
_WITH_ATTRIBUTE = "Samples with the attribute, to test on."
_ONE_PER_LINE = "One score per line, in the last column."
_CARRIED = "Optional. Thresholds are chosen on these scores and carried to the ones above."


def _for_each_system(*inputs: DeclaredInput) -> tuple[DeclaredInput, ...]:
    return tuple(replace(one, several=True) for one in inputs)


def _comparing(steps: Steps[Result]) -> Steps[Result | Several[Result]]:
    """The same steps, which now also take several inputs and compare their results."""
    from engine.verification.reports.several import all_systems, present_all, summarise_all
    from engine.verification.several import run_each

    return Steps(
        update_wrapper(partial(run_each, steps.job), steps.job),
        partial(present_all, steps.present, steps.systems),
        partial(summarise_all, steps.summarise, steps.systems),
        partial(all_systems, steps.systems),
    )


def _load_evaluation() -> Steps[Evaluation | Several[Evaluation]]:
    from engine.verification.evaluation import evaluate
    from engine.verification.reports.evaluation import (
        evaluation_systems,
        present_evaluation,
        summarise_evaluation,
    )

    return _comparing(Steps(evaluate, present_evaluation, summarise_evaluation, evaluation_systems))


EVALUATION = Analysis(
    "evaluation",
    EvaluationSettings,
    _load_evaluation,
    (
        *_for_each_system(
            _LABELLED_DATA,
            _ENCODER_FIT,
            DeclaredInput(
                "probes",
                "dataset",
                "Probes",
                "Each is compared with each sample of the dataset.",
                "Compare each of these samples with each of DATA's.",
            ),
            DeclaredInput(
                "dev",
                "dataset",
                "Development set",
                "Other people, on whom thresholds are fixed before they are tested.",
                "Fix thresholds on these people, and measure at them on DATA.",
                unset="None",
            ),
        ),
        DeclaredInput(
            "pairs",
            "file",
            "Pair list",
            "As LFW and other benchmarks publish it, or two file names on each line.",
            "Compare only the pairs that this file lists.",
        ),
        _PROTECTED,
    ),
)


def _load_identification() -> Steps[Identification | Several[Identification]]:
    from engine.verification.identification import measure_identification
    from engine.verification.reports.identification import (
        identification_systems,
        present_identification,
        summarise_identification,
    )

    return _comparing(
        Steps(
            measure_identification,
            present_identification,
            summarise_identification,
            identification_systems,
        )
    )


IDENTIFICATION = Analysis(
    "identification",
    IdentificationSettings,
    _load_identification,
    _for_each_system(
        _data("The people to enroll, with identities.", "The people to enroll."),
        _ENCODER_FIT,
        DeclaredInput(
            "probes",
            "dataset",
            "Probes",
            "Samples to search with. Those of people who are not in the dataset are the strangers.",
            "Search with these, and enroll all of DATA. Default: DATA's other samples.",
            unset="The dataset's other samples",
        ),
    ),
)


def _load_templates() -> Steps[TemplateInspection]:
    from engine.verification.reports.templates import present_inspection, summarise_inspection
    from engine.verification.templates import inspect_templates

    return Steps(inspect_templates, present_inspection, summarise_inspection)


TEMPLATES = Analysis(
    "templates",
    InspectionSettings,
    _load_templates,
    (_data("Embeddings, or ready-made positive templates."),),
)


def _load_sweep() -> Steps[Sweep]:
    from engine.verification.reports.sweep import present_sweep, summarise_sweep
    from engine.verification.sweep import sweep_encoders

    return Steps(sweep_encoders, present_sweep, summarise_sweep)


SWEEP = Analysis("sweep", SweepSettings, _load_sweep, (_LABELLED_DATA, _ENCODER_FIT))


def _load_scores() -> Steps[ScoreReport | Several[ScoreReport]]:
    from engine.verification.reports.scores import present_scores, score_systems, summarise_scores
    from engine.verification.scores import measure_scores

    return _comparing(Steps(measure_scores, present_scores, summarise_scores, score_systems))


SCORES = Analysis(
    "scores",
    ScoreSettings,
    _load_scores,
    _for_each_system(
        DeclaredInput(
            "scores",
            "file",
            "Score file",
            "Scores with their labels or identities.",
            "Scores with labels or identities: bob's columns or CSV, a table, or a matrix.",
        ),
        DeclaredInput(
            "genuine",
            "file",
            "Genuine scores",
            _ONE_PER_LINE,
            "Genuine scores, one per line, in place of FILE.",
        ),
        DeclaredInput(
            "impostor",
            "file",
            "Impostor scores",
            _ONE_PER_LINE,
            "Impostor scores, one per line, in place of FILE.",
        ),
        DeclaredInput(
            "dev",
            "file",
            "Development file",
            _CARRIED,
            "Development scores, whose thresholds are carried to the test scores.",
            unset="None",
        ),
        DeclaredInput(
            "dev_genuine",
            "file",
            "Development genuine scores",
            _CARRIED,
            "Genuine development scores, in place of --dev.",
            unset="None",
        ),
        DeclaredInput(
            "dev_impostor",
            "file",
            "Development impostor scores",
            _CARRIED,
            "Impostor development scores, in place of --dev.",
            unset="None",
        ),
    ),
)


def _load_audit() -> Steps[Audit]:
    from engine.privacy.audit import audit
    from engine.privacy.reports.audit import present_audit, summarise_audit

    return Steps(audit, present_audit, summarise_audit)


AUDIT = Analysis(
    "audit",
    AuditSettings,
    _load_audit,
    (_data(_WITH_ATTRIBUTE, "Samples with the attribute."), _PROTECTION_FIT, _OUTSIDE, _PROTECTED),
)


def _load_tradeoff() -> Steps[Tradeoff]:
    from engine.privacy.reports.tradeoff import present_tradeoff, summarise_tradeoff
    from engine.privacy.tradeoff import compare_schemes

    return Steps(compare_schemes, present_tradeoff, summarise_tradeoff)


TRADEOFF = Analysis(
    "tradeoff",
    TradeoffSettings,
    _load_tradeoff,
    (
        _data(_WITH_ATTRIBUTE, "Samples with identities and the attribute."),
        _PROTECTION_FIT,
        _OUTSIDE,
        _PROTECTED,
    ),
)


def _load_capacity() -> Steps[CapacityResult]:
    from engine.capacity.job import estimate_capacity
    from engine.capacity.reports.document import present_capacity, summarise_capacity

    return Steps(estimate_capacity, present_capacity, summarise_capacity)


CAPACITY = Analysis(
    "capacity",
    CapacitySettings,
    _load_capacity,
    (
        DeclaredInput(
            "data",
            "datasets",
            "Generated faces",
            "One set for each generator.",
            "Generated faces. A features folder gives all its files, under all their presets.",
            required=True,
        ),
        DeclaredInput(
            "reference",
            "dataset",
            "Reference set",
            "Real people, embedded by the same extractor.",
            "Real people who give the thresholds: with identities, or with --distinct-rows.",
        ),
        DeclaredInput(
            "real",
            "dataset",
            "Real faces",
            "To compare look-alikes and counts with, or the training set to search for leaks.",
            "Real faces to compare with, and to search with --leakage.",
            unset="None",
        ),
        DeclaredInput(
            "predict_from",
            "dataset",
            "Predict groups from",
            "Labelled faces of the same extractor, from which a model learns to label the others.",
            "Labelled faces from which to predict the attribute; the groups are model-labelled.",
            unset="Use the faces' own labels",
        ),
    ),
)


def _load_curation() -> Steps[Curation]:
    from engine.capacity.curation import curate
    from engine.capacity.reports.curation import present_curation, summarise_curation

    return Steps(curate, present_curation, summarise_curation)


CURATION = Analysis(
    "curate",
    CurationSettings,
    _load_curation,
    (
        DeclaredInput(
            "data",
            "dataset",
            "Generated faces",
            "A generator's output. With identities, whole ones are kept.",
            required=True,
        ),
        CAPACITY.input_named("reference"),
        DeclaredInput(
            "real",
            "dataset",
            "Real faces",
            "Real faces that no kept face may resemble, such as the generator's training set.",
            unset="None",
        ),
        CAPACITY.input_named("predict_from"),
    ),
)


def _load_calculator() -> Steps[Estimate]:
    from engine.capacity.estimates import calculate
    from engine.capacity.reports.document import present_calculation, summarise_estimate

    return Steps(calculate, present_calculation, summarise_estimate)


CALCULATOR = Analysis("calculator", CalculatorSettings, _load_calculator)


ANALYSES: tuple[Analysis[Any], ...] = (
    EVALUATION,
    IDENTIFICATION,
    TEMPLATES,
    SWEEP,
    SCORES,
    AUDIT,
    TRADEOFF,
    CAPACITY,
    CURATION,
    CALCULATOR,
)


def analysis_named(name: str) -> Analysis[Any]:
    """The analysis that a study names. Raises InputError if there is none."""
    for analysis in ANALYSES:
        if analysis.name == name:
            return analysis
    raise InputError(f"This Antipode has no analysis “{name}”. Open the study with a newer one.")
