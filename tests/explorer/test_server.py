"""The session's worker processes, and the server in front of them."""

import asyncio
import json
import queue
import re
import socket
import sys
from http.client import HTTPConnection
from pathlib import Path
from urllib.parse import urlsplit

import pytest
from asking import ask
from chromium import explorer
from tornado.httpclient import HTTPClientError, HTTPRequest
from tornado.websocket import websocket_connect

import expressive
from expressive.views.explorer.session import Session
from expressive.views.explorer.worker import _is_in_own_code

KEYS = {"patches": "8", "templates": "3", "channels": "3", "pooling": "product"}


def request(name, ask="rank", **changes):
    return {"lane": "panel", "id": name, "ask": ask, "width": 600, "settings": KEYS | changes}


def until(replies, name, key):
    """The replies up to the first to this request that has this key."""
    seen = [replies.get(timeout=90)]
    while not (seen[-1]["id"] == name and key in seen[-1]):
        seen.append(replies.get(timeout=90))
    return seen


def test_a_session_replaces_old_work_and_outlives_its_worker():
    replies = queue.Queue()
    session = Session(replies.put)
    try:
        session.receive(request("slow", "view", view="histogram", trials="1000000"))
        until(replies, "slow", "progress")
        session.receive(request("new", rows="left-right"))
        assert until(replies, "slow", "end")[-1]["end"] == "cancelled"
        after = until(replies, "new", "end")
        assert {reply["id"] for reply in after} == {"new"}
        assert after[-2]["part"]["rank"]["lower"] == "3"

        session.receive(request("bad", templates="x"))
        assert until(replies, "bad", "end")[-1]["keys"] == ("templates",)

        session._lanes["panel"]._worker.stop()
        session.receive(request("lost"))
        assert "stopped" in until(replies, "lost", "end")[-1]["error"]
        session.receive(request("again"))
        assert until(replies, "again", "end")[-2]["part"]["rank"]["lower"] == "81"
        process = session._lanes["panel"]._worker._process
    finally:
        session.close()
    assert not process.is_alive()


def test_only_a_search_is_interrupted_and_never_a_library_under_it(monkeypatch):
    seen = []

    def look(*_):
        seen.append(_is_in_own_code(sys._getframe(1)))

    # One is called by the search itself, and the other through a library.
    monkeypatch.setattr("expressive.search.rank.strategies.routing_bound", look)
    ask("rank", KEYS)
    monkeypatch.setattr(
        "expressive.search.rank.strategies.routing_bound", lambda *_: re.sub("a", look, "a") and None
    )
    ask("rank", KEYS)
    assert (seen[0], seen[-1]) == (True, False)


@pytest.fixture(scope="module")
def address():
    with explorer() as (url, _):
        yield urlsplit(url)


def get(address, path, **headers):
    connection = HTTPConnection(address.netloc, timeout=30)
    connection.request("GET", path, headers=headers)
    response = connection.getresponse()
    connection.close()
    return response


def test_the_page_is_served_on_loopback_with_a_policy(address):
    assert address.hostname == "127.0.0.1"
    page = get(address, f"/?{address.query}")
    assert page.status == 200
    assert "default-src 'self'" in page.getheader("Content-Security-Policy")
    assert get(address, "/app.js", Host="localhost:9").getheader("Content-Type") == "text/javascript"
    assert get(address, "/../server.py").status == 403


@pytest.mark.parametrize(
    "headers",
    [
        {"Host": "other.invalid"},
        {"Host": "127.0.0.1.other.invalid"},
        {"Host": "other.invalid", "Origin": "http://other.invalid"},
        {"Origin": "http://other.invalid"},
        {"Origin": "http://127.0.0.1:9"},
        {"Origin": "null"},
    ],
)
def test_other_hosts_and_origins_are_refused(address, headers):
    async def connect():
        await websocket_connect(HTTPRequest(f"ws://{address.netloc}/socket?{address.query}", headers=headers))

    assert get(address, f"/?{address.query}", **headers).status == 403
    with pytest.raises(HTTPClientError, match="403"):
        asyncio.run(connect())


@pytest.mark.parametrize("query", ["", "token=", "token=0123", "token=%C3%A9"])
def test_the_page_and_its_socket_need_the_token(address, query):
    async def connect():
        await websocket_connect(f"ws://{address.netloc}/socket?{query}")

    assert get(address, f"/?{query}").status == get(address, f"/index.html?{query}").status == 403
    with pytest.raises(HTTPClientError, match="403"):
        asyncio.run(connect())


def test_the_token_stays_off_the_browsers_command_line(monkeypatch, capsys):
    opened = queue.Queue()
    monkeypatch.setattr("webbrowser.open", opened.put)

    async def announce_only(start, port, announce):
        announce("http://127.0.0.1:1/?token=secret")
        page = Path(urlsplit(opened.get(timeout=10)).path)
        assert "secret" not in str(page) and "token=secret" in page.read_text()
        assert page.parent.stat().st_mode & 0o077 == 0

    monkeypatch.setattr("expressive.views.explorer.server._serve", announce_only)
    expressive.explore(port=0)
    assert "token=secret" in capsys.readouterr().out


@pytest.mark.parametrize("junk", ["{", "[]", "7", '{"lane": "other"}', '{"lane": "rank", "ask": "rank"}'])
def test_junk_closes_the_socket(address, junk):
    async def talk():
        own = HTTPRequest(
            f"ws://{address.netloc}/socket?{address.query}", headers={"Origin": f"http://{address.netloc}"}
        )
        connection = await websocket_connect(own)
        assert json.loads(await connection.read_message())["settings"]["patches"] == "8"
        await connection.write_message(junk)
        assert await asyncio.wait_for(connection.read_message(), 20) is None
        connection.close()
        return connection.close_code

    assert asyncio.run(talk()) == 1003


def test_bad_flags_are_refused_before_serving(cli):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        busy = cli("explore --no-browser --port", taken.getsockname()[1])
    assert busy.status == 2 and "cannot listen" in busy.err
    for flags in ("--port 70000", "--view trees", "--rows 99", "--trials 0"):
        assert cli(f"explore --no-browser {flags}").status == 2


def test_the_widget_gives_back_what_it_shows():
    widget = expressive.explore(patches="4x4", rows=[1, 5])
    assert (widget.network.shape, widget.rows) == ((4, 4), (1, 5))
    widget.close()
