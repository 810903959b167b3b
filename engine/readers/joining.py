"""Giving a dataset the labels of other files."""

from collections.abc import Collection
from dataclasses import replace

from engine.core.errors import InputError
from engine.core.progress import Progress
from engine.data.dataset import Dataset, Texts
from engine.data.labels import Labels
from engine.data.source import AUTO, Role, Source
from engine.readers.building import row_attributes, row_labels
from engine.readers.identities import doubt_replacement, with_identities
from engine.readers.line_matching import WHERE_NEEDED, LineMatcher
from engine.readers.roles.plan import RolePlan
from engine.readers.roles.planning import Plans, label_count


def with_all_labels(
    dataset: Dataset, plans: Plans, source: Source, progress: Progress
) -> tuple[Dataset, RolePlan | None]:
    """The dataset with the labels of each labels file, and the plan that gave its identities."""
    origin, rows = plans.data, len(dataset) + len(dataset.skipped)
    join_by = source.layout.join_by
    if len(plans.labels) > 1:
        join_by = WHERE_NEEDED.get(join_by, join_by)
    fixed = bool(source.photos and source.layout.person_folder != AUTO)

    def needs_others(labels: RolePlan) -> tuple[bool, bool]:
        """A list of paths comes first, and a table of people after the file that names them."""
        only_paths = labels.having(Role.FILE_NAME) == list(labels.contents.fields)
        return label_count(labels) < rows, not only_paths

    earlier: set[str] = set()
    for labels in sorted(plans.labels, key=needs_others):
        keep = (fixed or _is_chosen(origin)) and not _is_chosen(labels)
        try:
            joined = with_labels(dataset, plans.data, labels, join_by, progress, keep, earlier)
        except InputError as error:
            if len(plans.labels) == 1 or "(--labels-" not in str(error):
                raise
            raise InputError(
                f"{error} That holds for every labels file, so if the others differ, edit this one."
            ) from None
        if joined.identities is not dataset.identities:
            origin = labels
        earlier |= {
            name
            for name, one in joined.attributes.items()
            if one is not dataset.attributes.get(name)
        }
        dataset = joined
    return dataset, origin


def with_labels(
    dataset: Dataset,
    data: RolePlan | None,
    labels: RolePlan,
    join_by: str,
    progress: Progress,
    keep_identities: bool = False,
    keep_attributes: Collection[str] = (),
) -> Dataset:
    """The dataset with the identities and attributes of a labels file, which win over its own.

    Args:
        dataset: The rows to label.
        data: The plan behind the dataset, None for photos.
        labels: The plan of the labels file, which also receives any doubt about the join.
        join_by: That of `Layout`.
        progress: Can cancel.
        keep_identities: Whether the dataset's identities stay, whatever the file says.
        keep_attributes: Attributes that stay. The file's of the same name are added beside them.
    """
    join = LineMatcher(dataset, data, labels, progress).join(join_by)
    file = labels.contents.name

    def spread(texts: Texts) -> list[str | None]:
        progress.check()
        return [None if place is None else texts[place] for place in join.places]

    identities, names = row_labels(labels)
    kept = dataset.input_rows
    if names and dataset.names is None:
        dataset = _with_names(dataset, [name or "" for name in spread(names)])
    notes = [*labels.contents.notes, *labels.notes]
    notes.append(f"Labels from {file} were joined by {join.basis}.")
    is_key = join.key is not None and join.key is labels.the(Role.IDENTITY)
    if identities and keep_identities and not is_key:
        notes.append(f"The identities in {file} were left out, since others were chosen.")
    elif identities and not (is_key and dataset.identities):
        before, dataset = dataset, with_identities(dataset, spread(identities))
        if doubt := doubt_replacement(before, dataset, labels):
            labels.doubts.append(doubt)
        elif _regroups(before, dataset):
            notes.append(f"The identities in {file} replaced those that {before.title} had.")
    added = {
        f"{name} ({file.lower()})" if name in keep_attributes else name: Labels.from_texts(
            spread(texts), fold_case=True
        ).subset(kept)
        for name, texts in row_attributes(labels).items()
    }
    warnings = [*dataset.warnings, *labels.warnings]
    if unmatched := [row for row, at in enumerate(kept.tolist()) if join.places[at] is None]:
        warnings.append(
            f"{labels.contents.name} has no line for {len(unmatched):,} of {len(dataset):,} rows, "
            f"such as {dataset.row_name(unmatched[0])}. Their labels are unknown."
        )
    return replace(
        dataset,
        attributes={**dataset.attributes, **added},
        notes=(*dataset.notes, *notes),
        warnings=tuple(warnings),
    )


def _is_chosen(plan: RolePlan | None) -> bool:
    """Whether the user has said where in this file the identities are."""
    return bool(plan and (plan.the(Role.IDENTITY) in plan.chosen or plan.person_folder != AUTO))


def _regroups(before: Dataset, after: Dataset) -> bool:
    old, new = before.identities, after.identities
    return old is not None and (new is None or not old.groups_like(new))


def _with_names(dataset: Dataset, names: list[str]) -> Dataset:
    return replace(
        dataset,
        names=[names[row] for row in dataset.input_rows.tolist()],
        skipped=tuple(replace(row, name=names[row.row]) for row in dataset.skipped),
    )
