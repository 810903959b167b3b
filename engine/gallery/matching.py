"""Probes against a gallery: one claimed identity each, or a search of everyone."""

from dataclasses import dataclass

import numpy as np

from engine.core.arrays import Doubles, Floats, Integers
from engine.core.errors import InputError
from engine.core.progress import SILENT, Progress
from engine.core.workers import blocks
from engine.data.dataset import Dataset
from engine.data.labels import tidy
from engine.gallery.contents import Contents, Decision
from engine.gallery.gallery import Gallery
from engine.gallery.rows import chosen_rows, own_names
from engine.gallery.scoring import pair_scorer, scorer_for
from engine.gallery.settings import MAIN_SCORE, IdentifySettings, VerifySettings
from engine.gallery.thresholds import SearchThreshold, search_threshold, typed
from engine.gallery.wolves import Claims, passing_as_many
from engine.methods.registry import GALLERY_SCORES
from engine.pairwise.ranking import top_matches

_SHORT_LIST = 64  # at least
_MAX_CANDIDATES = 5_000_000


@dataclass(frozen=True, slots=True)
class Probe:
    """A row of the input. `failure` says why it could not be scored, if so."""

    row: int  # from 0
    name: str | None
    identity: str | None
    failure: str | None = None
    photo: str | None = None
    box: tuple[float, ...] = ()


@dataclass(frozen=True, slots=True)
class Verdict:
    """The outcome of one probe's claim."""

    probe: Probe
    claim: str | None
    score: float | None
    accepted: bool | None  # None: scored, but there is no threshold
    reason: str | None  # why there is no score, or why one that reaches the threshold is rejected


@dataclass(frozen=True)
class Verification:
    """The verdicts on a set of probes, and the threshold that gave them."""

    method: str
    decision: Decision
    verdicts: tuple[Verdict, ...]  # one per input row, in order


@dataclass(frozen=True, slots=True)
class Ranking:
    """One probe's best candidates."""

    probe: Probe
    candidates: tuple[tuple[str, float], ...]  # names and scores, the best first
    enrolled: bool  # whether the probe's own identity is in the gallery


@dataclass(frozen=True)
class Search:
    """The rankings of a set of probes."""

    method: str
    decision: Decision
    searched: int  # people
    rankings: tuple[Ranking, ...]  # one per input row, in order
    level: SearchThreshold | None

    def stands_out(self, score: float) -> bool | None:
        """Whether a candidate scores higher than a stranger's best would, if that is known."""
        return None if self.level is None else score >= self.level.threshold


def verify(
    gallery: Gallery, data: Dataset, *, settings: VerifySettings, progress: Progress = SILENT
) -> Verification:
    """Score each row of `data` against the person whom it claims to be, and decide."""
    contents, data = _prepare(gallery, data, settings.rows, progress)
    decision = contents.decision(settings.method)
    if settings.threshold is not None:
        decision = typed(contents, settings.method, settings.threshold)
    claimed = None if settings.claim is None else tidy(settings.claim)
    claims: list[str | None] = [claimed] * len(data) if claimed else _own_claims(data, contents)
    scores, wolves = _claim_scores(contents, settings.method, decision, data, claims, progress)
    verdicts = [
        _judge(probe, claim, scores.get(row), decision.threshold, row in wolves)
        for row, (probe, claim) in enumerate(zip(_usable_probes(data), claims, strict=True))
    ]
    verdicts += [
        Verdict(probe, claimed or probe.identity or probe.name, None, False, probe.failure)
        for probe in _failed_probes(data)
    ]
    verdicts.sort(key=lambda verdict: verdict.probe.row)
    return Verification(settings.method, decision, tuple(verdicts))


def identify(
    gallery: Gallery, data: Dataset, *, settings: IdentifySettings, progress: Progress = SILENT
) -> Search:
    """The best candidates for each probe, with a threshold for the gallery's size."""
    contents, data = _prepare(gallery, data, settings.rows, progress)
    people = contents.people
    if not len(people):
        raise InputError("Nobody is enrolled, so there is nobody to find.", "gallery")
    if len(data) * min(settings.top, len(people)) > _MAX_CANDIDATES:
        raise InputError(
            f"That would list more than {_MAX_CANDIDATES:,} candidates. Ask for fewer.", "top"
        )
    found = _best(contents, settings.method, data.embeddings, settings.top, progress)
    places, scores = (part.tolist() for part in found)
    rankings = [
        Ranking(
            probe,
            tuple(zip([people.names[place] for place in best], values, strict=True)),
            probe.identity is not None and probe.identity in people.places,
        )
        for probe, best, values in zip(_usable_probes(data), places, scores, strict=True)
    ]
    rankings += [Ranking(probe, (), False) for probe in _failed_probes(data)]
    rankings.sort(key=lambda ranking: ranking.probe.row)
    method = settings.method
    level = search_threshold(contents, method)
    return Search(method, contents.decision(method), len(people), tuple(rankings), level)


def _best(
    contents: Contents, method: str, probes: Floats, top: int, progress: Progress
) -> tuple[Integers, Doubles]:
    """Each probe's best places and scores. A costly score ranks the main score's short list."""
    encoder, negatives = contents.encoder, contents.people.negatives
    if not GALLERY_SCORES[method].costly:
        encoding, searching = progress.named("Searching").split(2000, len(negatives))
        return top_matches(scorer_for(encoder, method, negatives, probes, encoding), top, searching)
    listed = max(_SHORT_LIST, 4 * top)
    parts, found = blocks(len(probes), _MAX_CANDIDATES // listed) or [slice(0)], []
    for part, step in zip(parts, progress.split(*[1] * len(parts)), strict=True):
        listing, scoring = step.split(1, 2)
        places = np.sort(_best(contents, MAIN_SCORE, probes[part], listed, listing)[0])
        score = pair_scorer(encoder, method, negatives, probes[part], scoring)
        rows = np.arange(len(places)).repeat(places.shape[1])
        scores = score(places.ravel(), rows, scoring).reshape(places.shape)
        order = np.argsort(-scores, kind="stable")[:, :top]
        found.append([np.take_along_axis(one, order, 1) for one in (places, scores)])
    places, scores = map(np.concatenate, zip(*found, strict=True))
    return places, scores


def _prepare(
    gallery: Gallery, data: Dataset, rows: tuple[str, ...], progress: Progress
) -> tuple[Contents, Dataset]:
    contents = gallery.current(progress)
    contents.require_comparable(data)
    return contents, chosen_rows(data, rows)


def _own_claims(data: Dataset, contents: Contents) -> list[str | None]:
    """Each row's identity, or its file name where people were enrolled under those."""
    claims = own_names(data)
    if len(data) and not data.people and contents.people.places.keys().isdisjoint(claims):
        raise InputError(
            f"{data.title} does not say who is shown. Give the claimed identity (--claim).", "claim"
        )
    return claims


def _claim_scores(
    contents: Contents,
    method: str,
    decision: Decision,
    data: Dataset,
    claims: list[str | None],
    progress: Progress,
) -> tuple[dict[int, float], set[int]]:
    """The score of each row whose claim is enrolled, and the rows that pass only as wolves do."""
    people = contents.people
    claimed = {row: people.places[one] for row, one in enumerate(claims) if one in people.places}
    rows, references = (np.fromiter(side, np.int64) for side in (claimed, claimed.values()))
    encoding, scoring, checking = progress.named("Verifying").split(2, 1, 3)
    score = pair_scorer(contents.encoder, method, people.negatives, data.embeddings, encoding)
    scores = score(references, rows, scoring)
    made = Claims(data.embeddings, rows, references)
    wolves = rows[passing_as_many(contents, method, decision, score, made, scores, checking)]
    return dict(zip(claimed, scores.tolist(), strict=True)), set(wolves.tolist())


def _judge(
    probe: Probe, claim: str | None, score: float | None, limit: float | None, wolf: bool
) -> Verdict:
    if score is None:
        reason = (
            "the claimed identity is not enrolled" if claim else "the sample claims no identity"
        )
        return Verdict(probe, claim, None, False, reason)
    if wolf:
        return Verdict(probe, claim, score, False, "it passes as other enrolled people too")
    return Verdict(probe, claim, score, None if limit is None else score >= limit, None)


def _usable_probes(data: Dataset) -> list[Probe]:
    return [
        Probe(
            place,
            data.names[row] if data.names else None,
            data.identities.text(row) if data.identities else None,
            photo=data.photo(row),
            box=() if data.face_boxes is None else tuple(data.face_boxes[row].tolist()),
        )
        for row, place in enumerate(data.input_rows.tolist())
    ]


def _failed_probes(data: Dataset) -> list[Probe]:
    folder = data.photo_folder
    return [
        Probe(
            skipped.row,
            skipped.name,
            skipped.identity,
            f"failure to acquire: {skipped.reason}",
            str(folder / skipped.name) if folder and skipped.name else None,
        )
        for skipped in data.skipped
    ]
