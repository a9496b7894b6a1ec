"""Texts (classes, model versions, causes) as numbers, so that they fit in arrays."""

from functools import lru_cache
from hashlib import blake2b


@lru_cache(maxsize=1024)
def key_of(text: str) -> int:
    """Hashes a text, alike in every process, so that batches join without renumbering."""
    return int.from_bytes(blake2b(text.encode(), digest_size=8).digest(), "little", signed=True)


class Names(dict[int, str]):
    """The text behind each key."""

    def add(self, text: str) -> int:
        key = key_of(text)
        self[key] = text
        return key
