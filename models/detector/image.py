"""Decoding an uploaded image."""

from contextlib import suppress
from io import BytesIO
from typing import NamedTuple

from pi_heif import register_heif_opener
from PIL import Image, ImageCms, ImageOps

from deixis.models.errors import InputError

MAX_PIXELS = 52_000_000  # a phone's "50 megapixels" are up to 50.4
ENOUGH_PIXELS = 768  # on the shorter side, for every detector
FORMATS = ("PNG", "JPEG", "WEBP", "HEIF", "AVIF", "GIF", "BMP", "TIFF")  # some others run programs
SRGB = ImageCms.createProfile("sRGB")

register_heif_opener(thumbnails=False, depth_images=False, aux_images=False)


class Picture(NamedTuple):
    image: Image.Image
    """As a viewer shows it: upright, sRGB, and black where it is transparent. It may have been reduced."""
    size: tuple[int, int]
    """Upright, and not reduced. Boxes are in these pixels."""


def open_image(data: bytes, max_pixels: int = MAX_PIXELS) -> Image.Image:
    """At its full size."""
    return open_picture(data, max_pixels, least_side=max_pixels).image


def open_picture(data: bytes, max_pixels: int = MAX_PIXELS, least_side: int = ENOUGH_PIXELS) -> Picture:
    """A large image is reduced by a whole factor, to no less than `least_side`; a JPEG as it is decoded."""
    too_large = InputError("image_too_large", f"the image has more than {max_pixels:,} pixels; scale it down")
    try:
        with Image.open(BytesIO(data), formats=FORMATS) as image:  # reads only the header
            if image.width * image.height <= max_pixels:
                short, long = sorted(image.size)
                image.draft(None, (least_side, least_side))
                ImageOps.exif_transpose(image, in_place=True)
                reduced = _flattened(image).reduce(max(min(image.size) // least_side, 1))
                size = (long, short) if image.width > image.height else (short, long)
                return Picture(_in_srgb(reduced, image.info.get("icc_profile")), size)
    except Image.DecompressionBombError:
        raise too_large from None
    except Exception:  # Pillow's decoders raise many kinds for a damaged file
        raise InputError("bad_image", f"the image is damaged, or not one of {', '.join(FORMATS)}") from None
    raise too_large


def _flattened(image: Image.Image) -> Image.Image:
    if image.mode.startswith("I;16"):  # Pillow narrows 16-bit colour by itself, but would clip gray
        image = image.convert("I").point(lambda level: level / 256)
    if not image.has_transparency_data:
        return image if image.mode == "RGB" else image.convert("RGB")
    layer, flat = image.convert("RGBA"), Image.new("RGB", image.size)
    flat.paste(layer, mask=layer)
    return flat


def _in_srgb(image: Image.Image, profile: bytes | None) -> Image.Image:
    """Phones save wider colours than sRGB's, which would be read as duller than they are."""
    with suppress(ImageCms.PyCMSError):  # a damaged profile, or one for gray or CMYK
        if profile and "sRGB" not in ImageCms.getProfileDescription(BytesIO(profile)):
            ImageCms.profileToProfile(image, BytesIO(profile), SRGB, inPlace=True)
    return image
