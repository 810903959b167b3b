import pytest

from engine.data.photo_settings import PhotoSettings
from tests.engine.readers.photos.tiny_models import recogniser, saved


@pytest.fixture
def tiny(tmp_path):
    """Settings for aligned crops, with a recogniser that needs no real data."""
    return PhotoSettings(saved(recogniser(), tmp_path / "tiny.onnx"))


@pytest.fixture(scope="session")
def real_settings(real_data):
    """With the detector that declares a fixed size, as OpenCV's does."""
    models = real_data / "models"
    return PhotoSettings(str(models / "mobilefacenet.onnx"), str(models / "yunet_s_640_640.onnx"))


@pytest.fixture(scope="session")
def lfw(real_data):
    return real_data / "photos" / "lfw-fold1"
