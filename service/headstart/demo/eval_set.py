"""Gives the demo a frozen eval set, and scores the simulated model's versions on it."""

import random
from datetime import UTC, datetime

import msgspec

from headstart.core.service import Service
from headstart.demo import simulation
from headstart.demo.gateway import CHALLENGER_NAME, CHALLENGER_SKILL
from headstart.evalset import creating, labeling, sets, versions
from headstart.labelstudio.tasks import Prediction
from headstart.metrics.artifact import SetFrame
from headstart.metrics.measures import EvalOptions
from headstart.metrics.scorer import score
from headstart.metrics.task_files import predictions_of, truth_of_set
from headstart.store import evalsets
from headstart.store.eval_records import EvalSet

FRAMES = 100
SCORED_VERSIONS = (1, 3, 5, 8, 12, 18, 26, 35, 44)  # of the last training session


def add_eval_set(service: Service, project_id: int) -> None:
    """Adds a frozen set whose frames have labels but no images, and scores versions on it."""
    rng = random.Random(2)
    frames = [
        SetFrame(
            task=number,
            source_task=-number,
            data={"image": f"simulated/eval-{number:03d}.jpg"},
            result=simulation.correct(rng, number, None)[1],
        )
        for number in range(1, FRAMES + 1)
    ]
    info = EvalSet(number=1, frames=FRAMES, seed=2, created_at=datetime.now(UTC))
    creating.store_set(service, project_id, info, "", frames)
    stored = sets.find_set(service, project_id)
    contents = sets.contents_of(service, stored)
    with service.database.write() as connection:
        evalsets.left_training(connection, stored, [frame.source_task for frame in frames])
    labeling.store_frozen(service, stored, contents)

    truth = truth_of_set(contents)
    # The candidate is a smaller model that labelers have never had, as good as an early version.
    skills = {
        name: simulation.RUNS[-1].skill((version - 1) * simulation.IMAGES_PER_VERSION)
        for name, version in [*((f"v{n}", n) for n in SCORED_VERSIONS), ("small-rc1", 8)]
    }
    for name, skill in (skills | {CHALLENGER_NAME: CHALLENGER_SKILL}).items():
        results = [{"result": simulation.guess(rng, f.result or [], skill)} for f in frames]
        predicted = predictions_of(msgspec.convert(results, list[Prediction]))
        scored = score(truth, predicted, EvalOptions(at_best_cutoff=True))
        versions.record(service, stored, name, "file", scored)
