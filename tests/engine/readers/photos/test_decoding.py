import struct
import zlib

import numpy as np
import pytest
from PIL import Image

from engine.readers.photos.decoding import UnusablePhoto, read_photo, read_thumbnail
from engine.readers.photos.recogniser import drawn_face

FACE = drawn_face(0)[:, 10:90]
GREY = np.asarray(Image.fromarray(FACE).convert("L"))
ORIENTATION = 0x0112


def pixels(path):
    return np.asarray(read_photo(path, 1000).image).astype(int)


@pytest.mark.parametrize(
    "suffix", ["png", "bmp", "tif", "ppm", "jp2", "JPG", "webp", "gif", "avif"]
)
def test_every_format_gives_the_picture(tmp_path, suffix):
    Image.fromarray(FACE).save(path := tmp_path / f"Zoë 顔.{suffix}")
    lossy = suffix in ("JPG", "webp", "gif", "avif")
    assert np.abs(pixels(path) - FACE).mean() <= (4 if lossy else 0)


@pytest.mark.parametrize("suffix", ["png", "tif", "pgm"])
@pytest.mark.parametrize("bits", [8, 12, 16])
def test_grey_keeps_its_shades_at_any_depth(tmp_path, suffix, bits):
    deep = (GREY * ((2**bits - 1) / 255)).round().astype(np.uint8 if bits == 8 else np.uint16)
    Image.fromarray(deep).save(path := tmp_path / f"grey.{suffix}")
    assert (pixels(path) == GREY[..., None]).all()


@pytest.mark.parametrize("bits", [8, 12])
def test_a_hot_pixel_does_not_darken_a_deep_photo(tmp_path, bits):
    deep = (GREY * ((2**bits - 1) / 255)).round().astype(np.uint16)
    deep[0, 0] = 2**16 - 1
    Image.fromarray(deep).save(path := tmp_path / "hot.png")
    assert (pixels(path)[1:] == GREY[1:, :, None]).all()


def test_floating_point_and_cmyk_tiffs(tmp_path):
    Image.fromarray(GREY.astype(np.float32) / 255).save(tmp_path / "float.tif")
    Image.fromarray(FACE).convert("CMYK").save(tmp_path / "print.tif")
    assert (pixels(tmp_path / "float.tif") == GREY[..., None]).all()
    assert (pixels(tmp_path / "print.tif") == FACE).all()


def test_what_transparency_hides_stays_hidden(tmp_path):
    alpha = np.full(GREY.shape, 255, np.uint8)
    alpha[:20] = 0
    Image.fromarray(np.dstack([FACE, alpha])).save(path := tmp_path / "cut-out.png")
    assert (pixels(path)[:20] == 255).all()
    assert (pixels(path)[20:] == FACE[20:]).all()


@pytest.mark.parametrize("suffix", ["jpg", "png", "tif", "webp"])
@pytest.mark.parametrize(
    ("orientation", "stored"),
    [(2, FACE[:, ::-1]), (3, np.rot90(FACE, 2)), (6, np.rot90(FACE)), (8, np.rot90(FACE, -1))],
    ids=["mirrored", "upside-down", "left", "right"],
)
def test_exif_rotation_is_applied_once(tmp_path, suffix, orientation, stored):
    exif = Image.Exif()
    exif[ORIENTATION] = orientation
    Image.fromarray(stored).save(path := tmp_path / f"turned.{suffix}", exif=exif, quality=95)
    assert np.abs(pixels(path) - FACE).mean() < 3
    assert read_thumbnail(path, 56).shape == (56, 40, 3)


@pytest.mark.parametrize("suffix", ["jpg", "png", "webp"])
def test_damaged_metadata_does_not_lose_the_photo(tmp_path, suffix):
    Image.fromarray(FACE).save(path := tmp_path / f"odd.{suffix}", exif=b"Exif\0\0not TIFF at all")
    assert np.abs(pixels(path) - FACE).mean() < 4


@pytest.mark.parametrize(
    ("tag", "kind", "value"),
    [
        (0x011A, 2, b"72\0\0"),
        (0x0128, 2, b"in\0\0"),
        (0x010F, 11, b"\0\0\x80?"),
        (0x0213, 9, b"\xff" * 4),
    ],
    ids=["text for a fraction", "text for a number", "a float for text", "negative"],
)
def test_a_mistyped_tag_loses_neither_the_photo_nor_its_rotation(tmp_path, tag, kind, value):
    tags = struct.pack("<HHII", ORIENTATION, 3, 1, 6)
    tags += struct.pack("<HHI", tag, kind, 3 if kind == 2 else 1) + value
    exif = b"Exif\0\0II*\0" + struct.pack("<IH", 8, 2) + tags + bytes(4)
    Image.fromarray(np.rot90(FACE)).save(path := tmp_path / "odd.jpg", exif=exif, quality=95)
    assert np.abs(pixels(path) - FACE).mean() < 3


def test_a_large_jpeg_is_decoded_no_larger_than_needed(tmp_path):
    Image.new("RGB", (2400, 1600)).save(path := tmp_path / "large.jpg")
    photo = read_photo(path, 500)
    assert (photo.image.size, photo.reduced) == ((600, 400), True)
    assert not read_photo(path, 1300).reduced


def png_claiming(width, height):
    def chunk(body):
        return struct.pack(">I", len(body) - 4) + body + struct.pack(">I", zlib.crc32(body))

    header = b"IHDR" + struct.pack(">2I5B", width, height, 8, 2, 0, 0, 0)
    return b"\x89PNG\r\n\x1a\n" + chunk(header) + chunk(b"IDAT")


@pytest.mark.parametrize(
    ("name", "content", "reason"),
    [
        ("empty.jpg", b"", "not a picture"),
        ("page.jpg", b"<html>Not found</html>", "not a picture"),
        ("script.jpg", b"%!PS-Adobe-3.0 EPSF-3.0\n%%BoundingBox: 0 0 9 9\n", "not a picture"),
        ("short.png", png_claiming(50, 50), "cut short"),
        ("large.png", png_claiming(12_000, 12_000), "more than 120 megapixels"),
        ("absurd.png", png_claiming(10**6, 10**6), "more than 120 megapixels"),
        ("phone.HEIC", b"\0\0\0\x18ftypheic", "HEIC is not read"),
    ],
    ids=lambda value: "" if isinstance(value, bytes) else value,
)
@pytest.mark.filterwarnings("ignore::PIL.Image.DecompressionBombWarning")
def test_an_unusable_file_has_a_reason_and_no_thumbnail(tmp_path, name, content, reason):
    (path := tmp_path / name).write_bytes(content)
    with pytest.raises(UnusablePhoto, match=reason):
        read_photo(path, 100)
    assert read_thumbnail(path, 100) is None


def test_a_missing_photo_has_no_thumbnail(tmp_path):
    assert read_thumbnail(tmp_path / "gone.jpg", 100) is None
