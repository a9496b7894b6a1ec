"""Decodes an image file of any ordinary kind to upright 8-bit BGR."""

import io
from enum import IntEnum
from pathlib import Path

import cv2
import numpy as np
from PIL import ExifTags, Image

from headstart.files.pixels import Pixels, eight_bit

MAX_PIXELS = 64_000_000
_UPRIGHT = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}


class ImageProblem(IntEnum):
    NONE = 0
    NO_ACCESS = 1
    DAMAGED = 2
    TOO_LARGE = 3

    @property
    def text(self) -> str:
        return {
            ImageProblem.NO_ACCESS: "cannot be opened",
            ImageProblem.DAMAGED: "cut off, damaged or not an image",
            ImageProblem.TOO_LARGE: f"larger than {MAX_PIXELS // 1_000_000} megapixels",
        }[self]


def read_image(path: Path, reduction: int) -> Pixels | ImageProblem:
    """(height, width, 3), with each side `reduction` times shorter than in the file."""
    try:
        data = path.read_bytes()
    except OSError:
        return ImageProblem.NO_ACCESS
    try:
        with Image.open(io.BytesIO(data)) as image:
            if image.width * image.height > MAX_PIXELS:
                return ImageProblem.TOO_LARGE
            if image.format in ("JPEG", "MPO"):
                return _from_jpeg(image, reduction)
            image.verify()
        # Pillow would drop the low byte of 16-bit colour, where a 12-bit camera has its picture.
        pixels = cv2.imdecode(np.frombuffer(data, np.uint8), cv2.IMREAD_COLOR | cv2.IMREAD_ANYDEPTH)
    except Image.DecompressionBombError:
        return ImageProblem.TOO_LARGE
    except (OSError, SyntaxError, ValueError, cv2.error):
        return ImageProblem.DAMAGED
    return ImageProblem.DAMAGED if pixels is None else eight_bit(shrink(pixels, reduction))


def shrink(pixels: Pixels, reduction: int) -> Pixels:
    """Averages blocks of pixels. The last ones are padded, as a JPEG decoder pads them."""
    if reduction == 1:
        return pixels
    height, width = pixels.shape[:2]
    whole = cv2.copyMakeBorder(
        pixels, 0, -height % reduction, 0, -width % reduction, cv2.BORDER_REPLICATE
    )
    return cv2.resize(whole, None, fx=1 / reduction, fy=1 / reduction, interpolation=cv2.INTER_AREA)


def _from_jpeg(image: Image.Image, reduction: int) -> Pixels:
    # A JPEG decodes straight to a smaller size, which skips most of the work.
    image.draft("RGB", (max(1, image.width // reduction), max(1, image.height // reduction)))
    # Not `exif_transpose`: it writes the EXIF data again, which fails on a camera's odd tags.
    if (turn := _UPRIGHT.get(image.getexif().get(ExifTags.Base.Orientation, 1))) is not None:
        image = image.transpose(turn)
    return cv2.cvtColor(np.asarray(image.convert("RGB")), cv2.COLOR_RGB2BGR)
