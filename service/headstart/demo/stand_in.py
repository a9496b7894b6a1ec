"""A stand-in for the few routes of Label Studio that Headstart calls, on loopback.

The demo, the tests and the benchmarks use it. A test holds its replies against the real ones.
"""

import re
import threading
from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import UTC, datetime
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import count
from typing import Any, Self
from urllib.parse import parse_qsl, urlsplit

import httpx
import msgspec

Json = dict[str, Any]
Reply = tuple[int, Any]

API_KEY = "stand-in"
_NOT_FOUND: Reply = 404, {"detail": "Not found."}
_WEBHOOK_ONLY = ("prediction", "unique_id")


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
        self.webhooks: dict[int, Json] = {}
        self._webhook_ids = count(1)
        self._http = httpx.Client(trust_env=False)
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _handler(self))
        self.url = f"http://127.0.0.1:{self._server.server_port}"

    def __enter__(self) -> Self:
        threading.Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self._server.shutdown()
        self._server.server_close()
        self._http.close()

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
        for hook in list(self.webhooks.values()):
            if hook["project"] == project.id:
                body = msgspec.json.encode(created_webhook(project, task))
                self._http.post(
                    hook["url"], content=body, headers=hook["headers"]
                ).raise_for_status()

    def answer(self, method: str, path: str, query: dict[str, str], body: Any) -> Reply:
        found = re.fullmatch(r"/api/(\w+)/(?:(\d+)/)?(\w*)/?", path)
        resource, id_, part = found.groups("0") if found else ("", "0", "")
        match method, resource, part:
            case "GET", "users", "":
                return 200, self.users
            case "GET", "projects", "" if project := self.projects.get(int(id_)):
                config = {name: {} for name in project.controls}  # type: ignore[var-annotated]
                details = {"title": project.title, "created_at": project.created_at}
                return 200, {"id": project.id, **details, "parsed_label_config": config}
            case "GET", "tasks", "annotations":
                for project in self.projects.values():
                    if task := project.tasks.get(int(id_)):
                        return 200, [a | {"project": project.id} for a in task["annotations"]]
            case "GET", "tasks", "" if project := self.projects.get(int(query.get("project", 0))):
                return 200, _task_list(project, query)
            case _, "webhooks", "":
                return self._webhook(method, int(id_), body)
        return _NOT_FOUND

    def _webhook(self, method: str, id_: int, body: Any) -> Reply:
        if method == "GET":
            return 200, list(self.webhooks.values())
        if method == "DELETE":
            return (204, None) if self.webhooks.pop(id_, None) else _NOT_FOUND
        id_ = id_ or next(self._webhook_ids)
        self.webhooks[id_] = self.webhooks.get(id_, {}) | body | {"id": id_}
        return 200, self.webhooks[id_]


def created_webhook(project: StandInProject, task: Json) -> Json:
    return {
        "action": "ANNOTATION_CREATED",
        "annotation": task["annotations"][-1] | {"task": task["id"], "project": project.id},
        "project": {"id": project.id, "title": project.title},
        "task": {"id": task["id"], "data": task.get("data", {})},
    }


def _task_list(project: StandInProject, params: dict[str, str]) -> Json:
    query, every = msgspec.json.decode(params["query"]), project.tasks.copy()
    ids = query.get("selectedItems", {}).get("included") or every
    tasks = [every[id_] for id_ in sorted(ids) if id_ in every]
    for condition in query.get("filters", {}).get("items", ()):
        column = condition["filter"].rpartition(":")[2]
        tasks = [task for task in tasks if task[column] > condition["value"]]
    if query.get("ordering") == ["-tasks:updated_at"]:
        tasks.sort(key=lambda task: task["updated_at"], reverse=True)
    shown = _whole if params.get("fields") == "all" else _brief
    return {
        "total": len(tasks),
        "tasks": [shown(task) for task in tasks[: int(params["page_size"])]],
    }


def _whole(task: Json) -> Json:
    annotations = [
        {key: value for key, value in annotation.items() if key not in _WEBHOOK_ONLY}
        for annotation in task["annotations"]
    ]
    return task | {"annotations": annotations}


def _brief(task: Json) -> Json:
    skips = sum(bool(annotation.get("was_cancelled")) for annotation in task["annotations"])
    counters = {
        "total_annotations": len(task["annotations"]) - skips,
        "cancelled_annotations": skips,
    }
    return {"id": task["id"], "updated_at": task["updated_at"], **counters}


def _handler(stand_in: StandIn) -> type[BaseHTTPRequestHandler]:
    class Handler(BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"
        disable_nagle_algorithm = True

        def respond(self) -> None:
            url, sent = (
                urlsplit(self.path),
                self.rfile.read(int(self.headers["Content-Length"] or 0)),
            )
            body = msgspec.json.decode(sent) if sent else None
            status, reply = stand_in.answer(
                self.command, url.path, dict(parse_qsl(url.query)), body
            )
            content = b"" if reply is None else msgspec.json.encode(reply)
            try:
                self.send_response(status)
                self.send_header("Content-Type", "application/json")
                self.send_header("Content-Length", str(len(content)))
                self.end_headers()
                self.wfile.write(content)
            except ConnectionError:
                self.close_connection = True  # the caller was stopped meanwhile

        do_GET = do_POST = do_PATCH = do_DELETE = respond

        def log_message(self, *_: object) -> None:
            pass

    return Handler
