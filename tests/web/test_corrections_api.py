"""The explorer's routes, on a service that follows the stand-in."""

import io
import json
import re
from html import unescape
from urllib.parse import parse_qsl

import pytest
from PIL import Image

from headstart.admin.connecting import forget
from headstart.core import media
from headstart.demo.eval_set import add_eval_set
from headstart.demo.simulation import Run, simulate
from headstart.demo.stand_in import StandIn
from headstart.store import evalsets
from tests.support.build import box, task
from tests.support.pictures import turned_photo
from tests.support.projects import connected

API = "/api/projects/1"


def pictured(one, address=None):
    return one | {"data": {"image": address or f"/data/upload/1/{one['id']}.jpg"}}


TASKS = [
    pictured(task(1, [box(score=0.9)], [box()], completed_by=1)),
    pictured(task(2, [box(score=0.95), box(50, score=0.2)], [], completed_by=1)),
    pictured(task(3, [box(score=0.99, id="a")], [box(label="dog", id="a")], "v2", completed_by=2)),
    pictured(task(4, [box(score=0.5)], [box(13), box(60, label="dog")], "v2", completed_by=2)),
    pictured(task(5, [box(score=0.7)], [box()], "v2", lead_time=None)),
    pictured(task(6, None, [box()])),
]


@pytest.fixture
def project(service, stand_in):
    stand_in.files = lambda path: None if path.endswith("4.jpg") else turned_photo()
    return connected(service, stand_in, TASKS)


def listed(client, **query):
    response = client.get(f"{API}/corrections", query_string=query)
    assert response.status_code == 200, response.text
    return response.json


def lines(client, **query):
    text = client.get(f"{API}/corrections.jsonl", query_string=query).text
    return {line["task"]: line for line in map(json.loads, text.splitlines())}


@pytest.mark.parametrize(
    ("query", "tasks"),
    [
        ({}, [2, 4, 3, 1]),
        ({"sort": "newest"}, [4, 3, 2, 1]),
        ({"sort": "confident"}, [3, 2, 4, 1]),
        ({"outcome": "corrected"}, [2, 4, 3]),
        ({"outcome": "kept,missed"}, [4, 1]),
        ({"untouched": "true"}, [1]),
        ({"untouched": "true", "labeler": "2"}, []),
        ({"untouched": "true", "confidence_threshold": 0.96}, [1]),
        ({"class": "dog"}, [4]),
        ({"became": "dog"}, [4, 3]),
        ({"class": "car", "became": "dog"}, [3]),
        ({"class": "dog", "outcome": "adjusted"}, []),
        ({"version": "v1"}, [2, 1]),
        ({"labeler": "2"}, [4, 3]),
        ({"min_confidence": 0.5, "max_confidence": 0.95}, [4, 1]),
        ({"since": "2026-03-03"}, []),
        ({"kind": "polygon"}, []),
        ({"status": "no_prediction"}, [6]),
        ({"offset": 1, "limit": 2}, [4, 3]),
    ],
)
def test_filters_and_sorts(project, client, query, tasks):
    assert [example["task"] for example in listed(client, **query)["examples"]] == tasks


@pytest.mark.parametrize(
    "query", ["sort=x", "outcome=x", "status=x", "kind=x", "limit=201", "offset=-1", "colour=x"]
)
def test_a_wrong_filter_is_named(project, client, query):
    response = client.get(f"{API}/corrections?{query}")
    assert response.status_code == 400
    assert query.split("=")[0] in response.json["error"]


def test_it_opens_on_the_current_model_and_each_count_finds_its_regions(service, stand_in, client):
    connected(service, stand_in, simulate((Run(1100, 0.2, 0.6, 100), Run(300, 0.3, 0.8, 300))))
    assert {example["session"] for example in listed(client)["examples"]} == {2}
    page = client.get("/projects/1").text
    links = set(re.findall(r'href="#corrections\?([^"]+)"[^>]*>([\d,]+)<', page))
    assert len(links) > 100
    for address, count in sorted(links)[::3]:
        query = dict(parse_qsl(unescape(address)))
        found = listed(client, **query, limit=0)
        outcomes = query.get("outcome", "").replace(
            "corrected", "adjusted,class_changed,deleted,missed"
        )
        regions = sum(n for name, n in found["totals"].items() if name in outcomes or not outcomes)
        of_regions = query.keys() & {"outcome", "class", "became"}
        assert (regions if of_regions else found["total"]) == int(count.replace(",", "")), query


def test_a_picture_is_upright_and_then_comes_from_the_cache(project, client, stand_in, service):
    src = listed(client, content="true")["examples"][0]["contents"][0]["src"]
    picture = client.get(src).data
    assert Image.open(io.BytesIO(picture)).size == (480, 640)
    assert Image.open(io.BytesIO(client.get(f"{src}&size=large").data)).size == (600, 800)
    stand_in.files, project.tasks = lambda path: None, {}
    assert listed(client, content="true")["examples"][0]["contents"][0]["src"] == src
    assert client.get(src).data == picture
    forget(service, 1, keep_webhook=True)
    assert not list(service.environment.data_dir.glob("cache/*/*"))


def test_a_file_that_cannot_be_shown_has_its_cause(project, client, stand_in, monkeypatch):
    def cause(task):
        return client.get(f"{API}/tasks/{task}/picture").json["error"]

    assert cause(4) == "4.jpg of task 4 cannot be fetched: the answer is 404."
    assert "no picture for task 99" in cause(99)
    monkeypatch.setattr(media, "LARGEST_FILE", 1 << 20)
    stand_in.files = lambda path: b"text" * (10 if path.endswith("1.jpg") else 1 << 19)
    assert "not an image" in cause(1)
    assert "larger than 1 MB" in cause(2)


def test_another_address_is_left_to_the_browser(service, stand_in, client):
    with StandIn() as elsewhere:
        asked = []
        elsewhere.files = asked.append
        addresses = [f"{elsewhere.url}/data/upload/1/a.jpg", "javascript:alert(1)"]
        made = [pictured(task(n, [box()], []), one) for n, one in enumerate(addresses, 1)]
        connected(service, stand_in, made)
        second, first = (e["contents"][0] for e in listed(client, content="true")["examples"])
        assert (first["src"], second.get("src")) == (addresses[0], None)
        assert client.get(f"{API}/tasks/1/picture").status_code == 404
        assert not asked


def test_the_outlines_are_listed_while_label_studio_is_down(project, client, stand_in):
    stand_in.respond = lambda call: (502, {}, {})
    example = listed(client, content="true")["examples"][0]
    assert len(example["panels"][0]["shapes"]) == 2
    assert "502" in example["contents"][0]["problem"]
    assert client.get(f"{API}/corrections.jsonl").status_code == 503


def test_json_lines_hold_both_sides_as_saved_and_mark_the_auto_accepted(project, client):
    found = lines(client)
    assert {task: line["auto_accepted"] for task, line in found.items()} == {
        1: False, 2: False, 3: False, 4: False, 5: True,
    }  # fmt: skip
    line, saved = found[3], TASKS[2]
    assert line["data"] == saved["data"]
    assert line["prelabel"] == saved["predictions"][0]["result"]
    assert line["final"] == saved["annotations"][0]["result"]
    assert line["outcomes"]["class_changed"] == 1
    assert list(line["regions"][0].values()) == ["class_changed", "a", "a", "car", "dog", 0.99]
    assert list(lines(client, outcome="deleted")) == [2]

    project.tasks[3]["predictions"] = []
    assert lines(client)[3]["prelabel"][0]["value"]["rectanglelabels"] == ["car"]


def test_eval_tasks_never_go_into_json_lines(project, client, service):
    add_eval_set(service, 1)
    with service.database.write() as connection:
        member = {"project_id": 1, "number": 1, "task_id": 2, "in_training": True}
        connection.execute(evalsets.members.insert(), member)
    assert sorted(lines(client)) == [1, 3, 4, 5]
    refused = client.post(f"{API}/corrections/tab?outcome=deleted")
    assert "no tab to make" in refused.json["error"]
