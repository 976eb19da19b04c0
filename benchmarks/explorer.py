"""The explorer: from a click to the new bracket

`expressive explore` in headless Chromium, with the tree in view. From a checkerboard, and 3 s after the page
opens, each of 40 clicks swaps a random patch.
The page itself times from the pointer's event to the frame after the final bracket
appears. The table has the median click. Where that takes an elimination, a wider proved bracket is shown
first. On the gallery's CNN and ResNet, the time is to the first bracket, and each click interrupts the
search for the last one's. This group needs the `browser` extra and `chromium`.
"""

import random
import shutil
import sys
from collections.abc import Iterator
from importlib.util import find_spec
from statistics import median
from typing import TYPE_CHECKING

from benchmarks.harness import Row, agree

if TYPE_CHECKING:
    from playwright.sync_api import Page

CLICKS = 40
READING_MS = 3000

_STOPWATCH = """(awaited) => {
  const canvas = document.querySelector("canvas"), place = document.querySelector(".ex-answer");
  window.lap = new Promise((resolve) => canvas.addEventListener("pointerdown", ({ timeStamp }) => {
    let first;
    const observer = new MutationObserver(() => {
      if (place.querySelector("output")) first ??= performance.now() - timeStamp;
      const shown = place.querySelector(awaited);
      if (!shown) return;
      observer.disconnect();
      const stop = () => resolve([first, performance.now() - timeStamp, shown.dataset.lower]);
      requestAnimationFrame(() => setTimeout(stop));
    });
    observer.observe(place, { childList: true });
  }, { once: true, capture: true }));
}"""


def rows() -> Iterator[Row]:
    if not (find_spec("playwright") and shutil.which("chromium")):
        print("The explorer is left out: it needs Playwright and chromium.", file=sys.stderr)
        return
    for side, templates, channels, under in ((32, 2, 4, 0.03), (32, 3, 5, 0.03), (96, 2, 4, None)):
        firsts, seconds = _clicks(
            side,
            {"patches": f"{side}x{side}", "templates": templates, "channels": channels, "pooling": "product"},
        )
        work = f"{side}x{side} patches, M = {templates}, {channels} channels, product pooling"
        note = f"first bracket {1000 * median(firsts):.0f} ms; slowest click {1000 * max(seconds):.0f} ms"
        yield Row(work, median(seconds), note=note, under=under)
    for title, side in (("A real CNN", 32), ("A ResNet", 16)):
        seconds = _first_brackets(title, side)
        note = f"slowest click {1000 * max(seconds):.0f} ms"
        yield Row(f"the example “{title}”, to the first bracket", median(seconds), note=note, under=0.3)


def _first_brackets(title: str, side: int) -> list[float]:
    """The seconds from each click on an example to its first bracket."""
    from tests.chromium import chromium, explorer

    seconds = []
    with explorer() as (url, _), chromium() as browser:
        page = browser.new_page(viewport={"width": 1366, "height": 768})
        page.goto(url)
        page.get_by_text("What is this?").click()
        page.get_by_role("button", name=title).click()
        page.wait_for_selector(".ex-body img")
        page.wait_for_timeout(READING_MS)
        for patch in random.Random(0).sample(range(side * side), CLICKS):
            page.evaluate(_STOPWATCH, "output")
            _click(page, patch, side)
            seconds.append(page.evaluate("window.lap")[1] / 1000)
    return seconds


def _click(page: "Page", patch: int, side: int) -> None:
    box = page.locator("canvas").bounding_box()
    down, across = ((index + 0.5) * box["width"] / side for index in divmod(patch, side))
    page.mouse.click(box["x"] + across, box["y"] + down)


def _clicks(side: int, keys: dict[str, object]) -> tuple[list[float], list[float]]:
    """The seconds to each click's first bracket, and to its final one."""
    from expressive import rank
    from tests.chromium import chromium, explorer

    painted = set(rank(rows="checkerboard", **keys).rows)
    flags = [f"--{key}={value}" for key, value in keys.items()]
    firsts, seconds = [], []
    with explorer(*flags, "--rows=checkerboard") as (url, _), chromium() as browser:
        page = browser.new_page(viewport={"width": 1366, "height": 768})
        page.goto(url)
        page.get_by_text("What is this?").click()
        page.wait_for_timeout(READING_MS)
        for patch in random.Random(0).sample(range(side * side), CLICKS):
            page.wait_for_selector(".ex-tree")
            page.evaluate(_STOPWATCH, "[data-final=true]")
            _click(page, patch, side)
            first, final, lower = page.evaluate("window.lap")
            painted ^= {patch}
            agree("the bracket in the page", lower, rank(rows=painted, **keys).to_json()["lower"])
            firsts.append(first / 1000)
            seconds.append(final / 1000)
    return firsts, seconds
