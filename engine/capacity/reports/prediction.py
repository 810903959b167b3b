"""What a result says of groups that a model has labelled."""

from engine.capacity.prediction import FOLDS, MARK, MIN_PEOPLE, Prediction, marked
from engine.core.serialisation import Summary
from engine.core.wording import listed, percent
from engine.documents.document import Column, Note, Section, Table

_RELIABLE = 0.8


def prediction_note(found: Prediction) -> Note:
    """One line on how far the groups can be trusted; a warning if they are often wrong."""
    text = (
        f"“{found.attribute}” is {MARK}. Trained on {found.source}, the model is right for "
        f"{percent(found.balanced_accuracy)} of held-out people's photos (guessing: "
        f"{percent(found.chance)})"
    )
    if found.agreement:
        title, share = min(found.agreement, key=lambda one: one[1])
        text += f", and agrees with {percent(share)} of the labels that {title} came with"
    if min([found.balanced_accuracy, *(share for _, share in found.agreement)]) < _RELIABLE:
        return Note(f"{text}. Many faces will be in the wrong group.", warning=True)
    return Note(f"{text}.")


def prediction_section(found: Prediction, title: str) -> Section:
    """What the model made of the held-out photos of each group."""
    totals = found.confusion.sum(axis=1)
    columns = (
        Column("True group", [*found.groups]),
        Column("Photos", totals.tolist(), "count"),
        *(
            Column(marked(name), (counts / totals).tolist(), "percent")
            for name, counts in zip(found.groups, found.confusion.T, strict=True)
        ),
    )
    caption = f"Of all held-out photos, {percent(found.accuracy)} are labelled rightly."
    if found.left_out:
        caption += (
            f" With fewer than {MIN_PEOPLE} people, {listed(found.left_out)} could not be learnt, "
            "so such faces are put into other groups."
        )
    note = Note(
        f"{prediction_method(found)} On generated faces, and on kinds of faces that the labelled "
        "set lacks, it may do worse."
    )
    table = Table(f"How held-out photos of {found.source} are {MARK}", columns, caption)
    return Section(title, tables=(table,), notes=(note,))


def prediction_method(found: Prediction) -> str:
    """The paragraph on how the labels were made."""
    return (
        f"A logistic regression on the embeddings of {found.people:,} people of {found.source} "
        f"predicts “{found.attribute}”. In {FOLDS} folds that share no person, it is right for "
        f"{percent(found.balanced_accuracy)} of a group's photos on average."
    )


def prediction_summary(found: Prediction | None) -> Summary:
    """The JSON key `model_labelled`, which is null if no attribute was predicted."""
    summary = found and {
        "attribute": found.attribute,
        "trained_on": found.source,
        "people": found.people,
        "accuracy": found.accuracy,
        "balanced_accuracy": found.balanced_accuracy,
        "chance": found.chance,
        "recall": dict(zip(found.groups, found.recalls.tolist(), strict=True)),
        "left_out": found.left_out,
        "agreement": dict(found.agreement),
    }
    return {"model_labelled": summary}
