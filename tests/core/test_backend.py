"""The gateway and the eval set find and call a project's ML backend in the same way."""

import socket
import threading
import time
from contextlib import suppress

import pytest

from headstart.core.backend import backend_of, set_up
from headstart.errors import InputError
from headstart.labelstudio.backend import BackendClient, BackendError, Call, basic, send
from tests.support.build import BOX_CONFIG, at
from tests.support.ml_backend import Scripted, asked


@pytest.fixture
def backend():
    with Scripted() as server:
        yield server


@pytest.fixture
def attach(stand_in):
    def attach(url, **more):
        listed = [{"id": 1, "url": url, **more}]
        stand_in.fault = lambda call: call.path == "/api/ml/" and (200, listed, {})

    return attach


def client_for(service, url=None, project=1):
    return BackendClient(backend_of(service, project, url), project, at(0), BOX_CONFIG)


def test_a_proxy_gets_neither_the_tasks_nor_the_login(service, backend, attach, monkeypatch):
    attach(backend.url)
    client = client_for(service)
    with Scripted() as proxy:
        monkeypatch.setenv("http_proxy", proxy.url)
        monkeypatch.setenv("no_proxy", "")
        assert client.predict(asked(1)).result
    assert (len(proxy.received), len(backend.received)) == (0, 1)


@pytest.mark.parametrize("given", [True, False])
def test_a_login_in_the_address_comes_first_and_is_sent_in_latin_1(service, backend, attach, given):
    address = backend.url.replace("://", "://model:p%C3%A4ss%40@") + "/"
    attach("http://127.0.0.1:1" if given else address)
    service.environment.variables |= {"HEADSTART_BACKEND_PASSWORD_1": "another"}
    client = client_for(service, address if given else None)
    client.predict(asked(1))
    assert backend.received[0].headers["Authorization"] == basic(("model", "päss@"))
    assert "p%C3" not in repr(client.backend)


def test_a_password_that_label_studio_keeps_to_itself_is_asked_for(service, backend, attach):
    attach(backend.url, basic_auth_user="model", basic_auth_pass_is_set=True)
    with pytest.raises(InputError, match="HEADSTART_BACKEND_PASSWORD_1"):
        backend_of(service, 1)
    service.environment.variables |= {"HEADSTART_BACKEND_PASSWORD_1": "secret"}
    assert backend_of(service, 1).login == ("model", "secret")


def test_a_reply_that_never_ends_meets_the_deadline():
    def trickle():
        with server.accept()[0] as connection, suppress(OSError):
            connection.sendall(b"HTTP/1.1 200 OK\r\nContent-Length: 1000\r\n\r\n")
            for _ in range(1000):
                connection.sendall(b" ")
                time.sleep(0.02)

    with socket.create_server(("127.0.0.1", 0)) as server:
        threading.Thread(target=trickle, daemon=True).start()
        with pytest.raises(BackendError, match="timed out"):
            send(f"http://127.0.0.1:{server.getsockname()[1]}", None, Call("GET", "health"), 0.5)


@pytest.mark.parametrize("alias", [False, True])
def test_a_backend_keeps_the_access_token_from_label_studio(service, label_studio, backend, alias):
    service.environment.variables |= label_studio.variables
    project, _ = label_studio.create_project(BOX_CONFIG, [{"image": "a.png"}])
    label_studio.call("POST", "ml/", {"project": project, "url": backend.url})
    backend.version = "v2"
    url = backend.url.replace("127.0.0.1", "localhost") if alias else None
    assert set_up(service, project, client_for(service, url, project)) == "v2"
    tokens = [call.json["access_token"] for call in backend.calls("/setup")]
    assert tokens[-1] if alias else all(tokens)
