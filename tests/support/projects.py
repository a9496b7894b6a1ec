"""Projects on the stand-in, as a service follows them."""

import json
import time

import msgspec

from headstart.admin import connecting
from headstart.demo.stand_in import created_webhook
from headstart.report.from_store import project_report
from tests.support import build
from tests.support.deployment import WEBHOOK_SECRET

AS_LABEL_STUDIO = {"Authorization": f"Bearer {WEBHOOK_SECRET}"}


def kept(id_, **more):
    return build.task(id_, [build.box()], [build.box()], **more)


def deleted(id_, **more):
    return build.task(id_, [build.box()], [], **more)


def connect(service, project):
    """Returns each count of tasks done, and in all, that the backfill gave."""
    started, counts = time.time(), []
    connecting.connect(service, project.id)
    connecting.backfill(service, project.id, started, lambda _, *both: counts.append(both))
    return counts


def connected(service, stand_in, tasks=()):
    project = stand_in.add_project("Generated", ["label"])
    project.put(tasks)
    connect(service, project)
    return project


def announce(client, body):
    response = client.post("/webhook", json=body, headers=AS_LABEL_STUDIO)
    assert response.status_code == 200, response.text


def submit(client, project, task):
    project.put([task])
    announce(client, created_webhook(project, task))


def deletion(project, what, *ids):
    """The webhook for deleted `tasks` or `annotations`."""
    named = [{"id": id_} for id_ in ids]
    return {"action": f"{what.upper()}_DELETED", "project": {"id": project.id}, what: named}


def report_of(service, project_id):
    return json.loads(msgspec.json.encode(project_report(service, project_id)[0]))


def outcomes_of(service, project):
    return build.outcomes(report_of(service, project.id))


def scored_afresh(project):
    return build.findings(build.score([task for _, task in sorted(project.tasks.items())]))
