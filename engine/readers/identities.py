"""Checking guessed identities against the embeddings. What these contradict becomes a doubt."""

from dataclasses import replace

from engine.core.wording import listed
from engine.data.dataset import Dataset, Texts
from engine.data.labels import Labels
from engine.data.source import AUTO, BY_FOLDER_NAME, Role
from engine.readers.clustering import measure_clustering
from engine.readers.file_names import people_in_paths
from engine.readers.roles.plan import Doubt, RolePlan
from engine.readers.vocabulary import PERSON_NAMES, name_occasions

_WORSE = 0.03  # in AUC; correcting a few labels changes it by less
_AS_ALIKE = 0.75  # of the way from strangers to rows of one folder


def with_identities(dataset: Dataset, identities: Texts) -> Dataset:
    """The dataset with these identities, one for each input row, in place of its own."""
    people = Labels.from_texts(identities)
    return replace(
        dataset,
        identities=people.subset(dataset.input_rows) if people.values else None,
        identities_from_folders=False,
        skipped=tuple(replace(row, identity=people.text(row.row)) for row in dataset.skipped),
    )


def doubt_identities(dataset: Dataset, origin: RolePlan) -> Doubt | None:
    """The question to ask, if the identities that `origin` gave are a guess that does not hold."""
    people, column = dataset.identities, origin.the(Role.IDENTITY)
    if people is None or origin.person_folder != AUTO:
        return None
    if origin.paths and not origin.prefix:
        paths = [origin.paths[row] for row in dataset.input_rows.tolist()]
        return doubt_folders(dataset, paths)
    if origin.paths and dataset.names and dataset.names[0] in origin.paths:
        return doubt_folders(dataset, [*dataset.names])
    if column is None:
        return None
    guessed = column.meaning not in PERSON_NAMES
    settled = column in origin.chosen if guessed else not origin.order_assumed
    if settled:
        return None
    found = measure_clustering(dataset, people)
    if not (found.contradicted and found.structured):  # noise says nothing against any labels
        return None
    unlike = (
        f"Samples with the same “{column.name}” in {origin.contents.name} are not alike as one "
        "person's faces are"
    )
    name = origin.reference(column)
    if guessed:
        order = ", or be in another order" if origin.order_assumed else ""
        return Doubt(
            f"{unlike}, so it may not say who they show{order}.",
            f"--attribute-columns {name} if it describes them, or --identity-column {name} if "
            "these are people all the same",
        )
    return Doubt(
        f"{unlike}, so the two files may be in different orders. Give both a filename column, or "
        "confirm the order.",
        "--join-by order, if the order is right",
        "join_by",
    )


def doubt_folders(dataset: Dataset, paths: list[str]) -> Doubt | None:
    """The question to ask, if the folders, files or keys in `paths` do not seem to be people."""
    people = dataset.identities
    if people is None:
        return None
    examples = listed([f"“{value}”" for value in people.values[:3]])
    own = measure_clustering(dataset, people)
    needed = 0.5 + _AS_ALIKE * ((own.auc if own.fits else 1) - 0.5)
    for choice in (BY_FOLDER_NAME, "3", "2"):
        wider = Labels.from_texts(people_in_paths(paths, choice))
        if not 1 < len(wider.values) < len(people.values):
            continue
        found = measure_clustering(dataset, wider, across=people)
        if found.fits and found.auc > needed:
            return Doubt(
                f"In {dataset.title}, one person seems to have several folders: the faces in "
                f"{examples} and the like fall into {len(wider.values):,} people, such as "
                f"“{wider.values[0]}”, and not {len(people.values):,}.",
                f"--person-folder {choice}, or --person-folder 1 if each folder is another person",
                "person_folder",
            )
    if name_occasions(people.values):
        reason = "they are not named as people are"
    elif own.contradicted:
        reason = "the samples within each are not alike as one person's faces are"
    else:
        return None
    above = "2 if the folders above them are, " * any(people_in_paths(paths, "2"))
    return Doubt(
        f"In {dataset.title}, {examples} may not be people: {reason}. If each is a set of its own, "
        "open them one at a time.",
        f"--person-folder none if they are not people, {above}or 1 if they are",
        "person_folder",
    )


def doubt_replacement(before: Dataset, after: Dataset, labels: RolePlan) -> Doubt | None:
    """The question to ask, if a labels file would replace identities with worse or unsure ones."""
    old, new, column = before.identities, after.identities, labels.the(Role.IDENTITY)
    if old is None or new is None or column is None or column in labels.chosen:
        return None
    if len(old.values) == old.known.sum() or old.groups_like(new):
        return None
    had, got = measure_clustering(before, old), measure_clustering(after, new)
    worse = had.fits and got.auc < had.auc - _WORSE
    better = got.fits and got.auc > had.auc
    if not worse and (better or column.named):
        return None
    name = labels.reference(column)
    labels.assign(Role.ATTRIBUTE, column)  # what the preview then proposes
    return Doubt(
        f"“{column.name}” of {labels.contents.name} would replace the {len(old.values):,} people "
        f"of {before.title} with {len(new.values):,} others, which the embeddings fit "
        f"{'less well' if worse else 'no better'}.",
        f"--attribute-columns {name} to keep the people, or --identity-column {name} to replace "
        "them",
    )
