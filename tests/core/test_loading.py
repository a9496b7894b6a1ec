import gc
import tracemalloc

import pytest

from headstart.core.loading import Loader
from headstart.environment import Environment
from headstart.errors import InputError
from headstart.scoring.thresholds import Thresholds
from headstart.store import scores
from tests.support.build import box, task
from tests.support.projects import connected

BUDGET = 200_000


def test_crowded_images_stay_within_the_bytes_and_load_whole(service, stand_in):
    crowd = [box(n, id=f"r{n}") for n in range(60)]
    ids = range(1, 4 * scores.TASKS_PER_PAGE, 20)  # four pages of about 80 kB
    project = connected(service, stand_in, (task(id_, crowd, crowd) for id_ in ids))
    Loader(service.database, 0).load(project.id, Thresholds(iou_perfect=0.7))  # fills other caches
    loader = Loader(service.database, BUDGET)
    tracemalloc.start()
    try:
        for iou in (0.6, 0.7, 0.8, 0.8):
            counts = loader.load(project.id, Thresholds(iou_perfect=iou)).counts
            assert counts.sum() == len(ids) * len(crowd)
        del counts
        gc.collect()
        held, _ = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert BUDGET / 2 < held < BUDGET * 1.1


def test_the_number_of_projects_is_no_limit(service, monkeypatch):
    loaded, real = [], scores.load_page
    monkeypatch.setattr(scores, "revisions", lambda *_: {0: 1})
    monkeypatch.setattr(scores, "load_page", lambda *given: loaded.append(given) or real(*given))
    for project in [*range(1, 251)] * 2:
        service.loader.load(project, Thresholds())
    assert len(loaded) == 250


@pytest.mark.parametrize("value", ["-1", "1GB", "inf"])
def test_a_size_that_is_no_number_of_megabytes_is_refused(value):
    with pytest.raises(InputError, match="HEADSTART_CACHE_MB"):
        _ = Environment({"HEADSTART_CACHE_MB": value}).cache_mb
