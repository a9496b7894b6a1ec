"""Where Headstart reads the text of msgspec's errors. A new msgspec must pass these."""

import pytest

from headstart.analysis.selection import parse_filters
from headstart.errors import InputError
from headstart.labelstudio.documents import first_value_length
from headstart.settings import resolve


@pytest.mark.parametrize(
    ("data", "length"),
    [(b'{"a": "}"} , {}]', 11), (b"{}{}", 2), ('"é"]'.encode(), 4), (b"[1] ", 4), (b"{,}", None)],
)
def test_the_end_of_the_first_value(data, length):
    assert first_value_length(memoryview(data)) == length


def test_the_setting_or_filter_that_is_wrong_is_named():
    with pytest.raises(InputError, match=r"^iou_min must be a number"):
        resolve({"horizon": 100, "iou_min": "high"})
    with pytest.raises(InputError, match=r"^since must be a date"):
        parse_filters({"session": 1, "since": "May"})
