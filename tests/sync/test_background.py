import threading
from datetime import UTC, datetime

from headstart.admin import doctor
from headstart.environment import Environment
from headstart.evalset import background, creating, sets
from headstart.store.eval_records import EvalSet
from tests.support.projects import connected
from tests.support.real_parts import wait_for


def test_eval_scoring_outlives_an_error_on_taking_its_lock(service, stand_in, deployment):
    project = connected(service, stand_in, [])
    info = EvalSet(number=1, frames=0, seed=0, created_at=datetime.now(UTC), eval_project=2)
    creating.store_set(service, project.id, info, "", [])
    in_the_way = service.environment.data_dir / "locks" / f"eval-scoring-{project.id}.lock"
    in_the_way.mkdir()
    deployment.variables |= stand_in.variables
    deployment.serve()

    def faults():
        findings = doctor.examine(Environment(deployment.variables))
        return [f.detail for f in findings if f.check == "loops" and not f.ok]

    [fault] = wait_for(faults, what=deployment.log)
    assert "eval-scoring" in fault
    assert in_the_way.name in fault
    in_the_way.rmdir()
    wait_for(lambda: sets.find_set(service, project.id).due_at, what=deployment.log)
    wait_for(lambda: not faults())


def test_an_eval_set_whose_calls_hang_holds_up_no_other(service, stand_in):
    asked, released = set(), threading.Event()
    for eval_project in (101, 102):
        info = EvalSet(
            number=1, frames=0, seed=0, created_at=datetime.now(UTC), eval_project=eval_project
        )
        creating.store_set(service, connected(service, stand_in).id, info, "", [])
    stand_in.fault = lambda call: asked.add(threading.get_ident()) or not released.wait()
    try:
        background.start_eval_scoring(service)
        wait_for(lambda: len(asked) == 2, 30)  # both at once, since neither call ends
    finally:
        released.set()
        wait_for(lambda: not any(t.name.startswith("eval-threads-") for t in threading.enumerate()))
