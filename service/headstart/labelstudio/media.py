"""Fetches the files that tasks show."""

import base64
import time
from types import TracebackType
from typing import Self
from urllib.parse import unquote, urljoin, urlsplit

import httpx

from headstart.errors import InputError, UnavailableError
from headstart.files.paths import CLOUD_SCHEMES, embedded_file, file_name
from headstart.labelstudio.client import TIMEOUT, LabelStudio

LARGEST_FILE = 200 << 20  # Label Studio takes uploads of up to 250 MB


class FileUnavailable(UnavailableError):
    pass


class Media:
    def __init__(self, api: LabelStudio) -> None:
        self._api = api
        self._prefix = urlsplit(api.url).path  # where Label Studio is served under a path
        # A redirect to another host, as to a bucket, does not take the token along.
        self._http = httpx.Client(timeout=TIMEOUT, follow_redirects=True)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, _type: object, _error: object, _trace: TracebackType | None) -> None:
        self._http.close()

    def belongs_to_project(self, address: str) -> bool:
        """Tells whether the file stops showing without its project, or without that project's
        storage."""
        return address.startswith(CLOUD_SCHEMES) or self._own_path(address) is not None

    def fetch(
        self, address: str, task: int, most_bytes: int = LARGEST_FILE, seconds: float = 600
    ) -> bytes:
        """Raises `FileUnavailable`, also for a file that is too large or comes too slowly."""
        try:
            if address.startswith("data:"):
                return embedded_file(address)
            return self._download(address, task, most_bytes, seconds)
        except (httpx.HTTPError, httpx.InvalidURL, ValueError, InputError) as error:
            cause = str(error).rstrip(".") or type(error).__name__
            raise FileUnavailable(
                f"{file_name(address)} of task {task} cannot be fetched: {cause}."
            ) from None

    def _own_path(self, address: str) -> str | None:
        """Returns the path of a file that Label Studio serves itself. Only those get the token."""
        if address.startswith("upload/"):  # as it names uploads that it keeps in a bucket
            address = f"/data/{address}"
        paths = (address.removeprefix(start) for start in (self._api.url, self._prefix, ""))
        path = next((path for path in paths if path.startswith("/data/")), None)
        return None if path is None or "/../" in unquote(path) else path

    def _download(self, address: str, task: int, most_bytes: int, seconds: float) -> bytes:
        deadline = time.monotonic() + seconds
        base, url = self._api.url, address
        if address.startswith(CLOUD_SCHEMES):
            encoded = base64.urlsafe_b64encode(address.encode()).decode()
            url = f"{base}/tasks/{task}/presign/?fileuri={encoded}"
        elif path := self._own_path(address):
            url = base + path
        elif address.startswith("/"):
            url = urljoin(base, address)
        headers = self._api.auth_headers() if self.belongs_to_project(address) else {}
        timeout = httpx.Timeout(min(seconds, TIMEOUT.read or seconds), connect=TIMEOUT.connect)
        with self._http.stream("GET", url, headers=headers, timeout=timeout) as response:
            if not response.is_success:
                raise ValueError(f"the answer is {response.status_code}")
            content, stated = bytearray(), int(response.headers.get("Content-Length", 0))
            for chunk in response.iter_bytes():
                content += chunk
                if max(len(content), stated) > most_bytes:
                    raise ValueError(f"it is larger than {most_bytes >> 20} MB")
                if time.monotonic() > deadline:
                    raise ValueError(f"it takes longer than {seconds:g} s")
        return bytes(content)
