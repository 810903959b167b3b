"""What audits and trade-offs share: the wording of findings, the protocol, and their JSON."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass

from engine.core.serialisation import Summary
from engine.core.wording import counted, listed
from engine.documents.charts import Axis, Rule
from engine.documents.document import Cell, Column, Note, Table
from engine.methods.method import Method
from engine.methods.registry import methods_named
from engine.methods.settings import FEW_PEOPLE, erasure_title
from engine.privacy.attacks import VOTERS
from engine.privacy.cohort import FOLDS, MAX_PHOTOS, MAX_ROWS, MIN_PEOPLE, CohortFacts
from engine.privacy.findings import SCORE_BASED, AttackResult, Findings
from engine.privacy.recovery import KNOWN_FACES
from engine.privacy.settings import AuditSettings
from engine.verification.experiment import SAMPLED_PAIRS
from engine.verification.reports.setup import people

CITATIONS = (
    "Osorio-Roig et al. arXiv:2111.12405.",
    "Gomez-Barrero et al. IEEE Transactions on Information Forensics and Security, 2018.",
)
"""The sources of the score-based attack and of the linkability measure."""
_SIZEABLE = 0.25  # of the way from guessing to perfect reading
_FAMILIES = {"linear": "linear", "svm": "RBF SVM", "forest": "random forest", "neighbours": "k-NN"}
TEST_TITLES = {
    f"{view}_{family}": f"{view.title()} {title}"
    for view in ("direct", "informed")
    for family, title in _FAMILIES.items()
} | {SCORE_BASED: "Score-based vote"}
_ROUGH_GROUP = 30


@dataclass(frozen=True)
class Wording:
    """Words the attacks' results on one attribute: as accuracy, or as error for a quantity."""

    facts: CohortFacts
    chance: float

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

    def rule(self) -> Rule:
        return Rule("x", self.chance, label=self.rule_label, colour="ink")

    def suppression(self, unprotected: Findings, protected: Findings) -> float | None:
        """The share of accuracy lost; for a quantity, that of the advantage over guessing."""
        before, after = unprotected.strongest, protected.strongest
        if self.numeric:
            return 1 - after.advantage / before.advantage if unprotected.leaks else None
        return 1 - after.value / before.value if before.value else None

    def reassuring(self, findings: Findings) -> bool:
        """No leak was found, and by tests that would not have missed a sizeable one."""
        best = findings.strongest
        room = self.chance if self.numeric else 1 - self.chance
        return not findings.leaks and best.advantage + 2 * best.advantage_error < _SIZEABLE * room

    def verdict(self, unprotected: Findings, protected: Findings) -> str:
        """One sentence, from the strongest test."""
        best, source = protected.strongest, _in_a_sentence(protected.method)
        reaches = "is off by" if self.numeric else "reaches"
        figures = (
            f"the strongest test ({_lowered(TEST_TITLES[protected.strongest_test])}) {reaches} "
            f"{self.text(best.value)}, against {self.text(self.chance)} by guessing and "
            f"{self.text(unprotected.strongest.value)} on unprotected embeddings"
        )
        name = self.facts.attribute
        if self.reassuring(protected):
            return f"No test reads {name} from {source} beyond luck: {figures}."
        if not protected.leaks:
            return f"These people are too few to tell if {name} leaks from {source}: {figures}."
        partly = best.advantage < unprotected.strongest.advantage / 2
        can = "can still be partly" if partly else "can be"
        return f"{self.subject} {can} read from {source}: {figures}."

    @property
    def _is_age(self) -> bool:
        return self.facts.attribute.lower() == "age"


def _in_a_sentence(method: Method) -> str:
    title = _lowered(method.audit_title)
    return title if method.templates_title else f"templates under {title}"


def _lowered(title: str) -> str:
    return title if title[:2].isupper() else title[0].lower() + title[1:]


def setting_title(settings: AuditSettings, length: int | None = None) -> str:
    """A protection with its settings. `length` is the encoder's own, where that is known."""
    method, encoder = settings.method, settings.encoder
    parts = [method.audit_title]
    if method.encoded:
        details = f"L = {length or encoder.length}, k = {encoder.bins}"
        details += f", enlargement {encoder.enlarge}" * (encoder.enlarge != "rotations")
        if encoder.erase:
            details += f", {erasure_title(encoder.erasure)}"
        if encoder.erase not in ((), (settings.attribute,)):
            details += f" of {' and '.join(encoder.erase)}"
        parts.append(details)
    return ", ".join(filter(None, [*parts, method.describe(settings.own_settings)]))


def cohort_notes(facts: CohortFacts, small_fit: bool) -> Iterator[Note]:
    """Notes on who was tested and who was left out, warnings first."""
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
            f"{facts.title} has no identities, so there is no EER or linkability, and each row "
            "counts as another person. If people recur, the tests read too much."
        )
    elif not facts.fit_has_identities:
        yield Note("The fitting set has no identities, so only identical rows were kept apart.")
    why = f"under {MIN_PEOPLE} people" if facts.group_names else "not numbers"
    unusable = f" ({listed(facts.left_out)}: {why})" if facts.left_out else ""
    left_out = {
        "that failed to acquire": facts.failures,
        "repeating another exactly": facts.repeats,
        "of the fitting set repeating another exactly": facts.fit_repeats,
        "without an identity": facts.unnamed,
        "of people who are in the fitting set": facts.shared,
        f"beyond a sample of {MAX_ROWS:,} with at most {MAX_PHOTOS} a person": facts.unsampled,
        f"without a usable label{unusable}": facts.unlabelled,
    }
    if parts := [f"{counted(rows, 'row')} {cause}" for cause, rows in left_out.items() if rows]:
        yield Note(f"Left out: {'; '.join(parts)}.")


def method_paragraphs(facts: CohortFacts, schemes: Collection[str]) -> Iterator[str]:
    fitted = facts.fit_title or f"half of the people of {facts.title}"
    yield (
        f"The protection was fitted on {fitted} and applied to {counted(facts.rows, 'row')} of "
        f"other people. The tests were trained on {people(facts.training_people)} of those and "
        f"scored on {facts.scoring_people:,} others. Intervals are 95 %, from resampling the "
        "scoring people. The EER is of all pairs of the rows."
    )
    families = (
        "logistic regression, an RBF SVM, a random forest and k-NN, scored by balanced accuracy"
        if facts.group_names
        else "ridge regression, an RBF SVM, a random forest and k-NN, scored by mean absolute "
        "error against always guessing the training people's median"
    )
    yield (
        f"The direct tests train on templates: {families}. Their settings and thresholds come "
        f"from {FOLDS}-fold cross-validation among the training people. The informed tests train "
        "the same models on embeddings that were recovered by a ridge regression from the "
        f"templates of {KNOWN_FACES:,} other embeddings. In the score-based test, the labelled "
        f"probes that score highest vote; of {', '.join(map(str, VOTERS))} voters, the best count "
        "is reported. The verdict is that of the strongest test. It is a lower bound: more "
        "labelled faces or a better test may read more."
    )
    yield from (method.audit_note for method in methods_named(schemes) if method.audit_note)


def findings_table(
    title: str, wording: Wording, names: Column, findings: Sequence[Findings]
) -> Table:
    """A row for each set of findings, of which the first is that of unprotected embeddings."""
    sampled = dict.fromkeys(one.method.title for one in findings if one.eer_is_sampled)
    suppressed = [wording.suppression(findings[0], one) for one in findings[1:]]
    return Table(
        title,
        (
            names,
            Column("Strongest test", [TEST_TITLES[one.strongest_test] for one in findings]),
            wording.column(wording.heading, [one.strongest.value for one in findings]),
            Column("Suppression (%)", [None, *(r and 100 * r for r in suppressed)], "number", 1),
            Column("EER", [one.eer for one in findings], "percent"),
            Column(
                "Recovery",
                [one.recovery.cosine if one.recovery else None for one in findings],
                "number",
                2,
                help="The mean cosine between recovered and true embeddings.",
            ),
            Column(
                "D_sys",
                [one.linkability.d_sys if one.linkability else None for one in findings],
                "number",
                2,
                help="Linkability: 0 if templates of one person cannot be linked, 1 if all can.",
            ),
        ),
        " ".join(
            f"{title}'s EER is from a seeded sample of about {SAMPLED_PAIRS:,} impostor pairs."
            for title in sampled
        ),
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
    }


def findings_summary(findings: Findings) -> Summary:
    best, recovery, link = findings.strongest, findings.recovery, findings.linkability
    return {
        "strongest": best.value,
        "strongest_test": findings.strongest_test,
        "interval": [best.low, best.high],
        "leaks": findings.leaks,
        "tests": {test: result.value for test, result in findings.attacks.items()},
        "eer": findings.eer,
        "eer_is_sampled": findings.eer_is_sampled,
        "recovery_cosine": recovery and recovery.cosine,
        "recovery_accepted": recovery and recovery.accepted,
        "d_sys": link and link.d_sys,
    }
