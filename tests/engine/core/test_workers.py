import threading

import pytest

from engine.core.progress import SILENT, Cancelled, Progress, at_once
from engine.core.workers import WORKERS, blocks, run_all, run_detached, run_each, side_by_side


def test_blocks_cover_every_row_once():
    assert blocks(7, 3) == [slice(0, 3), slice(3, 6), slice(6, 7)]
    assert blocks(0, 3) == []


def test_results_keep_their_order_and_tasks_may_nest():
    def inner_sum(count):
        return sum(run_all(abs, range(-count, 0), SILENT))

    assert run_all(inner_sum, range(40), SILENT) == [n * (n + 1) // 2 for n in range(40)]


def test_cancel_stops_before_the_remaining_tasks_start():
    progress, started = Progress(), []
    results = run_each(started.append, range(10_000), progress)
    next(results)
    progress.cancel()
    with pytest.raises(Cancelled):
        next(results)
    assert len(started) <= 3 * WORKERS + 1


def test_cancel_abandons_a_call_that_cannot_be_interrupted():
    progress, release = Progress(), threading.Event()

    def stuck():
        progress.cancel()
        release.wait()

    with pytest.raises(Cancelled):
        run_detached(stuck, progress)
    release.set()


def test_shares_of_progress_fill_their_part_of_the_bar():
    reports = []
    _, second = Progress(lambda *report: reports.append(report)).split(1, 3)
    second.split(1, 1)[1].named("Last").report(0.5)
    assert reports == [(0.25 + 0.75 * 0.75, "Last")]


def test_steps_side_by_side_may_use_the_pool_and_are_dropped_at_the_end():
    gate = threading.Event()
    with side_by_side(2) as steps:
        sums = [steps.submit(lambda: sum(run_all(abs, range(-9, 0), SILENT))) for _ in range(9)]
        assert [one.result() for one in sums] == [45] * 9
        *_, last = (steps.submit(gate.wait) for _ in range(9))
    gate.set()
    assert last.cancelled()


def test_shares_that_run_at_once_report_their_sum():
    reported = []
    _, *shares = Progress(lambda fraction, _: reported.append(fraction)).split(4, 1, 3)
    first, second = at_once(shares)
    second.report(1 / 3)
    first.report(1)
    second.report(1)
    assert reported == pytest.approx([5 / 8, 6 / 8, 1])
