"""Giving a dataset the labels of another file, by file name, by identity or by row order."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

from engine.core.errors import InputError
from engine.core.progress import Progress
from engine.data.dataset import Dataset, Texts
from engine.data.labels import Labels
from engine.data.source import Role
from engine.readers.building import row_attributes, row_labels
from engine.readers.file_names import exact_matches, match_names
from engine.readers.formats.fields import Field
from engine.readers.roles.plan import RolePlan
from engine.readers.roles.planning import label_count
from engine.readers.vocabulary import INDEX_NAMES, PERSON_NAMES, plain_name

_BY_ORDER = "If the rows are in the same order, join by order (--join-by order)."


@dataclass(frozen=True)
class _Join:
    """Which line of the labels file belongs to each row, and by what they were matched."""

    places: Sequence[int | None]  # for each input row, its row of labels
    basis: str
    key: Field | None = None


def with_labels(
    dataset: Dataset, data: RolePlan | None, labels: RolePlan, join_by: str, progress: Progress
) -> Dataset:
    """The dataset with the identities and attributes of a labels file, which win over its own.

    `data` is the plan behind the dataset, None for photos. `join_by` is that of `Layout`.
    """
    join = _Joiner(dataset, data, labels, progress).join(join_by)

    def spread(texts: Texts) -> list[str | None]:
        progress.check()
        return [None if place is None else texts[place] for place in join.places]

    identities, names = row_labels(labels)
    kept = dataset.input_rows
    if names and dataset.names is None:
        dataset = _with_names(dataset, [name or "" for name in spread(names)])
    if identities and _gives_identities(data, labels, join):
        dataset = _with_identities(dataset, spread(identities))
    added = {
        name: Labels.from_texts(spread(texts), fold_case=True).subset(kept)
        for name, texts in row_attributes(labels).items()
    }
    notes = [*labels.contents.notes, *labels.notes]
    notes.append(f"Labels from {labels.contents.name} were joined by {join.basis}.")
    warnings = list(dataset.warnings)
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


def _gives_identities(data: RolePlan | None, labels: RolePlan, join: _Join) -> bool:
    theirs, ours = labels.the(Role.IDENTITY), data.the(Role.IDENTITY) if data else None
    overruled = data is not None and ours in data.chosen and theirs not in labels.chosen
    return theirs is not join.key and not overruled


def _with_names(dataset: Dataset, names: list[str]) -> Dataset:
    return replace(
        dataset,
        names=[names[row] for row in dataset.input_rows.tolist()],
        skipped=tuple(replace(row, name=names[row.row]) for row in dataset.skipped),
    )


def _with_identities(dataset: Dataset, identities: Texts) -> Dataset:
    people = Labels.from_texts(identities)
    return replace(
        dataset,
        identities=people.subset(dataset.input_rows) if people.values else None,
        identities_from_folders=False,
        skipped=tuple(replace(row, identity=people.text(row.row)) for row in dataset.skipped),
    )


class _Joiner:
    """Matches a labels file's lines to a dataset's rows, and refuses what could be misaligned."""

    def __init__(
        self, dataset: Dataset, data: RolePlan | None, labels: RolePlan, share: Progress
    ) -> None:
        self._title, self._data, self._labels, self._progress = dataset.title, data, labels, share
        self._file = labels.contents.name
        self._rows = len(dataset) + len(dataset.skipped)
        # Skipped rows have their lines in the labels file too.
        self._names = [""] * self._rows
        self._people: list[str | None] = [None] * self._rows
        kept = dataset.input_rows.tolist()
        for row, name in zip(kept, dataset.names or (), strict=False):
            self._names[row] = name
        if dataset.identities:
            for row, person in zip(kept, dataset.identities.texts(), strict=True):
                self._people[row] = person
        for skipped in dataset.skipped:
            self._names[skipped.row] = skipped.name or ""
            self._people[skipped.row] = skipped.identity

    def join(self, join_by: str) -> _Join:
        if join_by == "order":
            return self._by_order()
        if join := self._by_name() or self._by_identity():
            return join
        key = self._labels.the(Role.FILE_NAME)
        if key and any(self._names):
            raise InputError(
                f"No file name in {self._file} (such as “{key.texts[0]}”) is one of {self._title} "
                f"(such as “{self._names[0]}”). Check that they belong together. {_BY_ORDER}"
            )
        if join_by == "name" or self._data is None or self._data.contents.keyed:
            raise InputError(
                f"{self._title} and {self._file} do not both name their files, so labels cannot be "
                f"joined by name. Add a filename column. {_BY_ORDER}"
            )
        join = self._by_order()
        self._refuse_reordered()
        return join

    def _by_name(self) -> _Join | None:
        if not any(self._names):
            return None
        named, identity = self._labels.the(Role.FILE_NAME), self._labels.the(Role.IDENTITY)
        keys = [named] if named else []
        # Identities 1, 2, 3 are not the files 1.jpg, 2.jpg, 3.jpg.
        keys += [
            one
            for one in self._labels.contents.fields
            if self._shares_name(one, Role.FILE_NAME)
            or (not named and self._fits(one) and not one.numeric and one.unique)
        ]
        for key in filter(self._fits, keys):
            matches = match_names(self._names, key.texts, self._progress)
            if any(matches):
                self._refuse_shared_lines(matches, key)
                # Files may be named after their people; a column of people stays one.
                people = key is identity and (key.meaning in PERSON_NAMES or key.holds_file_names)
                return _Join(self._single(matches, key), "file name", None if people else key)
        return None

    def _by_identity(self) -> _Join | None:
        """A table with one line per person, or per id that both files have."""
        columns = list(filter(self._fits, self._labels.contents.fields))
        for key in columns if len(columns) > 1 else ():
            same_name = self._shares_name(key, Role.IDENTITY)
            if (same_name or key is self._labels.the(Role.IDENTITY)) and key.unique:
                matches = exact_matches(self._people, key.texts)
                if all(matches) or (any(matches) and (same_name or key.width != self._rows)):
                    return _Join(self._single(matches, key), f"“{key.name}”", key)
        return None

    def _by_order(self) -> _Join:
        count = label_count(self._labels)
        table = self._labels.contents.table
        if table and count < self._rows == table.lines[-1] - table.lines[0] + 1:
            # The blank lines between them are the labels that are unknown.
            places = {
                line - int(table.lines[0]): at for at, line in enumerate(table.lines.tolist())
            }
            return _Join([places.get(row) for row in range(self._rows)], "row order")
        if count != self._rows:
            if table and (key := table.unused_delimiter()):
                raise InputError(
                    f"The lines of {self._file} were not cut into cells, so its labels do not fit "
                    f"the rows. Say that its delimiter is the {key} (--labels-delimiter {key})."
                )
            hint = ""
            if table and count - self._rows == (-1 if table.header else 1):
                choice = "no" if table.header else "yes"
                hint = f" Say whether its first line is a header (--labels-header {choice})."
            raise InputError(
                f"{self._title} has {self._rows:,} rows but {self._file} has {count:,} labels. "
                f"Without file names in both, there must be one label for each row.{hint}"
            )
        return _Join(range(count), "row order")

    def _fits(self, one: Field) -> bool:
        return one.shape == (label_count(self._labels),)

    def _shares_name(self, theirs: Field, role: Role) -> bool:
        ours = self._data.the(role) if self._data else None
        return bool(ours and ours.named and plain_name(ours.name) == plain_name(theirs.name))

    def _single(self, matches: list[Sequence[int]], key: Field) -> list[int | None]:
        """One line for each row. Several are fine if they say the same."""
        used = [*self._labels.having(Role.IDENTITY), *self._labels.having(Role.ATTRIBUTE)]
        for row, places in enumerate(matches):
            if len(places) > 1 and any(
                len({one.texts[place] for place in places}) > 1 for one in used if one is not key
            ):
                if key.texts == self._names:  # several faces in a photo, listed alike
                    return list(range(self._rows))
                raise InputError(
                    f"{self._place(places[0])} and {self._place(places[1])} both fit "
                    f"“{self._names[row]}”, with different labels. Remove one, or add the folders."
                )
        return [places[0] if places else None for places in matches]

    def _refuse_shared_lines(self, matches: list[Sequence[int]], key: Field) -> None:
        self._progress.check()
        owners = [""] * len(key.texts)
        for name, places in zip(self._names, matches, strict=True):
            if not places:
                continue
            owners[places[0]] = owners[places[0]] or name
            if owners[places[0]] != name:
                raise InputError(
                    f"{self._place(places[0])}: “{key.texts[places[0]]}” fits both "
                    f"“{owners[places[0]]}” and “{name}”. Write the names in full. {_BY_ORDER}"
                )

    def _refuse_reordered(self) -> None:
        """Notice a labels file that was sorted after the embeddings were made."""
        identity = self._labels.the(Role.IDENTITY)
        ordered: list[str | None] = [str(row) for row in range(self._rows)]
        own_columns = self._data.having(Role.IGNORED) if self._data else []
        indices = [one.texts for one in own_columns if one.shape == (self._rows,)]
        comparisons = [(identity, [self._people])] if identity else []
        comparisons += [
            (one, indices or [ordered])
            for one in self._labels.having(Role.IGNORED)
            if self._fits(one) and one.numeric and (not one.named or one.meaning in INDEX_NAMES)
        ]
        for theirs, ours in comparisons:
            if theirs.texts not in ours and Counter(theirs.texts) in map(Counter, ours):
                raise InputError(
                    f"“{theirs.name}” shows that {self._file} is in another order than "
                    f"{self._title}. Sort it back, or give both a filename column. {_BY_ORDER}"
                )

    def _place(self, row: int) -> str:
        table = self._labels.contents.table
        return table.place(row) if table else f"{self._file}, row {row + 1:,}"
