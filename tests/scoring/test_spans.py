"""Spans in HTML, in a dialogue and in a time series."""

import pytest

from tests.scoring.shapes import dialogue, html, overlap, result, series
from tests.support.build import graded, left_out, score, task

FIRST, SECOND = "/div[1]/p[1]/text()[1]", "/div[1]/p[2]/text()[1]"


@pytest.mark.parametrize(
    ("predicted", "final", "expected"),
    [
        (html(FIRST, 0, FIRST, 10, (0, 10)), html(FIRST, 5, FIRST, 15, (5, 15)), 1 / 3),
        (html(SECOND, 0, SECOND, 10), html(SECOND, 5, SECOND, 15, (55, 65)), 1 / 3),
        (html(SECOND, 0, SECOND, 10), html(SECOND, 5, SECOND, 15), 1 / 3),
        (html(FIRST, 0, FIRST, 10), html(SECOND, 0, SECOND, 10, (50, 60)), 0),
        (html("/div/p[2]", 0, "/div/p[2]", 10), html(SECOND, 0, SECOND, 10, (50, 60)), 1),
        (html("", 0, "", 0, (50, 60)), html(SECOND, 0, SECOND, 10, (50, 60)), 1),
        (html(SECOND, 0, SECOND, 10), html(FIRST, 40, SECOND, 10, (40, 60)), 1 / 2),
        (html(FIRST, 40, SECOND, 10, text="x" * 20), html(SECOND, 0, SECOND, 10, (50, 60)), 1 / 2),
        (html(FIRST, 40, SECOND, 10), html(FIRST, 40, SECOND, 10), 1),
        (dialogue(1, 0, 1, 10), dialogue(1, 5, 1, 15), 1 / 3),
        (dialogue(0, 0, 0, 10), dialogue(1, 0, 1, 10), 0),
        (
            dialogue(1, 0, 1, 10),
            dialogue(0, 40, 1, 10, text="x" * 10 + "\n00:01 - 00:09\n" + "y" * 10),
            1 / 2,
        ),
        (dialogue(2, 0, 2, 10), dialogue(0, 5, 2, 10, text="x" * 40), 1 / 4),
        (dialogue(9, 3, 10, 0), dialogue(9, 3, 10, 0), 1),
        (series(0, 10), series("5", 15.0), 1 / 3),
        (series(7, 7), series(7, 7), 1),
        (series("2026-03-01", "2026-03-03"), series("2026-03-02 00:00", "2026-03-03T00:00Z"), 0.5),
        (series("2026-03-01T02:00+02:00", "2026-03-02"), series("2026-03-01", "2026-03-02"), 1),
        (series("11/03/2026", "15/03/2026"), series("12/03/2026", "15/03/2026"), 3 / 4),
        (series("01/03/2026", "05/03/2026"), series("28/02/2026", "05/03/2026"), 4 / 5),
        (series("02/28/2026 12:00", "03/02/2026 12:00"), series("03/01/2026", "03/02/2026"), 0.5),
        (series("2026/03/01", "2026/03/05"), series("2026/03/02", "2026/03/05"), 3 / 4),
        (series("10:00:00.5", "10:00:02.5"), series("10:00:01.5", "10:00:02.5"), 1 / 2),
    ],
)
def test_overlap(predicted, final, expected):
    assert overlap(predicted, final) == pytest.approx(expected, abs=1e-6)


@pytest.mark.parametrize(
    "span",
    [html(FIRST, 0, FIRST, 9), dialogue(1, 0, 1, 9), series("2026-03-01", "2026-03-02")],
    ids=["html", "dialogue", "series"],
)
def test_the_plain_labels_control_draws_them_too(span):
    value = {key: item for key, item in span["value"].items() if key != span["type"]}
    plain = [result("labels", value, label) for label in ("car", "dog")]
    assert graded([span], plain[:1]) == {"kept": 1}
    assert graded(plain[:1], plain[1:]) == {"class_changed": 1}


@pytest.mark.parametrize(
    ("broken", "cause"),
    [
        (series("soon", "later"), "a number or a date"),
        (series(None, 3), "a number for start"),
        (result("paragraphlabels", {}), "as text"),
        (result("hypertextlabels", {"start": FIRST}), "globalOffsets"),
    ],
)
def test_a_broken_span_is_named(broken, cause):
    report = score([task(1, [broken], []), task(2, [series(0, 1)], [series(0, 1)])])
    assert (left_out(report), report["summary"]["kept"]) == ({"unreadable": 1}, 1)
    assert cause in report["unreadable"][0]["cause"]
