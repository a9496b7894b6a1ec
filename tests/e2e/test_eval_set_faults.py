"""Eval sets on the real Label Studio: Enterprise's replies, wrong replies, skips and S3."""

import uuid
from contextlib import closing
from types import SimpleNamespace

import pytest

from headstart.admin.connecting import connect
from headstart.core.service import Service
from headstart.environment import Environment
from headstart.errors import InputError, UnavailableError
from headstart.evalset import creating, labeling, leakage, sets, training_data
from headstart.evalset.creating import SetOptions
from headstart.evalset.holding_out import hold_out
from headstart.evalset.recognizer import Recognizer
from headstart.labelstudio.importing import Importer
from headstart.labelstudio.media import Media
from headstart.store import evalsets
from tests.support.build import BOX_CONFIG, box
from tests.support.deployment import base_variables
from tests.support.enterprise import enterprise
from tests.support.eval_sets import picture
from tests.support.real_parts import free_port

EMPTY = {"total": 0, "tasks": []}


def variables_for(folder):
    """Webhooks go to a free port, where no other Headstart listens."""
    return base_variables(folder) | {"HEADSTART_PUBLIC_URL": f"http://127.0.0.1:{free_port()}"}


@pytest.fixture
def site(label_studio, tmp_path):
    """A connected project with no tasks yet, behind the proxy."""
    project, _ = label_studio.create_project(BOX_CONFIG)
    with enterprise(label_studio) as proxy:
        variables = variables_for(tmp_path) | label_studio.variables
        with closing(Service(Environment(variables | {"LABEL_STUDIO_URL": proxy.url}))) as service:
            connect(service, project)
            yield SimpleNamespace(service=service, project=project, proxy=proxy)


def upload(label_studio, project, count):
    files = {f"f{x}": (f"frame_{x}.png", picture(6 * x)) for x in range(count)}
    label_studio.api.request("POST", f"api/projects/{project}/import", files=files)


def protected(site):
    with site.service.database.read() as connection:
        return evalsets.held_out_tasks(connection, site.project)


def drawn(site, **options):
    stored = creating.create(site.service, site.project, SetOptions(**options))
    return sets.contents_of(site.service, stored).frames


def test_imports_that_are_jobs_and_are_throttled(label_studio, site):
    importer = Importer(site.service.label_studio, site.project)
    files = {f"{x}.png": picture(x) for x in range(3)}
    assert importer.upload(files.items(), {name: {} for name in files}) == 3
    frames = drawn(site, size=3)
    assert [frame.files[0].name for frame in frames] == ["0.png", "1.png", "2.png"]
    assert (site.proxy.imports, site.proxy.created[0]["is_published"]) == (8, True)

    failed = {"status": "failed", "error": "Traceback:\nValidationError: no image"}
    site.proxy.fault = lambda request: failed if "/imports/" in request.path else None
    with pytest.raises(UnavailableError, match="failed: ValidationError: no image"):
        importer.add_addresses({"/data/a.png": {}})


def test_a_model_that_is_only_connected_has_not_run(label_studio, site):
    upload(label_studio, site.project, 6)
    site.proxy.fault = lambda request: (
        label_studio.call("GET", path) | {"model_version": "v1"}
        if request.path.endswith(path := f"projects/{site.project}/")
        else None
    )
    first = creating.create(site.service, site.project, SetOptions(size=2))
    assert not first.info.model_had_run

    task = label_studio.call("GET", "tasks/", project=site.project)["tasks"][0]
    label_studio.call("POST", f"tasks/{task['id']}/annotations/", {"result": [box()]})
    second = creating.create(site.service, site.project, SetOptions(size=2, replace=True))
    assert second.info.model_had_run


@pytest.mark.parametrize("reply", ["empty", "other data"])
def test_a_wrong_reply_ends_no_protection(label_studio, site, reply):
    upload(label_studio, site.project, 3)
    ids = {frame.source_task for frame in drawn(site, size=2)}
    wrong = EMPTY if reply == "empty" else {"total": 2, "tasks": [{"id": id_} for id_ in ids]}
    asked = "/api/tasks/", str(site.project)
    site.proxy.fault = lambda r: wrong if (r.path, r.args.get("project")) == asked else None
    labeling.refresh(site.service, site.project)
    assert hold_out(site.service, site.project).left == sorted(ids)
    assert protected(site) == ids

    site.proxy.fault = None
    label_studio.call("DELETE", f"tasks/{min(ids)}/")
    labeling.refresh(site.service, site.project)
    assert protected(site) == ids
    assert (hold_out(site.service, site.project).removed, protected(site)) == (1, set())


def test_skips_decisions_and_the_freeze(label_studio, site):
    upload(label_studio, site.project, 2)
    first, second = drawn(site, size=2, labelers=1)
    name = uuid.uuid4().hex
    other = label_studio.call("POST", "users/", {"username": name, "email": f"{name}@example.com"})

    def submit(frame, **body):
        body |= {"completed_by": other["id"]}
        return label_studio.call("POST", f"tasks/{frame.task}/annotations/", body)["id"]

    submit(first, result=[], was_cancelled=True)
    submit(second, result=[box(origin="prediction")])
    still_open = labeling.refresh(site.service, site.project).open
    assert [(task.task, task.problems[0].reason) for task in still_open] == [
        (first.task, "skipped"),
        (second.task, "prediction"),
    ]
    kept = submit(first, result=[box()])
    assert labeling.resolve(site.service, site.project, {first.task: kept}, None).open == []
    done = labeling.resolve(site.service, site.project, None, None)
    assert (done.decided, [task.task for task in done.open]) == (0, [second.task])
    assert done.open[0].annotations[0].name == other["email"]

    def without_second(request):
        if request.path == "/api/tasks/" and str(second.task) in request.args["query"]:
            page = site.proxy.forward("api/tasks/").json()
            return page | {"total": 1, "tasks": [t for t in page["tasks"] if t["id"] == first.task]}
        return None

    site.proxy.fault = without_second
    with pytest.raises(UnavailableError, match="left it out"):
        labeling.freeze(site.service, site.project)
    site.proxy.fault = None
    label_studio.call("DELETE", f"tasks/{second.task}/")
    assert labeling.freeze(site.service, site.project).info.dropped == 1
    assert protected(site) == {first.source_task}


def test_a_new_set_has_new_frames(label_studio, site):
    upload(label_studio, site.project, 4)
    old, new = drawn(site, size=2), drawn(site, size=2, replace=True)
    assert len({frame.source_task for frame in old + new}) == 4
    with pytest.raises(InputError, match="0 are unfinished and were in no earlier set"):
        drawn(site, size=1, replace=True)


@pytest.mark.parametrize("presign", [True, False], ids=["signed links", "proxied"])
def test_files_in_s3(label_studio, s3, tmp_path, presign):
    settings, client = s3
    bucket, files = uuid.uuid4().hex, {f"cam 1/größe+{x}.png": picture(20 * x) for x in range(3)}
    client.create_bucket(Bucket=bucket)
    for key, content in files.items():
        client.put_object(Bucket=bucket, Key=key, Body=content)
    project, _ = label_studio.create_project(BOX_CONFIG)
    settings |= {"project": project, "bucket": bucket, "presign": presign, "title": "Frames"}
    storage = label_studio.call(
        "POST", "storages/s3/", settings | {"use_blob_urls": True, "recursive_scan": True}
    )["id"]
    label_studio.call("POST", f"storages/s3/{storage}/sync")

    variables = variables_for(tmp_path) | label_studio.variables
    with closing(Service(Environment(variables))) as service, Media(service.label_studio) as media:
        connect(service, project)
        contents = sets.contents_of(service, creating.create(service, project, SetOptions(size=2)))

        def leaks():
            found = training_data.in_project(service.label_studio, media, project, contents)
            checked = leakage.check(leakage.HeldOutData(Recognizer.of_set(contents)), list(found))
            assert not checked.unread
            return len(checked.leaks)

        assert leaks() == 2
        assert (hold_out(service, project).removed, leaks()) == (2, 0)
        label_studio.call("POST", f"storages/s3/{storage}/sync")  # imports them anew
        assert leaks() == 2
        again = creating.create(service, project, SetOptions(size=1, replace=True))
        frames = contents.frames + sets.contents_of(service, again).frames

        label_studio.call("DELETE", f"projects/{project}/")
        shown = {f.files[0].address: media.fetch(f.files[0].copy, f.task) for f in frames}
    assert shown == {f"s3://{bucket}/{key}": content for key, content in files.items()}
