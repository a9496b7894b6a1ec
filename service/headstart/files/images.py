"""Decodes image files of any ordinary format and bit depth, and makes thumbnails of them."""

import io
from collections.abc import Iterator
from enum import IntEnum
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
from PIL import ExifTags, Image, ImageSequence, UnidentifiedImageError

from headstart.files.pixels import Pixels, eight_bit, scaled_down, shrink

MAX_PIXELS = 64_000_000
# Pillow would drop the low byte of 16-bit colour, where a 12-bit camera has its picture.
_OPENCV_FORMATS = ("BMP", "PNG", "PPM", "TIFF")
_WEBP_QUALITY = 70
_MOST_REDUCTION = 8  # that a JPEG decoder offers


class ImageProblem(IntEnum):
    NONE = 0
    NO_ACCESS = 1
    DAMAGED = 2
    TOO_LARGE = 3
    NOT_AN_IMAGE = 4

    @property
    def text(self) -> str:
        return {
            ImageProblem.NO_ACCESS: "cannot be opened",
            ImageProblem.DAMAGED: "cut off or damaged",
            ImageProblem.NOT_AN_IMAGE: "not an image",
            ImageProblem.TOO_LARGE: f"larger than {MAX_PIXELS // 1_000_000} megapixels",
        }[self]


class UnreadableImage(Exception):
    def __init__(self, problem: ImageProblem) -> None:
        super().__init__(f"it is {problem.text}")
        self.problem = problem


class ImagePage(NamedTuple):
    """One picture of a file. An animation or a TIFF may have several."""

    pixels: Pixels  # (height, width, 3) BGR, at the file's bit depth
    size: tuple[int, int]  # width and height before the reduction
    reduction: int = 1
    orientation: int = 1  # EXIF's, still to be applied
    format: str | None = None


def decode(
    content: bytes, reduction: int = 1, *, least_side: int = 1, max_pixels: int = MAX_PIXELS
) -> Iterator[ImagePage]:
    """Yields a file's pages, or raises `UnreadableImage`.

    A JPEG decodes straight to a smaller size, which skips most of the work: by up to `reduction`,
    as far as that leaves `least_side` pixels each way.
    """
    try:
        with Image.open(io.BytesIO(content)) as image:
            if image.width * image.height > max_pixels:
                raise UnreadableImage(ImageProblem.TOO_LARGE)
            if image.format in _OPENCV_FORMATS and "loop" not in image.info:  # not animated
                yield from _with_opencv(image, content)
            else:
                for page in ImageSequence.Iterator(image):
                    yield _with_pillow(page, reduction, least_side)
    except UnidentifiedImageError:
        raise UnreadableImage(ImageProblem.NOT_AN_IMAGE) from None
    except Image.DecompressionBombError:
        raise UnreadableImage(ImageProblem.TOO_LARGE) from None
    except (OSError, SyntaxError, ValueError, EOFError, cv2.error):
        raise UnreadableImage(ImageProblem.DAMAGED) from None


def read_image(path: Path, reduction: int) -> Pixels | ImageProblem:
    """Reads the first page as upright BGR at its own depth, each side `reduction` times shorter."""
    try:
        page = next(decode(path.read_bytes(), reduction))
    except OSError:
        return ImageProblem.NO_ACCESS
    except UnreadableImage as error:
        return error.problem
    return shrink(upright(page), max(reduction // page.reduction, 1))


def upright_size(path: Path) -> tuple[int, int] | None:
    """Reads the width and height from the header, as EXIF turns them. None if that fails."""
    try:
        with Image.open(path) as image:
            # Of a PNG, `getexif` would decode the pixels.
            exif = image.getexif() if "exif" in image.info else {}
            turned = exif.get(ExifTags.Base.Orientation) in (5, 6, 7, 8)
            return (image.height, image.width) if turned else image.size
    except (OSError, SyntaxError, ValueError, Image.DecompressionBombError):
        return None


def upright(page: ImagePage) -> Pixels:
    """Applies the EXIF orientation. Pillow's `exif_transpose` fails on a camera's odd tags."""
    pixels = cv2.transpose(page.pixels) if page.orientation in (5, 6, 7, 8) else page.pixels
    flip = {2: 1, 3: -1, 4: 0, 6: 1, 7: -1, 8: 0}.get(page.orientation)
    return pixels if flip is None else cv2.flip(pixels, flip)


def _with_opencv(image: Image.Image, content: bytes) -> Iterator[ImagePage]:
    pages = getattr(image, "n_frames", 1)
    image.verify()
    data, flags = np.frombuffer(content, np.uint8), cv2.IMREAD_COLOR | cv2.IMREAD_ANYDEPTH
    for page in range(pages):
        _, (pixels,) = cv2.imdecodemulti(data, flags, None, (page, page + 1))
        yield ImagePage(pixels, (pixels.shape[1], pixels.shape[0]), format=image.format)


def _with_pillow(image: Image.Image, reduction: int, least_side: int) -> ImagePage:
    width, height = image.size
    drafted = image.draft(
        "RGB", (max(least_side, width // reduction), max(least_side, height // reduction))
    )
    deep = image.mode.startswith(("I", "F"))  # `convert` would clip these to white
    pixels = np.asarray(image if deep else image.convert("RGB"))
    return ImagePage(
        cv2.cvtColor(pixels, cv2.COLOR_GRAY2BGR if deep else cv2.COLOR_RGB2BGR),
        (width, height),
        round(width / drafted[1][2]) if drafted else 1,
        image.getexif().get(ExifTags.Base.Orientation, 1),
        image.format,
    )


def thumbnail(content: bytes, longest_side: int) -> bytes:
    """Returns a WebP, turned by its EXIF tag as a browser would. Raises `UnreadableImage`."""
    page = next(decode(content, _MOST_REDUCTION, least_side=longest_side))
    pixels = scaled_down(eight_bit(upright(page)), longest_side)
    return cv2.imencode(".webp", pixels, (cv2.IMWRITE_WEBP_QUALITY, _WEBP_QUALITY))[1].tobytes()
