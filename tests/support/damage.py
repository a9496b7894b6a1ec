"""Puts odd values into JSON documents, by a seeded chance."""

import json
import math

from tests.scoring.shapes import RANDOM, SIZE
from tests.support.build import task

ODD = [
    *(None, True, 0, -1, 1, 0.5, 1e-320, 1e7, 9e11, -9e11, 1e308, 2**63, 10**400),
    *(math.nan, math.inf),
    *("", "NaN", "-inf", "1e999", "12", "²", "\0", "\ud800", "<b>", "labels", "choices", "box"),
    *("9999-12-31T23:59:59-23:00", "0001-01-01T00:00:00+23:00", "9998-01-01T00:00:00Z"),
    *([], {}, [[]], [None], [[1]], ["a"], {"id": 2**64}),
]


def places(value):
    for key in value if isinstance(value, dict) else range(len(value)):
        yield value, key
        if isinstance(value[key], dict | list) and key != "rle":
            yield from places(value[key])


def damaged(rng, document, most=2):
    """A copy with up to `most` of its values replaced."""
    document = json.loads(json.dumps(document))
    for holder, key in rng.sample(list(places(document)), rng.randint(1, most)):
        holder[key] = rng.choice(ODD)
    return document


def damaged_tasks(rng, count):
    for number in range(1, count + 1):
        make = RANDOM[rng.choice(list(RANDOM))]
        some = [
            SIZE | make(rng) | {"id": str(n), "score": 0.5, "origin": "prediction"}
            for n in range(3)
        ]
        one = task(
            number, some[:2], some[1:], completed_by=1, parent_prediction=rng.choice([number, None])
        )
        yield damaged(rng, one, most=4)
