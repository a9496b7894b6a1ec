import json
import threading
from concurrent.futures import ThreadPoolExecutor

from redis import Redis
from rq import Worker

from headstart.demo.stand_in import created_webhook
from headstart.labelstudio.reads import LISTED_AT_ONCE
from tests.support.deployment import TOKEN, WEBHOOK_SECRET, on_postgresql
from tests.support.faulty import selected
from tests.support.projects import AS_LABEL_STUDIO, kept
from tests.support.real_parts import wait_for


@on_postgresql
def test_four_workers_score_each_change_once_and_a_backfill_holds_up_nobody(
    deployment, stand_in, redis_url
):
    deployment.variables |= stand_in.variables | {"REDIS_URL": redis_url}
    deployment.variables["HEADSTART_SWEEP_SECONDS"] = "3600"
    for number in range(4):  # they share nothing but PostgreSQL and Redis
        deployment.variables["HEADSTART_DATA_DIR"] = str(deployment.folder / f"machine-{number}")
        deployment.start("worker")
    deployment.serve("--processes", "2")
    wait_for(lambda: Worker.count(Redis.from_url(redis_url)) == 4, 180, deployment.log)
    large, *live = (stand_in.add_project(f"Generated {number}") for number in range(4))
    large.put(map(kept, range(1, 2 * LISTED_AT_ONCE + 1)))

    def send(body):
        answer = deployment.http.post("/webhook", json=body, headers=AS_LABEL_STUDIO)
        # On a busy machine the answer can be due before the write, which still goes on.
        assert answer.is_success or "not stored in time" in answer.text, answer.text

    def submit(id_):
        project = live[id_ % len(live)]
        project.put([kept(id_)])
        body = created_webhook(project, project.tasks[id_])
        send(body)

    for project in live:
        deployment.run("connect", project.id)
    stuck, released = threading.Event(), threading.Event()
    deployment.callback(released.set)
    stand_in.fault = lambda call: 900 in selected(call) and (stuck.set(), released.wait())[0]
    # A project's first webhook connects it, so here the workers do all of the backfill.
    first = created_webhook(large, large.tasks[1])
    send(first)
    assert stuck.wait(180)

    submitted = range(10_001, 10_301)
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(submit, submitted))
    for project in live:
        deployment.report_when(project.id, lambda report: report["summary"]["kept"] == 100)
    assert deployment.report(large.id)["summary"]["kept"] < 900

    released.set()
    deployment.report_when(large.id, lambda r: r["summary"]["kept"] == len(large.tasks), 180)
    assert sorted(stand_in.fetched()) == [*large.tasks, *submitted]
    log = deployment.log()
    assert {json.loads(line)["level"] for line in log.splitlines()} == {"info"}, log
    assert TOKEN not in log
    assert WEBHOOK_SECRET not in log
