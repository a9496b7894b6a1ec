from datetime import UTC, datetime

from headstart.admin import doctor
from headstart.environment import Environment
from headstart.evalset import creating, sets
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
