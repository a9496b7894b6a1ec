import json
from pathlib import Path

import jsonschema
import pytest

from headstart.errors import InputError
from headstart.settings import overridden, parse_config, resolve, schema


def test_the_request_wins_and_text_becomes_numbers():
    settings = overridden(
        {"iou_min": 0.2, "iou_perfect": 0.8}, {"iou_min": "0.4", "untrained_only": "true"}
    )
    assert (settings.iou_min, settings.iou_perfect, settings.images_per_point) == (0.4, 0.8, 25)
    assert settings.untrained_only is True


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ({"iou_min": 0.6}, "iou_min must be a number from 0.1 to 0.5, not 0.6"),
        ({"iou_min": "nan"}, "iou_min must be a number"),
        ({"iou_min": "0,3"}, "iou_min must be a number"),
        ({"iou_min": True}, "iou_min must be a number"),
        ({"images_per_point": 2.5}, "images_per_point must be a whole number from 1 to 1,000"),
        ({"iou_mim": 0.3}, "Did you mean iou_min"),
        ({"inter_by": "x"}, "inter_by must be regions or views"),
        ({"version_pattern": "("}, "no regular expression"),
        ({"version_pattern": r"v(\d+)"}, "needs"),
    ],
)
def test_a_bad_setting_is_named(values, message):
    with pytest.raises(InputError, match=message):
        resolve(values)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_config_as_editors_save_it(encoding):
    text = '{\r\n  "$schema": "settings.schema.json",\r\n  "iou_min": 0.2\r\n}\r\n'
    assert parse_config(text.encode(encoding), "c.json") == {"iou_min": 0.2}


@pytest.mark.parametrize(
    "text", ["", "[]", '{"iou_min": 0.2,}', '{"iou_min": 0.2, "iou_min": 0.4}']
)
def test_a_bad_config_is_named(text):
    with pytest.raises(InputError, match=r"^c\.json"):
        parse_config(text.encode(), "c.json")


def test_the_published_schema_is_current_and_checks_ranges():
    published = json.loads(
        (Path(__file__).parents[1] / "docs" / "settings.schema.json").read_text()
    )
    assert published == schema(), "run: headstart settings --schema > docs/settings.schema.json"
    jsonschema.validate({"iou_min": 0.2, "t1": None}, published)
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate({"iou_min": 0.9}, published)
