"""Detect, align and embed the 807 photos of LFW's first fold. Loading the models is not timed.

Landmarks differ by a pixel or so between the contenders, so their unit embeddings agree loosely.
"""

import os

import numpy as np

from tests.benchmarks.job import REAL_DATA, Contender, Job, Run, normalise

PHOTOS = REAL_DATA / "photos" / "lfw-fold1"
RECOGNISER = str(REAL_DATA / "models" / "mobilefacenet.onnx")
DETECTOR = str(REAL_DATA / "models" / "yunet_n_dynamic.onnx")


def ours(_):
    from engine.core.progress import SILENT
    from engine.data.photo_settings import PhotoSettings
    from engine.readers.photos.embedding import load_photos
    from engine.readers.photos.models import load_models

    settings = PhotoSettings(RECOGNISER, DETECTOR)
    load_models(settings, SILENT)
    return Run(lambda: load_photos(PHOTOS, settings).embeddings, normalise)


def plain_loop(_):
    """OpenCV and onnxruntime as they come, each free to use every core."""
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    import cv2
    import onnxruntime

    detector = cv2.FaceDetectorYN.create(DETECTOR, "", (250, 250), 0.6)
    aligner = cv2.FaceRecognizerSF.create(RECOGNISER, "")
    recogniser = onnxruntime.InferenceSession(RECOGNISER)

    def embed(path):
        photo = cv2.imread(str(path))
        faces = detector.detect(photo)[1]
        face = min(faces, key=lambda one: np.hypot(*(one[:2] + one[2:4] / 2 - 125)))
        crop = aligner.alignCrop(photo, face)
        batch = cv2.dnn.blobFromImage(crop, 1 / 127.5, mean=(127.5,) * 3, swapRB=True)
        return recogniser.run(None, {"input": batch})[0][0]

    paths = sorted(PHOTOS.glob("*/*.jpg"), key=lambda path: path.parts)
    return Run(lambda: np.array([embed(path) for path in paths]), normalise)


def jobs():
    return (
        Job(
            "photos",
            "Detect and embed 807 photos",
            (Contender("Antipode", ours), Contender("One photo at a time", plain_loop)),
            must=2.5,
            tolerance=0.1,  # strangers differ by more in a fifth of their values
            stray_share=0.003,
            needs=PHOTOS,
        ),
    )
