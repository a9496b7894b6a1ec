"""The names of the files behind the addresses in tasks."""

import re
from urllib.parse import parse_qs, unquote

CLOUD_SCHEMES = ("s3://", "gs://", "azure-blob://")
_MARK = "[0-9a-f]{8}-"  # Label Studio puts one before a file's name each time it is uploaded
UPLOAD_PREFIX, _UPLOAD_PREFIXES = re.compile(f"^{_MARK}"), re.compile(f"^(?:{_MARK})+")


def file_path(address: str) -> str:
    """Without the query, which may hold a signature."""
    if address.startswith("data:"):
        return "embedded." + re.split(r"[/;,]", address[:40] + "/")[1]
    if not re.match(r"[\w-]+://|/data/", address):
        return address.replace("\\", "/")
    path, _, query = address.partition("?")
    return parse_qs(query).get("d", [unquote(path)])[0]


def file_name(address: str) -> str:
    """As it was before any upload."""
    return _UPLOAD_PREFIXES.sub("", file_path(address).rpartition("/")[2])
