"""Cuts a JSON file into its entries without decoding them, in memory that is bounded."""

import codecs
import json
import mmap
import re
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

import msgspec

from headstart.errors import InputError

USE_JSON = "In Label Studio, choose Export and then the format JSON."
STANDARD_INPUT = Path("-")

_MAPPED_FROM = 1 << 23  # bytes; a map holds a file open, and a folder may have thousands
_RELEASE_EVERY = 1 << 25
_SPACE = re.compile(rb"[ \t\r\n]*")
_UNFINISHED = re.compile(r"[\w.+\\-]{0,12}")  # the start of a number, a constant or an escape
_TRAILING = re.compile(r"JSON is malformed: trailing characters \(byte (\d+)\)")
_skip = msgspec.json.Decoder(msgspec.Raw).decode


class Document:
    """One list, one object, or several of them one after another, as in JSON Lines."""

    def __init__(self, name: str, content: mmap.mmap | bytes) -> None:
        self.name, self._content = name, content
        encoding = json.detect_encoding(content[:4])
        if not encoding.startswith("utf-8"):
            try:
                self._content = str(content, encoding).encode()
            except UnicodeError:
                raise InputError(f"{name} is not a text file. {USE_JSON}") from None
        self._data = memoryview(self._content)
        self.mapped = isinstance(self._content, mmap.mmap)
        self._released = 0
        self._start = self._next(3 if self._content[:3] == codecs.BOM_UTF8 else 0)

    @classmethod
    def open(cls, path: Path) -> "Document":
        if path == STANDARD_INPUT:
            return cls("The standard input", _spooled(sys.stdin.buffer))
        with path.open("rb") as file:
            return cls(str(path), _content(file) if path.is_file() else _spooled(file))

    def values(self) -> Iterator[list[memoryview] | memoryview]:
        """Yields each list as its entries, and each object whole."""
        at = self._start
        self._refuse_other_files(bytes(self._data[at : at + 4]))
        while at < len(self._data):
            if self._data[at] == ord("["):
                entries, at = self._entries(at)
                yield entries
            else:
                start, at = at, self._end(at)
                yield self._data[start:at]
            at = self._next(at)
        self.release()

    def inside_brackets(self) -> memoryview | None:
        """What stands between a first `[` and a last `]`. That it is one list is not checked."""
        end = self._content.rfind(b"]")
        opens = self._content[self._start : self._start + 1] == b"["
        closes = end > 0 and self._next(end + 1) == len(self._data)
        return self._data[self._start + 1 : end] if opens and closes else None

    def release(self) -> None:
        """Gives back the memory of the parts read so far. They are read again when needed."""
        if isinstance(self._content, mmap.mmap) and hasattr(mmap, "MADV_DONTNEED"):
            self._content.madvise(mmap.MADV_DONTNEED)

    def _refuse_other_files(self, start: bytes) -> None:
        if not start:
            what = "is empty"
        elif start.startswith((b"PK\x03\x04", b"\x1f\x8b")):
            what = "is an archive: unpack it. COCO and YOLO exports hold no predictions"
        elif not start.startswith((b"[", b"{")):
            what = "is not JSON. CSV, TSV, YOLO and XML exports hold no predictions"
        else:
            return
        raise InputError(f"{self.name} {what}. {USE_JSON}")

    def _entries(self, at: int) -> tuple[list[memoryview], int]:
        """Returns the entries of the list that starts here, and where it ends."""
        data, entries = self._content, []
        at = self._next(at + 1)
        while data[at : at + 1] != b"]":
            end = self._end(at)
            entries.append(self._data[at:end])
            at = end
            if data[at : at + 1] == b",":
                at = self._next(at + 1)
            elif data[at : at + 1] != b"]":
                raise self._broken("Expecting ',' or ']'", at)
        return entries, at + 1

    def _next(self, at: int) -> int:
        space = _SPACE.match(self._data, at)
        return space.end() if space else at

    def _end(self, start: int) -> int:
        """Finds where the value that starts here ends, with the white space after it."""
        if start > self._released + _RELEASE_EVERY:
            self._released = start
            self.release()
        try:
            length = first_value_length(self._data[start:])
        except RecursionError:
            raise self._too_deep(start) from None
        return self._next(self._lenient_end(start)) if length is None else start + length

    def _lenient_end(self, start: int) -> int:
        """Finds a value's end with Python's slower reader, which takes NaN and half an emoji."""
        size = 1 << 14
        while True:
            text = str(self._data[start : start + size], "latin-1")  # a character for each byte
            try:
                return start + json.JSONDecoder(parse_int=str).raw_decode(text)[1]
            except RecursionError:
                raise self._too_deep(start) from None
            except json.JSONDecodeError as error:
                in_a_word = _UNFINISHED.fullmatch(text, error.pos)
                if not in_a_word and not error.msg.startswith("Unterminated"):
                    raise self._broken(error.msg, start + error.pos) from None
                if len(text) < size:
                    raise self._broken(error.msg, len(self._data)) from None
            size *= 4

    def _broken(self, cause: str, at: int) -> InputError:
        if at >= len(self._data):
            return InputError(
                f"{self.name} is cut off: it ends in the middle of its JSON, after "
                f"{len(self._data):,} bytes. Export or download it again."
            )
        return InputError(
            f"{self.name} is not valid JSON at byte {at + 1:,}: {cause}. Fix it, or export again."
        )

    def _too_deep(self, at: int) -> InputError:
        return InputError(
            f"{self.name} is nested too deeply: the entry at byte {at + 1:,} has more than 500 "
            "levels. Take that entry out."
        )


def first_value_length(data: memoryview) -> int | None:
    """Counts the bytes before the second JSON value, or gives None if the first is not valid.

    msgspec has no call that reads just one value. Asked to read all of `data`, it stops at what
    follows the first, and its error says which byte that is, counting from 1.
    """
    try:
        _skip(data)
    except msgspec.DecodeError as error:
        trailing = _TRAILING.fullmatch(str(error))
        return int(trailing[1]) - 1 if trailing else None
    return len(data)


def _content(file: BinaryIO) -> mmap.mmap | bytes:
    if file.seek(0, 2) >= _MAPPED_FROM:
        return mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
    file.seek(0)
    return file.read()


def _spooled(pipe: BinaryIO) -> mmap.mmap | bytes:
    from shutil import copyfileobj
    from tempfile import TemporaryFile

    with TemporaryFile() as file:
        copyfileobj(pipe, file)
        return _content(file)
