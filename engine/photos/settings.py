"""How photos are turned into embeddings."""

from dataclasses import dataclass

from engine.settings import Settings, setting


@dataclass(frozen=True)
class PhotoSettings(Settings):
    recognizer: str | None = setting(None, "Recogniser", "A 112×112 ONNX face recogniser.")
    detector: str | None = setting(None, "Detector", "A YuNet ONNX face detector.")
