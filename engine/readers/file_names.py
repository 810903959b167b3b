"""File names as lists spell them: with either slash, any folders before, any or no extension."""

import re
from collections.abc import Iterable, Sequence

from engine.core.progress import Progress
from engine.core.workers import blocks
from engine.data.labels import LABEL_BLOCK, tidy
from engine.data.source import BY_FOLDER_NAME, NOBODY
from engine.readers.files import FILE_SUFFIXES
from engine.readers.vocabulary import PART_NAMES, words

_SUFFIXES = frozenset(FILE_SUFFIXES)
_SAMPLE_PATHS = 1000
_MAX_GROUPS = 20


def people_in_paths(paths: Sequence[str], choice: str) -> list[str | None]:
    """Who each path shows, for a choice of `Layout.person_folder` other than "auto"."""
    if choice == NOBODY:
        return [None] * len(paths)
    if choice == BY_FOLDER_NAME:
        return [_plain(path).rpartition("/")[0].rpartition("/")[2] or None for path in paths]
    return _folders_of(paths, int(choice))


def person_and_number(path: str) -> tuple[str, int | None]:
    """Who a photo is named after, and its number: Ann_0003.jpg and Ann/3.jpg give ("Ann", 3)."""
    folder, _, name = _plain(path).rpartition("/")
    stem = _without_suffixes(name)
    person = stem.rstrip("0123456789")
    digits = stem[len(person) :]
    numbered = bool(digits) and len(digits) < 10
    return person.rstrip("_- ") or folder.rpartition("/")[2], int(digits) if numbered else None


def may_be_other_files(pairs: Sequence[tuple[str, str]]) -> bool:
    """Whether paths that `match_names` paired across different folders may be different files.

    They may if the folders are two parts of a set, or if only a running number ties them.
    """
    ours, theirs = (_without_suffixes(_plain(path).casefold()).split("/") for path in pairs[0])
    shared = 0
    while ours and theirs and ours[-1] == theirs[-1]:
        ours, theirs, shared = ours[:-1], theirs[:-1], shared + 1
    if not ours or not theirs:
        return False
    parts = [set(words(folders[-1])) & set(PART_NAMES) for folders in (ours, theirs)]
    patterns = {re.sub(r"\d+", "", _plain(path).rpartition("/")[2]) for path, _ in pairs}
    return (all(parts) and parts[0] != parts[1]) or (shared == 1 and len(patterns) == 1)


def _folders_of(paths: Sequence[str], up: int) -> list[str | None]:
    """Each path's folder, `up` levels up; with those above it, if two have the same name."""
    cuts = (_plain(path).rsplit("/", up) for path in paths)
    parents = [parts[0] if len(parts) > up else "" for parts in cuts]
    distinct = {parent for parent in parents if parent}
    if len({parent.rpartition("/")[2] for parent in distinct}) == len(distinct):
        return [parent.rpartition("/")[2] or None for parent in parents]
    return [parent or None for parent in _below_root(parents)]


def named_after_folders(paths: Sequence[str]) -> bool:
    """Whether most files are called as in LFW: Ann_Lee/Ann_Lee_0001.jpg."""
    sample = [_plain(path).split("/") for path in paths[:: len(paths) // _SAMPLE_PATHS + 1]]
    alike = [parts[-2] for parts in sample if parts[1:] and parts[-1].startswith(parts[-2] + "_")]
    # A few such folders are more likely groups, such as male/male_01.jpg.
    return 2 * len(alike) > len(sample) and len(set(alike)) > _MAX_GROUPS


def match_names(
    names: Sequence[str], listed: Sequence[str | None], progress: Progress
) -> list[Sequence[int]]:
    """For each name, the places in `listed` that may mean the same file.

    An exact match is taken alone. Otherwise one path must be the end of the other, whatever their
    case and extension. If none is, the folder that all of a list's paths share is left out.
    """
    exact = exact_matches(names, listed)
    if all(exact):
        return exact
    ours, theirs = _loose(names, progress), _loose(listed, progress)
    loose = _match_ends(ours, theirs, progress)
    if not any(loose):
        loose = _match_ends(_below_root(ours), _below_root(theirs), progress)
    if not any(exact):
        return loose
    taken = {place for places in exact for place in places}
    return [
        sure or [place for place in likely if place not in taken]
        for sure, likely in zip(exact, loose, strict=True)
    ]


def exact_matches(names: Sequence[str | None], listed: Sequence[str | None]) -> list[Sequence[int]]:
    """For each name, the places in `listed` that spell it the same."""
    index = _Index(listed)
    return [index.places(name) for name in names]


class _Index:
    """Where each text stands in a list. Most stand once, and a list for each would be slow."""

    def __init__(self, texts: Iterable[str | None]) -> None:
        self._first: dict[str | None, int] = {}
        self._repeated: dict[str | None, list[int]] = {}
        for place, text in enumerate(texts):
            if text and (first := self._first.setdefault(text, place)) != place:
                self._repeated.setdefault(text, [first]).append(place)

    def places(self, text: str | None) -> Sequence[int]:
        first = self._first.get(text)
        return () if first is None else self._repeated.get(text) or (first,)


def _plain(path: str) -> str:
    """With single forward slashes between its parts, and none around them."""
    path = path.replace("\\", "/").strip("/")
    if "//" in path or "./" in path:
        return "/".join(part for part in path.split("/") if part not in ("", "."))
    return path


def _loose(names: Sequence[str | None], progress: Progress) -> list[str]:
    paths = []
    for rows in blocks(len(names), LABEL_BLOCK):
        progress.check()
        for name in names[rows]:
            paths.append(_plain(_without_suffixes(tidy(name or "").casefold())))
    return paths


def _without_suffixes(name: str) -> str:
    while name[(dot := name.rfind(".")) :].lower() in _SUFFIXES:
        name = name[:dot]
    return name


def _below_root(paths: list[str]) -> list[str]:
    """Without the folders that all of them share."""
    root = next(filter(None, paths), "").split("/")[:-1]
    while root and not all(path.startswith("/".join(root) + "/") for path in paths if path):
        root.pop()
    length = sum(len(folder) + 1 for folder in root)
    return [path[length:] for path in paths]


def _match_ends(ours: list[str], theirs: list[str], progress: Progress) -> list[Sequence[int]]:
    """For each of ours, those of theirs that equal it, or end with it, or are its longest end."""
    our_depths, their_depths = _depths(ours), _depths(theirs)
    matches: list[Sequence[int]] = [()] * len(ours)
    whole = _Index(theirs) if min(their_depths) <= max(our_depths) else _Index(())

    def fill(index: _Index, keys: Sequence[str | None]) -> None:
        for rows in blocks(len(keys), LABEL_BLOCK):
            progress.check()
            for row, key in enumerate(keys[rows], rows.start):
                matches[row] = matches[row] or index.places(key)

    if our_depths & their_depths:
        fill(whole, ours)
    for depth in our_depths:
        if depth < max(their_depths):
            fill(_Index(_ends(theirs, depth, progress)), ours)
    for depth in sorted(their_depths, reverse=True):
        if depth < max(our_depths):
            fill(whole, _ends(ours, depth, progress))
    return matches


def _depths(paths: list[str]) -> set[int]:
    return {path.count("/") + 1 for path in paths} or {1}


def _ends(paths: list[str], depth: int, progress: Progress) -> list[str | None]:
    """The last `depth` parts of each path that has more."""
    progress.check()
    cuts = (path.rsplit("/", depth) for path in paths)
    return ["/".join(parts[1:]) if len(parts) > depth else None for parts in cuts]
