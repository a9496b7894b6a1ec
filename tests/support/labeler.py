"""A scripted labeler in the real Label Studio UI. Points are (x, y) in percent of the image."""

import base64
import io
import re

from PIL import Image

from tests.support.real_parts import EMAIL, PASSWORD

_TO_SCREEN = """([x, y]) => {
    const image = Htx.annotationStore.selected.objects.find((o) => o.type === "image");
    const frame = image.stageRef.content.getBoundingClientRect();
    const point = image.stageRef.getAbsoluteTransform().point(
        {x: image.stageWidth * x / 100, y: image.stageHeight * y / 100});
    return [frame.x + point.x, frame.y + point.y];
}"""
_PAST_DOUBLE_CLICK = 500  # milliseconds


def blank_image(width=800, height=400):
    """As a data address, so that no server is needed."""
    png = io.BytesIO()
    Image.new("RGB", (width, height), "lightgray").save(png, "PNG")
    return f"data:image/png;base64,{base64.b64encode(png.getvalue()).decode()}"


class Labeler:
    def __init__(self, browser, url, email=EMAIL, password=PASSWORD):
        self.url = url
        context = browser.new_context(
            viewport={"width": 1400, "height": 900}, service_workers="block"
        )
        context.set_default_timeout(120_000)
        self.page = context.new_page()
        self.page.goto(f"{url}/user/login/")
        self.page.fill("#email", email)
        self.page.fill("#password", password)
        with self.page.expect_navigation(wait_until="commit"):
            self.page.click("button[type=submit]")

    def close(self):
        self.page.context.close()

    def open_stream(self, project, image=True):
        """Label All Tasks. Returns the task that it serves."""
        self.page.goto("about:blank")
        with self.page.expect_response(re.compile("next_task")) as response:
            self.page.goto(f"{self.url}/projects/{project}/data?labeling=1")
        task = response.value.json()
        self.wait_for_task(task["id"], image)
        return task

    def open_quick_view(self, project, task, image=True):
        # As the very first visit to a project, a task's link often opens without its predictions.
        self.page.goto(f"{self.url}/projects/{project}/data")
        self.page.wait_for_selector(".lsf-table-row")
        self.page.goto(f"{self.url}/projects/{project}/data?task={task}")
        self.wait_for_task(task, image)

    def wait_for_task(self, task, image=True):
        self.page.wait_for_function(
            "id => window.Htx?.task?.id === id && Htx.annotationStore.selected && !Htx.isLoading",
            arg=task,
        )
        if image:
            self.page.wait_for_selector(".konvajs-content canvas")
        self.page.wait_for_timeout(1000)

    def regions(self):
        return self.page.evaluate("Htx.annotationStore.selected.serializeAnnotation()")

    def key(self, key):
        self.page.keyboard.press(key)
        self.page.wait_for_timeout(300)

    def click(self, point):
        self.page.mouse.click(*self.page.evaluate(_TO_SCREEN, list(point)))
        self.page.wait_for_timeout(_PAST_DOUBLE_CLICK)

    def drag(self, start, end):
        self.page.mouse.move(*self.page.evaluate(_TO_SCREEN, list(start)))
        self.page.mouse.down()
        self.page.mouse.move(*self.page.evaluate(_TO_SCREEN, list(end)), steps=6)
        self.page.wait_for_timeout(150)
        self.page.mouse.up()
        self.page.wait_for_timeout(_PAST_DOUBLE_CLICK)

    def move(self, inside, by):
        self.click(inside)
        self.drag(inside, (inside[0] + by[0], inside[1] + by[1]))
        self.key("u")

    def change_class(self, inside, hotkey):
        self.click(inside)
        self.key(hotkey)
        self.key("u")

    def delete(self, inside):
        self.click(inside)
        self.key("Backspace")

    def draw(self, hotkey, corner, opposite):
        self.key(hotkey)
        self.drag(corner, opposite)
        self.key("u")

    def press(self, button):
        """Submit, Update or Skip. Returns the saved annotation."""

        def saves(response):
            return response.request.method != "GET" and re.search(
                r"/annotations(?!.*draft)", response.url
            )

        with self.page.expect_response(saves) as response:
            self.page.locator("button").filter(has_text=re.compile(f"^{button}$")).first.click()
        assert response.value.ok, response.value.text()
        return response.value.json()
