"""The words that audits and trade-offs share."""

from dataclasses import dataclass

from engine.core.wording import round_percent
from engine.documents.charts import Axis, Rule
from engine.documents.document import Cell, Column
from engine.methods.settings import SCHEME_TITLES
from engine.privacy.cohort import CohortFacts
from engine.privacy.examination import SCORE_BASED, Findings
from engine.privacy.readings import Reading
from engine.privacy.settings import PROTECTIONS, AuditSettings

TEMPLATE_TITLES = {
    "cosine": "Unprotected embeddings",
    "positive": "Positive templates",
    **PROTECTIONS,
}
_SIZEABLE = 0.25  # of the way from guessing to perfect reading
_FAMILIES = {"linear": "linear", "svm": "RBF SVM", "forest": "random forest", "neighbours": "k-NN"}
TEST_TITLES = {
    f"{view}_{family}": f"{view.title()} {title}"
    for view in ("direct", "informed")
    for family, title in _FAMILIES.items()
} | {SCORE_BASED: "Score-based vote"}


@dataclass(frozen=True)
class Measure:
    """How readings of one attribute are worded: as accuracy, or as error for a quantity."""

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

    def interval(self, reading: Reading) -> str:
        return f"{self.text(reading.low).split()[0]} to {self.text(reading.high)}"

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


def _in_a_sentence(method: str) -> str:
    title = _lowered(TEMPLATE_TITLES[method])
    return f"templates under {title}" if method in SCHEME_TITLES else title


def _lowered(title: str) -> str:
    return title if title[:2].isupper() else title[0].lower() + title[1:]


def setting_title(settings: AuditSettings, length: int | None = None) -> str:
    """A protection with its settings. `length` is the encoder's own, where that is known."""
    schemes, encoder = settings.schemes, settings.encoder
    match settings.scheme:
        case "pe-miu":
            details = f"blocks of {schemes.block_size}"
        case "ive":
            details = f"{round_percent(schemes.eliminated_share)} dropped"
        case "noise":
            details = f"cosine {schemes.noise_cosine:g}"
        case _:
            details = f"L = {length or encoder.length}, k = {encoder.bins}"
            details += f", enlargement {encoder.enlarge}" * (encoder.enlarge != "rotations")
            if encoder.erase:
                details += f", {encoder.erasure} erasure"
            if encoder.erase not in ((), (settings.attribute,)):
                details += f" of {' and '.join(encoder.erase)}"
    return f"{TEMPLATE_TITLES[settings.scheme]}, {details}"
