"""Who may call what. A route needs the token unless it names another guard."""

import re
from collections.abc import Callable
from secrets import token_hex
from typing import Any, TypeVar
from urllib.parse import urlencode

from flask import (
    Blueprint,
    Flask,
    Request,
    Response,
    abort,
    current_app,
    redirect,
    request,
    session,
)
from flask.sessions import SecureCookieSession, SecureCookieSessionInterface
from werkzeug.wrappers import Response as AnyResponse

from headstart.environment import Secrets
from headstart.store import facts
from headstart.web import keys
from headstart.web.context import as_json, as_page, context, service

View = TypeVar("View", bound=Callable[..., Any])
Guard = Callable[[], bool]

# Another site, or another port of this host, cannot make a browser send this header.
OWN_PAGE_HEADER = "X-Headstart-Page"
_OWN_PAGE = re.compile(r"/(projects|reports)/[\w/]+(\?[^\x00-\x1f]*)?")

routes = Blueprint("access", __name__)


class Sessions(SecureCookieSessionInterface):
    def open_session(self, app: Flask, request: Request) -> SecureCookieSession | None:
        if request.path.startswith(("/webhook", "/ml/")):
            return None  # it has no use for one, and a labeler is waiting
        # So a new token logs everyone out.
        app.secret_key = keys.derive(context().secrets.token, "session")
        return super().open_session(app, request)


def guarded_by(guard: Guard) -> Callable[[View], View]:
    def mark(view: View) -> View:
        view.__dict__["guard"] = guard
        return view

    return mark


def anyone() -> bool:
    return True


def label_studio() -> bool:
    return opens_webhook(request.headers.get("Authorization", ""), context().secrets)


def opens_webhook(authorization: str, secrets: Secrets) -> bool:
    accepted = filter(None, (secrets.webhook, secrets.previous_webhook))
    return any(_bears(authorization, secret) for secret in accepted)


def reader() -> bool:
    if _bears(request.headers.get("Authorization", ""), context().secrets.token):
        return True
    if not _is_logged_in():
        return False
    if request.method not in ("GET", "HEAD") and OWN_PAGE_HEADER not in request.headers:
        abort(403, "A browser may change things only from Headstart's own pages.")
    return True


def _is_logged_in() -> bool:
    """Checks the cookie. Its signature outlives a logout, so the database lists those."""
    if "login" not in session:
        return False
    with service().database.read() as connection:
        return facts.get(connection, facts.LOGGED_OUT + session["login"]) is None


def _bears(authorization: str, secret: str) -> bool:
    scheme, _, given = authorization.partition(" ")
    return keys.same(given.strip(), secret) and scheme.lower() == "bearer"


def wants_page() -> bool:
    return not request.path.startswith(("/api/", "/webhook", "/ml/")) and (
        request.path == "/" or "text/html" in request.headers.get("Accept", "")
    )


@routes.before_app_request
def check() -> AnyResponse | None:
    """Runs before anything reads the body."""
    if request.method == "POST" and request.endpoint is None and _OWN_PAGE.fullmatch(request.path):
        # The login form, shown in place of that page. A redirect keeps the address's fragment.
        query = urlencode({"next": request.full_path.rstrip("?")})
        return redirect(f"{request.script_root}/login?{query}", 307)
    guard: Guard = getattr(current_app.view_functions.get(request.endpoint or ""), "guard", reader)
    if guard():
        return None
    if wants_page():
        refusal = as_page("login.html", 401, elsewhere=not _OWN_PAGE.fullmatch(request.path))
    else:
        which = "webhook secret" if guard is label_studio else "token"
        refusal = as_json({"error": f"Send the {which} as `Authorization: Bearer`."}, 401)
    refusal.headers["WWW-Authenticate"] = "Bearer"
    return refusal


@routes.route("/login", methods=["GET", "POST"])
@guarded_by(anyone)
def login() -> AnyResponse:
    token = context().secrets.token
    if request.method == "POST":
        request.max_content_length = 4096
        right, problem = keys.same(request.form.get("token", "").strip(), token), "Wrong token."
    elif "key" in request.args:
        right, problem = keys.opens_login(request.args["key"], token), "This link no longer works."
    else:
        return as_page("login.html")
    if not right:
        return as_page("login.html", 401, problem=problem)
    session.permanent = True
    if not _is_logged_in():  # else one logout would leave the earlier cookie working
        session["login"] = token_hex(16)
    return redirect(request.script_root + _destination(), 303)


def _destination() -> str:
    """Says where a login leads: a page of this service, whatever the query says."""
    project = request.args.get("project", type=int)
    wanted = request.args.get("next") or (f"/projects/{project}" if project else "/")
    return wanted if _OWN_PAGE.fullmatch(wanted) else "/"


@routes.post("/logout")
def logout() -> Response:
    if "login" in session:
        with service().database.write() as connection:
            facts.put(connection, facts.LOGGED_OUT + session["login"], "")
    session.clear()
    return Response(status=204)
