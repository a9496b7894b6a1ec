"""Seeded damage to results, tasks, files and brush RLE: a report or a refusal, never a crash."""

import json
import random

import msgspec
import numpy as np
import pytest
from label_studio_sdk.converter.brush import decode_rle

import headstart
from headstart.errors import Unreadable
from headstart.labelstudio.memory import memorize, recall
from headstart.labelstudio.reading import Reading, measure_images, read_images
from headstart.labelstudio.tasks import Task, decode_task
from headstart.scoring.arrays import ranges
from headstart.scoring.drawing import draw
from headstart.scoring.kinds.rle import painted
from headstart.scoring.thresholds import Thresholds
from tests.scoring.shapes import CAPTURED
from tests.support.damage import damaged_tasks

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


@pytest.mark.parametrize("seed", range(4))
def test_damaged_tasks_give_a_report_that_counts_every_annotation(seed):
    tasks = list(damaged_tasks(random.Random(seed), 200))
    report = headstart.score(tasks, model_version=[None, "v1"][seed % 2])
    annotations = sum(len(decode_task(json.dumps(one).encode()).annotations or ()) for one in tasks)
    assert report.summary.images + sum(report.left_out.values()) == annotations
    assert report.summary.images > 10 and report.left_out["unreadable"] > 20
    assert json.loads(msgspec.json.encode(report)) and headstart.page(report).html.encode()


@pytest.mark.parametrize("seed", range(4, 7))
def test_damaged_tasks_survive_being_stored_and_drawn(seed):
    tasks = [
        decode_task(json.dumps(one).encode()) for one in damaged_tasks(random.Random(seed), 200)
    ]
    images = read_images(tasks, Reading())
    recalled = [
        Task(image.task.id, (recall(memorize(image)),), image.task.predictions) for image in images
    ]
    first = measure_images(images).graded(Thresholds())
    second = measure_images(read_images(recalled, Reading())).graded(Thresholds())
    readable = np.array([not image.cause for image in images])
    assert np.array_equal(first.counts[readable], second.counts[readable])
    for image in images:
        assert b"null" not in msgspec.json.encode(draw(image.comparison, Thresholds()))


def mutated(rng, data, alphabet):
    data = list(data)
    for _ in range(rng.randint(1, 3)):
        at = rng.randrange(len(data))
        data[at : at + rng.choice([0, 1, 1, 9])] = rng.choices(alphabet, k=rng.choice([0, 1, 1, 2]))
    return data


def test_a_damaged_file_is_refused_or_read_as_python_reads_it(tmp_path):
    rng, path, read = random.Random(1), tmp_path / "export.json", 0
    whole = json.dumps([CAPTURED["polygon"], CAPTURED["choices_changed"]]).encode()
    for _ in range(400):
        path.write_bytes(bytes(mutated(rng, whole, b'[]{}",:\\ \n\0\xff0e-Nu')))
        try:
            report = headstart.score(path)
        except headstart.InputError:
            continue
        assert report == headstart.score(json.loads(path.read_bytes().decode(errors="replace")))
        read += 1
    assert read > 20


def test_damaged_rle_is_refused_or_read_as_the_sdk_reads_it():
    rng, read = random.Random(1), 0
    whole = CAPTURED["brush"]["annotations"][0]["result"][0]["value"]["rle"]
    for _ in range(2000):
        rle = mutated(rng, whole, range(-1, 257))
        try:
            (starts, ends), _ = painted(rle)
        except Unreadable:
            continue
        try:
            opacity = decode_rle(rle)[3::4]
        except IndexError:
            continue  # the SDK refuses a last record that runs past the image, and we cut it
        assert np.array_equal(
            ranges(starts, ends - starts), np.flatnonzero(opacity > opacity.max() // 2)
        )
        read += 1
    assert read > 100
