import pytest

from headstart.labelstudio.objects import find_object, object_tags

TAGS = object_tags("""<View>
<Image name="photo" value="$files.front"/><Image name="pages" valueList="$scans"/>
<Text name="asked" value="Asked: $question"/><Text name="file" value="$link" valueType="url"/>
<Choices name="c" toName="photo,pages,asked,file"/></View>""")
DATA = {
    "question": "/data/ is what?",
    "context": "A longer passage that holds the answer.",
    "files": {"front": "s3://bucket/front.jpg"},
    "scans": ["/data/upload/1/a.png", "/data/upload/1/b.png"],
    "link": "/data/upload/1/story.txt",
}


@pytest.mark.parametrize(
    ("name", "item", "expected"),
    [
        ("photo", 0, ("image", None, "s3://bucket/front.jpg")),
        ("pages", 1, ("image", None, "/data/upload/1/b.png")),
        ("pages", 2, ("other", None, None)),
        ("asked", 0, ("text", "Asked: /data/ is what?", None)),
        ("file", 0, ("text", None, "/data/upload/1/story.txt")),
    ],
)
def test_the_config_says_which_field_is_shown(name, item, expected):
    content, address = find_object(DATA, TAGS, name, item)
    assert (content.type, content.text, address) == expected


def test_with_no_config_the_regions_tell_the_field():
    data = {"id": 4, "title": "A title that is longer than the rest", "body": "Ada met Bo"}
    assert find_object(data, {}, "text", quotes=["Ada"]).content.text == "Ada met Bo"
    assert find_object(data | {"url": "a.JPG"}, {}, "img", pictured=True).address == "a.JPG"
    assert find_object({"text": "<b>Bo</b>"}, {}, "text").content.text == "<b>Bo</b>"
