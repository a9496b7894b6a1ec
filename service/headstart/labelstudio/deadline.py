"""Ends a reply that trickles in. httpx's own timeout starts anew with each byte."""

import time
from collections.abc import Iterator

import httpx

REPLY_SECONDS = 60


def limit_reply(response: httpx.Response, seconds: float | None = None) -> None:
    """Makes reading the body fail after so many seconds. It is also a response hook for httpx."""
    assert isinstance(response.stream, httpx.SyncByteStream)
    response.stream = _Limited(response.stream, REPLY_SECONDS if seconds is None else seconds)


class _Limited(httpx.SyncByteStream):
    def __init__(self, stream: httpx.SyncByteStream, seconds: float) -> None:
        self._stream, self._deadline = stream, time.monotonic() + seconds

    def __iter__(self) -> Iterator[bytes]:
        for chunk in self._stream:
            if time.monotonic() > self._deadline:
                raise httpx.ReadTimeout("timed out, as its reply does not end")
            yield chunk

    def close(self) -> None:
        self._stream.close()
