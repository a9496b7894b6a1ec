"""The ways in which Headstart reaches its users: a wheel, a git URL, Compose and the demo."""

import json
import os
import re
import shlex
import shutil
import subprocess
import sys
import sysconfig
import zipfile
from urllib.parse import urlsplit

import pytest

from headstart.cli import headstart
from tests.support.build import box, task
from tests.support.real_parts import ROOT, require

DOCKERFILE = (ROOT / "Dockerfile").read_text()


def run(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture
def uv():
    path = os.pathsep.join([sysconfig.get_path("scripts"), os.environ["PATH"]])
    return require(shutil.which("uv", path=path), "needs uv, which `make test` installs")


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_installed_outside_the_checkout_it_scores_an_export(uv, tmp_path, source):
    if source == "wheel":
        run(uv, "build", "--wheel", "--out-dir", tmp_path, ROOT)
        (package,) = tmp_path.glob("*.whl")
    else:
        require((ROOT / ".git").exists(), "needs a git checkout")
        package = f"git+{ROOT.as_uri()}"
    programs = tmp_path / "venv" / "bin"
    run(uv, "venv", "--python", sys.executable, programs.parent)
    pins = ROOT / "requirements" / "run.txt"
    run(uv, "pip", "install", "--python", programs / "python", "--constraints", pins, package)

    (tmp_path / "export.json").write_text(json.dumps([task(1, [box()], [box(), box(60)])]))
    variables = {"HEADSTART_DATA_DIR": str(tmp_path / "data")}

    def installed(*arguments):
        return run(programs / "headstart", *arguments, cwd=tmp_path, env=variables)

    report = json.loads(installed("score", "export.json", "--json", "--html", "report.html"))
    assert report["summary"]["score"] == 0.5
    assert report["verdict"]["headline"] in (tmp_path / "report.html").read_text()
    with zipfile.ZipFile(ROOT / "tests" / "upgrade" / "released.zip") as archive:
        installed("restore", archive.extract("headstart.backup", tmp_path))
    assert "/login?key=" in installed("login")  # the migrations came along


@pytest.mark.parametrize("python", ["3.11", "3.13"])
@pytest.mark.parametrize(
    "platform",
    [
        "x86_64-manylinux_2_28",
        "aarch64-manylinux_2_28",
        "x86_64-apple-darwin",
        "aarch64-apple-darwin",
        "x86_64-pc-windows-msvc",
    ],
)
def test_every_pin_has_a_wheel(uv, platform, python):
    target = "--python-platform", platform, "--python-version", python, "--only-binary", ":all:"
    variables = os.environ | {"MACOSX_DEPLOYMENT_TARGET": "13.0"}
    needs = "pyproject.toml", "requirements/run.txt"
    run(uv, "pip", "compile", *target, *needs, cwd=ROOT, env=variables)


def services(*profile, settings=os.devnull):
    compose = require(shutil.which("docker-compose"), "needs docker-compose on the PATH")
    config = run(compose, "--env-file", settings, *profile, "config", "--format", "json", cwd=ROOT)
    return json.loads(config)["services"]


def test_the_compose_recipe_in_the_docs_names_only_what_it_starts(tmp_path):
    page = (ROOT / "docs" / "setup.md").read_text()
    settings, options = re.search(r"<<END\n(.*)END\ndocker compose (.*?)up", page, re.S).groups()
    (tmp_path / ".env").write_text(settings)
    started = services(*options.split(), settings=tmp_path / ".env")
    for name in ("service", "worker"):
        hosts = {*started, *(re.split("[=:]", host)[0] for host in started[name]["extra_hosts"])}
        for variable in ("LABEL_STUDIO_URL", "REDIS_URL"):
            assert urlsplit(started[name]["environment"][variable]).hostname in hosts
    # Label Studio, on the host, must reach the webhook through the published port.
    (port,) = started["service"]["ports"]
    webhook = started["service"]["environment"]["HEADSTART_INTERNAL_URL"]
    assert webhook == f"http://localhost:{port['published']}"


def test_compose_is_valid_and_its_commands_exist():
    default = services()
    assert default.keys() == {"service", "worker", "redis"}
    for profile in ("label-studio", "postgres"):
        assert services("--profile", profile).keys() - default.keys() == {profile}
    for name in ("service", "worker"):
        _, command, *arguments = default[name]["command"]
        headstart.commands[command].make_context(command, arguments)


def test_the_image_copies_what_exists_and_runs_as_a_user():
    lines = [
        shlex.split(line) for line in DOCKERFILE.splitlines() if line.startswith(("COPY", "USER"))
    ]
    copied = [
        name
        for line in lines
        if line[0] == "COPY" and "--from=build" not in line
        for name in line[1:-1]
    ]
    allowed = (ROOT / ".dockerignore").read_text().split()
    assert all((ROOT / name).exists() and f"!{name}" in allowed for name in copied)
    assert lines[-1] == ["USER", "headstart"]


def test_the_demo_learns_restarts_and_levels_off(deployment):
    deployment.variables["REDIS_URL"] = "redis://127.0.0.1:1"  # the demo must leave it alone
    report = deployment.json("demo")
    assert "Simulated" in report["project"]["title"]
    assert [session["session"] for session in report["sessions"]] == [1, 2, 3]
    assert report["newest_session"] == 2  # the third is the challenger's
    first, *_, last = (point for point in report["points"] if point["session"] < 3)
    assert last["score"] > first["score"] + 0.3
    assert report["trend"]["state"] == "plateau"
    assert report["report_id"] in (deployment.folder / "headstart-demo.html").read_text()
    assert not (deployment.folder / "data").exists()
