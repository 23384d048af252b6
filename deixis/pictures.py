"""Images as callers have them: files, PIL images and arrays."""

import weakref
from collections import deque
from io import BytesIO
from os import PathLike
from pathlib import Path
from typing import Any, BinaryIO, ClassVar, TypeAlias

import numpy as np
from numpy.typing import NDArray
from pi_heif import register_heif_opener
from PIL import ExifTags, Image, ImageOps

ImageLike = str | PathLike[str] | bytes | bytearray | memoryview | BinaryIO | Image.Image | NDArray[Any]
"""A file's path or content, an open file, a PIL image, or an RGB array or tensor."""
Size = tuple[int, int]
PictureRef: TypeAlias = "weakref.ref[Picture] | None"

LOSSLESS_PIXELS = 1 << 20  # a larger PNG is slow to write, and a photograph's may be too large to send
DRAWN_SIDE = 640
RECENT = 16
TURNED_SIDEWAYS = (5, 6, 7, 8)  # EXIF orientations

register_heif_opener()


class Picture:
    """What replies are drawn on. Scenes and replies hold it weakly, or a log of them would hold the video."""

    _recent: ClassVar[deque["Picture"]] = deque(maxlen=RECENT)

    def __init__(self, content: bytes | Image.Image | NDArray[Any], size: Size | None = None) -> None:
        self._content, self._size = content, size

    @classmethod
    def of(cls, image: ImageLike, bgr: bool = False) -> "Picture":
        """A thinned copy: a camera fills the same buffer again."""
        if isinstance(image, Image.Image):
            upright = ImageOps.exif_transpose(image)
            step = _step(upright.size)
            thinned = [max(1, side // step) for side in upright.size]
            return cls(upright.resize(thinned, Image.Resampling.NEAREST), upright.size)
        if not _is_array(image):
            return cls(as_file(image))
        pixels = _channels_last(image)
        step = _step(size := (pixels.shape[1], pixels.shape[0]))
        copy = pixels[::step].copy()  # whole rows copy several times faster than single pixels
        return cls(copy[..., 2::-1] if bgr else copy, size)

    def remember(self) -> PictureRef:
        self._recent.append(self)
        return weakref.ref(self)

    @property
    def size(self) -> Size:
        """Upright, and before any thinning."""
        if self._size:
            return self._size
        file = self._decode()
        is_sideways = file.getexif().get(ExifTags.Base.Orientation) in TURNED_SIDEWAYS
        return (file.height, file.width) if is_sideways else file.size

    def resized(self, size: Size) -> Image.Image:
        image = self._decode()
        image.draft(None, (max(size), max(size)))
        return ImageOps.exif_transpose(image).convert("RGB").resize(size, reducing_gap=2)

    def _decode(self) -> Image.Image:
        if isinstance(self._content, bytes):
            return Image.open(BytesIO(self._content))
        return self._content if isinstance(self._content, Image.Image) else _from_pixels(self._content)


class PicturedScene(dict[str, Any]):
    """A scene that knows the picture in which it was found. Its copies are plain."""

    picture: PictureRef = None

    def __reduce__(self) -> tuple[type, tuple[dict[str, Any]]]:
        return dict, (dict(self),)


def picture_of(scene: object) -> PictureRef:
    return scene.picture if isinstance(scene, PicturedScene) else None


def is_image(given: object) -> bool:
    files = (str, PathLike, bytes, bytearray, memoryview, Image.Image)
    return isinstance(given, files) or hasattr(given, "read") or getattr(given, "ndim", 0) > 1


def as_file(image: Any) -> bytes:
    """The content of a file that holds the `ImageLike`."""
    if isinstance(image, str | PathLike):
        return Path(image).expanduser().read_bytes()
    if isinstance(image, bytes | bytearray | memoryview):
        return bytes(image)
    if isinstance(image, Image.Image):
        return _encode(ImageOps.exif_transpose(image))
    if _is_array(image):
        return _encode(_from_pixels(_channels_last(image)))
    if isinstance(image, BytesIO):  # one that has just been written stands at its end
        return image.getvalue()
    if hasattr(image, "read"):
        return bytes(image.read())
    raise ValueError(
        f"an image is a path, bytes, a file, a PIL image or an array, not {type(image).__name__}"
    )


def _encode(image: Image.Image) -> bytes:
    file, is_large = BytesIO(), image.width * image.height > LOSSLESS_PIXELS
    if image.mode in ("RGBA", "LA") and image.getchannel("A").getextrema() == (255, 255):
        image = image.convert("RGB")
    if image.has_transparency_data or image.mode.startswith("I;16"):  # the server knows what to do with them
        image.save(file, "PNG", compress_level=1)
    elif is_large:
        image.convert("RGB").save(file, "JPEG", quality=95, icc_profile=image.info.get("icc_profile"))
    else:
        image.convert("RGB").save(file, "PNG", compress_level=0)
    return file.getvalue()


def _is_array(given: object) -> bool:
    return hasattr(given, "__array__")


def _channels_last(array: Any) -> NDArray[Any]:
    """[height, width, channels], also from torch's [channels, height, width] on any device."""
    pixels = np.asarray(array.detach().cpu() if hasattr(array, "detach") else array)
    if pixels.ndim == 3 and pixels.shape[2] > 4:
        pixels = np.moveaxis(pixels, 0, 2)
    if pixels.ndim not in (2, 3) or not pixels.size or np.atleast_3d(pixels).shape[2] not in (1, 3, 4):
        raise ValueError(f"an image has the shape [height, width, 3], not {list(np.shape(array))}")
    return np.atleast_3d(pixels)


def _from_pixels(pixels: NDArray[Any]) -> Image.Image:
    if pixels.dtype != np.uint8:
        white = 1 if pixels.dtype.kind in "fb" else 65_535 if pixels.dtype == np.uint16 else 255
        if not 0 <= pixels.min() <= pixels.max() <= white:
            found = f"{pixels.min()} to {pixels.max()}"
            raise ValueError(f"an image of {pixels.dtype} has values from 0 to {white}, not {found}")
        pixels = (pixels * np.float32(255 / white)).round().astype(np.uint8)
    return Image.fromarray(pixels[..., 0] if pixels.shape[2] == 1 else pixels)


def _step(size: Size) -> int:
    return max(1, max(size) // DRAWN_SIDE)
