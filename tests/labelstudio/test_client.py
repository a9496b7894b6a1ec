import itertools
import socket
import threading
import time
from contextlib import suppress

import jwt
import pytest

from headstart.core.service import Service
from headstart.environment import Environment
from headstart.errors import InputError
from headstart.labelstudio import deadline, reads
from headstart.labelstudio.client import LabelStudio, LabelStudioError
from tests.support.deployment import base_variables
from tests.support.faulty import Faulty, refusal
from tests.support.projects import connected, kept, outcomes_of


def token(type_, seconds=3600, number=0):
    claims = {"token_type": type_, "exp": int(time.time()) + seconds, "jti": str(number)}
    return jwt.encode(claims, "k" * 32)


def test_backfill_under_a_path_prefix_with_tokens_that_run_out(tmp_path, stand_in):
    numbers, uses_left = itertools.count(), {}

    def guard(call):
        path = call.path.removeprefix("/tools/ls")
        if path == call.path:
            return refusal(404)
        if path == "/api/token/refresh/":
            access = token("access", number=next(numbers))
            uses_left[f"Bearer {access}"] = 3
            return 200, {"access": access}, {}
        if not uses_left.get(call.authorization):
            return refusal(401)
        uses_left[call.authorization] -= 1
        return super(Faulty, stand_in).respond(call._replace(path=path))

    stand_in.fault = guard
    variables = {
        "LABEL_STUDIO_URL": f"{stand_in.url}/tools/ls/",
        "LABEL_STUDIO_API_KEY": token("refresh"),
    }
    service = Service(Environment(base_variables(tmp_path) | variables))
    project = connected(service, stand_in, map(kept, range(1, 501)))
    assert outcomes_of(service, project) == {"kept": 500}
    assert len(uses_left) > 2


@pytest.mark.parametrize(("value", "cause"), [(float("nan"), "float"), ("\udce9", "surrogates")])
def test_what_json_cannot_hold_is_not_blamed_on_the_token(service, value, cause):
    with pytest.raises(InputError, match=f"cannot be sent to Label Studio.*{cause}"):
        service.label_studio.request("POST", "api/projects/1/import", json=[{"name": value}])


def test_a_redirect_is_not_followed(service, stand_in):
    with Faulty() as other:
        stand_in.fault = lambda call: refusal(307, Location=f"{other.url}/api/projects/1/")
        with pytest.raises(LabelStudioError, match="redirects elsewhere"):
            reads.project_info(service.label_studio, 1)
        assert other.calls == []


def test_a_reply_that_trickles_in_is_given_up(monkeypatch):
    def trickle():
        with suppress(OSError), server.accept()[0] as connection:
            connection.sendall(b"HTTP/1.1 200 OK\r\nContent-Length: 600\r\n\r\n")
            for _ in range(600):
                connection.sendall(b" ")
                time.sleep(0.05)

    monkeypatch.setattr(deadline, "REPLY_SECONDS", 0.2)
    with socket.create_server(("127.0.0.1", 0)) as server:
        threading.Thread(target=trickle, daemon=True).start()
        api = LabelStudio(f"http://127.0.0.1:{server.getsockname()[1]}", "key")
        with pytest.raises(LabelStudioError, match="does not end"):
            reads.project_info(api, 1)


def test_a_write_is_never_repeated(service, stand_in):
    stand_in.fault = lambda call: refusal(500)
    with pytest.raises(LabelStudioError):
        service.label_studio.request("POST", "api/webhooks/", json={})
    assert len(stand_in.calls) == 1


@pytest.mark.parametrize(
    "key", ["legacy-key", token("refresh"), token("refresh", -5)], ids=range(3)
)
def test_a_refused_token_is_named_but_not_quoted(stand_in, key):
    stand_in.fault = lambda call: (401, {"detail": f"Bad token {key}"}, {})
    with pytest.raises(LabelStudioError, match="refuses LABEL_STUDIO_API_KEY") as error:
        reads.project_info(LabelStudio(stand_in.url, key), 1)
    assert key not in str(error.value)


@pytest.mark.parametrize("url", ["", "127.0.0.1:8080", "http://me:hunter2@127.0.0.1"])
def test_a_wrong_address_is_named_but_not_quoted(url):
    environment = Environment({"LABEL_STUDIO_URL": url, "LABEL_STUDIO_API_KEY": "key"})
    with pytest.raises(InputError, match="LABEL_STUDIO_URL") as error:
        LabelStudio.from_environment(environment)
    assert "hunter2" not in str(error.value)
