import gc
import json
import random
import tracemalloc

import pytest

from headstart.analysis.scored import join
from headstart.analysis.selection import put_in_order
from headstart.core.loading import Loader
from headstart.environment import Environment
from headstart.errors import InputError
from headstart.labelstudio.reading import Reading, measure_images, read_images
from headstart.labelstudio.tasks import decode_task
from headstart.report.from_store import project_report
from headstart.scoring.thresholds import Thresholds
from headstart.store import scores, tables
from headstart.sync.step import retry_failures
from tests.support.build import box, task
from tests.support.deployment import on_both_databases
from tests.support.projects import connected, submit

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


@on_both_databases
@pytest.mark.parametrize("levels", [{"t1": 0.5}, {"confidence_threshold": 0.5}])
def test_a_report_is_of_one_moment_while_labeling_never_pauses(
    service, stand_in, client, monkeypatch, levels
):
    def labeled(id_):
        return task(id_, [box(score=0.9), box(50, score=0.1)], [box()])

    project, real = connected(service, stand_in, [labeled(1), labeled(2)]), scores.revisions

    def then_a_submit(*given):
        revisions = real(*given)
        assert len(project.tasks) < 30, "the report keeps starting again"
        submit(client, project, labeled(len(project.tasks) + 1))
        retry_failures(service, project.id)  # scores it, with no review
        return revisions

    monkeypatch.setattr(scores, "revisions", then_a_submit)
    report, _ = project_report(service, project.id, levels)
    assert (report.summary.images, report.summary.kept) == (2, 2)
    assert (report.as_worked or report.summary).deleted == 2


def test_two_views_that_do_not_fit_together_are_read_again_only_in_part(
    service, stand_in, monkeypatch
):
    ids = range(1, 4 * scores.TASKS_PER_PAGE, 20)
    project = connected(service, stand_in, (task(id_, [box()], [box()]) for id_ in ids))
    service.loader.load(project.id, Thresholds())
    loader = Loader(service.database, 2 * service.loader.size - 1000)
    both, loaded, real = [Thresholds(), Thresholds(confidence_threshold=0.5)], [], scores.load_page
    monkeypatch.setattr(scores, "load_page", lambda *given: loaded.append(given) or real(*given))
    for _ in range(3):
        loader.load_in_order(project.id, both, {}, None)
    assert len(loaded) == 8 + 1 + 1


@pytest.mark.parametrize("value", ["-1", "1GB", "inf"])
def test_a_size_that_is_no_number_of_megabytes_is_refused(value):
    with pytest.raises(InputError, match="HEADSTART_CACHE_MB"):
        _ = Environment({"HEADSTART_CACHE_MB": value}).cache_mb


def _changed_task(rng, id_):
    """A task whose class, version and labeler's name may be on no other page."""
    rare = rng.choice(["car", f"class {rng.randrange(9)}"])
    text = {"type": "textarea", "from_name": "caption", "to_name": "image"}
    predicted = [
        box(10, score=rng.random()),
        box(50, label=rare),
        text | {"value": {"text": ["a"]}},
    ]
    final = [box(rng.choice([10, 12]), label=rare), text | {"value": {"text": [rare]}}]
    final += [{"type": "ranker", "from_name": "rank", "to_name": "image", "value": {}}]
    person = {"id": 1, "email": f"{rng.randrange(5)}@example.org"}
    sides = (rng.sample(side, rng.randint(0, 3)) for side in (predicted, final))
    return task(id_, *sides, version=f"v{rng.randrange(9)}", completed_by=person)


def _contents(scored, ordered):
    arrays = scored.images[:], scored.counts, scored.notes, scored.edits, *scored.outcomes
    arrays += ordered.status, *ordered.whole[:3]
    keys = *scored.images["version"], *scored.notes["text"], *scored.outcomes.classes
    names = [scored.names[key] for key in keys], list(map(scored.name_of, scored.images["labeler"]))
    return names, ordered.flags, [(array.dtype, array.tobytes()) for array in arrays]


@pytest.mark.parametrize(("seed", "budget"), [(1, 10**7), (2, 10**7), (3, 14_000), (4, 0)])
def test_after_any_changes_a_load_equals_all_pages_read_anew(service, seed, budget):
    rng, loader, seen = random.Random(seed), Loader(service.database, budget), set()
    edges = [page * scores.TASKS_PER_PAGE + n for page in (0, 1, 2, 5, 6) for n in (1, 1023, 1024)]
    for _ in range(60):
        ids = sorted(rng.sample(edges, rng.choice([0, 1, 1, 2, 6])))
        made = (json.dumps(_changed_task(rng, id_)).encode() for id_ in ids if rng.random() < 0.6)
        measured = measure_images(read_images(list(map(decode_task, made)), Reading()))
        with service.database.write() as connection:
            scores.replace(connection, 1, ids, scores.pack(1, measured), measured.names)
            if rng.random() < 0.2:  # as after a restore
                gone = rng.choice(edges) // scores.TASKS_PER_PAGE
                connection.execute(tables.scores.delete().where(scores.on_page(1, gone)))
                connection.execute(tables.pages.delete().where(tables.pages.c.page == gone))
        thresholds = rng.choice([Thresholds(), Thresholds(confidence_threshold=0.5)])
        for _ in range(2):
            people, pattern = rng.choice([{}, {1: "Ada"}]), rng.choice([None, "(?P<session>.*)"])
            with service.database.read() as connection:
                numbers = scores.revisions(connection, 1)
                pages = [scores.load_page(connection, 1, n, thresholds) for n in numbers]
            anew = join(pages)
            for page in pages:  # a labeler is named by the last page that has their work
                anew.names.update({id_: page.names[id_] for id_ in page.images["labeler"].tolist()})
            anew.names.update(people)
            (loaded,), ordered = loader.load_in_order(1, [thresholds], people, pattern)
            assert _contents(loaded, ordered) == _contents(anew, put_in_order(anew, pattern))
            assert loader.size <= budget
        seen.add((len(anew.notes) > 0, len(anew.edits) > 0))
    assert (True, True) in seen
