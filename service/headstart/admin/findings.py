"""What one of `headstart doctor`'s checks found."""

from msgspec import Struct


class Finding(Struct):
    check: str
    ok: bool
    detail: str
    mend: str | None = None
    project: int | None = None


def fine(check: str, detail: str) -> Finding:
    return Finding(check, True, detail)


def fault(check: str, detail: str, mend: str) -> Finding:
    return Finding(check, False, detail, mend)
