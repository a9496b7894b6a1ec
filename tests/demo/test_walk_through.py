import re

from tests.support.real_parts import ROOT


def test_the_first_report_quotes_the_demos_page(deployment, page):
    deployment.run("demo", "--no-serve")
    page.goto((deployment.folder / "headstart-demo.html").as_uri())
    shown = []
    for view in page.locator("nav.views a").all():
        view.click()
        page.wait_for_selector(f"#view-{view.get_attribute('href')[1:]}")
        shown += page.inner_text("body").split()
    manual = " ".join((ROOT / "docs/first-report.md").read_text().split())
    quotes = re.findall(r"\*\*(.+?)\*\*", manual)
    assert len(quotes) > 10
    assert [quote for quote in quotes if quote not in " ".join(shown)] == []
