import struct
import zlib
from io import BytesIO

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import ExifTags, Image, PngImagePlugin

from deixis.models.detector.image import FORMATS, open_image
from deixis.models.errors import InputError

PICTURE = Image.fromarray(np.random.default_rng(0).integers(256, size=(20, 30, 3), dtype=np.uint8))


def saved(image, kind="PNG", **options):
    file = BytesIO()
    image.save(file, kind, **options)
    return file.getvalue()


def refusal(data, **options):
    with pytest.raises(InputError) as caught:
        open_image(data, **options)
    return caught.value.code


@pytest.mark.parametrize("kind", ["PNG", "TIFF", "WEBP"])
def test_an_exif_rotation_is_undone(kind):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = 6
    file = saved(PICTURE.transpose(Image.Transpose.ROTATE_90), kind, exif=exif, lossless=True)
    assert np.array_equal(open_image(file), PICTURE)


@pytest.mark.parametrize("mode", ["RGB", "RGBA", "P", "L", "LA", "1"])
def test_every_mode_becomes_rgb(mode):
    image = PICTURE.convert(mode)
    assert np.array_equal(open_image(saved(image)), image.convert("RGB"))


@pytest.mark.parametrize(("mode", "colour_type"), [("L", 0), ("RGB", 2), ("RGBA", 6)])
def test_sixteen_bits_a_channel_look_like_eight(mode, colour_type):
    image, file = PICTURE.convert(mode), BytesIO()
    rows = b"".join(b"\0" + row.repeat(2, axis=-1).tobytes() for row in np.asarray(image))
    file.write(saved(image)[:8])  # Pillow cannot write such a file
    PngImagePlugin.putchunk(file, b"IHDR", struct.pack(">IIBB3x", *image.size, 16, colour_type))
    PngImagePlugin.putchunk(file, b"IDAT", zlib.compress(rows))
    PngImagePlugin.putchunk(file, b"IEND")
    assert np.array_equal(open_image(file.getvalue()), image.convert("RGB"))


def test_what_transparency_hides_stays_hidden():
    image = PICTURE.copy()
    image.putalpha(0)
    assert not np.asarray(open_image(saved(image))).any()


def test_the_pixel_limit_is_checked_before_decoding():
    header = saved(PICTURE)[:60]
    assert refusal(header, max_pixels=599) == "image_too_large"
    assert refusal(header, max_pixels=600) == "bad_image"


def test_a_size_that_pillow_itself_refuses_is_too_large():
    file = bytearray(saved(PICTURE, "BMP"))
    file[18:26] = (60_000).to_bytes(4, "little") * 2
    assert refusal(bytes(file)) == "image_too_large"


@pytest.mark.parametrize("data", [b"", b"<svg/>", b"%PDF-1.7", saved(PICTURE, "EPS")])
def test_other_files_are_refused(data):
    assert refusal(data) == "bad_image"


@pytest.mark.filterwarnings("ignore")
@settings(max_examples=150, derandomize=True, deadline=None)
@given(
    st.sampled_from([kind for kind in FORMATS if kind != "HEIF"]),
    st.dictionaries(st.integers(0, 200), st.integers(0, 255), max_size=4),
)
def test_a_damaged_file_opens_or_is_refused(kind, damage):
    file = bytearray(saved(PICTURE, kind))
    for place, byte in damage.items():
        file[place] = byte
    try:
        assert open_image(bytes(file), max_pixels=10_000).mode == "RGB"
    except InputError as error:
        assert error.code in ("bad_image", "image_too_large")


@pytest.mark.parametrize("kind", ["MPO", "AVIF"])
def test_phones_other_formats_are_read_upright(kind):
    """An MPO is a JPEG with a second picture after it, such as a gain map. A motion photo adds a film."""
    exif, smooth = Image.Exif(), Image.linear_gradient("L").resize((60, 40)).convert("RGB")
    exif[ExifTags.Base.Orientation] = 6
    sideways = smooth.transpose(Image.Transpose.ROTATE_90)
    second = {"save_all": True, "append_images": [sideways.reduce(2)]} if kind == "MPO" else {}
    file = saved(sideways, kind, exif=exif, **second) + b"\0\0\0\x10ftypmp42\0\0\0\0"
    assert np.allclose(open_image(file), smooth, atol=8)
