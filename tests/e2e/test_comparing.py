"""Two models on a real Label Studio, from the command line and on the page."""

from playwright.sync_api import expect

from tests.support.build import BOX_CONFIG
from tests.support.rivals import NEW, OLD, labeled


def test_only_labels_made_from_scratch_decide(label_studio, deployment, page):
    project, _ = label_studio.create_project(BOX_CONFIG)
    deployment.variables |= label_studio.variables

    def add(numbers, opened):
        tasks = [labeled(n, opened) for n in numbers]
        for task in tasks:  # Label Studio gives its own ids, so the regions tell what was opened
            del task["id"]
            task["annotations"] = [{"result": task["annotations"][0]["result"], "lead_time": 9}]
            task["predictions"] = [
                {key: one[key] for key in ("model_version", "result")}
                for one in task["predictions"]
            ]
        label_studio.call("POST", f"projects/{project}/import", tasks)
        deployment.run("connect", project)

    deployment.serve()
    add(range(1, 21), OLD)
    assert "No fair evidence, so no winner" in deployment.run("compare", project).stdout
    graded = deployment.json("report", project, "--model-version", NEW.version)
    assert graded["verdict"]["headline"] == "These labels favour another model"
    assert graded["label_origins"]["other_prelabels"]["images"] == 20
    assert "It has “new”" in deployment.run("compare", project, "old", "nev", status=2).stderr

    add(range(21, 71), None)
    assert "“new” is better" in deployment.run("compare", project, "old", "new").stdout

    page.goto(deployment.run("login").stdout.strip())
    page.goto(f"{deployment.url}/projects/{project}#compare")
    expect(page.locator("#models h3")).to_have_text("“new” is better")
    cards = page.locator("#models-evidence .example")
    expect(cards).to_have_count(6)
    left, right = (cards.nth(n).bounding_box() for n in (0, 1))
    assert left["y"] == right["y"] and left["x"] + left["width"] < right["x"]
    page.get_by_label("Model B").select_option(page.get_by_label("Model A").input_value())
    page.get_by_role("button", name="Compare").click()
    expect(page.locator("#models .problem")).to_contain_text("compared with itself")
