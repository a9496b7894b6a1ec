"""Lists of files, and the paths in them, as people save and spell them."""

import json
import unicodedata
from pathlib import Path

from headstart.errors import InputError


def read_list_text(path: Path) -> str:
    data = path.read_bytes()
    try:
        return data.decode(json.detect_encoding(data))
    except UnicodeError as error:
        raise InputError(f"{path} is not a list in UTF-8 text: {error}.") from None


def listed_lines(text: str) -> list[str]:
    """Without comments and a table's empty rows. A name may start with "#", as in "#2/1.jpg"."""
    lines = (line.strip() for line in text.splitlines())
    return [line for line in lines if line.strip(',;\t" #') and not line.startswith("# ")]


def plain_path(path: str) -> str:
    """Windows and macOS ignore case, and macOS stores accents apart from their letters."""
    return unicodedata.normalize("NFC", path).casefold().replace("\\", "/")
