"""Keys derived from the token, which can go where the token itself should not."""

import hmac
from hashlib import sha256

from itsdangerous import BadSignature, TimestampSigner

LOGIN_LINK_SECONDS = 15 * 60


def same(given: str, secret: str) -> bool:
    """Takes the same time however much of it is right."""
    return hmac.compare_digest(given.encode(errors="replace"), secret.encode(errors="replace"))


def derive(token: str, purpose: str) -> str:
    return hmac.digest(token.encode(), purpose.encode(), "sha256").hex()


def badge_key(token: str, project_id: int) -> str:
    """Opens one project's badge and nothing else, so that a README can show it."""
    return derive(token, f"badge {project_id}")[:32]


def login_link(base_url: str, token: str) -> str:
    """Makes a link that logs a browser in. It expires, since links stay in histories and logs."""
    return f"{base_url}/login?key={_signer(token).sign('login').decode()}"


def opens_login(key: str, token: str) -> bool:
    try:
        return _signer(token).unsign(key, max_age=LOGIN_LINK_SECONDS) == b"login"
    except BadSignature:
        return False


def _signer(token: str) -> TimestampSigner:
    return TimestampSigner(derive(token, "login link"), digest_method=sha256)
