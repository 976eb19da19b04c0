"""The page, the widget in JupyterLab and the report, in a real Chromium."""

import json
import os
import re
import secrets
import shlex
import subprocess
import sys
import time
from contextlib import contextmanager
from urllib.parse import urlsplit

import pytest
from chromium import chromium, explorer

import expressive
from expressive.views.glossary import WORDS
from expressive.views.layer_map import drawing_of
from expressive.views.words import headline

pytestmark = pytest.mark.browser

NAME = "<script>window.injected = 1</script> $x$ `y` 'z'"
NET = expressive.Network(patches=8, templates=3, channels=[3, 2, 4], pooling="product", name=NAME)
SMALL = {"templates": 2, "channels": 2, "pooling": "product"}


@pytest.fixture(scope="module")
def browser():
    with chromium() as launched:
        yield launched


@pytest.fixture(scope="module")
def url(tmp_path_factory):
    path = tmp_path_factory.mktemp("explorer") / "net.json"
    path.write_text(json.dumps(NET.describe()))
    with explorer(str(path)) as (address, _):
        yield address


@contextmanager
def visit(browser, address, width=1366, height=900, **options):
    """A page that must log no error, run no user's script, and call no host but its own."""
    context = browser.new_context(
        viewport={"width": width, "height": height},
        permissions=["clipboard-read", "clipboard-write"],
        **options,
    )
    context.set_default_timeout(60_000)
    page, errors, called = context.new_page(), [], []
    page.on("console", lambda message: message.type == "error" and errors.append(message.text))
    page.on("pageerror", errors.append)
    for event in ("request", "websocket"):
        page.on(event, lambda request: called.append(urlsplit(request.url)))
    page.goto(address)
    yield page
    assert page.evaluate("window.injected") is None
    context.close()
    assert errors == []
    assert {call.netloc for call in called if call.scheme not in ("data", "blob")} == {
        urlsplit(address).netloc
    }


@pytest.fixture
def page(browser, url):
    with visit(browser, url) as opened:
        bracket(opened)
        yield opened


def bracket(page):
    shown = page.locator(".ex-bracket [data-final=true]")
    return tuple(int(shown.get_attribute(f"data-{side}")) for side in ("lower", "upper"))


def expected(net, rows):
    found = expressive.rank(net, rows)
    return found.lower, found.upper


def cell(page, patch, across=8):
    page.locator(".ex-painter canvas").scroll_into_view_if_needed()
    box = page.locator(".ex-painter canvas").bounding_box()
    down, right = ((index + 0.5) * box["width"] / across for index in divmod(patch, across))
    return box["x"] + right, box["y"] + down


def download(page, what, folder):
    with page.expect_download() as started:
        page.get_by_label(f"Download the {what}").click()
    path = folder / started.value.suggested_filename
    started.value.save_as(path)
    return path


def open_view(page, title):
    page.get_by_role("tab", name=title, exact=True).click()
    page.wait_for_selector("[data-lane=panel]:is([data-state=done], [data-state=failed])", state="attached")
    return page.locator(".ex-views [role=tabpanel]")


def paint_and_certify(page, folder):
    assert bracket(page) == (81, 81)
    assert page.locator(".expressive-explorer h2").inner_text().startswith(NAME)
    page.mouse.click(*cell(page, 1))
    assert bracket(page) == expected(NET, [0, 1, 2, 4, 6]) != (81, 81)
    page.keyboard.press("ArrowRight")
    page.keyboard.press("ArrowRight")
    page.keyboard.press("Space")
    assert bracket(page) == expected(NET, [0, 1, 2, 3, 4, 6]) == (9, 9)
    path = download(page, "certificate", folder)
    assert expressive.check(path).valid
    assert download(page, "theorem", folder).read_text().strip() == expressive.check(path).theorem()
    assert json.loads(path.read_text())["statement"]["quantity"]["rows"] == [0, 1, 2, 3, 4, 6]


def test_painting_downloads_and_commands(page, tmp_path, cli):
    paint_and_certify(page, tmp_path)
    assert expressive.Network.load(download(page, "network", tmp_path)) == NET
    assert expressive.rank(NET, download(page, "mask", tmp_path)).rows == (0, 1, 2, 3, 4, 6)
    page.get_by_label("Figure format").select_option("pdf")
    assert download(page, "figure", tmp_path).read_bytes().startswith(b"%PDF")
    page.get_by_label("Copy the command for this rank").click()
    page.get_by_text("Copied").wait_for()
    answer = cli("", *shlex.split(page.evaluate("navigator.clipboard.readText()"))[1:], "--json").json
    assert (answer["lower"], answer["network"]) == ("9", NET.describe())


def test_dragging_on_an_image_and_unfolding_its_tree(page):
    page.fill("[name=patches]", "16x16")
    image = NET.replace(patches="16x16", channels=[3, 2, 4, 4])
    assert bracket(page) == expected(image, "even-odd")
    page.get_by_role("button", name="clear").click()
    assert bracket(page) == (1, 1)
    page.mouse.move(*cell(page, 0, 16))
    page.mouse.down()
    page.mouse.move(*cell(page, 255, 16))
    page.mouse.up()
    assert bracket(page) == expected(image, range(0, 256, 17))
    page.locator(".ex-node:has(.ex-fold)").first.press("Enter")
    page.locator("[data-site='17']").click()
    assert "Patch 17, in the rows" in page.inner_text(".ex-formula")
    page.wait_for_selector(".ex-math math")


def test_a_bad_setting_takes_the_answer_away(page):
    page.wait_for_selector(".ex-tree")
    page.fill("[name=templates]", "<script>window.injected = 1</script>")
    assert page.locator(".ex-bracket output, .ex-tree").count() == 0
    page.wait_for_selector("[name=templates][aria-invalid=true]")
    assert "<script>" in page.inner_text(".ex-problem")
    assert page.locator(".ex-bracket output, .ex-tree").count() == 0
    page.fill("[name=templates]", "2")
    page.check("[name=shared]")
    page.select_option("[name=configuration]", label="ReLU with max pooling")
    assert bracket(page) == expected(NET.replace(templates=2, shared=True, pooling="max"), "even-odd")
    assert page.is_hidden(".ex-problem")
    assert "that any weights give" in page.inner_text(".ex-bracket")


def test_slow_work_shows_progress_and_is_cancelled(page):
    open_view(page, "Histogram")
    page.fill("[name=trials]", "1000000")
    page.keyboard.press("Tab")
    page.get_by_text(re.compile(r"\d+ of 3000000")).wait_for()
    assert page.is_visible(".ex-body img")  # Of the first few draws.
    page.set_viewport_size({"width": 1100, "height": 900})
    page.wait_for_timeout(200)
    assert page.inner_text("[data-lane=panel] span").endswith("of 3000000")
    bar, words = (page.locator(part).bounding_box() for part in ("[data-lane=panel]", ".ex-options"))
    assert bar["y"] >= words["y"] + words["height"]
    page.get_by_role("button", name="Cancel").click()
    page.set_viewport_size({"width": 1366, "height": 900})
    page.wait_for_timeout(200)
    assert page.get_by_role("button", name="Try again").is_visible()
    page.get_by_role("button", name="left-right").click()
    page.fill("[name=trials]", "0")
    page.keyboard.press("Enter")
    page.wait_for_selector("[name=trials][aria-invalid=true]")
    assert bracket(page) == (2, 2)
    page.fill("[name=trials]", "5")
    page.keyboard.press("Tab")
    page.get_by_text("15 exact ranks").wait_for()
    assert "seed 0" in page.get_attribute(".ex-body img", "alt")


def test_every_view_in_a_narrow_window(browser, url):
    with visit(browser, url, width=380) as page:
        page.get_by_role("button", name="left-right").click()
        assert "The bottleneck is layer 1" in open_view(page, "Bottleneck").inner_text()
        assert page.locator(".ex-scroll").evaluate("table => table.scrollWidth <= table.clientWidth")
        page.get_by_label("Widen layer 1").dblclick(delay=150)
        assert bracket(page) == (4, 4)
        cards = open_view(page, "Poolings").locator("article").all_inner_texts()
        assert ["almost all weights" in card for card in cards] == [True, False, False]
        page.select_option("[name=configuration]", label="ReLU with max pooling")
        for title in (
            "Graph",
            "Poolings",
            "Matrix",
            "Spectrum",
            "Growth",
            "Claim",
            "Two networks",
            "Counterexample",
        ):
            assert open_view(page, title).locator("[data-state=failed]").count() == 0
            assert page.evaluate("document.documentElement.scrollWidth") <= 380
        assert "in the box" in page.inner_text(".ex-reading")
        page.get_by_role("slider").press("End")
        hard = expressive.counterexample(NET, pooling="max", channels=[3, 4, 4]).hard
        net = NET.replace(pooling="max", channels=[3, 4, 4])
        assert page.inner_text(".ex-body output") == str(expressive.rank(net, hard.rows, hard.weights).lower)


def test_the_keyboard_reaches_everything(page):
    def tab_to(selector):
        for _ in range(60):
            page.keyboard.press("Tab")
            if page.evaluate("selector => document.activeElement.matches(selector)", selector):
                return
        pytest.fail(f"Tab does not reach {selector}")

    tab_to("[name=templates]")
    page.keyboard.type("2")
    assert bracket(page) == (16, 16)
    tab_to("canvas")
    page.keyboard.press("Shift+ArrowRight")
    assert bracket(page) == expected(NET.replace(templates=2), [0, 1, 2, 4, 6])
    tab_to("[name=left-right]")
    page.keyboard.press("Enter")
    assert bracket(page) == expected(NET.replace(templates=2), "left-right")
    page.wait_for_selector(".ex-tree")
    tab_to(".ex-node")
    moves = {"Down": "Layer 1, window 0", "Right": "Layer 1, window 1", "Up": "Layer 2, window 0"}
    for key, title in moves.items():
        page.keyboard.press(f"Arrow{key}")
        assert title in page.inner_text(".ex-formula")
    page.wait_for_selector(".ex-math math")
    page.keyboard.press("Shift+Tab")
    for key, title in (("End", "Growth"), ("ArrowRight", "Graph"), ("ArrowRight", "Poolings")):
        page.keyboard.press(key)
        assert page.inner_text("[role=tab][aria-selected=true]:focus") == title
    tab_to("[aria-label='Download the certificate']")
    with page.expect_download() as started:
        page.keyboard.press("Enter")
    assert expressive.check(started.value.path()).valid


def ready(page):
    bracket(page)
    page.wait_for_selector("[data-lane=panel][data-state=done]", state="attached")


def test_typing_is_never_overwritten(page):
    page.fill("[name=channels]", "2,4,8")
    page.fill("[name=patches]", "")
    for letter in "16x16":
        page.keyboard.type(letter)
        page.wait_for_selector(
            "[data-lane=rank]:is([data-state=done], [data-state=failed])", state="attached"
        )
    assert bracket(page) == expected(NET.replace(patches="16x16", channels=[2, 4, 8, 8]), "even-odd")
    assert page.input_value("[name=channels]") == "2,4,8"
    assert "2, 4, 8, 8" in page.inner_text(".ex-controls")
    page.check("[name=bias]")
    ready(page)
    assert "--bias" in page.inner_text(".ex-command")


def test_the_address_and_undo_keep_the_work(page):
    page.mouse.click(*cell(page, 1))
    painted = bracket(page)
    open_view(page, "Matrix")
    page.fill("[name=templates]", "2")
    narrowed = bracket(page)
    assert len({(81, 81), painted, narrowed}) == 3
    page.reload()
    assert bracket(page) == narrowed and page.inner_text("[role=tab][aria-selected=true]") == "Matrix"
    page.go_back()
    assert (bracket(page), page.input_value("[name=templates]")) == (painted, "3")
    page.go_back()
    assert page.inner_text("[role=tab][aria-selected=true]") == "Graph"
    page.get_by_role("button", name="clear").click()
    assert bracket(page) == (1, 1)
    page.keyboard.press("Control+z")
    assert bracket(page) == painted
    page.get_by_role("button", name="Redo").click()
    assert bracket(page) == (1, 1)


def test_a_bad_setting_keeps_its_mark_and_the_form_stays_still(browser, url):
    settings = "patches=8&templates=3&channels=3&pooling=max&shared=true"
    with visit(browser, f"{url}#{settings}&view=claim", 1280, 800) as page:
        bracket(page)
        place = page.locator("[name=channels]").bounding_box()
        for name, value in (("layers", "2"), ("channels", "4")):
            page.fill(f"[name={name}]", value)
            page.wait_for_selector("[data-lane=rank][data-state=failed]", state="attached")
        assert page.locator("[name=channels]").bounding_box() == place
        for _ in range(2):
            marked = page.eval_on_selector_all("[aria-invalid=true]", "all => all.map((each) => each.name)")
            assert marked == ["layers"] and page.is_checked("[name=shared]")
            assert page.inner_text("[name=configuration] :checked") == "ReLU with max pooling"
            page.reload()
            page.wait_for_selector(".ex-problem")


def test_undo_takes_back_one_value_and_a_lesson_outlasts_its_advice(page):
    page.get_by_role("button", name="An RNN").click()
    bracket(page)
    lesson, place = page.inner_text(".ex-lesson"), page.locator("[name=layers]").bounding_box()
    for layers in "13":
        page.fill("[name=layers]", layers)
        bracket(page)
        assert (page.inner_text(".ex-lesson"), page.locator("[name=layers]").bounding_box()) == (
            lesson,
            place,
        )
    page.go_back()
    assert (page.input_value("[name=layers]"), page.inner_text(".ex-lesson")) == ("1", lesson)
    page.locator("[name=patches]").select_text()
    page.keyboard.type("10")  # The letters of one value are one step.
    bracket(page)
    page.get_by_role("tab", name="Claim").click()
    for typed in (("12", "1"), ("12", "3"), ("12", "1"), ("12", "2")):
        page.get_by_role("button", name="Undo").click()
        assert (page.input_value("[name=patches]"), page.input_value("[name=layers]")) == typed
        assert page.inner_text("[role=tab][aria-selected=true]") == "Claim"


def test_the_formula_of_a_node_is_in_sight_and_whole(browser, url):
    with visit(
        browser, f"{url}#patches=16&templates=2&channels=2&pooling=product&window=4&bias=true", 1280, 800
    ) as page:
        for width in (1280, 400):
            page.set_viewport_size({"width": width, "height": 800})
            room = page.locator(".ex-body").evaluate("body => body.clientWidth")
            page.wait_for_selector(f".ex-tree[viewBox^='0 0 {room} ']")
            page.locator(".ex-node").first.evaluate("node => node.scrollIntoView({ block: 'end' })")
            page.locator(".ex-node").first.click()
            page.wait_for_selector(".ex-math math")
            node, formula = (page.locator(part).first.bounding_box() for part in (".ex-node", ".ex-math"))
            assert 0 <= node["y"] < formula["y"] and formula["y"] + formula["height"] <= 800
            assert page.locator(".ex-math").evaluate("math => math.scrollWidth <= math.clientWidth")
        assert "cut" in page.inner_text("[role=tabpanel] .ex-words summary")


def test_a_drag_at_the_bottom_of_the_page_moves_nothing(browser, url):
    with visit(browser, f"{url}#patches=16x16&templates=2&channels=4&pooling=product", 1280, 800) as page:
        ready(page)
        page.evaluate("scrollTo(0, 1e4)")
        before = page.locator("canvas").bounding_box()
        x, y, step = before["x"], before["y"] + before["height"] * 15.5 / 16, before["width"] / 16
        page.mouse.move(x + 1.5 * step, y)
        page.mouse.down()
        for column in (3.5, 5.5):
            page.mouse.move(x + column * step, y)
            ready(page)
            assert page.locator("canvas").bounding_box() == before
        page.mouse.up()
        assert "--rows " + ",".join(map(str, sorted([*range(0, 256, 2), 241, 243, 245]))) in command(page)
        page.get_by_role("button", name="Undo").click()
        assert "--rows even-odd" in command(page)


def command(page):
    ready(page)
    return page.locator(".ex-command code").last.text_content()


def test_a_touch_drag_paints_and_does_not_scroll(browser, url):
    with visit(browser, url, width=390, has_touch=True, is_mobile=True) as page:
        ready(page)
        places = [dict(zip("xy", cell(page, patch))) for patch in (1, 3, 5)]
        scrolled, screen = page.evaluate("scrollY"), page.context.new_cdp_session(page)
        for kind, points in zip(("Start", "Move", "Move", "End"), (*([place] for place in places), [])):
            screen.send("Input.dispatchTouchEvent", {"type": f"touch{kind}", "touchPoints": points})
        page.get_by_text("7 pick the row").wait_for()
        assert "--rows 0,1,2,3,4,5,6" in command(page) and page.evaluate("scrollY") == scrolled


def test_quick_downloads_all_arrive_and_an_error_leaves_with_its_cause(page):
    names = []
    page.on("download", lambda file: names.append(file.suggested_filename))
    with page.expect_download(lambda file: file.suggested_filename == "tree.svg"):
        for what in ("network", "mask", "figure"):
            page.get_by_label(f"Download the {what}").click()
    assert names == ["network.json", "mask.txt", "tree.svg"]
    open_view(page, "Counterexample")
    page.get_by_label("Download the figure").click()
    page.wait_for_selector(".ex-exports .ex-problem")
    open_view(page, "Graph")
    assert page.locator(".ex-exports .ex-problem").count() == 0


def test_help_the_gallery_and_the_dark_theme(browser, url):
    with visit(browser, url, color_scheme="dark") as page:
        page.get_by_label("Explain: Templates M").click()
        assert WORDS["template"][:40] in page.inner_text(".ex-bubble:popover-open")
        page.get_by_role("button", name="When depth does not help").click()
        page.get_by_role("slider").wait_for()
        assert "easy weights" in page.inner_text(".ex-lesson")

        def is_dark():
            colour = page.evaluate("getComputedStyle(document.body).backgroundColor")
            return int(re.search(r"\d+", colour)[0]) < 128

        assert is_dark()
        page.get_by_role("button", name="Dark").click()
        page.reload()
        assert bracket(page) and not is_dark()


def test_every_kind_is_explored(page):
    for kind in ("rnn", "attention", "gnn"):
        page.select_option("[name=kind]", kind)
        ready(page)
        assert page.is_visible(".ex-body img")
        assert page.is_visible("[name=edges]") == (kind == "gnn")
    net = expressive.Network(kind="gnn", edges=page.input_value("[name=edges]"), layers=2, **SMALL)
    x, y = drawing_of(net).places[7]
    box = page.locator("canvas").bounding_box()
    page.locator("canvas").click(
        position={"x": 13 + x * (box["width"] - 26), "y": 13 + y * (box["height"] - 26)}
    )
    assert bracket(page) == expected(net, [0, 1, 2, 3, 4, 7])


def test_a_cell_is_chosen_and_takes_the_pooling_away(page):
    assert not page.is_visible("[name=cell]")
    page.select_option("[name=kind]", "rnn")
    page.fill("[name=patches]", "4")
    for cell, operators in (("ssm", []), ("elman", ["activation"]), ("pooled", ["pooling", "activation"])):
        page.select_option("[name=cell]", cell)
        ready(page)
        keys = {"cell": cell, "pooling": "product" if cell == "pooled" else None}
        net = expressive.Network(kind="rnn", layers=2, patches=4, templates=2, channels=2, **keys)
        assert bracket(page) == expected(net, "left-right")
        assert page.locator(".expressive-explorer h2").inner_text() == headline(net)
        shown = [
            key for key in ("pooling", "activation") if page.locator(f":not([hidden]) > [name={key}]").count()
        ]
        assert shown == operators and page.is_visible("[name=configuration]") == (cell == "pooled")


def test_a_claim_and_a_second_network(page):
    open_view(page, "Claim")
    page.fill("input[name=claim]", "rank == 80")
    page.keyboard.press("Enter")
    page.get_by_text("Refuted: rank == 80").wait_for()
    open_view(page, "Two networks")
    page.get_by_role("button", name="Keep this network").click()
    page.fill("[name=channels]", "2")
    ready(page)
    assert page.locator("article .outer:has(dt:text-is('Rank')) b").all_inner_texts() == ["16", "81"]
    assert not re.search(r"^\s*:", page.inner_text(".ex-cards"), re.MULTILINE)
    typed = [page.input_value("input[name=second]"), "rank == 80"]
    page.set_input_files(
        "[type=file]",
        {
            "name": "net.json",
            "mimeType": "text/plain",
            "buffer": json.dumps({"patches": 4, **SMALL}).encode(),
        },
    )
    page.get_by_role("heading", name="4 patches").first.wait_for()
    kept = [page.input_value("input[name=second]")]
    page.get_by_role("tab", name="Claim").click()
    assert [*kept, page.input_value("input[name=claim]")] == typed


def test_a_released_address_keeps_its_second_network(browser, url):
    first = "patches=4&templates=2&channels=2&pooling=max&shared=true&view=versus"
    with visit(browser, f"{url}#{first}&versus=channels%3D1+pooling%3Dproduct", 1280, 800) as page:
        title = page.locator("article h4").nth(1).inner_text()
    assert "1 channel, linear with product pooling" in title and "shared" not in title


def test_a_model_is_opened_and_a_damaged_one_refused(page, tmp_path):
    net = {"patches": 2, "templates": 2, "channels": 1, "pooling": "max"}
    expressive.to_onnx(net, {"layers": [[[[1, 2]]]], "output": [3]}, tmp_path / "model.onnx")
    (tmp_path / "junk.onnx").write_bytes(b"junk" * 2**20)
    page.set_input_files("[type=file]", tmp_path / "junk.onnx")
    assert page.inner_text("[data-lane=open][data-state=failed]").startswith("junk.onnx: ")
    page.set_input_files("[type=file]", tmp_path / "model.onnx")
    page.get_by_text("not its trained weights").wait_for()
    assert bracket(page) == expected(net, "left-right")


def test_the_report(browser, tmp_path, cli):
    path = tmp_path / "report.html"
    cli("analyze --patches 4 --templates 2 --channels 2 --pooling max --name", NAME, "--html", path)
    with visit(browser, path.as_uri(), width=390) as page:
        assert not re.search(r"`|\*\*|Min\(", page.inner_text("body").replace(NAME, "").replace("`y`", ""))
        assert page.evaluate("document.documentElement.scrollWidth") <= 390
        # A figure's text is 8 points at the least, which must come to 10 pixels.
        assert min(page.eval_on_selector_all("img", "all => all.map((i) => i.width / i.naturalWidth)")) > 0.94
        assert page.inner_text("h1").startswith(NAME)
        widths = page.eval_on_selector_all("img", "images => images.map((image) => image.naturalWidth)")
        assert len(widths) >= 4 and all(widths)
        with page.expect_download() as started:
            page.get_by_text("Save the certificate").first.click()
        assert expressive.check(started.value.path()).valid


@contextmanager
def jupyterlab(folder):
    """A server with no settings of the user's, and with none of its calls to the internet."""
    token = secrets.token_hex()
    homes = {f"JUPYTER_{kind}_DIR": str(folder / kind) for kind in ("CONFIG", "DATA", "RUNTIME")}
    command = [
        *(sys.executable, "-m", "jupyterlab", "--no-browser", "--allow-root", "--ip=127.0.0.1", "--port=0"),
        f"--IdentityProvider.token={token}",
        "--LabApp.news_url=None",
        "--LabApp.extension_manager=readonly",
        "--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate",
    ]
    environment = os.environ | homes | {"IPYTHONDIR": str(folder / "ipython")}
    with subprocess.Popen(command, cwd=folder, env=environment, stderr=subprocess.DEVNULL) as server:
        try:
            while not (pages := list(folder.glob("RUNTIME/jpserver-*-open.html"))):
                assert server.poll() is None
                time.sleep(0.1)
            address = json.loads(pages[0].with_name(f"jpserver-{server.pid}.json").read_text())["url"]
            yield f"{address}lab/tree/lesson.ipynb?token={token}"
        finally:
            server.terminate()


def test_two_widgets_in_jupyterlab(browser, tmp_path):
    import nbformat

    sources = [
        f"from expressive import explore\nview = explore({NET.describe()!r})\nview",
        "other = explore(patches=4, rows='left-right')\nother",
        "print('rows', view.rows, other.rows, other.network.templates)",
    ]
    notebook = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(source) for source in sources])
    notebook.metadata.kernelspec = {"name": "python3", "display_name": "Python 3"}
    nbformat.write(notebook, tmp_path / "lesson.ipynb")
    with jupyterlab(tmp_path) as address, visit(browser, address) as page:
        page.get_by_text(re.compile(r"Python 3.* \| Idle")).wait_for()
        page.locator(".jp-Cell .cm-content").first.press("Shift+Enter")
        paint_and_certify(page, tmp_path)
        page.wait_for_selector(".ex-tree")
        page.locator(".jp-Cell .cm-content").nth(1).press("Shift+Enter")
        first, second = (
            page.locator(".expressive-explorer").first,
            page.locator(".expressive-explorer").nth(1),
        )
        second.locator("[name=templates]").fill("2")
        assert bracket(second) == expected({**NET, "patches": 4, "templates": 2, "channels": 3}, "left-right")
        assert bracket(first) == (9, 9)
        page.locator(".jp-Cell .cm-content").nth(2).press("Shift+Enter")
        page.get_by_text("rows (0, 1, 2, 3, 4, 6) (0, 1) 2").wait_for()
