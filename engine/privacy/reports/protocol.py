"""Who was tested and how, as notes and as method paragraphs."""

from collections.abc import Collection, Iterator

from engine.core.wording import counted, listed
from engine.documents.document import Note
from engine.methods.settings import FEW_PEOPLE
from engine.privacy.cohort import FOLDS, MAX_PHOTOS, MAX_ROWS, MIN_PEOPLE, CohortFacts
from engine.privacy.examination import SLOW_PROBES
from engine.privacy.inversion import OWN_FACES
from engine.privacy.votes import VOTERS
from engine.verification.experiment import SAMPLED_PAIRS
from engine.verification.reports.setup import people

_ROUGH_GROUP = 30
SAMPLED_EER = f"PE-MIU's EER is from a seeded sample of about {SAMPLED_PAIRS:,} impostor pairs."


def cohort_notes(facts: CohortFacts, small_fit: bool) -> Iterator[Note]:
    """Warnings first."""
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
        f"templates of {OWN_FACES:,} other embeddings. In the score-based test, the labelled "
        f"probes that score highest vote; of {', '.join(map(str, VOTERS))} voters, the best count "
        "is reported. The verdict is that of the strongest test. It is a lower bound: more "
        "labelled faces or a better test may read more."
    )
    if "pe-miu" in schemes:
        yield (
            "For PE-MIU, the informed tests first put the blocks back in order with the help of "
            f"known faces, and the score-based test uses at most {SLOW_PROBES:,} probes."
        )
