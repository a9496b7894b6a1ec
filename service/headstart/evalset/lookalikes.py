"""Tells a copy of a picture, however it was saved, from another frame of the same camera.

A hash of the whole picture cannot: two frames of a fixed camera differ less overall than a JPEG
differs from its source. So thumbnails are compared pixel by pixel, and a difference in one place
is enough to tell them apart. Edges are given the slack that resampling needs.
"""

import io
from collections.abc import Iterator, Sequence
from functools import cache, partial
from typing import NamedTuple

import cv2
import numpy as np
from PIL import Image
from PIL.PngImagePlugin import PngInfo

from headstart.files.images import ImagePage, decode
from headstart.files.pixels import Pixels, eight_bit
from headstart.scoring.arrays import Ints

SIDE = 128
LARGEST_IMAGE = 180_000_000  # pixels; Pillow refuses more
RANK_SIDE, FEWEST_COMPARED, MOST_COMPARED = 32, 4, 256
CLEAR_DISTANCE = RANK_SIDE**2  # squared grey levels: one for each pixel
AS_NEAR = 1.1  # beyond a clear distance, a picture within this ratio of the nearest ties with it
SAME_SCENE = 0.7  # the least correlation of the grey levels
COARSE_SIDE = 16
COARSE_LIMIT = 24  # grey levels, in any of the coarse pixels
# What a copy may differ by, in grey levels: a floor, a part that grows with the differences all
# over the picture, and a share of the contrast around the pixel.
FLOOR, MOST_NOISE = 4.0, 16.0
EDGE_SLACK, RESIZED_EDGE_SLACK, COLOUR_EDGE_SLACK = 0.12, 0.3, 0.4
CLEAN_NOISE = 6.0  # above it, compression may have made or removed an edge
SOFTER = 0.97
FLICKER = 0.05
COLOUR_SIDE, COLOUR_LIMIT = 8, 20
GREY_CHROMA = 4
BROWSER_FORMATS = ("JPEG", "MPO", "PNG", "WEBP", "GIF", "BMP", "AVIF")


class Picture(NamedTuple):
    pixels: Pixels  # (SIDE, SIDE, 3) RGB, squeezed to a square
    shortest: int  # the shorter side of the original


def pictures_in(content: bytes) -> Iterator[Picture]:
    """Yields a picture for each page. EXIF is ignored, since every orientation is tried."""
    return map(_picture_of, _pages(content))


def picture_of_pixels(bgr: Pixels) -> Picture:
    return _picture_of(ImagePage(bgr, (bgr.shape[1], bgr.shape[0])))


def _pages(content: bytes) -> Iterator[ImagePage]:
    return decode(content, 8, least_side=2 * SIDE, max_pixels=LARGEST_IMAGE)


def _picture_of(page: ImagePage) -> Picture:
    image = Image.fromarray(cv2.cvtColor(eight_bit(page.pixels), cv2.COLOR_BGR2RGB))
    width, height = (side / page.reduction for side in page.size)  # without a JPEG's padding
    small = image.resize((SIDE, SIDE), Image.Resampling.BILINEAR, (0, 0, width, height))
    return Picture(np.asarray(small), min(page.size))


def shown_thumbnail(content: bytes) -> bytes | None:
    """Makes a PNG thumbnail. Raises `UnreadableImage` or `ValueError` if a browser cannot show
    the image."""
    if b"<svg" in content[:1024] and not content.lstrip().lower().startswith(b"<!doctype html"):
        return None
    page = next(_pages(content))
    if page.format not in BROWSER_FORMATS:
        raise ValueError(f"browsers do not show {page.format} files")
    pixels, shortest = _picture_of(page)
    saved, notes = io.BytesIO(), PngInfo()
    notes.add_text("shortest", str(shortest))
    Image.fromarray(pixels).save(saved, "PNG", pnginfo=notes)
    return saved.getvalue()


def picture_of_thumbnail(png: bytes) -> Picture:
    with Image.open(io.BytesIO(png)) as image:
        return Picture(np.asarray(image), int(image.info["shortest"]))


class Likeness(NamedTuple):
    """Known pictures, by their place."""

    source: int | None  # of which the picture is a copy
    nearest: int | None  # to the unturned picture, if asked for and of the same scene


class Lookalikes:
    """Finds which known picture another is a copy of, turned or mirrored or not.

    A fixed camera's frames all look alike from afar, so only the nearest few are compared in
    full. A copy shares even its source's noise, which makes that source the nearest. Heavy
    compression drowns that noise, and then all that are about as near are compared.
    """

    def __init__(self, known: Sequence[Picture]) -> None:
        self._known = known
        self._detail = cache(lambda number: _detail(known[number].pixels))
        coarse = np.array([_grey(picture.pixels, COARSE_SIDE) for picture in known], np.float32)
        self._coarse = coarse.reshape(-1, COARSE_SIDE**2)
        self._lowest = self._coarse.min(axis=0, initial=255) - COARSE_LIMIT
        self._highest = self._coarse.max(axis=0, initial=0) + COARSE_LIMIT
        levels = np.array([_levels(picture.pixels) for picture in known], np.float32)
        levels = levels.reshape(-1, RANK_SIDE**2)
        self._centre = levels.sum(axis=0) / max(len(known), 1)  # keeps float32 exact enough
        self._levels = levels - self._centre
        self._squares = (self._levels**2).sum(axis=1)

    def find(self, picture: Picture) -> int | None:
        return self.search(picture).source

    def search(self, picture: Picture, *, nearest: bool = False) -> Likeness:
        coarse = _turned_rows(_grey(picture.pixels, COARSE_SIDE))
        may_copy = ((coarse >= self._lowest) & (coarse <= self._highest)).all(axis=1)
        turns = np.flatnonzero([may_copy[0] or nearest, *may_copy[1:]])
        if not len(turns):
            return Likeness(None, None)
        levels = _turned_rows(_levels(picture.pixels))[turns] - self._centre
        squares = self._squares - 2 * levels @ self._levels.T + (levels**2).sum(axis=1)[:, None]
        return Likeness(
            self._source(picture, coarse, np.flatnonzero(may_copy), squares[may_copy[turns]]),
            self._same_scene(levels[0], int(squares[0].argmin())) if nearest else None,
        )

    def _source(self, picture: Picture, coarse: Pixels, turns: Ints, squares: Pixels) -> int | None:
        if not len(turns):
            return None
        distances = squares.ravel()  # by turn, then by known picture
        least = distances.min()
        tied = int((distances <= AS_NEAR * least).sum()) if least > CLEAR_DISTANCE else 0
        count = min(max(tied, FEWEST_COMPARED), MOST_COMPARED)
        nearest = distances.argpartition(min(count, len(distances) - 1))[:count]
        turn_of, known_of = np.divmod(nearest[distances[nearest].argsort()], len(self._known))
        close = np.abs(self._coarse[known_of] - coarse[turns[turn_of]]).max(axis=1) <= COARSE_LIMIT
        suspect = cache(partial(_Suspect, picture))
        for turn, known in np.c_[turns[turn_of], known_of][close].tolist():
            if suspect(turn).copies(self._known[known], self._detail(known)):
                return int(known)
        return None

    def _same_scene(self, levels: Pixels, known: int) -> int | None:
        a, b = (one + self._centre for one in (levels, self._levels[known]))
        a, b = a - a.mean(), b - b.mean()
        return known if a @ b > SAME_SCENE * np.sqrt((a @ a) * (b @ b)) else None


class _Suspect:
    """A picture in one orientation, with what each of its comparisons needs."""

    def __init__(self, picture: Picture, turn: int) -> None:
        self._pixels = np.ascontiguousarray(_turns(picture.pixels)[turn])
        self._shortest, self._detail = picture.shortest, _detail(self._pixels)
        self._grey = cache(partial(_grey, self._pixels))

    def copies(self, known: Picture, known_detail: float) -> bool:
        resized = known.shortest != self._shortest or self._detail < SOFTER * known_detail
        # A small picture has less detail, and shows its compression more.
        side = min(known.shortest, self._shortest) // (5 if resized else 3)
        side = min(max(side, COARSE_SIDE), SIDE)
        grey_a, grey_b = _grey(known.pixels, side), self._grey(side)
        # Else a flicker of the light would count as noise, and hide a small object.
        gain = (cv2.mean(grey_a)[0] + 1) / (cv2.mean(grey_b)[0] + 1)
        grey_b = grey_b * min(max(gain, 1 - FLICKER), 1 + FLICKER)
        if _differ(grey_a, grey_b, RESIZED_EDGE_SLACK if resized else EDGE_SLACK, resized):
            return False
        a, b = known.pixels, self._pixels
        chroma_a, chroma_b = _chroma(a, COLOUR_SIDE), _chroma(b, COLOUR_SIDE)
        if min(np.abs(chroma_a).max(), np.abs(chroma_b).max()) <= GREY_CHROMA:
            return True
        # Codecs smear colour over many pixels, so only a large picture can show a small spot of it.
        if side == SIDE and not resized and _differ(_chroma(a), _chroma(b), COLOUR_EDGE_SLACK):
            return False
        return bool(np.abs(chroma_a - chroma_b).max() <= COLOUR_LIMIT)


def _levels(pixels: Pixels) -> Pixels:
    """Reduces a picture to the grey levels that rank it, with flicker taken out."""
    grey = _grey(pixels, RANK_SIDE)
    levels: Pixels = grey * (128 / (grey.mean() + 1))
    return levels


def _turned_rows(grey: Pixels) -> Pixels:
    return np.array(_turns(grey)).reshape(8, -1)


def _differ(a: Pixels, b: Pixels, edge_slack: float, resized: bool = False) -> bool:
    apart, around = cv2.absdiff(a, b), np.ones((3, 3), np.uint8)
    # Most pairs are told apart by their worst pixel, even with the most slack that it could get.
    y, x = np.unravel_index(apart.argmax(), apart.shape)[:2]
    near = np.s_[max(y - 1, 0) : y + 2, max(x - 1, 0) : x + 2]
    if apart[y, x].max() > FLOOR + MOST_NOISE + edge_slack * max(np.ptp(a[near]), np.ptp(b[near])):
        return True
    contrasts = (cv2.morphologyEx(plane, cv2.MORPH_GRADIENT, around) for plane in (a, b))
    # Compression shows all over a photo, and only around the edges of a plain picture.
    sample = np.sort(apart[::2, ::2], axis=None)
    common, rare = sample[len(sample) * 90 // 100], sample[len(sample) * 99 // 100]
    noise = min(max(3 * common, 2.5 * rare), MOST_NOISE)
    # A clean copy has the same edges. A spot in only one picture must not excuse itself.
    contrast = (np.maximum if resized or noise > CLEAN_NOISE else np.minimum)(*contrasts)
    return bool((apart > FLOOR + noise + edge_slack * contrast).any())


def _detail(pixels: Pixels) -> float:
    """Sharpness relative to brightness. It falls if a picture was shrunk and enlarged again."""
    grey = _grey(pixels, SIDE)
    return float(np.abs(cv2.Laplacian(grey, cv2.CV_32F)).mean() / (grey.mean() + 1))


def _grey(pixels: Pixels, side: int) -> Pixels:
    grey = cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY).astype(np.float32)
    return grey if side == SIDE else cv2.resize(grey, (side, side), interpolation=cv2.INTER_AREA)


def _chroma(pixels: Pixels, side: int = SIDE) -> Pixels:
    coarse = cv2.resize(pixels, (side, side), interpolation=cv2.INTER_AREA)
    return cv2.cvtColor(coarse, cv2.COLOR_RGB2YCrCb)[..., 1:].astype(np.float32) - 128


def _turns(pixels: Pixels) -> list[Pixels]:
    """Gives the eight orientations that EXIF can name."""
    sides = pixels, pixels.swapaxes(0, 1)
    return [side[::down, ::across] for side in sides for down in (1, -1) for across in (1, -1)]
