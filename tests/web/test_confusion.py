"""The layout of the confusion matrix, in Chromium."""

import json

import pytest
from click.testing import CliRunner

from headstart.cli import headstart
from tests.support.build import box, task


@pytest.mark.parametrize(
    "names",
    [
        [f"cls{n}" for n in range(11)],
        [f"WM{n:02d}" for n in range(80)],
        [f"traffic light {n}" for n in range(80)],
    ],
    ids=["11", "80", "80 long"],
)
def test_the_matrix_fits_a_laptop_and_scrolls_beside_its_rows_on_a_phone(page, tmp_path, names):
    tasks = [
        task(n, [box(label=name), box(x=40, label=name)], [box(label=name), box(x=70, label=name)])
        for n, name in enumerate(names, 1)
    ]
    export, report = tmp_path / "export.json", tmp_path / "report.html"
    export.write_text(json.dumps(tasks))
    assert (
        CliRunner().invoke(headstart, ["score", str(export), "--html", str(report)]).exit_code == 0
    )
    page.set_viewport_size({"width": 1300, "height": 900})
    page.goto(f"{report.as_uri()}#classes")
    frame = page.locator("#confusion .scroll")
    assert frame.evaluate("frame => frame.scrollWidth") == frame.bounding_box()["width"]

    page.set_viewport_size({"width": 390, "height": 900})
    frame.evaluate("frame => frame.scrollLeft = frame.scrollWidth")
    assert frame.locator("tbody th").first.bounding_box()["x"] >= frame.bounding_box()["x"] - 1
    assert page.evaluate("document.documentElement.scrollWidth") == 390
