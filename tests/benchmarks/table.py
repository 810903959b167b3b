"""Measurements as a Markdown table."""

HEADER = """\
| Job | Contender | Time | ÷ Antipode's | Peak memory | Answer | Target |
|---|---|--:|--:|--:|---|---|"""


def rows(job, measurements):
    """A line per contender. One that failed has None for its measurement."""
    ours = measurements[0]
    compared = ours is not None and ours.answer is not None
    for number, (contender, measured) in enumerate(zip(job.contenders, measurements, strict=True)):
        cells = ["failed", "", "", ""]
        if measured:
            ratio = f"{measured.seconds / ours.seconds:.2f}×" if number and compared else ""
            check = agreement(job, ours, measured) if number else ""
            cells = [
                duration(measured.seconds),
                ratio,
                memory(job, measured),
                check,
            ]
        title, target = ("", "") if number else (job.title, verdict(job, measurements))
        yield f"| {' | '.join([title, contender.name, *cells, target])} |"


def is_sound(job, measurements):
    """Everyone ran, and no answer differs from ours."""
    return all(measurements) and all(
        agreement(job, measurements[0], measured) != "DIFFERS" for measured in measurements[1:]
    )


def agreement(job, ours, theirs):
    if ours is None or ours.answer is None or theirs.answer is None:
        return ""
    return "agrees" if job.agree(ours.answer, theirs.answer) else "DIFFERS"


def verdict(job, measurements):
    rivalled = any(who.peer for who in job.contenders[1:])
    if job.must is None or not rivalled or not is_sound(job, measurements):
        return ""
    rivals = zip(job.contenders[1:], measurements[1:], strict=True)
    speed_up = (
        min(measured.seconds for who, measured in rivals if who.peer) / measurements[0].seconds
    )
    targets = [(name, ratio) for name, ratio in (("must", job.must), ("aim", job.aim)) if ratio]
    return "; ".join(
        f"{name} {ratio:g}×: {'met' if speed_up >= ratio else 'missed'}" for name, ratio in targets
    )


def memory(job, measured):
    peak = f"{measured.peak_bytes / 1e6:,.0f} MB"
    if job.array_bytes is None:
        return peak
    multiple = (measured.peak_bytes - measured.resting_bytes) / job.array_bytes
    return f"{peak}; the work takes {multiple:.1f}× the array"


def duration(seconds):
    return f"{seconds:.3g} s" if seconds >= 0.9995 else f"{1000 * seconds:.3g} ms"
