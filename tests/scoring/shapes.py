"""Generated results of every kind, as JSON has them."""

import json
from pathlib import Path

import msgspec
import numpy as np

from headstart.scoring.names import Names
from headstart.scoring.overlaps import Comparison, measure
from headstart.scoring.regions import regions_of
from headstart.scoring.results import Result
from tests.support.build import box

CASES = Path(__file__).parents[1] / "cases"
CAPTURED = json.loads((CASES / "captured" / "regions.json").read_text())
SIZE = {"original_width": 800, "original_height": 400}


def result(type_, value, label="car", **more):
    labels = {type_ if type_.endswith("labels") else "labels": [label]} if label else {}
    common = {"type": type_, "from_name": "label", "to_name": "image"}
    return common | {"value": value | labels} | more


def polygon(*points, **more):
    return result("polygonlabels", {"points": [list(point) for point in points]}, **more)


def ellipse(x, y, across, down, rotation=0, **more):
    value = {"x": x, "y": y, "radiusX": across, "radiusY": down, "rotation": rotation}
    return result("ellipselabels", value, **more)


def keypoint(x, y, **more):
    return result("keypointlabels", {"x": x, "y": y, "width": 0.5}, **SIZE | more)


def span(start, end, **more):
    return result("labels", {"start": start, "end": end}, **more)


def html(first, start, last, end, in_document=None, text=None, **more):
    value = {"start": first, "startOffset": start, "end": last, "endOffset": end, "text": text}
    if in_document:
        value["globalOffsets"] = {"start": in_document[0], "end": in_document[1]}
    return result("hypertextlabels", value, **more)


def dialogue(first, start, last, end, text=None, **more):
    value = {"start": str(first), "startOffset": start, "end": str(last), "endOffset": end}
    return result("paragraphlabels", value | {"text": text}, **more)


def series(start, end, **more):
    return result("timeserieslabels", {"start": start, "end": end}, **more)


def timeline(*ranges, **more):
    return result("timelinelabels", {"ranges": [{"start": a, "end": b} for a, b in ranges]}, **more)


def key_frame(frame, x=0, enabled=True, **more):
    return {"frame": frame, "enabled": enabled, "x": x, "y": 0, "width": 10, "height": 10} | more


def track(*keys, frames=None, **more):
    return result("videorectangle", {"sequence": list(keys), "framesCount": frames}, **more)


def choices(*chosen, **more):
    return result("choices", {"choices": list(chosen)}, None, **{"from_name": "scene"} | more)


def taxonomy(*paths, **more):
    return result("taxonomy", {"taxonomy": list(paths)}, None, **{"from_name": "animal"} | more)


def text(*lines, **more):
    return result("textarea", {"text": list(lines)}, None, **{"from_name": "caption"} | more)


def mask(opacity, **more):
    from label_studio_sdk.converter.brush import encode_rle

    size = {"original_width": opacity.shape[1], "original_height": opacity.shape[0]}
    rle = encode_rle(np.repeat(opacity.astype(np.uint8).ravel(), 4))
    return result("brushlabels", {"format": "rle", "rle": rle}, **size | more)


def block(left, top, right, bottom, shape=(20, 40), opacity=255):
    pixels = np.zeros(shape, np.uint8)
    pixels[top:bottom, left:right] = opacity
    return pixels


def _numbers(rng, count, most=60):
    return [rng.randint(0, most) for _ in range(count)]


# Whole numbers, so that ties, empty shapes and edges that coincide all come up.
RANDOM = {
    "box": lambda rng: box(*_numbers(rng, 4), rotation=rng.choice([0, 0, 30, 90, 200])),
    "polygon": lambda rng: polygon(*(_numbers(rng, 2) for _ in range(rng.randint(1, 7)))),
    "ellipse": lambda rng: ellipse(*_numbers(rng, 5, 30)),
    "mask": lambda rng: mask(block(*_numbers(rng, 2, 10), *_numbers(rng, 2, 40))),
    "keypoint": lambda rng: keypoint(*_numbers(rng, 2, 12)),
    "span": lambda rng: span(*_numbers(rng, 2, 20)),
    "timeline_range": lambda rng: timeline(*(_numbers(rng, 2) for _ in range(rng.randint(1, 3)))),
    "track": lambda rng: track(
        *(
            key_frame(frame, rng.randint(0, 9), rng.random() < 0.7, rotation=rng.choice([0, 20]))
            for frame in _numbers(rng, rng.randint(1, 3))
        ),
        frames=rng.choice([None, 80]),
    ),
    "choice": lambda rng: choices(rng.choice("abc"), from_name=rng.choice(["scene", "mood"])),
    "taxonomy": lambda rng: taxonomy(rng.choices("ab", k=2)),
    "text": lambda rng: text("".join(rng.choices("abc", k=6))),
    "rating": lambda rng: result("rating", {"rating": rng.randint(1, 3)}, None),
    "number": lambda rng: result("number", {"number": rng.randint(0, 3) / 2}, None),
    "html_span": lambda rng: html("/p[1]", rng.randint(0, 9), "/p[1]", rng.randint(9, 20)),
    "dialogue_span": lambda rng: dialogue(0, rng.randint(0, 9), *_numbers(rng, 1, 1), 12),
    "series_range": lambda rng: series(*(f"2026-03-{day + 1:02}" for day in _numbers(rng, 2, 20))),
}


def regions(results):
    return regions_of(msgspec.convert(results, list[Result]))[0]


def overlap(predicted, final):
    """Of two results; 0 if no setting could pair them."""
    pairs = measure([Comparison(regions([predicted]), regions([final]))], Names()).pairs
    return pairs["overlap"].item() if len(pairs) else 0
