"""Seeded, generated footage of a conveyor belt, with the truth about every frame."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

Pixels = NDArray[Any]


@dataclass(frozen=True)
class Look:
    width: int = 1280
    height: int = 720
    noise: float = 3.0  # standard deviation, in grey levels
    flicker: float = 0.03  # the light varies by up to this share
    quality: int = 85
    suffix: str = ".jpg"
    defect_size: int = 10
    defect_contrast: int = 40


@dataclass(frozen=True)
class Truth:
    path: str
    situation: int  # frames that share it show the same thing
    kind: str  # moving, still, defect, smeared, dark or washed_out
    repeat: bool  # nothing changed since the frame before


class Belt:
    """One camera's view: a floor, rails and a textured belt with products on it."""

    def __init__(
        self, look: Look, seed: int, floor: tuple[int, int, int] = (120, 125, 130)
    ) -> None:
        self.look = look
        self._random = np.random.default_rng(seed)
        height, width = look.height, look.width
        self._lane = slice(height // 4, height * 3 // 4)
        self._floor = self._texture(height, width, 10) + np.array(floor, np.float32)
        for x in range(0, width, width // 9):
            cv2.line(self._floor, (x, 0), (x, height), (70, 70, 75), 2)
        for y in (self._lane.start, self._lane.stop):
            cv2.line(self._floor, (0, y), (width, y), (190, 190, 185), height // 30)
        lane_height = self._lane.stop - self._lane.start
        self._belt = self._texture(lane_height, width * 4, 4) + 60
        for x in range(0, width * 4 - width // 5, width // 3):
            top = int(self._random.integers(lane_height // 10, lane_height // 3))
            colour = self._random.integers(100, 200, 3).tolist()
            cv2.rectangle(
                self._belt, (x, top), (x + width // 6, top + lane_height // 2), colour, -1
            )
        # Fresh noise for each frame would take most of the time, so frames take windows of this.
        self._noise = self._random.standard_normal((height + 256, width + 256, 3), np.float32)
        self._noise *= look.noise

    def scene(self, position: int = 0) -> Pixels:
        scene = self._floor.copy()
        columns = np.arange(position, position + self.look.width)
        scene[self._lane] = self._belt.take(columns, axis=1, mode="wrap")
        return scene

    def with_defect(self, scene: Pixels) -> Pixels:
        """A round spot anywhere in the frame: darker, lighter or of another colour."""
        size = self.look.defect_size
        x, y = (int(self._random.integers(side - size)) for side in scene.shape[1::-1])
        tints = [(-1, -1, -1), (1, 1, 1), (0, -0.5, 1), (1, 0, -0.4)]
        tint = np.array(tints[self._random.integers(len(tints))]) * self.look.defect_contrast
        offsets = np.arange(size) - (size - 1) / 2
        marked = scene.copy()
        marked[y : y + size, x : x + size][np.hypot(offsets[:, None], offsets) <= size / 2] += tint
        return marked

    def shoot(self, scene: Pixels) -> Pixels:
        """What the camera records of a scene, with flicker and noise."""
        top, left = self._random.integers(256, size=2)
        noise = self._noise[top : top + self.look.height, left : left + self.look.width]
        light = 1 + self._random.uniform(-self.look.flicker, self.look.flicker)
        return cv2.addWeighted(scene, light, noise, 1, 0, dtype=cv2.CV_8U)

    def save(self, scene: Pixels, path: Path) -> None:
        path.parent.mkdir(parents=True, exist_ok=True)
        options = [cv2.IMWRITE_JPEG_QUALITY, self.look.quality] if path.suffix == ".jpg" else []
        cv2.imwrite(str(path), self.shoot(scene), options)

    def _texture(self, height: int, width: int, strength: float) -> Pixels:
        coarse = self._random.standard_normal((height // 6, width // 6), np.float32) * strength
        return cv2.cvtColor(cv2.resize(coarse, (width, height)), cv2.COLOR_GRAY2BGR)


def generate(folder: Path, frames: int, defects: int, look: Look, seed: int = 0) -> list[Truth]:
    """Two cameras over one line, and a few frames from a second site."""
    elsewhere = max(6, frames // 25)
    first = (frames - elsewhere) // 2
    second = frames - elsewhere - first
    cameras = [
        ("line/cam1", Belt(look, seed), first, defects // 2, ["smeared"]),
        ("line/cam2", Belt(look, seed + 1), second, defects - defects // 2, ["dark", "washed_out"]),
        ("site2", Belt(look, seed + 2, floor=(60, 170, 200)), elsewhere, 0, []),
    ]
    truth: list[Truth] = []
    for number, (camera, belt, count, camera_defects, faults) in enumerate(cameras):
        kinds = _script(count, camera_defects, faults, np.random.default_rng([seed, number]))
        for frame, (scene, told) in enumerate(_play(belt, kinds)):
            path = f"{camera}/frame_{frame}{look.suffix}"
            belt.save(scene, folder / path)
            truth.append(replace(told, path=path, situation=told.situation + number * frames))
    return truth


def _script(count: int, defects: int, faults: list[str], random: np.random.Generator) -> list[str]:
    kinds: list[str] = []
    while len(kinds) < count:
        kinds += ["moving"] * int(random.integers(2, 8)) + ["still"] * int(random.integers(30, 90))
    kinds = kinds[:count]
    length = min(100, max(6, count // 40))
    for number, fault in enumerate(faults, 1):
        start = count * number // 3
        kinds[start : start + length] = [fault] * length
    still = [
        frame for frame in range(0, count - 1, 2) if set(kinds[frame : frame + 2]) == {"still"}
    ]
    for frame in random.choice(still, defects, replace=False):
        kinds[frame] = "defect"
    return kinds


def _play(belt: Belt, kinds: list[str]) -> Iterator[tuple[Pixels, Truth]]:
    position, stop, scene = 0, 0, belt.scene()
    for frame, kind in enumerate(kinds):
        if kind == "still":
            yield scene, Truth("", stop, kind, repeat=kinds[frame - 1] in ("still", "moving"))
            continue
        if kind == "defect":
            shown = belt.with_defect(scene)
        else:
            # The belt runs on while the lens is smeared or the light is wrong.
            position, stop = position + belt.look.width // 40, frame
            shown = scene = belt.scene(position)
        if kind == "smeared":
            shown = cv2.GaussianBlur(scene, (0, 0), max(3, belt.look.width / 200))
        elif kind in ("dark", "washed_out"):
            shown = scene * 0.25 if kind == "dark" else scene * 0.35 + 170
        yield shown, Truth("", frame, kind, repeat=False)


def unshown_frames(folder: Path) -> list[Pixels]:
    """Writes a TIFF, a PGM, a PPM and a 12-bit PNG, and returns them as they should show."""
    folder.mkdir()
    belt = Belt(Look(width=160, height=120), 0)
    greys = [belt.shoot(belt.scene(40 * frame))[..., 1] for frame in range(4)]
    cv2.imwrite(str(folder / "0.tif"), greys[0])
    cv2.imwrite(str(folder / "1.pgm"), greys[1])
    cv2.imwrite(str(folder / "2.ppm"), cv2.cvtColor(greys[2], cv2.COLOR_GRAY2BGR))
    cv2.imwrite(str(folder / "3.png"), greys[3].astype(np.uint16) * 16)
    return greys
