"""The eval set follows the versions that the gateway tells apart by their answers."""

from datetime import UTC, datetime

import pytest

from headstart.core.backend import backend_of
from headstart.evalset import creating, labeling, sets, versions
from headstart.metrics.artifact import SetFrame
from headstart.store.eval_records import EvalSet
from tests.support.build import box


@pytest.mark.parametrize(
    ("name", "listed"), [("v1", ["v1", "v1 (revision 2)"]), ("", ["unnamed", "(revision 2)"])]
)
def test_new_answers_are_scored_and_a_new_name_alone_is_not(
    gateway, backend, stand_in, work, name, listed
):
    service, project = gateway.service, gateway.project.id

    def attached(call):
        listed = [{"id": 1, "url": backend.url, "model_version": backend.version}]
        return (200, listed, {}) if call.path == "/api/ml/" else None

    stand_in.fault = attached
    frames = [SetFrame(task=n, source_task=900 + n, data={}, result=[box()]) for n in range(3)]
    info = EvalSet(number=1, frames=3, seed=0, created_at=datetime.now(UTC))
    creating.store_set(service, project, info, "", frames)
    stored = sets.find_set(service, project)
    labeling.store_frozen(service, stored, sets.contents_of(service, stored))

    def look(name, x, task):
        backend.version, backend.predict = name, lambda _: {"result": [box(x)]}
        work([task])
        gateway.probe()
        gateway.probe()
        called, options = backend_of(service, project), versions.options_of(service, project)
        versions.score_from_backend(service, stored, called, options, only_new=True)
        return [(one.version, one.scores.f1) for one in sets.status(service, stored).versions]

    both = list(zip(listed, (0, 1), strict=True))
    assert look(name, 60, 1) == both[:1]
    assert look(name, 10, 2) == both
    assert look("renamed", 10, 3) == both
