"""The page and the report in Debian's Firefox, driven through Marionette."""

import shutil

import pytest
from chromium import explorer

import expressive

pytestmark = pytest.mark.browser

NET = expressive.Network(patches=8, templates=3, channels=3, pooling="product")
# Keep Firefox from calling its makers' services.
OFFLINE = {"network.dns.disabled": True, "services.settings.server": "data:,#remote-settings-dummy/v1"}


@pytest.fixture(scope="module")
def downloads(tmp_path_factory):
    return tmp_path_factory.mktemp("downloads")


@pytest.fixture(scope="module")
def firefox(downloads):
    from marionette_driver.marionette import Marionette

    program = shutil.which("firefox-esr") or shutil.which("firefox")
    assert program, "Firefox is not on PATH. On Debian: apt-get install firefox-esr"
    settings = OFFLINE | {"browser.download.folderList": 2, "browser.download.dir": str(downloads)}
    browser = Marionette(bin=program, headless=True, port=0, prefs=settings, gecko_log=str(downloads / "log"))
    browser.start_session()
    browser.timeout.implicit = 60
    browser.set_window_rect(width=1366, height=1000)
    yield browser
    browser.quit(in_app=False)
    browser.cleanup()


def find(firefox, selector):
    return firefox.find_element("css selector", selector)


def shows(firefox, net, rows):
    found = expressive.rank(net, rows)
    return find(firefox, f"[data-final=true][data-lower='{found.lower}'][data-upper='{found.upper}']")


def wait_until(firefox, condition):
    from marionette_driver import Wait

    Wait(firefox, 60).until(lambda _: condition())


def is_valid_certificate(firefox, path):
    wait_until(firefox, lambda: path.exists() and path.stat().st_size)
    return expressive.check(path).valid


def test_the_page(firefox, downloads):
    with explorer() as (url, _):
        firefox.navigate(url)
        shows(firefox, NET, "even-odd")
        canvas = find(firefox, "canvas")
        step = int(canvas.rect["width"] / 8)
        drag = firefox.actions.sequence("pointer", "mouse", {"pointerType": "mouse"})
        drag.pointer_move(-5 * step // 2, 0, origin=canvas).pointer_down()
        drag.pointer_move(-step // 2, 0, origin=canvas).pointer_up().perform()
        painted = [0, 1, 2, 3, 4, 6]
        shows(firefox, NET, painted)
        find(firefox, "[name=templates]").clear()
        find(firefox, "[name=templates]").send_keys("2")
        shows(firefox, NET.replace(templates=2), painted)
        find(firefox, "[role=tab][name=matrix]").click()
        firefox.refresh()
        shows(firefox, NET.replace(templates=2), painted)
        wait_until(firefox, lambda: find(firefox, ".ex-body img").rect["height"] > 200)
        firefox.go_back()
        find(firefox, ".ex-node").send_keys(" ")
        assert find(firefox, ".ex-math math").rect["height"] > 20
        find(firefox, "[name=left-right]").click()
        shows(firefox, NET.replace(templates=2), "left-right")
        find(firefox, "[title='Ctrl+Z']").click()
        shows(firefox, NET.replace(templates=2), painted)
        find(firefox, "[aria-label='Explain: Rank']").click()
        assert "fewest products" in find(firefox, ".ex-bubble:popover-open").text
        find(firefox, "[aria-label='Download the certificate']").click()
        assert is_valid_certificate(firefox, downloads / "certificate.json")


def test_the_report(firefox, downloads):
    expressive.analyze(NET, patches=4, html=downloads / "report.html")
    firefox.navigate((downloads / "report.html").as_uri())
    assert find(firefox, ".formula math").rect["height"] > 15
    widths = firefox.execute_script("return [...document.images].map((image) => image.naturalWidth)")
    assert len(widths) >= 4 and all(widths)
    find(firefox, "[download='universality.json']").click()
    assert is_valid_certificate(firefox, downloads / "universality.json")
