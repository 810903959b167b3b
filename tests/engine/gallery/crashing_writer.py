"""Changes galleries in child processes that are really killed, for test_durability.py.

Each run works on a copy, FOLDER/ACTION-N, and is killed at its Nth report of progress. The runs
of an action go on until one ends by itself. The last runs are killed from outside, mid-commit.
"""

import multiprocessing
import shutil
import sys
import time
from dataclasses import replace
from itertools import count
from pathlib import Path

import psutil

from engine.core.progress import Progress
from engine.gallery import encryption
from engine.gallery.enrollment import remove
from engine.gallery.gallery import Gallery

PASSPHRASE = "open sesame"
PROCESSES = multiprocessing.get_context("fork" if sys.platform == "linux" else "spawn")


def double(gallery, progress):
    def change(contents):
        twins = replace(contents.people, names=tuple(f"{n} II" for n in contents.people.names))
        return replace(contents, people=contents.people.including(twins))

    gallery.update(change, progress)


ACTIONS = {
    "add": double,
    "remove": lambda gallery, progress: remove(
        gallery, gallery.contents.people.names[::2], progress
    ),
    "rekey": lambda gallery, progress: gallery.rekey(PASSPHRASE, progress),
    "create": lambda gallery, progress: gallery.save_as(
        Path(f"{gallery.path}.new"), PASSPHRASE, progress
    ),
}


def churn(gallery, progress):
    while True:
        gallery.rekey(PASSPHRASE, progress)


def change(path, name, fatal_report):
    encryption.COST = 10
    reports = count()

    def report(*_):
        if next(reports) == fatal_report:
            psutil.Process().kill()

    (ACTIONS | {"churn": churn})[name](Gallery.open(path, PASSPHRASE), Progress(report))


def start(source, name, number, fatal_report=None):
    path = shutil.copy(source, source.with_name(f"{name}-{number}"))
    child = PROCESSES.Process(target=change, args=(path, name, fatal_report))
    child.start()
    return child


def main(source):
    for name in ACTIONS:
        for number in count():
            child = start(source, name, number, fatal_report=number)
            child.join()
            assert child.exitcode != 1, "it raised an exception"
            if child.exitcode == 0:
                break
    for number in range(6):
        child = start(source, "churn", number)
        while not source.with_name(f"churn-{number}-journal").exists():
            assert child.is_alive()
            time.sleep(0.001)
        time.sleep(0.013 * number)
        child.kill()
        child.join()


if __name__ == "__main__":
    main(Path(sys.argv[1]))
