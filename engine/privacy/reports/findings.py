"""What audits and trade-offs share: the wording of findings, the protocol, and their JSON."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
from msgspec.structs import replace

from engine.core import citations
from engine.core.serialisation import Summary
from engine.core.wording import counted, listed
from engine.documents.charts import Axis, Band, Chart, Layer, Line, Rule
from engine.documents.document import Cell, Column, Note, Table
from engine.methods.method import Method
from engine.methods.own import OWN
from engine.methods.own_templates import OwnFacts
from engine.methods.registry import methods_named
from engine.methods.settings import FEW_PEOPLE, EncoderSettings, erased_title
from engine.metrics.spread import Spread
from engine.privacy.attacks import VOTERS
from engine.privacy.audit import FURTHER_SCORES
from engine.privacy.cohort import FOLDS, MAX_PHOTOS, MAX_ROWS, MIN_PEOPLE, CohortFacts
from engine.privacy.exposure import ERASED, REGRESSION
from engine.privacy.findings import DIRECT, INFORMED, SCORE_BASED, WITH_OWN_FACES, Findings
from engine.privacy.reading import AttackResult, Reading
from engine.privacy.recovery import KNOWN_FACES
from engine.privacy.settings import AuditSettings
from engine.verification.experiment import SAMPLED_PAIRS
from engine.verification.reports.setup import people

CITATIONS = (citations.SCORE_ATTACK, citations.LINKABILITY)
"""The sources of the score-based attack and of the linkability measure."""
_SIZEABLE = 0.25  # of the way from guessing to perfect reading
_FAMILIES = {"linear": "linear", "svm": "RBF SVM", "forest": "random forest", "neighbours": "k-NN"}
TEST_TITLES = {
    **{
        f"{view}_{family}": f"{view.title()} {title}"
        for view in (DIRECT, INFORMED)
        for family, title in _FAMILIES.items()
    },
    f"{WITH_OWN_FACES}_linear": "Linear with outside faces",
    f"{WITH_OWN_FACES}_svm": "RBF SVM with outside faces",
    SCORE_BASED: "Score-based vote",
}
_ROUGH_GROUP = 30
_SPREAD_HELP = "The standard deviation over the runs."


@dataclass(frozen=True)
class Wording:
    """Words the attacks' results on one attribute: as accuracy, or as error for a quantity."""

    facts: CohortFacts

    @property
    def chance(self) -> float:
        return self.facts.chance

    @property
    def numeric(self) -> bool:
        return not self.facts.group_names

    @property
    def subject(self) -> str:
        """The attribute at the start of a sentence."""
        return self.facts.attribute[:1].upper() + self.facts.attribute[1:]

    @property
    def name(self) -> str:
        if not self.numeric:
            return "Balanced accuracy"
        return f"Mean absolute error ({'years' if self._is_age else 'units of the labels'})"

    @property
    def heading(self) -> str:
        return "Error" if self.numeric else "Accuracy"

    @property
    def rule_label(self) -> str:
        return "Guessing the median" if self.numeric else "Chance"

    def text(self, value: float) -> str:
        if self.numeric:
            return f"{value:,.1f} years" if self._is_age else f"{value:.4g}"
        return f"{100 * value:.1f} %"

    def interval(self, result: AttackResult) -> str:
        return f"{self.text(result.low).split()[0]} to {self.text(result.high)}"

    def column(self, title: str, cells: list[Cell]) -> Column:
        return Column(title, cells, "number" if self.numeric else "percent", 2, help=self.name)

    def bar_axis(self) -> Axis:
        return Axis(self.name) if self.numeric else Axis(self.name, limits=(0, 1), percent=True)

    def rule(self, axis: Literal["x", "y"] = "x") -> Rule:
        return Rule(axis, self.chance, label=self.rule_label, colour="ink")

    def reading(self, findings: Findings) -> Reading:
        return findings.readings[self.facts.attribute]

    def strongest(self, findings: Findings) -> float:
        return self.reading(findings).strongest.value

    def luck(self, findings: Findings) -> float:
        """The figure that the best of the tests seldom passes when labels are shuffled."""
        return self.chance + self.reading(findings).luck * (-1 if self.numeric else 1)

    def suppression(self, unprotected: Findings, protected: Findings) -> float | None:
        """The share of accuracy lost; for a quantity, that of the advantage over guessing."""
        before, after = (self.reading(one).strongest for one in (unprotected, protected))
        if self.numeric:
            leaks = self.reading(unprotected).leaks
            return 1 - after.advantage / before.advantage if leaks else None
        return 1 - after.value / before.value if before.value else None

    def reassuring(self, findings: Findings) -> bool:
        """No leak was found, and by tests that would not have missed a sizeable one."""
        reading, room = self.reading(findings), self.chance if self.numeric else 1 - self.chance
        best = reading.strongest
        return not reading.leaks and best.advantage + 2 * best.advantage_error < _SIZEABLE * room

    def verdict(self, unprotected: Findings, protected: Findings, title: str) -> str:
        """A sentence from the strongest test, and another if more people would read more."""
        reading, source = self.reading(protected), _lowered(title)
        source = source if protected.method.templates_title else f"templates under {source}"
        reaches = "is off by" if self.numeric else "reaches"
        runs = f" on average over {len(protected.runs)} runs" if protected.runs else ""
        figures = (
            f"the strongest test ({_lowered(TEST_TITLES[reading.strongest_test])}) {reaches} "
            f"{self.text(reading.strongest.value)}{runs}, against {self.text(self.chance)} by "
            f"guessing and {self.text(self.strongest(unprotected))} on unprotected embeddings."
        )
        name, lucky = (
            self.facts.attribute,
            f"Luck alone can give {self.text(self.luck(protected))}.",
        )
        if self.reassuring(protected):
            return f"No test reads {name} from {source} beyond luck: {figures} {lucky}"
        if not reading.leaks:
            return (
                f"These people are too few to tell if {name} leaks from {source}: {figures} {lucky}"
            )
        partly = reading.strongest.advantage < self.reading(unprotected).strongest.advantage / 2
        can = "can still be partly" if partly else "can be"
        return f"{self.subject} {can} read from {source}: {figures} {self.rise(protected)}".strip()

    def rise(self, findings: Findings) -> str:
        """A sentence if the learning curve is still rising."""
        reading = self.reading(findings)
        if not (reading.still_rising and reading.curve):
            return ""
        quarter, _, whole = reading.curve.points[-3:]
        return (
            f"The leak is still rising with the attacker's labelled people, from "
            f"{self.text(quarter.strongest.value)} with {quarter.people:,} to "
            f"{self.text(whole.strongest.value)} with {whole.people:,}, so more would read more."
        )

    @property
    def _is_age(self) -> bool:
        return self.facts.attribute.lower() == "age"


def _lowered(title: str) -> str:
    return title if title[:2].isupper() else title[0].lower() + title[1:]


def title_of(method: Method, settings: AuditSettings, own: OwnFacts | None = None) -> str:
    """What the method's templates are called: with any erasure, and any unusual setting."""
    if method is OWN and own:
        return f"{method.audit_title} ({own.title})"
    if method is ERASED:
        return f"Erasing {erased_title(settings.encoder, ' alone')}"
    encoder, usual = settings.encoder, EncoderSettings()
    parts = [method.audit_title]
    if method.encoded:
        parts[0] += f" after erasing {erased_title(encoder)}" if encoder.erase else ""
        if encoder.length != usual.length and encoder.enlarge != "none":
            parts.append(f"L = {encoder.length}")
        parts += [f"k = {encoder.bins}"] * (encoder.bins != usual.bins)
        parts += [f"enlargement {encoder.enlarge}"] * (encoder.enlarge != usual.enlarge)
    return ", ".join(filter(None, [*parts, method.describe(settings.own_settings)]))


def cohort_notes(attributes: Sequence[CohortFacts], small_fit: bool) -> Iterator[Note]:
    """Notes on who was tested and who was left out, warnings first."""
    facts = min(attributes, key=lambda one: one.smallest_group)
    if facts.coarse:
        yield Note(
            f"{facts.title} takes so few values that it may hold protected templates, but it was "
            "taken as unprotected embeddings. To audit templates, give their originals as the "
            "dataset, and the templates under “Your own templates” (--protected).",
            warning=True,
        )
    doubts = []
    if facts.smallest_group < _ROUGH_GROUP:
        doubts.append(
            f"The tests were scored on as few as {people(facts.smallest_group)} in a group, so the "
            "figures are rough and a leak may be missed."
        )
    if small_fit:
        doubts.append(
            f"The protection was fitted on under {FEW_PEOPLE} people, so a larger fit may differ."
        )
    if doubts:
        yield Note(" ".join(doubts), warning=True)
    if not facts.has_identities:
        yield Note(
            f"{facts.title} has no identities, so there is no EER or linkability, and each sample "
            "counts as another person. If people recur, the tests read too much."
        )
    elif not facts.fit_has_identities:
        yield Note("The fitting set has no identities, so only identical samples were kept apart.")
    left_out = {
        "that failed to acquire": facts.failures,
        "repeating another exactly": facts.repeats,
        "of the fitting set repeating another exactly": facts.fit_repeats,
        "without an identity": facts.unnamed,
        "of people who are in the fitting set": facts.shared,
        f"beyond a sample of {MAX_ROWS:,} with at most {MAX_PHOTOS} a person": facts.unsampled,
    }
    for one in attributes:
        why = f"under {MIN_PEOPLE} people" if one.group_names else "not numbers"
        unusable = f" ({listed(one.left_out)}: {why})" if one.left_out else ""
        label = f"label of {one.attribute}" if len(attributes) > 1 else "label"
        left_out[f"without a usable {label}{unusable}"] = one.unlabelled
        if one.outside and not one.outside.people:
            lacking = f"{one.outside.title} has no “{one.attribute}”"
            yield Note(f"{lacking}, so that was read without outside faces.", warning=True)
    if facts.outside:
        left_out[f"of {facts.outside.title} that may show a tested person"] = facts.outside.shared
    if parts := [f"{counted(rows, 'sample')} {cause}" for cause, rows in left_out.items() if rows]:
        yield Note(f"Left out: {'; '.join(parts)}.")


def attack_notes(encoder: EncoderSettings, findings: Findings | None) -> Iterator[Note]:
    """A note where the figures do not rest on a decoder that inverts the encoder outright."""
    if findings and findings.method.encoded and encoder.enlarge != "rotations":
        if findings.recovery_attack == REGRESSION:
            how = "a ridge regression, which did better than decoding here"
        elif encoder.enlarge == "network":
            how = "decoding as far as the network's last hidden layer, and regression from there"
        else:
            return
        yield Note(
            f"These figures come from a weaker attack than rotations meet: {how}. Somebody may "
            "recover and read more.",
            warning=True,
        )


def assumptions_of(attributes: Sequence[CohortFacts], own: OwnFacts | None) -> tuple[str, ...]:
    """What was guessed about the user's templates and the outside labels."""
    labels = (text for one in attributes if one.outside for text in one.outside.assumptions)
    return (*(own.assumptions if own else ()), *labels)


def method_paragraphs(
    attributes: Sequence[CohortFacts], schemes: Collection[str], own: OwnFacts | None, runs: int
) -> Iterator[str]:
    facts = attributes[0]
    fitted = facts.fit_title or f"half of the people of {facts.title}"
    yield (
        f"{'The protection was fitted on' if schemes else 'Set aside was'} {fitted}, and "
        f"{counted(facts.rows, 'sample')} of other people were tested. The tests were trained on "
        f"{people(facts.training_people)} of those and scored on {facts.scoring_people:,} others. "
        "Intervals are 95 %, from resampling the scoring people. The EER is of all pairs."
    )
    if runs > 1:
        yield (
            f"All of this was done with {runs} seeds, each with its own splits and draws. Figures "
            "and the ends of intervals are means over the runs, and ± is their standard deviation. "
            "The runs share their people, so it leaves out how other people would differ."
        )
    measures = dict.fromkeys(
        "balanced accuracy"
        if one.group_names
        else "mean absolute error against always guessing the training people's median"
        for one in attributes
    )
    yield (
        "The direct tests train on templates: ridge regression, a least-squares SVM with an RBF "
        f"kernel, a random forest and k-NN, scored by {' or by '.join(measures)}. Their settings "
        f"and thresholds come from {FOLDS}-fold cross-validation among the training people. The "
        "informed tests train the same models on recovered embeddings. The encoder's templates are "
        "decoded by expectation propagation; for others, a ridge regression learns the way back "
        f"from the templates of up to {KNOWN_FACES:,} other embeddings. In the score-based test, "
        f"the labelled probes that score highest vote; of {', '.join(map(str, VOTERS))} voters, "
        "the best count is reported. The verdict is that of the strongest test. It is a leak "
        "if the best of the same tests passes it for under 2.5 % of shuffles of the labels. It is "
        "a lower bound: more labelled faces or a better test may read more."
    )
    if helped := [one.outside for one in attributes if one.outside and one.outside.people]:
        yield (
            f"The attacker also had {people(helped[0].people)} of {helped[0].title}, with their "
            "labels. The linear test and the SVM were trained again with those faces added, as "
            "they come out of the same protection and recovery."
        )
    yield from (method.audit_note for method in methods_named(schemes) if method.audit_note)
    yield from [own.description] if own else ()


def spread_of(findings: Findings, figure: Callable[[Findings], float | None]) -> Spread | None:
    """How a figure varied over the runs, if there were several."""
    return Spread.of([*map(figure, findings.runs)])


def plus_minus(findings: Findings, figure: Callable[[Findings], float | None], scale: int) -> str:
    """Such as "± 0.4 over 3 runs; ", to begin a headline's detail. Empty for a single run."""
    spread = spread_of(findings, figure)
    return f"± {scale * spread.sd:.2g} over {len(spread.values)} runs; " if spread else ""


def _figures(wording: Wording) -> dict[str, Callable[[Findings], float | None]]:
    """The figures of which a spread is given, by their keys in the JSON."""

    def further(name: str) -> Callable[[Findings], float | None]:
        return lambda one: one.further_eers.get(name)

    return {
        "strongest": wording.strongest,
        "eer": lambda one: one.eer,
        **{f"{score.name}_eer": further(score.name) for score in FURTHER_SCORES},
        "recovery_cosine": lambda one: one.recovery.cosine if one.recovery else None,
        "d_sys": lambda one: one.d_sys,
    }


def findings_table(
    title: str, wording: Wording, names: Column, findings: Sequence[Findings]
) -> Table:
    """A row for each set of findings, of which the first is that of unprotected embeddings."""
    figures = _figures(wording)

    def columns(key: str, column: Column) -> Iterator[Column]:
        """The column filled with a figure, and its spread beside it."""
        if any(figures[key](one) is not None for one in findings) or key in ("eer", "d_sys"):
            yield replace(column, cells=[*map(figures[key], findings)])
        spreads = [spread_of(one, figures[key]) for one in findings]
        if any(spreads):
            cells: list[Cell] = [one.sd if one else None for one in spreads]
            yield replace(column, title=f"{column.title} ±", cells=cells, help=_SPREAD_HELP)

    sampled = dict.fromkeys(one.method.title for one in findings if one.eer_is_sampled)
    suppressed = [wording.suppression(findings[0], one) for one in findings[1:]]
    recovery = "The mean cosine between recovered and true embeddings."
    links = "Linkability: 0 if templates of one person cannot be linked, 1 if all can."
    return Table(
        title,
        (
            names,
            *columns("strongest", wording.column(wording.heading, [])),
            *columns("eer", Column("EER", [], "percent")),
            *(
                column
                for one in FURTHER_SCORES
                for column in columns(
                    f"{one.name}_eer",
                    Column(f"{one.title} EER", [], "percent", help=one.definition),
                )
            ),
            *columns("recovery_cosine", Column("Recovery", [], "number", 3, help=recovery)),
            *columns("d_sys", Column("D_sys", [], "number", 3, help=links)),
            Column("Suppression (%)", [None, *(r and 100 * r for r in suppressed)], "number", 1),
            Column(
                "Strongest test",
                [TEST_TITLES[wording.reading(one).strongest_test] for one in findings],
            ),
            Column(
                "Still rising",
                ["yes" if wording.reading(one).still_rising else "no" for one in findings],
                help="Whether an attacker with more labelled people would read more.",
            ),
        ),
        " ".join(
            f"{title}'s EER is from a seeded sample of about {SAMPLED_PAIRS:,} impostor pairs."
            for title in sampled
        ),
    )


def learning_chart(wording: Wording, titled: Mapping[str, Findings]) -> Chart:
    """Leakage against the attacker's number of people, with a line for each set of findings."""
    layers: list[Layer] = []
    for title, findings in titled.items():
        reading = findings.readings.get(wording.facts.attribute)
        if reading and reading.curve:
            points, colour = reading.curve.points, findings.method.colour
            x, y, low, high = np.array(
                [(p.people, p.strongest.value, p.strongest.low, p.strongest.high) for p in points]
            ).T
            layers += [Band(x, low, high, colour=colour)]
            layers += [Line(x, y, markers=True, label=title, colour=colour)]
    outside = wording.facts.outside
    mixed = (
        f" Each point has the same share of the tested people and of {outside.title}."
        if outside and outside.people
        else ""
    )
    return Chart(
        f"{wording.subject}, by the attacker's number of people",
        Axis("Labelled people that the attacker has", "log"),
        Axis(wording.name, percent=not wording.numeric),
        (*layers, wording.rule("y")),
        "The strongest tests, trained again on fewer people. Where a line has not levelled off, an "
        f"attacker with more would read more. Bands are 95 % intervals.{mixed}",
        wide=True,
    )


def cohort_summary(wording: Wording) -> Summary:
    facts = wording.facts
    return {
        "attribute": facts.attribute,
        "measure": "mean_absolute_error" if wording.numeric else "balanced_accuracy",
        "chance": wording.chance,
        "groups": facts.group_names,
        "samples": facts.rows,
        "training_people": facts.training_people,
        "scoring_people": facts.scoring_people,
        "skipped": facts.failures,
        "repeats": facts.repeats,
        "fit_repeats": facts.fit_repeats,
        "left_out": {
            "without_identity": facts.unnamed,
            "in_fitting_set": facts.shared,
            "beyond_sample": facts.unsampled,
            "without_label": facts.unlabelled,
        },
        "outside": facts.outside
        and {"people": facts.outside.people, "may_show_tested_people": facts.outside.shared},
    }


def findings_summary(wording: Wording, findings: Findings) -> Summary:
    reading, recovery = wording.reading(findings), findings.recovery
    best, points = reading.strongest, reading.curve.points if reading.curve else ()
    summary: Summary = {
        **{key: figure(findings) for key, figure in _figures(wording).items()},
        "strongest_test": reading.strongest_test,
        "interval": [best.low, best.high],
        "leaks": reading.leaks,
        "luck": wording.luck(findings),
        "tests": {test: result.value for test, result in reading.attacks.items()},
        "learning_curve": [
            {"people": one.people, "strongest": one.strongest.value} for one in points
        ],
        "still_rising": reading.still_rising,
        "eer_is_sampled": findings.eer_is_sampled,
        "recovery_accepted": recovery and recovery.accepted,
        "recovery_attack": findings.recovery_attack,
        "linkability": dict(findings.links),
    }
    if findings.runs:
        spreads = {key: spread_of(findings, one) for key, one in _figures(wording).items()}
        summary["spread"] = {key: one.summary() if one else None for key, one in spreads.items()}
    return summary
