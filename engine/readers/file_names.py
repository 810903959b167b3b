"""File names as lists spell them: with either slash, any folders before, any or no extension."""

from collections.abc import Iterable, Sequence

from engine.core.progress import Progress
from engine.core.workers import blocks
from engine.data.labels import LABEL_BLOCK, tidy
from engine.readers.files import FILE_SUFFIXES

_SUFFIXES = frozenset(FILE_SUFFIXES)
_SAMPLE_PATHS = 1000
_MAX_GROUPS = 20


def folders_of(paths: Sequence[str]) -> list[str | None]:
    """Each path's folder; with those above it, if two different folders have the same name."""
    parents = [_plain(path).rpartition("/")[0] for path in paths]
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
            stem = tidy(name or "").casefold()
            while stem[(dot := stem.rfind(".")) :] in _SUFFIXES:
                stem = stem[:dot]
            paths.append(_plain(stem))
    return paths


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
