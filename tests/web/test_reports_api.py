import csv
import io
from xml.etree import ElementTree

import jsonschema
import pytest
from openapi_spec_validator import validate

from headstart.admin.connecting import connect
from headstart.demo.simulation import Run, simulate
from headstart.web.keys import badge_key
from tests.support.build import box, findings, outcomes, score, task
from tests.support.deployment import TOKEN

REPORT, SETTINGS = "/api/projects/1/report", "/api/projects/1/settings"
TASKS = [
    task(1, [box(score=0.4)], [box(11.5)], "=cmd()"),  # IoU 0.86
    task(2, [box(score=0.8)], [box()], "=cmd()"),
    task(3, None, [box()], lead_time=40),
    {"id": 4},
    {"id": 5},
]


@pytest.fixture
def project(service, stand_in, settle):
    made = stand_in.add_project("Belt")
    made.put(TASKS)
    connect(service, made.id)
    settle()
    return made


def rows(response):
    return list(csv.DictReader(io.StringIO(response.data.decode("utf-8-sig"))))


@pytest.mark.parametrize(
    "settings", [{}, {"iou_min": 0.5, "iou_perfect": 0.7, "confidence_threshold": 0.5, "t1": 0.3}]
)
def test_the_service_and_a_file_give_the_same_report(service, stand_in, settle, client, settings):
    tasks = list(simulate((Run(1100, 0.2, 0.7, 200),)))
    stand_in.add_project("Simulated").put(tasks)
    connect(service, 1)
    settle()
    settings = settings | {"remaining": 100}
    stand_in.projects.clear()  # other thresholds need no new fetch
    served, from_file = client.get(REPORT, query_string=settings).json, score(tasks, **settings)
    assert findings(served) == findings(from_file)
    for key in ("time", "by_labeler", "class_changes"):
        assert served[key] == from_file[key]
    assert served["confidence"]["what_if"] == from_file["confidence"]["what_if"]
    assert served["confidence"]["regions"]["auc"] == from_file["confidence"]["regions"]["auc"]
    assert [i["panels"] for i in served["most_corrected"]] == [
        i["panels"] for i in from_file["most_corrected"]
    ]


def test_settings_come_from_the_request_then_the_project_then_the_defaults(project, client):
    assert outcomes(client.get(REPORT).json) == {"kept": 1, "adjusted": 1}
    assert client.put(SETTINGS, json={"iou_perfect": 0.8}).json["iou_perfect"] == 0.8
    assert outcomes(client.get(REPORT).json) == {"kept": 2}
    assert outcomes(client.get(f"{REPORT}?iou_perfect=0.95").json) == {"kept": 1, "adjusted": 1}
    assert client.patch(SETTINGS, json={"t1": 0.2}).json["iou_perfect"] == 0.8
    assert client.put(SETTINGS, json={"t1": 0.2}).json["iou_perfect"] == 0.9


@pytest.mark.parametrize("body", ['{"iou_min": 7}', "[", '{"t2": 0.1}', '{"by_hand_project": 9}'])
def test_bad_settings_are_refused_and_harm_nothing(project, client, body):
    saved = client.put(SETTINGS, json={"t1": 0.5}).json
    assert client.patch(SETTINGS, data=body).status_code == 400
    assert client.get(SETTINGS).json == saved


@pytest.mark.parametrize(
    "body", [{"horizon": "\ud800"}, {"version_pattern": "(?P<session>\ud800)"}]
)
def test_half_a_character_is_never_saved(project, client, body):
    assert client.patch(SETTINGS, json=body).status_code == 400
    assert client.get(REPORT).status_code == 200


@pytest.mark.parametrize("project_id", [0, 2, 2**31, 2**63])
def test_every_route_of_an_unknown_project_answers_404(project, client, project_id):
    rules = client.application.url_map.iter_rules()
    own = [
        rule.rule for rule in rules if rule.arguments == {"project_id"} and "GET" in rule.methods
    ]
    paths = [rule.replace("<int:project_id>", str(project_id)) for rule in own]
    assert {path: client.get(path).status_code for path in paths} == dict.fromkeys(paths, 404)
    assert len(paths) > 10


def test_a_threshold_in_the_request_wins_over_a_saved_one_in_its_way(project, client):
    client.put(SETTINGS, json={"t1": 0.5, "t2": 0.6})
    confidence = client.get(f"{REPORT}?t1=0.7").json["confidence"]
    assert (confidence["t1"], confidence["t2"]) == (0.7, 0.7)


@pytest.mark.parametrize(
    ("path", "status", "cause"),
    [
        (f"{REPORT}?iou_min=2", 400, "iou_min must be"),
        (f"{REPORT}?iou-min=0.2", 400, "Did you mean iou_min"),
        (f"{REPORT}?iou_min=0.2&iou_min=0.4", 400, "twice"),
        ("/api/projects/9/report", 404, "headstart connect 9"),
        (f"/api/projects/{10**30}/report", 404, "not connected"),
        ("/api/reports/abc", 404, "No report"),
    ],
)
def test_errors_say_why(project, client, path, status, cause):
    response = client.get(path)
    assert response.status_code == status
    assert cause in response.json["error"]


def test_the_service_knows_how_many_images_are_left(project, client):
    time = client.get(REPORT).json["time"]
    assert (time["on_images"], time["saved_seconds"]) == (2, 60)


def test_another_project_as_the_by_hand_baseline(project, service, stand_in, settle, client):
    stand_in.add_project("By hand").put(
        [task(11, None, [box()], lead_time=100), task(12, [box()], [box()])]
    )
    connect(service, 2)
    settle()
    client.put(SETTINGS, json={"by_hand_project": 2})
    assert client.get(REPORT).json["time"]["by_hand_seconds"] == 100


def test_a_kept_report_never_changes(project, client, settle):
    kept = client.post("/api/projects/1/reports?iou_perfect=0.8")
    project.put([task(4, [box()], [])])
    settle(sweep=True)
    assert client.get(REPORT).json["summary"]["images"] == 3
    assert client.get(f"/api/reports/{kept.json['report_id']}").data == kept.data
    assert "100%" in client.get(f"/reports/{kept.json['report_id']}").text


def test_csv_keeps_text_as_text(project, client):
    images = rows(client.get("/api/projects/1/images.csv"))
    assert [(row["task"], row["status"], row["score"]) for row in images] == [
        ("1", "compared", "0.5"),
        ("2", "compared", "1.0"),
        ("3", "no_prediction", ""),
    ]
    assert images[0]["model_version"] == "'=cmd()"
    points = rows(client.get("/api/projects/1/points.csv?images_per_point=1"))
    assert [row["score"] for row in points] == ["0.5", "1.0"]
    inter = rows(client.get("/api/projects/1/inter.csv?t1=0.3&t2=0.5"))
    assert [(row["task"], row["url"].split("/", 3)[3]) for row in inter] == [
        ("1", "projects/1/data?task=1")
    ]


def test_the_badges_key_opens_that_badge_and_nothing_else(project, client):
    anonymous, key = client.application.test_client(), badge_key(TOKEN, 1)
    badge = ElementTree.fromstring(anonymous.get(f"/api/projects/1/badge.svg?key={key}").data)
    assert badge.get("aria-label") == "prelabels: high 75%"
    for path in (
        "/api/projects/1/badge.svg",
        f"/api/projects/2/badge.svg?key={key}",
        f"{REPORT}?key={key}",
    ):
        assert anonymous.get(path).status_code == 401


def test_openapi_describes_every_api_route_and_the_real_report(project, client):
    document = client.get("/api/openapi.json").json
    validate(document)
    routes = {
        rule.rule
        for rule in client.application.url_map.iter_rules()
        if rule.rule.startswith("/api/")
    }
    assert len(routes) == len([path for path in document["paths"] if path.startswith("/api/")])
    report = {"$ref": "#/components/schemas/Report", "components": document["components"]}
    jsonschema.validate(client.get(REPORT).json, report)


def test_an_error_page_sets_commands_as_code_and_keeps_text_as_text(project, client):
    def page(path):
        return client.get(path, headers={"Accept": "text/html"}).text

    assert "<code>headstart connect 9</code>" in page("/projects/9")
    assert "`&lt;b&gt;`" in page("/projects/1?iou_min=`<b>`")


@pytest.mark.parametrize("path", ["eval/tasks/1/decision", "accept", "accept/tab", "next"])
@pytest.mark.parametrize("body", [b'{"reviewer": "\xff"}', b"[" * 3000, b'{"keep": []}'])
def test_a_broken_body_is_bad_input(project, client, path, body):
    assert client.post(f"/api/projects/{project.id}/{path}", data=body).status_code == 400
