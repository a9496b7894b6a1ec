"""Headstart as its users run it: real processes that share a data directory."""

import json
import os
import subprocess
import sys
from contextlib import ExitStack

import httpx
import pytest

from headstart.demo.run import is_up
from tests.support.real_parts import free_port, running, wait_for

TOKEN, WEBHOOK_SECRET = "token-for-tests", "webhook-secret-for-tests"
COMMAND = [sys.executable, "-m", "headstart"]

on_both_databases = pytest.mark.parametrize("database_url", ["sqlite", "postgresql"], indirect=True)
on_postgresql = pytest.mark.parametrize("database_url", ["postgresql"], indirect=True)


def base_variables(folder):
    return {
        "HEADSTART_DATA_DIR": str(folder / "data"),
        "HEADSTART_TOKEN": TOKEN,
        "HEADSTART_WEBHOOK_SECRET": WEBHOOK_SECRET,
    }


class Deployment(ExitStack):
    def __init__(self, folder, variables=None):
        super().__init__()
        self.folder, self.port = folder, free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self.variables = base_variables(folder) | {"HEADSTART_PUBLIC_URL": self.url}
        self.variables |= variables or {}
        headers = {"Authorization": f"Bearer {TOKEN}"}
        self.http = self.enter_context(
            httpx.Client(base_url=self.url, headers=headers, trust_env=False, timeout=60)
        )

    def run(self, *arguments, status=0, **options):
        done = subprocess.run(
            [*COMMAND, *map(str, arguments)],
            env=os.environ | self.variables,
            cwd=self.folder,
            capture_output=True,
            text=True,
            timeout=600,
            **options,
        )
        assert done.returncode == status, done.stdout + done.stderr
        return done

    def json(self, *arguments):
        return json.loads(self.run(*arguments, "--json").stdout)

    def start(self, *arguments):
        log = self.folder / "headstart.log"
        return self.enter_context(
            running([*COMMAND, *arguments], log, env=os.environ | self.variables)
        )

    def serve(self, *arguments):
        process = self.start("serve", "--port", str(self.port), *arguments)
        wait_for(lambda: process.poll() is not None or is_up(self.url), 300, self.log)
        assert process.poll() is None, self.log()
        return process

    def log(self):
        return (self.folder / "headstart.log").read_text()

    def report(self, project, **query):
        response = self.http.get(f"/api/projects/{project}/report", params=query)
        return response.raise_for_status().json()

    def report_when(self, project, condition, seconds=60):
        return wait_for(
            lambda: condition(report := self.report(project)) and report,
            seconds,
            what=lambda: f"{self.report(project)}\n{self.log()}",
        )
