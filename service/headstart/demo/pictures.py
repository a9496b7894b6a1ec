"""Draws the demo's pictures: packages on a belt, where the simulated labeler found them."""

import io
import random
from collections.abc import Callable
from functools import cache

from PIL import Image, ImageChops, ImageDraw, ImageFilter

from headstart.demo.simulation import HEIGHT, WIDTH
from headstart.text import Json

_SIDE = 400  # of a package as it is drawn, before it is fitted to its box
_COLORS = ("#c8453b", "#2f8f5b", "#e0a12e", "#3572b5", "#7d52a8", "#1f9aa3")
_METAL, _PAPER = "#c9ced4", "#f6f1e4"

Pen = ImageDraw.ImageDraw


class Album:
    """The tasks' pictures as uploads. Each is drawn when its path is asked for."""

    def __init__(self) -> None:
        self._scenes: dict[str, tuple[Json, list[Json]]] = {}

    def add(self, task: Json, final: list[Json]) -> None:
        path = f"/data/upload/1/belt-{task['id']:05d}.jpg"
        task["data"], self._scenes[path] = {"image": path}, (task, final)

    def __call__(self, path: str) -> bytes | None:
        return picture(*self._scenes[path]) if path in self._scenes else None


def picture(task: Json, final: list[Json]) -> bytes:
    """Draws the true regions as a JPEG. Where the model saw something else, the belt is stained."""
    rng = random.Random(task["id"])
    image = _belt().copy()
    present = {region["id"] for region in final}
    for prediction in task["predictions"]:
        for region in prediction["result"]:
            if region["id"] not in present:
                _paste(image, _stain(rng.randrange(4)), region)
    for region in final:
        package = _package(region["value"]["rectanglelabels"][0], rng.choice(_COLORS))
        _paste(image, _shadow(region["value"]["rectanglelabels"][0]), region, shift=8)
        _paste(image, package.rotate(rng.choice((0, 180))), region)
    file = io.BytesIO()
    image.save(file, "JPEG", quality=88)
    return file.getvalue()


def _paste(image: Image.Image, sprite: Image.Image, region: Json, shift: int = 0) -> None:
    box = region["value"]
    size = round(box["width"] * WIDTH / 100), round(box["height"] * HEIGHT / 100)
    corner = round(box["x"] * WIDTH / 100) + shift, round(box["y"] * HEIGHT / 100) + shift
    fitted = sprite.resize(size)
    image.paste(fitted, corner, fitted)


@cache
def _belt() -> Image.Image:
    belt = Image.new("RGB", (WIDTH, HEIGHT), "#4a5058")
    pen = ImageDraw.Draw(belt)
    for x in range(0, WIDTH, 64):
        pen.line((x, 0, x, HEIGHT), "#3f454c", 4)
        pen.line((x + 4, 0, x + 4, HEIGHT), "#545b64", 2)
    for y in (0, HEIGHT - 18):
        pen.rectangle((0, y, WIDTH, y + 18), "#9aa2ab")
        for x in range(40, WIDTH, 160):
            pen.ellipse((x, y + 5, x + 8, y + 13), "#666d75")
    light = Image.radial_gradient("L").resize(belt.size).point(lambda far: 255 - far // 3)
    return ImageChops.multiply(belt, light.convert("RGB"))


def _bottle(pen: Pen, color: str) -> None:
    pen.rounded_rectangle((0, 0, 265, 399), 50, "#a9d8e6")
    pen.polygon([(235, 0), (335, 130), (335, 270), (235, 399)], "#a9d8e6")
    pen.rectangle((330, 135, 365, 265), "#a9d8e6")
    pen.rounded_rectangle((358, 115, 399, 285), 12, color)
    pen.rectangle((70, 0, 190, 399), color)
    pen.ellipse((95, 130, 165, 270), _PAPER)


def _can(pen: Pen, color: str) -> None:
    pen.rounded_rectangle((0, 0, 399, 399), 36, _METAL)
    pen.rectangle((34, 0, 365, 399), color)
    pen.polygon([(130, 0), (215, 0), (280, 399), (195, 399)], _PAPER)
    for x in (16, 383):
        pen.line((x, 14, x, 385), "#8b929a", 5)


def _carton(pen: Pen, color: str) -> None:
    pen.rectangle((0, 0, 399, 399), "#c89f68", "#a37c48", 6)
    pen.rectangle((0, 168, 399, 232), "#e0c391")
    pen.line((0, 200, 399, 200), "#a37c48", 4)
    pen.rectangle((35, 40, 125, 130), color)
    pen.rectangle((225, 275, 365, 365), _PAPER)
    for x in range(240, 352, 12):
        pen.line((x, 290, x, 350), "#333333", 3 + x % 5)


def _pouch(pen: Pen, color: str) -> None:
    top = [(0, 0), (60, 22), (200, 38), (340, 22), (399, 0)]
    pen.polygon([*top, *((x, 399 - y) for x, y in reversed(top))], color)
    for y in range(24, 380, 22):
        pen.line((0, y, 32, y), _METAL, 7)
        pen.line((367, y, 399, y), _METAL, 7)
    pen.ellipse((115, 110, 285, 290), _PAPER)
    pen.ellipse((165, 160, 235, 240), color)


_DRAW: dict[str, Callable[[Pen, str], None]] = {
    "bottle": _bottle,
    "can": _can,
    "carton": _carton,
    "pouch": _pouch,
}


@cache
def _package(label: str, color: str) -> Image.Image:
    flat = Image.new("RGBA", (_SIDE, _SIDE))
    _DRAW[label](ImageDraw.Draw(flat), color)
    depth = 420 if label == "carton" else 130  # the others are round, and darken at their edges
    light = Image.linear_gradient("L").resize(flat.size)
    light = light.point(lambda y: round(255 - (y - 115) ** 2 / depth))
    return ImageChops.multiply(flat, light.convert("RGBA"))


@cache
def _shadow(label: str) -> Image.Image:
    shadow = Image.new("RGBA", (_SIDE, _SIDE))
    shadow.putalpha(_package(label, _COLORS[0]).getchannel("A").point(lambda alpha: alpha // 3))
    return shadow


@cache
def _stain(seed: int) -> Image.Image:
    rng = random.Random(seed)
    blots = Image.new("L", (_SIDE, _SIDE))
    for _ in range(7):
        x, y = rng.randrange(110, 290), rng.randrange(110, 290)
        ImageDraw.Draw(blots).circle((x, y), rng.randrange(40, 90), 110)
    stain = Image.new("RGBA", blots.size, "#b8b49c")
    stain.putalpha(blots.filter(ImageFilter.GaussianBlur(14)))
    return stain
