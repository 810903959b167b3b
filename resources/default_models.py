"""OpenCV's free pair of face models: what set-up fetches, and where the program looks for it."""

import os
from dataclasses import dataclass
from pathlib import Path

from resources import RESOURCES


def models_folder() -> Path:
    """Where the default models lie, if they were fetched."""
    return Path(os.environ.get("ANTIPODE_MODELS") or RESOURCES / "models").absolute()


@dataclass(frozen=True)
class DefaultModel:
    """A file on the Hugging Face hub."""

    title: str  # also the name of its file in `licences`
    repository: str
    file: str
    sha256: str

    @property
    def path(self) -> Path:
        return models_folder() / self.file

    @property
    def installed(self) -> str | None:
        """Its path, if it is there."""
        return str(self.path) if self.path.is_file() else None

    @property
    def page(self) -> str:
        return f"huggingface.co/{self.repository}"


YUNET = DefaultModel(
    "YuNet",
    "opencv/face_detection_yunet",
    "face_detection_yunet_2023mar.onnx",
    "8f2383e4dd3cfbb4553ea8718107fc0423210dc964f9f4280604804ed2552fa4",
)
SFACE = DefaultModel(
    "SFace",
    "opencv/face_recognition_sface",
    "face_recognition_sface_2021dec.onnx",
    "0ba9fbfa01b5270c96627c4ef784da859931e02f04419c829e83484087c34e79",
)
DEFAULT_MODELS = (YUNET, SFACE)
