"""A stand-in for the few routes of Label Studio that Headstart calls, on loopback.

The demo, the tests and the benchmarks use it. A test holds its replies against the real ones.
"""

import re
import threading
from collections.abc import Callable, Iterable, Mapping
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import count
from operator import eq, gt, itemgetter
from typing import Any, NamedTuple, Self
from urllib.parse import parse_qsl, urlsplit

import msgspec

from headstart.errors import UnavailableError
from headstart.text import Json

StatusAndBody = tuple[int, Any]

API_KEY = "stand-in"
_NOT_FOUND: StatusAndBody = 404, {"detail": "Not found."}
_WEBHOOK_ONLY = ("prediction", "unique_id")
_OPERATORS: dict[str, Callable[[Any, Any], bool]] = {
    "greater": gt,
    "equal": eq,
    "in": lambda value, ends: ends["min"] <= value <= ends["max"],
}
_DERIVED: dict[str, Callable[[Json], Any]] = {
    "total_annotations": lambda task: len(task["annotations"]) and _done(task),
    "cancelled_annotations": lambda task: len(task["annotations"]) and _skips(task),
    "draft_exists": lambda task: bool(task.get("drafts")),
    "locks": lambda task: task.get("locks", 0),
}


class SeenRequest(NamedTuple):
    method: str
    path: str
    query: dict[str, str]
    body: Any
    authorization: str | None


def stamp(moment: datetime | None = None) -> str:
    return (moment or datetime.now(UTC)).strftime("%Y-%m-%dT%H:%M:%S.%fZ")


@dataclass
class StandInProject:
    id: int
    title: str
    controls: list[str] = field(default_factory=list)
    created_at: str = field(default_factory=stamp)
    tasks: dict[int, Json] = field(default_factory=dict)

    def put(self, tasks: Iterable[Json]) -> None:
        """Adds or replaces tasks with no webhook, as an import does."""
        for task in tasks:
            self.tasks[task["id"]] = {
                "annotations": [],
                "predictions": [],
                **task,
                "updated_at": stamp(),
            }


class StandIn:
    def __init__(self) -> None:
        self.projects: dict[int, StandInProject] = {}
        self.users: list[Json] = []
        self.files: Callable[[str], bytes | None] = lambda path: None  # under /data/
        self.webhooks: dict[int, Json] = {}
        self.tabs: dict[int, Json] = {}
        self.backends: list[Json] = []  # as its API lists them
        self.backends_running = ExitStack()  # stopped with it
        self._webhook_ids, self._tab_ids = count(1), count(1)
        self._annotation_ids = count(2**30)  # above those that its callers choose
        self._listeners: dict[tuple[int, str], HTTPConnection] = {}  # by thread and host
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _handler(self))
        self.url = f"http://127.0.0.1:{self._server.server_port}"

    def __enter__(self) -> Self:
        threading.Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self.backends_running.close()
        self._server.shutdown()
        self._server.server_close()
        for connection in self._listeners.values():
            connection.close()

    @property
    def variables(self) -> dict[str, str]:
        return {"LABEL_STUDIO_URL": self.url, "LABEL_STUDIO_API_KEY": API_KEY}

    def add_project(self, title: str, controls: Iterable[str] = ()) -> StandInProject:
        project = StandInProject(max(self.projects, default=0) + 1, title, list(controls))
        self.projects[project.id] = project
        return project

    def submit(self, project: StandInProject, task: Json) -> None:
        """Saves the task, and announces its last annotation."""
        project.put([task])
        self._announce(project, created_webhook(project, task))

    def _announce(self, project: StandInProject, event: Json) -> None:
        for hook in list(self.webhooks.values()):
            if hook["project"] == project.id:
                self._send(hook, msgspec.json.encode(event))

    def _send(self, hook: Json, body: bytes) -> None:
        url = urlsplit(hook["url"])
        key = threading.get_ident(), url.netloc
        connection = self._listeners.setdefault(key, HTTPConnection(url.netloc, timeout=60))
        try:
            connection.request("POST", url.path, body, hook["headers"])
            response = connection.getresponse()
        except ConnectionError:  # the listener has closed the connection that was kept
            connection.close()
            connection.request("POST", url.path, body, hook["headers"])
            response = connection.getresponse()
        answer = response.read()
        if response.status != 200:
            raise UnavailableError(f"The webhook got {response.status}: {answer.decode()}")

    def respond(self, call: SeenRequest) -> tuple[int, Any, Mapping[str, str]]:
        """Returns the status, body and headers. Tests override it to make faults."""
        return *self.answer(call.method, call.path, call.query, call.body), {}

    def answer(self, method: str, path: str, query: dict[str, str], body: Any) -> StatusAndBody:
        if path.startswith("/data/") and (content := self.files(path)):
            return 200, msgspec.Raw(content)
        found = re.fullmatch(r"/api/(?:dm/)?(\w+)/(?:(\d+)/)?(\w*)/?", path)
        resource, id_, part = found.groups("0") if found else ("", "0", "")
        match method, resource, part:
            case "GET", "users", "":
                return 200, self.users
            case "GET", "projects", "" if project := self.projects.get(int(id_)):
                return 200, _details(project)
            case _, "tasks", "annotations" | "drafts":
                for project in self.projects.values():
                    if task := project.tasks.get(int(id_)):
                        return self._of_task(project, task, part, body)
            case "GET", "tasks", "" if project := self.projects.get(int(query.get("project", 0))):
                return 200, _task_list(project, query)
            case "DELETE", "annotations", "":
                return self._delete_annotation(int(id_))
            case _, "webhooks", "":
                return self._webhook(method, int(id_), body)
            case "GET", "ml" | "views", "":
                every = self.backends if resource == "ml" else list(self.tabs.values())
                return 200, [one for one in every if str(one["project"]) == query.get("project")]
            case "DELETE", "views", "" if self.tabs.pop(int(id_), None):
                return 204, None
            case "POST" | "PUT", "views", "":
                tab = int(id_) or next(self._tab_ids)
                self.tabs[tab] = body | {"id": tab}
                return 200, self.tabs[tab]
        return _NOT_FOUND

    def _of_task(self, project: StandInProject, task: Json, part: str, new: Any) -> StatusAndBody:
        if new and part == "annotations":
            made = new | {"id": next(self._annotation_ids), "created_at": stamp()}
            self.submit(project, task | {part: [*task[part], made]})
            return 201, made
        shown = (one for one in task.get(part, ()) if not one.get("was_cancelled"))
        return 200, [one | {"project": project.id} for one in shown]

    def _delete_annotation(self, id_: int) -> StatusAndBody:
        for project in self.projects.values():
            for task in list(project.tasks.values()):
                others = [one for one in task["annotations"] if one["id"] != id_]
                if len(others) < len(task["annotations"]):
                    project.put([task | {"annotations": others}])
                    named = {"project": {"id": project.id}, "annotations": [{"id": id_}]}
                    self._announce(project, named | {"action": "ANNOTATIONS_DELETED"})
                    return 204, None
        return _NOT_FOUND

    def _webhook(self, method: str, id_: int, body: Any) -> StatusAndBody:
        if method == "GET":
            return 200, list(self.webhooks.values())
        if method == "DELETE":
            return (204, None) if self.webhooks.pop(id_, None) else _NOT_FOUND
        id_ = id_ or next(self._webhook_ids)
        self.webhooks[id_] = self.webhooks.get(id_, {}) | body | {"id": id_, "updated_at": stamp()}
        return 200, self.webhooks[id_]


def created_webhook(project: StandInProject, task: Json) -> Json:
    return {
        "action": "ANNOTATION_CREATED",
        "annotation": task["annotations"][-1] | {"task": task["id"], "project": project.id},
        "project": {"id": project.id, "title": project.title},
        "task": {"id": task["id"], "data": task.get("data", {})},
    }


def _details(project: StandInProject) -> Json:
    return {
        "id": project.id,
        "title": project.title,
        "created_at": project.created_at,
        "task_number": len(project.tasks),
        "label_config": "<View>{}</View>".format(
            "".join(f'<Labels name="{name}" toName="image"/>' for name in project.controls)
        ),
        "parsed_label_config": {name: {} for name in project.controls},
    }


def _task_list(project: StandInProject, params: dict[str, str]) -> Json:
    query = msgspec.json.decode(params["query"])
    ids = query.get("selectedItems", {}).get("included") or project.tasks
    tasks = list(filter(None, map(project.tasks.get, sorted(ids))))
    for condition in query.get("filters", {}).get("items", ()):
        column, value = condition["filter"].rpartition(":")[2], condition["value"]
        fits, read = _OPERATORS[condition["operator"]], _DERIVED.get(column, itemgetter(column))
        tasks = [task for task in tasks if fits(read(task), value)]
    if query.get("ordering") == ["-tasks:updated_at"]:
        tasks.sort(key=itemgetter("updated_at"), reverse=True)
    shown = _whole if params.get("fields") == "all" else _brief
    return {
        "total": len(tasks),
        "total_predictions": sum(map(len, map(itemgetter("predictions"), tasks))),
        "tasks": [shown(task) for task in tasks[: int(params.get("page_size", 100))]],
    }


def _whole(task: Json) -> Json:
    annotations = [
        {key: value for key, value in annotation.items() if key not in _WEBHOOK_ONLY}
        for annotation in task["annotations"]
    ]
    return task | {"annotations": annotations, "total_predictions": len(task["predictions"])}


def _skips(task: Json) -> int:
    return sum(bool(annotation.get("was_cancelled")) for annotation in task["annotations"])


def _done(task: Json) -> int:
    return len(task["annotations"]) - _skips(task)


def _brief(task: Json) -> Json:
    counters = {
        "total_annotations": _done(task),
        "cancelled_annotations": _skips(task),
        "total_predictions": len(task["predictions"]),
    }
    return {"id": task["id"], "updated_at": task["updated_at"], **counters}


def _handler(stand_in: StandIn) -> type[BaseHTTPRequestHandler]:
    class Handler(BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"
        disable_nagle_algorithm = True

        def respond(self) -> None:
            url = urlsplit(self.path)
            sent = self.rfile.read(int(self.headers["Content-Length"] or 0))
            body = msgspec.json.decode(sent) if sent else None
            query = dict(parse_qsl(url.query))
            call = SeenRequest(self.command, url.path, query, body, self.headers["Authorization"])
            status, reply, headers = stand_in.respond(call)
            content = b"" if reply is None else msgspec.json.encode(reply)
            self.send_response(status)
            self.send_header("Content-Type", "application/json")
            self.send_header("Content-Length", str(len(content)))
            for name, value in headers.items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(content)

        def handle(self) -> None:
            with suppress(ConnectionError):  # the caller was stopped meanwhile
                super().handle()

        do_GET = do_POST = do_PUT = do_PATCH = do_DELETE = respond

        def log_message(self, *_: object) -> None:
            pass

    return Handler
