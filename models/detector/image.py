"""Decoding an uploaded image."""

from io import BytesIO

from PIL import Image, ImageOps

from deixis.models.errors import InputError

MAX_PIXELS = 25_000_000
FORMATS = ("PNG", "JPEG", "WEBP", "GIF", "BMP", "TIFF")  # some of Pillow's others run outside programs


def open_image(data: bytes, max_pixels: int = MAX_PIXELS) -> Image.Image:
    """The image as a viewer shows it: upright, RGB, and black where it is transparent."""
    return open_reduced(data, max_pixels, None)[0]


def open_reduced(data: bytes, max_pixels: int, least_side: int | None) -> tuple[Image.Image, list[int]]:
    """The same, and its full size. A large JPEG is decoded at a fraction of that, down to `least_side`."""
    too_large = InputError("image_too_large", f"the image has more than {max_pixels:,} pixels; scale it down")
    try:
        with Image.open(BytesIO(data), formats=FORMATS) as image:  # reads only the header
            if image.width * image.height <= max_pixels:
                sides = image.size
                image.draft(None, (least_side, least_side) if least_side else None)
                ImageOps.exif_transpose(image, in_place=True)
                return _flattened(image), sorted(sides, reverse=image.width > image.height)
    except Image.DecompressionBombError:
        raise too_large from None
    except Exception:  # Pillow's decoders raise many kinds for a damaged file
        raise InputError("bad_image", f"the image is damaged, or not one of {', '.join(FORMATS)}") from None
    raise too_large


def _flattened(image: Image.Image) -> Image.Image:
    if image.mode.startswith("I;16"):  # Pillow narrows 16-bit colour by itself, but would clip gray
        image = image.convert("I").point(lambda level: level / 256)
    if not image.has_transparency_data:
        return image.convert("RGB")
    layer, flat = image.convert("RGBA"), Image.new("RGB", image.size)
    flat.paste(layer, mask=layer)
    return flat
