"""The explorer on a project of 100,000 images: listing, drawing, and the page's script."""

import argparse
import io
import random
import statistics
from functools import partial

import numpy as np
from PIL import Image

from benchmarks.report import large_project
from benchmarks.timing import seconds, show
from tests.support.real_parts import chromium


def photo(seed: int) -> bytes:
    """Noise at several scales, which compresses about as a photo does."""
    rng = np.random.default_rng(seed)
    grids = (rng.integers(0, 256, (side, side, 3), np.uint8) for side in (8, 60, 400))
    layers = [np.asarray(Image.fromarray(grid).resize((1920, 1080))) for grid in grids]
    file = io.BytesIO()
    Image.fromarray(np.average(layers, 0, (4, 2, 1)).astype(np.uint8)).save(file, "JPEG")
    return file.getvalue()


def queries(choices: dict) -> list[dict]:
    first, second = choices["classes"][:2]
    filters = [
        {},
        {"class": first},
        {"outcome": "deleted"},
        {"class": first, "became": second},
        {"version": choices["versions"][5]},
        {"labeler": choices["labelers"][0][0]},
        {"min_confidence": 0.3, "max_confidence": 0.7},
        {"since": "2001-09-20"},
        {"sort": "newest"},
        {"sort": "confident"},
    ]
    return [query | {"model": model} for model in ("current", "all") for query in filters]


def in_chromium(site, runs: int) -> None:
    with chromium() as browser:
        page = browser.new_page()
        page.goto(site.run("login").stdout.strip())
        page.goto(f"{site.url}/projects/1")
        scripts = page.locator("script[src]").evaluate_all("all => all.map(one => one.src)")
        size = sum(len(site.http.get(url).raise_for_status().content) for url in scripts)
        show("script that the live page loads", size / 1e6, "MB", most=1.5)
        browser_tools = page.context.new_cdp_session(page)
        browser_tools.send("Network.enable")
        browser_tools.send("Network.setCacheDisabled", {"cacheDisabled": True})

        def draw(sort: str) -> None:
            page.evaluate("document.querySelector('.examples').replaceChildren()")
            page.evaluate("hash => (location.hash = hash)", f"corrections?model=all&sort={sort}")
            page.locator(".example .loaded").nth(23).wait_for(timeout=120_000)

        sorts = ("corrected", "newest")
        cold = [seconds(partial(draw, sort)) for sort in sorts]
        warm = [seconds(partial(draw, sort)) for sort in sorts * runs]
        show("24 examples drawn, cold cache", statistics.median(cold) * 1000, "ms")
        show("24 examples drawn, warm cache", statistics.median(warm) * 1000, "ms", most=1000)


def main(arguments=None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=11)
    parser.add_argument("--runs", type=int, default=5)
    parser.add_argument("--images", type=int, default=100_000)
    options = parser.parse_args(arguments)
    with large_project(options.images, random.Random(options.seed)) as (site, stand_in):
        content, ids = photo(options.seed), range(1, options.images + 1)
        stand_in.files = lambda path: content
        stand_in.projects[1].put({"id": n, "data": {"image": f"/data/upload/1/{n}"}} for n in ids)

        def listed(query: dict) -> dict:
            path = "/api/projects/1/corrections"
            return site.http.get(path, params=query, timeout=600).raise_for_status().json()

        taken = {
            " ".join(f"{name}={value}" for name, value in query.items()): statistics.median(
                seconds(partial(listed, query)) for _ in range(options.runs)
            )
            for query in queries(listed({})["choices"])
        }
        slowest = max(taken, key=taken.get)
        show("24 examples listed, median filter", statistics.median(taken.values()) * 1000, "ms")
        show(f"the slowest: {slowest}", taken[slowest] * 1000, "ms", most=200)
        in_chromium(site, options.runs)


if __name__ == "__main__":
    main()
