"""From files whose fields have their roles to a `Dataset`."""

import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from engine.core.arrays import Array
from engine.core.errors import InputError
from engine.core.progress import Progress
from engine.core.wording import legible
from engine.data.dataset import Dataset, Texts, assemble
from engine.data.saving import SavedMetadata, attribute_key
from engine.data.source import AUTO, Role
from engine.readers.file_names import named_after_folders, people_in_paths
from engine.readers.files import common_folder, is_file_name, joint_title
from engine.readers.formats.fields import (
    Field,
    in_numbered_order,
    read_matrix,
    stack_columns,
    stack_keyed,
)
from engine.readers.roles.labels import attribute_name
from engine.readers.roles.plan import RolePlan

_NO_EMBEDDING = "no embedding"
_REPEAT = re.compile(r" \(\d+\)$")


def build_dataset(plan: RolePlan, progress: Progress) -> Dataset:
    """Read the fields that `plan` gives roles to. Unusable rows become the dataset's `skipped`."""
    contents, features = plan.contents, plan.having(Role.FEATURES)
    reading, checking = progress.split(3, 1)
    embeddings = _embeddings(plan, features, reading)
    if not embeddings.size:
        raise InputError(f"{contents.name} holds no embeddings: its array is empty.")
    if embeddings.shape[1] < 2:
        raise InputError(f"{contents.name} has one value per row, which is not an embedding.")
    identities, names = _keyed_labels(plan, features) if plan.keyed else row_labels(plan)
    saved, boxes = contents.provenance, contents.face_boxes
    open_ended = not identities and plan.person_folder == AUTO and saved == SavedMetadata()
    guessed = open_ended and named_after_folders(names or ())
    if guessed and names:
        identities = _people_in_folders(plan, names, trusted=False)
    dataset = assemble(
        contents.name,
        embeddings,
        identities=identities,
        names=names,
        attributes=row_attributes(plan),
        failures=dict.fromkeys(_absent_rows(embeddings), _NO_EMBEDDING),
        progress=checking,
    )
    fitting = boxes is not None and len(boxes) == len(embeddings)
    return replace(
        dataset,
        notes=(*contents.notes, *plan.notes),
        warnings=tuple(plan.warnings),
        extractor=saved.extractor,
        photo_folder=saved.photo_folder,
        photo_hashes=saved.photo_hashes,
        face_boxes=boxes[dataset.input_rows] if boxes is not None and fitting else None,
        identities_from_folders=(saved.identities_from_folders and not plan.paths) or guessed,
    )


def row_labels(plan: RolePlan) -> tuple[Texts | None, list[str] | None]:
    """Each row's identity and name."""
    identity, name = plan.the(Role.IDENTITY), plan.the(Role.FILE_NAME)
    names = [text or "" for text in name.texts] if name else None
    if names and plan.person_folder != AUTO:
        return _people_in_folders(plan, names, trusted=True), names
    if identity is None:
        return None, names
    if not identity.holds_file_names:
        # "None" may be a group, as of glasses, but it is nobody's name.
        return [None if text == "None" else text for text in identity.texts], names
    paths = [text or "" for text in identity.texts]
    return _people_in_folders(plan, paths, trusted=identity in plan.chosen), names or paths


def row_attributes(plan: RolePlan) -> dict[str, Texts]:
    """Each attribute's value for each row, by the attribute's name in lower case."""
    saved = {attribute_key(name): name for name in plan.contents.provenance.attributes}
    found: dict[str, Texts] = {}
    for one in plan.having(Role.ATTRIBUTE):
        name = saved.get(one.name, attribute_name(one)).strip().lower()
        if one.counts:
            found[f"{one.name} ({len(found) + 1})" if name in found else name] = one.texts
    return found


def _embeddings(plan: RolePlan, fields: list[Field], progress: Progress) -> Array:
    name = plan.contents.name
    if plan.keyed:
        return stack_keyed(name, fields, progress)
    if len(fields) > 1:
        matrix = stack_columns(plan.contents, in_numbered_order(fields), progress)
        return matrix.T if plan.transposed else matrix
    if plan.contents.tabular and len(fields[0].stored_shape) == 1:
        raise InputError(f"“{fields[0].name}” is one column. Name a range, as FIRST:LAST.")
    return read_matrix(name, fields[0], plan.transposed, progress)


def _absent_rows(embeddings: Array) -> list[int]:
    unsure = np.flatnonzero(np.isnan(embeddings[:, 0])).tolist()
    return [row for row in unsure if np.isnan(embeddings[row]).all()]


def _keyed_labels(plan: RolePlan, fields: list[Field]) -> tuple[Texts | None, list[str] | None]:
    # A table may have several columns under one person's name.
    names = [_REPEAT.sub("", one.name) if plan.contents.tabular else one.name for one in fields]
    keys = [name for name, one in zip(names, fields, strict=True) for _ in range(one.vectors)]
    one_each = len(keys) == len(fields)
    folder = ""
    if all("/" in one.name for one in fields):
        if one_each or len({key.rpartition("/")[0] for key in keys}) > 1:
            return _people_in_folders(plan, keys, trusted=False), keys
        folder = keys[0].rpartition("/")[0]
        keys = [key.rpartition("/")[2] for key in keys]
    if all(is_file_name(one.name) for one in fields):
        per_person = not one_each and all(key.lower().endswith(".npy") for key in keys)
        if not per_person:
            return None, keys
        stems = [key.rpartition(".")[0] for key in keys]
        return _people_in_keys(plan, folder, stems, "Each file was taken as a person."), keys
    if all(one.name.startswith("arr_") for one in fields) and one_each:
        return None, None
    people = _people_in_keys(plan, folder, keys, "Each key of the file was taken as a person.")
    return people, keys if one_each else None


def _people_in_keys(plan: RolePlan, folder: str, keys: list[str], note: str) -> Texts:
    """A file or key that holds several rows is to them what a folder is to photos."""
    plan.paths = [f"{folder}/{key}/row" for key in keys]
    if plan.person_folder not in (AUTO, "1"):
        return people_in_paths(plan.paths, plan.person_folder)
    if plan.person_folder == AUTO:
        plan.notes.append(note)
    return keys


def _people_in_folders(plan: RolePlan, paths: list[str], *, trusted: bool) -> Texts | None:
    plan.paths = paths
    if plan.person_folder != AUTO:
        return people_in_paths(paths, plan.person_folder)
    folders = people_in_paths(paths, "1")
    if len(set(folders) - {None}) > 1 or trusted:
        plan.notes.append("The folder in each row's path was taken as its identity.")
        if example := next((one for one in folders if one and "/" in one), None):
            plan.warnings.append(
                f"{plan.contents.name} has folders of one name in several places, and each, such "
                f"as “{example}”, counts as its own person. If that is wrong, say which "
                "folder is the person's (--person-folder)."
            )
        return folders
    plan.notes.append("All paths lie in one folder, so they do not say who each row shows.")
    return None


def join_vectors(paths: Sequence[Path], parts: Sequence[Dataset]) -> Dataset:
    """One row for each of `parts`, named after its file in `paths` and with its own labels."""
    known = next((part for part in parts if part.extractor), parts[0])
    embeddings = np.zeros((len(parts), known.dimension), np.float32)
    for row, part in enumerate(parts):
        if len(part) + len(part.skipped) > 1:
            raise InputError(f"{part.title} holds several embeddings. Open it on its own.")
        known.require_comparable(part)
        embeddings[row : row + len(part)] = part.embeddings
    dataset = assemble(
        joint_title(paths),
        embeddings,
        identities=[_identity(part) for part in parts],
        names=[legible(name) for name in common_folder(paths)[1]],
        attributes={
            name: [_attribute(part, name) for part in parts]
            for name in dict.fromkeys(name for part in parts for name in part.attributes)
        },
        failures={row: part.skipped[0].reason for row, part in enumerate(parts) if part.skipped},
    )
    warnings = tuple(text for part in parts for text in part.warnings)
    return replace(dataset, extractor=known.extractor, warnings=warnings)


def _identity(part: Dataset) -> str | None:
    if part.skipped:
        return part.skipped[0].identity
    return part.identities.text(0) if part.identities else None


def _attribute(part: Dataset, name: str) -> str | None:
    labels = part.attributes.get(name)
    return labels.text(0) if labels else None
