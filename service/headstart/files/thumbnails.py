"""Makes thumbnails of image files."""

import cv2

from headstart.files.images import decode, upright
from headstart.files.pixels import eight_bit

MEDIA_TYPE = "image/webp"
_QUALITY = 70
_MOST_REDUCTION = 8  # that a JPEG decoder offers


def thumbnail(content: bytes, longest_side: int) -> bytes:
    """Returns a WebP, turned by its EXIF tag as a browser would. Raises `UnreadableImage`."""
    page = next(decode(content, _MOST_REDUCTION, least_side=longest_side))
    pixels = eight_bit(upright(page))
    height, width = pixels.shape[:2]
    if (scale := longest_side / max(width, height)) < 1:
        size = max(round(width * scale), 1), max(round(height * scale), 1)
        pixels = cv2.resize(pixels, size, interpolation=cv2.INTER_AREA)
    return cv2.imencode(".webp", pixels, (cv2.IMWRITE_WEBP_QUALITY, _QUALITY))[1].tobytes()
