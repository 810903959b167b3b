import threading

import pytest
from PySide6.QtCore import QObject

from engine.core.errors import InputError
from gui.widgets import turns
from gui.widgets.jobs import JobRunner, time_left


@pytest.fixture
def runner():
    owner = QObject()
    yield JobRunner(owner)
    del owner


@pytest.fixture
def gate():
    event = threading.Event()
    yield event
    event.set()


def test_the_job_runs_on_a_worker_and_its_result_arrives_on_the_gui_thread(runner, qtbot):
    threads = []
    runner.start(
        lambda _: threading.current_thread(),
        lambda worker: threads.extend([worker, threading.current_thread()]),
    )
    qtbot.waitUntil(lambda: bool(threads))
    assert threads[0] is not threads[1] is threading.main_thread()


def test_only_the_first_partial_result_interrupts_drawing(runner, gate, qtbot, monkeypatch):
    shown, more = [], threading.Event()

    def job(progress):
        progress.publish(1)
        more.wait()
        progress.publish(2)
        progress.publish(3)
        gate.wait()

    monkeypatch.setattr(turns, "rested", lambda: False)
    runner.start(job, lambda _: None, shown.append)
    qtbot.waitUntil(lambda: shown == [1])
    more.set()
    qtbot.wait(100)
    assert shown == [1]
    monkeypatch.setattr(turns, "rested", lambda: True)
    qtbot.waitUntil(lambda: shown == [1, 3])
    runner.cancel()


def test_a_superseded_result_never_arrives(runner, gate, qtbot):
    results = []
    runner.start(lambda _: gate.wait() and "old", results.append)
    runner.start(lambda _: gate.wait() and "new", results.append)
    gate.set()
    qtbot.waitUntil(lambda: not runner.busy)
    qtbot.wait(50)
    assert results == ["new"]


def test_cancel_frees_the_page_even_if_the_job_is_stuck(runner, gate, qtbot):
    runner.start(lambda _: gate.wait(), pytest.fail)
    with qtbot.waitSignal(runner.cancelled):
        runner.cancel()
    assert not runner.busy


def test_a_write_is_never_superseded_and_is_reported_despite_cancel(runner, gate, qtbot):
    results = []
    runner.start(lambda _: gate.wait() and "written", results.append, durable=True)
    with qtbot.waitSignal(runner.failed):
        runner.start(lambda _: "other", results.append)
    runner.cancel()
    gate.set()
    runner.shut_down()
    assert results == ["written"]


def test_partial_results_arrive_while_the_job_runs(runner, gate, qtbot):
    seen = []

    def job(progress):
        progress.publish("early")
        return gate.wait() and "final"

    runner.start(job, seen.append, lambda partial: (seen.append(partial), gate.set()))
    qtbot.waitUntil(lambda: not runner.busy)
    assert seen == ["early", "final"]


def test_bad_input_comes_back_with_its_field(runner, qtbot):
    def job(_):
        raise InputError("Too few rows.", "data")

    with qtbot.waitSignal(runner.failed) as failure:
        runner.start(job, pytest.fail)
    assert failure.args == ["Too few rows.", "data"]


def test_time_left():
    assert [time_left(0.25, 0.2), time_left(0.25, 10), time_left(0.1, 60)] == [
        "",
        "30 s left",
        "9 min left",
    ]
