import io
import re
import stat

import pytest

from headstart.core.service import Service
from headstart.environment import Environment
from headstart.errors import InputError
from headstart.web import keys
from headstart.web.access import OWN_PAGE_HEADER
from headstart.web.app import create_app
from tests.support.deployment import TOKEN, WEBHOOK_SECRET, base_variables
from tests.support.projects import connected, kept


@pytest.fixture
def stranger(client):
    return client.application.test_client()


class Untouchable(io.BytesIO):
    def read(self, *_):
        raise AssertionError("the body was read")

    readinto = readline = read


def routes(app):
    for rule in app.url_map.iter_rules():
        for method in rule.methods:
            yield method, re.sub(r"<[^>]+>", "1", rule.rule)
    yield "GET", "/no/such/page"


@pytest.mark.parametrize("accept", ["*/*", "text/html"])
def test_every_route_refuses_without_its_secret_before_reading_the_body(
    service, stand_in, stranger, accept
):
    connected(service, stand_in, [kept(1)])
    opened = set()
    for method, path in routes(stranger.application):
        own, other = (WEBHOOK_SECRET, TOKEN) if path == "/webhook" else (TOKEN, WEBHOOK_SECRET)
        for given in (
            None,
            "Bearer ",
            f"Bearer {other}",
            f"Bearer {own[:-1]}",
            f"Basic {own}",
            "é",
        ):
            headers = {"Accept": accept} | ({"Authorization": given} if given else {})
            body = Untouchable(b"{}")
            response = stranger.open(path, method=method, headers=headers, input_stream=body)
            if response.status_code != 401:
                opened.add(path)
    assert opened == {"/health", "/login"}


def test_a_browser_logs_in_with_a_link_and_out_again(stranger):
    response = stranger.get(keys.login_link("", TOKEN))
    assert (response.status_code, response.location) == (303, "/")
    cookie = response.headers["Set-Cookie"]
    assert "HttpOnly" in cookie
    assert "SameSite=Lax" in cookie
    assert TOKEN not in cookie
    assert stranger.get("/api/projects").status_code == 200
    assert stranger.post("/webhook", json={}).status_code == 401
    assert stranger.post("/logout", headers={OWN_PAGE_HEADER: "1"}).status_code == 204
    assert stranger.get("/api/projects").status_code == 401


def test_a_wrong_or_old_link_and_a_wrong_token_open_nothing(stranger, monkeypatch):
    assert stranger.get(keys.login_link("", "another")).status_code == 401
    assert stranger.get("/login?key=é.é.é").status_code == 401
    assert stranger.post("/login", data={"token": WEBHOOK_SECRET}).status_code == 401
    assert stranger.post("/login", data={"token": "x" * 5000}).status_code == 413
    monkeypatch.setattr(keys, "LOGIN_LINK_SECONDS", -1)
    assert stranger.get(keys.login_link("", TOKEN)).status_code == 401
    assert stranger.get("/api/projects").status_code == 401


def test_another_site_cannot_make_a_logged_in_browser_change_anything(stranger):
    assert stranger.post("/login", data={"token": TOKEN}).status_code == 303
    for method, path in routes(stranger.application):
        if method not in ("GET", "HEAD") and path not in ("/health", "/login"):
            response = stranger.open(path, method=method, headers={"Origin": "http://other.test"})
            assert response.status_code in (401, 403), (method, path)
            assert "Access-Control-Allow-Origin" not in response.headers


@pytest.mark.parametrize("path", ["/", "/login", "/api/projects", "/missing"])
def test_every_answer_carries_the_policy(client, path):
    headers = client.get(path).headers
    for rule in ("default-src 'none'", "script-src 'self';", "frame-ancestors 'none'"):
        assert rule in headers["Content-Security-Policy"]
    assert headers["X-Content-Type-Options"] == "nosniff"


def test_behind_a_proxy_the_cookie_is_for_https_and_the_path_only(tmp_path):
    public = {"HEADSTART_PUBLIC_URL": "https://tools.test/headstart"}
    app = create_app(Service(Environment(base_variables(tmp_path) | public)), lambda: None)
    for path in ("/headstart/login", "/login"):
        response = app.test_client().post(path, data={"token": TOKEN})
        assert response.location == "/headstart/"
        assert "Secure" in response.headers["Set-Cookie"]
        assert "Path=/headstart" in response.headers["Set-Cookie"]


def test_generated_secrets_differ_stay_the_same_and_are_private(tmp_path):
    environment = Environment({"HEADSTART_DATA_DIR": str(tmp_path / "data")})
    secrets = environment.secrets()
    assert secrets == environment.secrets()
    assert len({secrets.token, secrets.webhook}) == 2
    assert secrets.token not in repr(secrets)
    assert [stat.S_IMODE(f.stat().st_mode) for f in environment.data_dir.iterdir()] == [0o600] * 2


@pytest.mark.parametrize(
    "wrong",
    [
        {"HEADSTART_TOKEN": WEBHOOK_SECRET},
        {"HEADSTART_PREVIOUS_WEBHOOK_SECRET": TOKEN},
        {"HEADSTART_TOKEN": "geheimnisträger"},
    ],
)
def test_a_token_that_is_shared_or_cannot_be_sent_is_refused(tmp_path, wrong):
    with pytest.raises(InputError, match="HEADSTART_TOKEN"):
        Environment(base_variables(tmp_path) | wrong).secrets()
