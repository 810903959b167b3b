"""How a job reports its advance, hands out partial results and learns that it was cancelled."""

from __future__ import annotations

import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial


class Cancelled(Exception):
    """Raised inside a job at its first report after Cancel."""


def _ignore(*_: object) -> None:
    """Stands in for a listener where nobody listens."""


@dataclass(frozen=True)
class Progress:
    """A share of one job's progress bar. Safe on any thread; listeners run on the caller's."""

    on_report: Callable[[float, str], None] = _ignore
    on_partial: Callable[[object], None] = _ignore
    stage: str = ""
    start: float = 0.0
    width: float = 1.0
    _cancelled: threading.Event = field(default_factory=threading.Event)

    def report(self, fraction: float) -> None:
        """Say how much of this share is done. Raises `Cancelled` after Cancel."""
        self.check()
        self.on_report(self.start + self.width * fraction, self.stage)

    def check(self) -> None:
        """Raise `Cancelled` after Cancel. Jobs call this or `report` several times a second."""
        if self._cancelled.is_set():
            raise Cancelled

    def publish(self, incomplete: object) -> None:
        """Hand out an incomplete result, of the same type as the job's final one."""
        self.check()
        self.on_partial(incomplete)

    @property
    def shows_partials(self) -> bool:
        """Whether anybody takes what is published, so that extra work for it is worth doing."""
        return self.on_partial is not _ignore

    def cancel(self) -> None:
        self._cancelled.set()

    def named(self, stage: str) -> Progress:
        """The same share under a description, such as "Comparing pairs"."""
        return replace(self, stage=stage)

    def muted(self) -> Progress:
        """The same share for a nested job, whose partial results are not this job's."""
        return replace(self, on_partial=_ignore)

    def quiet(self) -> Progress:
        """Progress that only notices Cancel, for work that is too quick for a share of the bar."""
        return replace(self, on_report=_ignore)

    def split(self, *weights: float) -> list[Progress]:
        """Cut this share into consecutive ones, as wide as the time that each should take."""
        unit = self.width / (sum(weights) or 1.0)
        shares, start = [], self.start
        for weight in weights:
            shares.append(replace(self, start=start, width=weight * unit))
            start += weight * unit
        return shares


def at_once(shares: Sequence[Progress]) -> list[Progress]:
    """Consecutive shares for work that runs at the same time. Each reports what all have done."""
    done, turn = [0.0] * len(shares), threading.Lock()

    def note(number: int, fraction: float, stage: str) -> None:
        with turn:
            done[number] = fraction - shares[number].start
            shares[0].on_report(shares[0].start + sum(done), stage)

    return [replace(one, on_report=partial(note, number)) for number, one in enumerate(shares)]


SILENT = Progress()
"""For callers who neither watch nor cancel."""
