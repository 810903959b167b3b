"""What a user waits for, where no library does the same job."""

import itertools
from functools import partial

import numpy as np

from tests.benchmarks.job import Contender, Job, Run, normal_rows

PASSPHRASE = "a passphrase for the benchmark"


def people(count, photos=1, first=0):
    from engine.data.dataset import assemble

    rows = np.repeat(normal_rows(count, seed=first), photos, axis=0)
    if photos > 1:
        rows += 1.5 * normal_rows(len(rows), seed=first + 1)
    names = [f"person {first + row // photos}" for row in range(len(rows))]
    return assemble("synthetic", rows, identities=names)


def evaluation(method, _folder):
    from engine.methods.fitting import fit_methods
    from engine.methods.method import Faces
    from engine.methods.registry import METHODS, MethodSettings
    from engine.methods.settings import EncoderSettings
    from engine.metrics.all_pairs import all_pairs_rates

    data, others = people(1000, 5), people(500, 2, first=1000)
    fitted = fit_methods([METHODS[method]], others, EncoderSettings(), MethodSettings(), seed=0)

    def work():
        faces = Faces(data.embeddings)
        scorer = fitted.scorer(METHODS[method], faces, faces, seed=0)
        return all_pairs_rates(scorer, data.identities.codes)

    return Run(work)


def gallery_enrollment(folder):
    """Leaves the gallery that the next rows open."""
    from engine.gallery.enrollment import enroll
    from engine.gallery.gallery import Gallery
    from engine.gallery.settings import EnrollSettings

    data = people(100_000)

    def work():
        gallery = Gallery()
        enroll(gallery, data, settings=EnrollSettings())
        (folder / "gallery").unlink(missing_ok=True)
        gallery.save_as(folder / "gallery", PASSPHRASE)

    return Run(work)


def gallery_opening(folder):
    from engine.gallery.gallery import Gallery

    return Run(partial(Gallery.open, folder / "gallery", PASSPHRASE))


def gallery_search(method, folder):
    from engine.gallery.matching import identify
    from engine.gallery.settings import IdentifySettings

    gallery = gallery_opening(folder).work()
    return Run(partial(identify, gallery, people(1), settings=IdentifySettings(method=method)))


def gallery_addition(folder):
    from engine.gallery.enrollment import enroll
    from engine.gallery.settings import EnrollSettings

    gallery, numbers = gallery_opening(folder).work(), itertools.count(100_000)
    return Run(lambda: enroll(gallery, people(1, first=next(numbers)), settings=EnrollSettings()))


def steps(name, title, named):
    contenders = tuple(Contender(step, prepare, peer=False) for step, prepare in named.items())
    return Job(name, title, contenders)


def jobs():
    return (
        steps(
            "methods",
            "Encode 5,000 × 512 and evaluate 12.5 M pairs",
            {
                name: partial(evaluation, name)
                for name in ("cosine", "positive", "negative", "soft", "decoded")
            },
        ),
        steps(
            "gallery",
            "Gallery of 100,000 people",
            {
                "fit, calibrate, enroll and save": gallery_enrollment,
                "open": gallery_opening,
                "search for one probe": partial(gallery_search, "negative"),
                "search for one probe, soft score": partial(gallery_search, "soft"),
                "search for one probe, decoded score": partial(gallery_search, "decoded"),
                "add one person": gallery_addition,
            },
        ),
    )
