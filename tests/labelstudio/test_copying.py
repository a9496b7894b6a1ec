"""Reading and deleting whole tasks, on the real Label Studio."""

import uuid

import pytest

from headstart.labelstudio import copying, reads
from headstart.labelstudio.client import LabelStudio
from headstart.labelstudio.importing import Importer
from tests.support.build import BOX_CONFIG, box
from tests.support.real_parts import logged_in

IMAGES = [f"{number}.png" for number in range(5)]


@pytest.fixture
def five(label_studio):
    return label_studio.create_project(BOX_CONFIG, [{"image": image} for image in IMAGES])


class Capped(LabelStudio):
    """As under TASK_API_PAGE_SIZE_MAX=2."""

    def get(self, path, type_, **params):
        return super().get(path, type_, **params | {"page_size": 2})


def test_no_task_is_missed_where_pages_are_capped(label_studio, five):
    api, (project, ids) = Capped(label_studio.url, label_studio.api_key), five
    assert sorted(copying.whole_tasks(api, project, [0, *ids])) == ids
    assert sorted(task.id for _, task in reads.fetch_listed(api, project, ids)) == ids
    assert list(Importer(api, project).present()) == IMAGES


def test_a_task_with_another_labelers_draft_is_not_deleted(label_studio, five):
    project, ids = five
    with logged_in(label_studio.url, "signup", f"{uuid.uuid4().hex}@example.com") as web:
        web.post(f"/api/tasks/{ids[0]}/drafts", json={"result": [box()]}).raise_for_status()
    copying.delete_tasks(label_studio.api, project, ids[:3])
    assert sorted(copying.whole_tasks(label_studio.api, project, ids)) == [ids[0], *ids[3:]]
