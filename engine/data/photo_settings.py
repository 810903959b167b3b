"""How photos are turned into embeddings."""

from dataclasses import dataclass

from engine.core.errors import InputError
from engine.core.settings import Settings, setting

AUTO = "auto"
IDENTITY, IGNORE = "identity", "ignore"  # a folder level under any other name is an attribute
CENTRE, LARGEST, SKIP = "centre", "largest", "skip"
DETECT, ALIGNED = "detect", "aligned"
MODEL_SETTINGS = ("recognizer", "detector")


@dataclass(frozen=True)
class Convention:
    """How a recogniser takes a pixel: (value − offset) / scale, in this order of channels."""

    channels: str
    offset: float | tuple[float, ...]  # or one for each channel
    scale: float | tuple[float, ...]
    makers: str = ""

    @property
    def meaning(self) -> str:
        if isinstance(self.offset, tuple) or isinstance(self.scale, tuple):
            return f"{self.channels} with ImageNet's means"
        low, high = ((value - self.offset) / self.scale for value in (0, 255))
        return f"{self.channels} from {low:g} to {high:g}".replace("-", "−")

    @property
    def title(self) -> str:
        return self.makers or self.meaning


CONVENTIONS = {
    "arcface": Convention("RGB", 127.5, 127.5, "ArcFace"),
    "adaface": Convention("BGR", 127.5, 127.5, "AdaFace"),
    "sface": Convention("RGB", 0.0, 1.0, "SFace"),
    "bgr-255": Convention("BGR", 0.0, 1.0),
    "rgb-1": Convention("RGB", 0.0, 255.0),
    "magface": Convention("BGR", 0.0, 255.0, "MagFace"),
    "rgb-centred": Convention("RGB", 127.5, 1.0),
    "bgr-centred": Convention("BGR", 127.5, 1.0),
    "imagenet": Convention("RGB", (123.675, 116.28, 103.53), (58.395, 57.12, 57.375), "ImageNet"),
}


@dataclass(frozen=True)
class PhotoSettings(Settings):
    """Which models turn photos into embeddings, and by which rules."""

    recognizer: str | None = setting(
        None,
        "Recogniser",
        "An ONNX face recogniser, or the folder of an InsightFace pack. Without it, SFace is used "
        "if it was fetched.",
    )
    detector: str | None = setting(
        None,
        "Detector",
        "A YuNet or SCRFD face detector in ONNX. Without it, the pack's is used, or else YuNet if "
        "it was fetched. Aligned crops need none.",
    )
    convention: str = setting(
        AUTO,
        "Input convention",
        "How the recogniser takes its pixels: "
        + "".join(f"{key} is {way.meaning}, " for key, way in CONVENTIONS.items())
        + "and auto tries them on some of the faces.",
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
    alignment: str = setting(
        AUTO,
        "Alignment",
        "Whether to detect and align the faces, or the photos are aligned crops. With auto, a "
        "detector that you name is used, and otherwise a sample of the photos decides.",
        choices=(AUTO, DETECT, ALIGNED),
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
