"""The benchmark's verdicts, on made-up times."""

from dataclasses import replace

import numpy as np
import pytest

from tests.benchmarks import table
from tests.benchmarks.job import Contender, Job
from tests.benchmarks.measurement import Measurement

NAMES = {"us": True, "slow peer": True, "fast peer": True, "for scale": False}
JOB = Job("job", "Job", tuple(Contender(n, None, peer) for n, peer in NAMES.items()), must=2, aim=3)


def measured(seconds, answer=(1, 2)):
    return Measurement(seconds, 10**8, np.array(answer))


def test_targets_are_judged_against_the_fastest_peer():
    lines = list(table.rows(JOB, [measured(seconds) for seconds in (1, 9, 2.5, 0.5)]))
    assert lines[0] == "| Job | us | 1 s |  | 100 MB |  | must 2×: met; aim 3×: missed |"
    assert lines[2] == "|  | fast peer | 2.5 s | 2.50× | 100 MB | agrees |  |"


def test_memory_as_a_multiple_of_the_array_leaves_out_what_was_there_before():
    job, measurement = replace(JOB, array_bytes=10**8), Measurement(1, 3 * 10**8, None, 5 * 10**7)
    assert table.memory(job, measurement) == "300 MB; the work takes 2.5× the array"


@pytest.mark.parametrize(
    ("peer", "shown"),
    [(measured(9, (1, 3)), "DIFFERS"), (measured(9, (1,)), "DIFFERS"), (None, "failed")],
)
def test_no_target_is_met_unless_every_answer_agrees(peer, shown):
    measurements = [measured(1), peer, measured(9), measured(9)]
    text = "\n".join(table.rows(JOB, measurements))
    assert shown in text
    assert "met" not in text
    assert not table.is_sound(JOB, measurements)
