"""Masks, polygons and one crowded image, each beside its peer.

Both sides start from results that are already parsed, and end with matched pairs.
"""

import argparse
import contextlib
import io
import json
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any
from unittest import mock

import hotcoco
import msgspec
import numpy as np
import shapely
from label_studio_sdk.converter.brush import decode_rle, encode_rle

import headstart
from headstart.scoring.kinds import box, polygon
from headstart.scoring.matching import Outcome, grade
from headstart.scoring.names import Names
from headstart.scoring.overlaps import Comparison, measure
from headstart.scoring.regions import regions_of
from headstart.scoring.results import Result
from headstart.scoring.thresholds import Thresholds
from tests.support.build import task

Json = dict[str, Any]
Images = list[tuple[list[Json], list[Json]]]  # the predicted and the final results of each
Job = Callable[[], int]  # returns the number of pairs

WIDTH, HEIGHT = 1920, 1080
ROUNDS = 3


def result(type_: str, number: int, **value: Any) -> Json:
    size = {"original_width": WIDTH, "original_height": HEIGHT}
    return {"id": number, "type": type_, "value": value | {type_: ["car"]}, **size}


def masks(rng: np.random.Generator, images: int) -> Images:
    """A disc on each, which the labeler moved."""
    y, x = np.ogrid[:HEIGHT, :WIDTH]

    def disc(centre: Any, radius: float) -> list[Json]:
        opacity = (np.hypot(x - centre[0], y - centre[1]) < radius).astype(np.uint8) * 255
        return [result("brushlabels", 0, rle=encode_rle(opacity.ravel().repeat(4)))]

    places = [(rng.uniform(400, 700, 2), rng.uniform(80, 350)) for _ in range(images)]
    return [(disc(centre, radius), disc(centre + 15, radius)) for centre, radius in places]


def polygons(rng: np.random.Generator, images: int, edited: float) -> Images:
    """Eight blobs of 24 points on each."""
    angles = np.linspace(0, 2 * np.pi, 24, endpoint=False)
    circle = np.column_stack([np.cos(angles), np.sin(angles)])

    def image() -> tuple[list[Json], list[Json]]:
        predicted, final = [], []
        for number in range(8):
            radii = rng.uniform(3, 12) * rng.uniform(0.8, 1.2, (len(circle), 1))
            points = rng.uniform(15, 85, 2) + circle * radii
            predicted.append(result("polygonlabels", number, points=points.tolist()))
            if rng.random() < edited:
                points = points + rng.normal(0, 0.2, points.shape) + rng.normal(0, 0.3, 2)
            final.append(result("polygonlabels", number, points=points.tolist()))
        return predicted, final

    return [image() for _ in range(images)]


def with_headstart(images: Images) -> Job:
    parsed = msgspec.convert(images, list[tuple[list[Result], list[Result]]])

    def job() -> int:
        comparisons = [Comparison(regions_of(p)[0], regions_of(f)[0]) for p, f in parsed]
        outcomes = grade(measure(comparisons, Names()), Thresholds(iou_min=0.5))["outcome"]
        return int((outcomes <= Outcome.CLASS_CHANGED).sum())

    return job


def with_sdk(images: Images) -> Job:
    def job() -> int:
        pairs = 0
        for sides in images:
            a, b = (decode_rle(side[0]["value"]["rle"])[3::4] > 127 for side in sides)
            pairs += int(np.count_nonzero(a & b) / np.count_nonzero(a | b) >= 0.5)
        return pairs

    return job


def with_hotcoco(images: Images) -> Job:
    def dataset(side: int) -> Json:
        found = [(n, r) for n, image in enumerate(images, 1) for r in image[side]]
        pixels = np.array([r["value"]["points"] for _, r in found]) * [WIDTH / 100, HEIGHT / 100]
        flat = pixels.reshape(len(found), -1).tolist()
        common = {"category_id": 1, "score": 1.0, "area": 1.0, "iscrowd": 0}
        return {
            "images": [{"id": n + 1, "width": WIDTH, "height": HEIGHT} for n in range(len(images))],
            "categories": [{"id": 1, "name": "car"}],
            "annotations": [
                {"id": id_, "image_id": image, "segmentation": [points], **common}
                for id_, ((image, _), points) in enumerate(zip(found, flat, strict=True), 1)
            ],
        }

    def job() -> int:
        final = dataset(1)
        evaluation = hotcoco.COCOeval(hotcoco.COCO(final), hotcoco.COCO(dataset(0)), "segm")
        params = evaluation.params
        params.iouThrs, params.maxDets = [0.5, 0.9], [100]
        params.areaRng, params.areaRngLbl = [[0.0, 1e10]], ["all"]
        with contextlib.redirect_stdout(io.StringIO()):
            evaluation.evaluate()
            evaluation.accumulate()
        return round(float(np.ravel(evaluation.eval["recall"])[0]) * len(final["annotations"]))

    return job


def rotated_boxes(rng: np.random.Generator, images: int) -> Images:
    """Eight on each, of which the labeler moved three."""
    numbers = rng.uniform([10, 10, 5, 5, 0], [70, 70, 25, 25, 360], (images, 8, 5))
    moved = numbers + rng.normal(0, 0.5, numbers.shape) * (np.arange(8) < 3)[:, None]

    def side(rows: Any) -> list[Json]:
        values = (dict(zip(box.Box.fields, row, strict=True)) for row in rows.tolist())
        return [result("rectanglelabels", n, **value) for n, value in enumerate(values)]

    return [(side(a), side(b)) for a, b in zip(numbers, moved, strict=True)]


def whole_report(images: Images, export: Path) -> Job:
    export.write_text(json.dumps([task(n, *sides) for n, sides in enumerate(images, 1)]))
    return lambda: headstart.score(export).summary.kept


def by_shapely() -> contextlib.ExitStack:
    """Puts shapely's intersection in the place of our own two, which stay only while they pay."""

    def shared(a: Any, b: Any) -> Any:
        return shapely.area(shapely.intersection(a, b))

    def outlined(numbers: Any) -> Any:
        return shapely.polygons(np.transpose(box.corners(numbers)))

    patches = contextlib.ExitStack()
    for owner, name, function in (
        (box, "_clipped_area", lambda a, b: shared(outlined(a), outlined(b))),
        (polygon.Edges, "of", lambda shapes: shapes),
        (polygon, "shared_areas", lambda a, i, b, j: shared(a[i], b[j])),
    ):
        patches.enter_context(mock.patch.object(owner, name, function))
    return patches


def crowded_image(rng: np.random.Generator) -> Job:
    places, sizes = rng.uniform(0, 95, (10_000, 2)), rng.uniform(0.5, 4, (10_000, 2))
    predicted, final = (
        [
            result("rectanglelabels", n, x=x, y=y, width=width, height=height)
            for n, (x, y, width, height) in enumerate(np.hstack([corners, sizes]).tolist())
        ]
        for corners in (places, places + rng.normal(0, 0.1, places.shape))
    )
    tasks = [task(1, predicted, final)]
    return lambda: 10_000 - headstart.score(tasks).summary.missed


def timed(job: Job) -> tuple[float, float, int]:
    """The best round's seconds on the clock and on the processor, and its pairs."""
    rounds = []
    for _ in range(ROUNDS):
        clock, processor = time.perf_counter(), time.process_time()
        pairs = job()
        rounds.append((time.perf_counter() - clock, time.process_time() - processor, pairs))
    return min(rounds)


def main() -> None:
    argparse.ArgumentParser(description=__doc__).parse_args()
    rng = np.random.default_rng(1)
    for name, images, peer, target in (
        ("20 masks of 1080p, beside the SDK", masks(rng, 20), with_sdk, 5),
        ("8,000 polygons, 30% edited, beside hotcoco", polygons(rng, 1000, 0.3), with_hotcoco, 2),
        ("8,000 polygons, all edited, beside hotcoco", polygons(rng, 1000, 1), with_hotcoco, 1),
    ):
        ours, theirs = timed(with_headstart(images)), timed(peer(images))
        print(
            f"{name}: {ours[0]:.3f} s against {theirs[0]:.3f} s, {theirs[0] / ours[0]:.1f}x "
            f"(target {target}x; {theirs[1] / ours[1]:.1f}x in processor time); "
            f"{ours[2]:,} and {theirs[2]:,} pairs"
        )
    for name, images in (
        ("8,000 polygons, 30% edited", polygons(rng, 1000, 0.3)),
        ("8,000 polygons, all edited", polygons(rng, 1000, 1)),
        ("8,000 rotated boxes", rotated_boxes(rng, 1000)),
    ):
        with tempfile.TemporaryDirectory() as folder:
            job = whole_report(images, Path(folder) / "export.json")
            ours = timed(job)
            with by_shapely():
                theirs = timed(job)
        print(
            f"{name}, whole report, beside shapely's intersection: {theirs[1] / ours[1]:.1f}x "
            f"in processor time (target 1.5x); {ours[2]:,} and {theirs[2]:,} kept"
        )
    seconds, _, pairs = timed(crowded_image(rng))
    print(f"One image of 10,000 boxes, whole report: {seconds:.3f} s (target 1 s); {pairs:,} pairs")


if __name__ == "__main__":
    main()
