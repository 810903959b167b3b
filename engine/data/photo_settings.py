"""How photos are turned into embeddings."""

from dataclasses import dataclass

from engine.core.errors import InputError
from engine.core.settings import Settings, setting

AUTO = "auto"
IDENTITY, IGNORE = "identity", "ignore"  # a folder level under any other name is an attribute
CENTRE, LARGEST, SKIP = "centre", "largest", "skip"
MODEL_SOURCES = {
    "detector": "huggingface.co/opencv/face_detection_yunet",
    "recognizer": "huggingface.co/opencv/face_recognition_sface",
}


@dataclass(frozen=True)
class Convention:
    """How a recogniser takes a pixel: (value − offset) / scale, in this order of channels."""

    title: str
    channels: str
    offset: float
    scale: float

    @property
    def meaning(self) -> str:
        low, high = ((value - self.offset) / self.scale for value in (0, 255))
        return f"{self.channels} from {low:g} to {high:g}".replace("-", "−")


CONVENTIONS = {
    "arcface": Convention("ArcFace", "RGB", 127.5, 127.5),
    "adaface": Convention("AdaFace", "BGR", 127.5, 127.5),
    "sface": Convention("SFace", "RGB", 0.0, 1.0),
}


@dataclass(frozen=True)
class PhotoSettings(Settings):
    """Which models turn photos into embeddings, and by which rules."""

    recognizer: str | None = setting(
        None, "Recogniser", "An ONNX face recogniser for 112×112 crops, such as SFace."
    )
    detector: str | None = setting(
        None, "Detector", "A YuNet ONNX face detector. Crops that are already aligned need none."
    )
    convention: str = setting(
        AUTO,
        "Input convention",
        "How the recogniser takes its pixels: "
        + "".join(f"{key} is {way.meaning}, " for key, way in CONVENTIONS.items())
        + "and auto examines the model.",
        choices=(AUTO, *CONVENTIONS),
    )
    face_confidence: float = setting(
        0.6, "Face confidence", "How sure the detector must be of a face.", low=0.05, high=0.99
    )
    several_faces: str = setting(
        CENTRE,
        "With several faces",
        "Take the face nearest the centre, take the largest, or skip the photo.",
        choices=(CENTRE, LARGEST, SKIP),
    )
    folder_levels: tuple[str, ...] = setting(
        (),
        "Folder levels",
        "What each level of sub-folders means, from the top: identity, ignore, or the name of an "
        "attribute such as gender. Without it, a sub-folder per person gives identities.",
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        attributes = [name for name in map(str.lower, self.folder_levels) if name != IGNORE]
        for name in attributes:
            if name != IDENTITY and attributes.count(name) > 1:
                raise InputError(
                    f"Two folder levels are called “{name}”. Give each its own name.",
                    "folder_levels",
                )
