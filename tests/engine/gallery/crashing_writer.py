"""Changes galleries in child processes that are really killed, for test_durability.py.

Each run works on a copy, FOLDER/ACTION-N, and is killed at its Nth report of progress. The runs
of an action go on until one ends by itself. The last runs are killed from outside, mid-commit.
"""

import os
import shutil
import signal
import sys
import time
from dataclasses import replace
from itertools import count
from pathlib import Path

from engine.core.progress import SILENT, Progress
from engine.gallery import encryption
from engine.gallery.enrollment import remove
from engine.gallery.gallery import Gallery

PASSPHRASE = "open sesame"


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


def start(source, path, action, fatal_report=None):
    shutil.copy(source, path)
    if child := os.fork():
        return child
    reports = count()

    def report(*_):
        if next(reports) == fatal_report:
            os.kill(os.getpid(), signal.SIGKILL)

    action(Gallery.open(path, PASSPHRASE), SILENT if fatal_report is None else Progress(report))
    os._exit(0)


def churn(gallery, progress):
    while True:
        gallery.rekey(PASSPHRASE, progress)


def main(source):
    encryption.COST = 10
    for name, action in ACTIONS.items():
        for number in count():
            child = start(source, source.with_name(f"{name}-{number}"), action, number)
            if not os.WIFSIGNALED(status := os.waitpid(child, 0)[1]):
                assert status == 0
                break
    for number in range(6):
        path = source.with_name(f"churn-{number}")
        child = start(source, path, churn)
        while not Path(f"{path}-journal").exists():
            assert os.waitpid(child, os.WNOHANG) == (0, 0)
            time.sleep(0.001)
        time.sleep(0.013 * number)
        os.kill(child, signal.SIGKILL)
        os.waitpid(child, 0)


main(Path(sys.argv[1]))
