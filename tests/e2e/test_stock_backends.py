"""Backends on label-studio-ml behind the gateway, with the real Label Studio."""

import time
from contextlib import closing

import pytest

from headstart.core.backend import backend_of, route_of, set_up
from headstart.core.service import Service
from headstart.environment import Environment
from headstart.gateway.challenger_status import promoted_route
from headstart.gateway.relay import Relay
from headstart.labelstudio.backend import BackendClient
from headstart.store import backend_versions
from tests.support.build import BOX_CONFIG, at, box, outcomes
from tests.support.ml_backend import as_opened, asked, makers_backend
from tests.support.real_parts import wait_for


class Site:
    def __init__(self, label_studio, deployment, folder):
        self.call, self.deployment, self.folder = label_studio.call, deployment, folder
        self._label_studio = label_studio
        deployment.variables |= label_studio.variables | {"HEADSTART_PROBE_SECONDS": "0.5"}

    def create(self, tasks):
        data = [{"data": {"image": f"{n}.png"} | more} for n, more in enumerate(tasks)]
        self.project, self.tasks = self._label_studio.create_project(BOX_CONFIG, data)

    def backend(self, name, *, renames=False, weights=5):
        folder = self.folder / name
        (folder / ("models" if renames else "")).mkdir(parents=True)
        (folder / "weights").write_text(str(weights))
        backend = self.deployment.enter_context(makers_backend(folder, name, "secret"))
        backend.address, backend.folder = backend.url.replace("://", f"://{name}:secret@"), folder
        return backend

    def run(self, command, *more, status=0):
        return self.deployment.run(command, self.project, *more, status=status)

    def label_next(self, final=lambda regions: regions):
        """Takes the next task of the stream, and returns the prediction that it opened with."""
        task = self.call("GET", f"projects/{self.project}/next/")
        opened = next(iter(task["predictions"]), None)
        annotation = {"result": final(as_opened(opened) if opened else []), "lead_time": 5}
        annotation["parent_prediction"] = opened and opened["id"]
        self.call("POST", f"tasks/{task['id']}/annotations/", annotation)
        return opened

    def probed(self):
        """Waits for a round that began after now."""
        began = time.time()
        with closing(Service(Environment(self.deployment.variables))) as service:

            def done():
                self.call("POST", f"ml/{self.attached()['id']}/train")  # labeling goes on
                with service.database.read() as connection:
                    found = backend_versions.stretches_from(connection, self.project, time.time())
                return found and found[-1].until > began

            wait_for(done, what=self.deployment.log)

    def rules_read(self):
        """Waits until the gateway goes by the stored route, which its copy on disk shows."""
        with closing(Service(Environment(self.deployment.variables))) as service:
            route = route_of(service, self.project)
        wait_for(lambda: Relay(service.environment).rules[self.project].route == route)

    def attached(self):
        return self.call("GET", "ml/", project=self.project)[0]


@pytest.fixture
def site(label_studio, deployment, tmp_path):
    return Site(label_studio, deployment, tmp_path)


@pytest.mark.parametrize("renames", [False, True])
def test_versions_follow_the_answers_and_misses_count(site, deployment, renames):
    site.create([{}, {}, {"bare": 1}, {}, {}, {}])
    backend = site.backend("model", renames=renames)
    deployment.serve()
    site.run("connect", "--ml-backend", backend.address, "--blind-share", 0)
    names = set()
    for _ in range(4):
        opened = site.label_next(lambda regions: regions or [box()])
        names.add(opened and opened["model_version"])
        time.sleep(1.1 * renames)  # its names are whole seconds
        site.probed()
    (backend.folder / "weights").write_text("20")
    site.probed()
    for _ in range(2):
        names.add(site.label_next()["model_version"])

    def versions(report):
        return [row["images"] for row in report["by_version"]]

    report = deployment.report_when(site.project, lambda report: versions(report) == [4, 2])
    assert outcomes(report) == {"kept": 10, "missed": 1}
    assert len(names - {None}) > 2 if renames else names == {None, "INITIAL"}
    assert renames or report["current"]["version"] == "INITIAL (revision 2)"


def test_eval_scoring_leaves_a_backend_its_access_token(site, deployment):
    site.create([{}])
    backend = site.backend("model")
    site.call("POST", "ml/", {"project": site.project, "url": backend.address})
    with closing(Service(Environment(deployment.variables))) as service:
        client = BackendClient(backend_of(service, site.project), site.project, at(0), BOX_CONFIG)
        assert set_up(service, site.project, client) == "INITIAL"
        assert len(client.predict(asked(1)).result) == 2
    assert (backend.folder / "token").read_text()


def test_two_backends_share_the_tasks_until_one_is_promoted(site, deployment):
    site.create([{}] * 24)
    champion, challenger = site.backend("old", weights=25), site.backend("new", renames=True)
    site.call("POST", "ml/", {"project": site.project, "url": champion.address})

    def state():
        hooks = site.call("GET", "webhooks/", project=site.project)
        return site.attached()["url"], [(hook["url"], hook["is_active"]) for hook in hooks]

    def fix(regions):
        return [box(5, width=15, height=25), regions[1]]

    before = state()
    deployment.serve()
    both = "--ml-backend", champion.address, "--blind-share", 0, "--challenger"
    assert "needs a login" in site.run("connect", *both, challenger.url, status=2).stderr
    assert "cannot be both" in site.run("connect", *both, champion.address, status=2).stderr
    done = site.run("connect", *both, challenger.address, "--challenger-wait", 30)
    assert "gets 50% of tasks" in done.stdout
    assert "secret" not in done.stdout

    opened = [site.label_next(fix) for _ in range(20)]
    theirs = sum(one["result"][0]["value"]["x"] == 5 for one in opened)
    assert {one["model_version"] for one in opened} == {"INITIAL"}
    assert 0 < theirs < 20
    report = deployment.report_when(
        site.project,
        lambda report: (
            report["comparison"]["challenger"]["images"] == theirs
            and report["comparison"]["champion"]["images"] == 20 - theirs
        ),
    )
    comparison = report["comparison"]
    assert comparison["champion"]["score"] == report["current"]["score"] == pytest.approx(1 / 3)
    assert comparison["challenger"]["score"] == pytest.approx(1)
    wait_for(lambda: len(champion.events()) == len(challenger.events()) == 20)

    assert "now gets all tasks" in site.run("promote").stdout
    site.run("cutoff", "--class", "car=0.7")
    site.rules_read()
    assert [site.label_next()["result"][0]["value"]["x"] for _ in range(2)] == [5, 5]
    wait_for(lambda: len(challenger.events()) == 22)
    assert len(champion.events()) == 20
    site.run("cutoff", "--off", "0.9")
    site.rules_read()
    assert site.label_next(lambda regions: [box(5, width=15, height=25)])["result"] == []
    report = deployment.report_when(site.project, lambda r: r["cutoffs"]["applied"]["hidden"] == 2)
    assert report["cutoffs"]["applied"]["hidden_labeled"] == 1
    site.run("disconnect")
    assert state() == before

    with closing(Service(Environment(deployment.variables))) as service:
        for backend, number in ((challenger, 2), (champion, 1)):
            site.run("connect", "--ml-backend", backend.address)
            route, promoted = route_of(service, site.project), promoted_route(service, site.project)
            assert (route.backend_number, bool(promoted)) == (number, backend is challenger)
