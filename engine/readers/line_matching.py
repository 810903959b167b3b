"""Which line of a labels file belongs to each row: by file name, by identity or by row order."""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass

from engine.core.errors import InputError
from engine.core.progress import Progress
from engine.data.dataset import Dataset, Texts
from engine.data.source import BY_FOLDER_NAME, Role
from engine.readers.file_names import (
    exact_matches,
    match_names,
    may_be_other_files,
    people_in_paths,
    person_and_number,
)
from engine.readers.formats.fields import Field
from engine.readers.roles.plan import Doubt, RolePlan
from engine.readers.roles.planning import label_count
from engine.readers.vocabulary import (
    IDENTITY_NAMES,
    INDEX_NAMES,
    PERSON_NAMES,
    PHOTO_NUMBER_NAMES,
    plain_name,
)

_BY_ORDER = "If the rows are in the same order, join by order (--join-by order)."
# What is said of one of several labels files must not upset the joins of the others.
_ELSE_BY_ORDER, _FIRST_BY_NAME = "else by order", "first by name"
WHERE_NEEDED = {"order": _ELSE_BY_ORDER, "name": _FIRST_BY_NAME}
_SAMPLE_ROWS = 1000


@dataclass(frozen=True)
class Join:
    """Which line of the labels file belongs to each row, and by what they were matched."""

    places: Sequence[int | None]  # for each input row, its row of labels
    basis: str
    key: Field | None = None


class LineMatcher:
    """Matches a labels file's lines to a dataset's rows, and refuses what could be misaligned."""

    def __init__(
        self, dataset: Dataset, data: RolePlan | None, labels: RolePlan, share: Progress
    ) -> None:
        self._title, self._data, self._labels, self._progress = dataset.title, data, labels, share
        self._file = labels.contents.name
        self._rows = len(dataset) + len(dataset.skipped)
        # Skipped rows have their lines in the labels file too.
        self._names = input_names(dataset)
        self._people: list[str | None] = [None] * self._rows
        kept = dataset.input_rows.tolist()
        if dataset.identities:
            for row, person in zip(kept, dataset.identities.texts(), strict=True):
                self._people[row] = person
        for skipped in dataset.skipped:
            self._people[skipped.row] = skipped.identity

    def join(self, join_by: str) -> Join:
        if join_by == "order":
            return self._by_order()
        if join_by == _ELSE_BY_ORDER:
            with suppress(InputError):
                if join := self._by_key(join_by):
                    return join
            return self._by_order()
        if join := self._by_key(join_by):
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
        self._refuse_other_people(join)
        self._labels.order_assumed = True
        return join

    def _by_key(self, join_by: str) -> Join | None:
        return self._by_person_and_number() or self._by_name(join_by) or self._by_identity()

    def _by_person_and_number(self) -> Join | None:
        """A line such as "Ann Lee, 3" is that of Ann_Lee_0003.jpg."""
        person, named = self._labels.the(Role.IDENTITY), self._labels.the(Role.FILE_NAME)
        if person is None or not any(self._names) or (named and not named.numeric):
            return None
        numbers = [
            one
            for one in filter(self._fits, self._labels.contents.fields)
            if one is not person and one.numeric and not one.fractional
        ]
        numbers.sort(key=lambda one: plain_name(one.name) not in PHOTO_NUMBER_NAMES)
        for number in numbers[:2]:
            plainly = plain_name(number.name) in PHOTO_NUMBER_NAMES
            lines = [*zip(person.texts, number.texts, strict=True)]
            if not plainly and (person.unique or len(set(lines)) < len(lines)):
                continue
            matches = exact_matches(
                [f"{plain_name(who)} {at}" for who, at in map(person_and_number, self._names)],
                [f"{plain_name(who or '')} {(at or '').lstrip('0') or 0}" for who, at in lines],
            )
            if sum(map(bool, matches)) > (0 if plainly else 0.9 * self._rows):
                self._refuse_shared_lines(matches, person)
                if (plainly and number not in self._labels.chosen) or number is named:
                    self._labels.assign(Role.IGNORED, number)
                basis = f"“{person.name}” and “{number.name}”, as in the file names"
                return Join(self._single(matches, person), basis, person)
        return None

    def _by_name(self, join_by: str) -> Join | None:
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
                if join_by not in ("name", _FIRST_BY_NAME):
                    self._doubt_folders(matches, key)
                # Files may be named after their people; a column of people stays one.
                people = key is identity and (key.meaning in PERSON_NAMES or key.holds_file_names)
                if key is identity and not people:
                    self._labels.assign(Role.IGNORED if named else Role.FILE_NAME, key)
                return Join(self._single(matches, key), "file name")
        return None

    def _by_identity(self) -> Join | None:
        """A table with one line per person, or per id that both files have."""
        columns = list(filter(self._fits, self._labels.contents.fields))
        identity = self._labels.the(Role.IDENTITY)
        for key in columns if len(columns) > 1 else ():
            same_name = self._shares_name(key, Role.IDENTITY)
            likely = key is identity or key.meaning in IDENTITY_NAMES or not key.numeric
            if not ((same_name or likely) and key.unique):
                continue
            for matches in self._people_matches(key):
                whole = all(matches) and (same_name or key is identity or not key.numeric)
                if whole or (any(matches) and (same_name or key.width != self._rows)):
                    self._prefer_to_a_name(key)
                    return Join(self._single(matches, key), f"“{key.name}”", key)
        return None

    def _people_matches(self, key: Field) -> Iterator[list[Sequence[int]]]:
        """The lines of each row's person: as spelt, then loosely, then as its path names them."""
        yield exact_matches(self._people, key.texts)
        if key.width < self._rows or not key.numeric:
            listed = _plainly(key.texts)
            if any(self._people):
                yield exact_matches(_plainly(self._people), listed)
            else:
                yield from (exact_matches(people, listed) for people in _named_people(self._names))

    def _prefer_to_a_name(self, key: Field) -> None:
        """Beside the id by which people are known, their name only describes them."""
        identity = self._labels.the(Role.IDENTITY)
        if identity in self._labels.chosen or key in self._labels.chosen:
            return
        if identity is None or (identity.meaning == "name" and key.width < self._rows):
            self._labels.assign(Role.ATTRIBUTE, *filter(None, [identity]))
            self._labels.assign(Role.IDENTITY, key)

    def _by_order(self) -> Join:
        count = label_count(self._labels)
        table = self._labels.contents.table
        if table and count < self._rows == table.lines[-1] - table.lines[0] + 1:
            # The blank lines between them are the labels that are unknown.
            places = {
                line - int(table.lines[0]): at for at, line in enumerate(table.lines.tolist())
            }
            return Join([places.get(row) for row in range(self._rows)], "row order")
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
        return Join(range(count), "row order")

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

    def _doubt_folders(self, matches: list[Sequence[int]], key: Field) -> None:
        """Notice that train/1.jpg is about to get the labels of val/1.jpg."""
        rows = [row for row, places in enumerate(matches) if places]
        pairs = [
            (self._names[row], key.texts[matches[row][0]] or "")
            for row in rows[:: len(rows) // _SAMPLE_ROWS + 1]
        ]
        if may_be_other_files(pairs):
            self._labels.doubts.append(
                Doubt(
                    f"{self._file} has “{pairs[0][1]}” where {self._title} has “{pairs[0][0]}”. "
                    "In different folders, these may be different photos, with other labels.",
                    "--join-by name, only if they are the same photos",
                    "join_by",
                )
            )

    def _refuse_other_people(self, join: Join) -> None:
        """Notice that the rows' paths name the file's people, but in another order."""
        identity = self._labels.the(Role.IDENTITY)
        if identity is None or not any(self._names):
            return
        rows = range(0, self._rows, self._rows // _SAMPLE_ROWS + 1)
        texts = _plainly(identity.texts)
        known, given = (
            set(texts),
            [None if (at := join.places[row]) is None else texts[at] for row in rows],
        )
        for named in _named_people([self._names[row] for row in rows]):
            pairs = {row: pair for row, *pair in zip(rows, named, given, strict=True) if all(pair)}
            wrong = [
                row for row, (ours, theirs) in pairs.items() if ours in known and ours != theirs
            ]
            # Folders 1, 2, 3 with the labels 0, 1, 2 are the same people, numbered anew.
            renamed = len({*map(tuple, pairs.values())}) == len(set(named)) and identity.numeric
            if 10 * len(wrong) > len(rows) and len(set(named)) > 1 and not renamed:
                line = join.places[wrong[0]] or 0
                raise InputError(
                    f"{self._file} seems to be in another order than {self._title}: by order, "
                    f"“{self._names[wrong[0]]}” would be “{identity.texts[line]}”. "
                    f"Sort it back, or give it a filename column. {_BY_ORDER}"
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


def input_names(dataset: Dataset) -> list[str]:
    """The name of each input row, skipped ones included; blank where it has none."""
    names = [""] * (len(dataset) + len(dataset.skipped))
    for row, name in zip(dataset.input_rows.tolist(), dataset.names or (), strict=False):
        names[row] = name
    for skipped in dataset.skipped:
        names[skipped.row] = skipped.name or ""
    return names


def _plainly(texts: Texts) -> list[str | None]:
    """Without case, spaces or punctuation, so that Ann_Lee is Ann Lee."""
    plain = {text: plain_name(text) if text else None for text in set(texts)}
    return [plain[text] for text in texts]


def _named_people(paths: list[str]) -> Iterator[list[str | None]]:
    """Who the paths may name: by their folders, then by how their files are called."""
    yield _plainly(people_in_paths(paths, BY_FOLDER_NAME))
    yield _plainly([person_and_number(path)[0] for path in paths])
