import http.client
import json
import re
import shutil
import socket
import threading
import time
from dataclasses import replace
from functools import partial
from http.server import ThreadingHTTPServer

import numpy as np
import pytest

from pipeline import api
from pipeline.commands import draw
from tests.project import ROOT, the_error
from tests.sketching import sketch

SEVEN, ONE = [(70, 70), (200, 65), (130, 230)], [(260, 60), (255, 230)]
FOUR = [(110, 60), (70, 160), (180, 160)], [(150, 70), (150, 230)]


@pytest.fixture
def port(tmp_path, monkeypatch):
    """A pad in a project that has no network yet."""
    monkeypatch.chdir(tmp_path)
    shutil.copy(ROOT / "params.yaml", tmp_path)
    shutil.copytree(ROOT / "conf", tmp_path / "conf")
    pad = draw.Pad(None)
    pad.reading(drawing(SEVEN))
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(draw.Handler, pad)) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield server.server_port
        server.shutdown()


def drawing(*strokes):
    return np.asarray(sketch(*strokes, width=8, size=draw.PAD_SHAPE[::-1]))


class Visitor:
    def __init__(self, browser, port, **options):
        from playwright.sync_api import expect

        self.page, self.expect = browser.new_page(has_touch=True, **options), expect
        self.page.goto(f"http://127.0.0.1:{port}/")
        self._touch = self.page.context.new_cdp_session(self.page)

    def at(self, x, y):
        box = self.page.locator("#pad").bounding_box()
        return {"x": box["x"] + x * box["width"] / 640, "y": box["y"] + y * box["width"] / 640}

    def draw(self, *strokes, button="left"):
        for first, *rest in strokes:
            self.page.mouse.move(**self.at(*first))
            self.page.mouse.down(button=button)
            for point in rest:
                self.page.mouse.move(**self.at(*point), steps=5)
            self.page.mouse.up(button=button)

    def touch(self, kind, *points):
        fingers = [{"id": n, **point} for n, point in enumerate(points)]
        self._touch.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": fingers})

    def sees(self, text, where="#answer"):
        self.expect(self.page.locator("#answer")).to_have_attribute("aria-busy", "false")
        self.expect(self.page.locator(where)).to_contain_text(text)

    def ink(self, left=0):
        pixels = f"pen.getImageData({left}, 0, 640 - {left}, 280).data"
        return self.page.evaluate(f"{pixels}.filter(value => value < 128).length")


def test_drawing_and_saving_with_a_mouse(browser, port, tmp_path):
    user = Visitor(browser, port)
    user.draw(SEVEN, button="right")
    assert user.ink() == 0
    user.draw([(500, 100)])
    assert user.ink() > 0
    user.sees("I find no digit")
    user.page.click("#clear")
    user.sees("Draw a number")
    user.draw(SEVEN, ONE)
    user.sees("I read 71")
    assert user.page.locator("#seen canvas").count() == 2
    user.page.click("#seen button")
    scores = user.page.evaluate("[...document.querySelectorAll('progress')].map(bar => bar.value)")
    assert (len(scores), scores.index(max(scores))) == (10, 7)

    user.page.fill("#label", "7")
    user.page.click("#save")
    user.sees("2 found on the pad, and 1 typed", "#message")
    user.page.fill("#label", "21")
    assert user.page.inner_text("#message") == ""
    user.page.dblclick("#save", delay=150)
    user.sees("Not saved yet: your 2 looks like a 7.", "#message")
    assert saved(tmp_path) == []
    user.page.click("text=Save anyway")
    user.sees("Saved 2, 1. Added 2", "#message")
    assert saved(tmp_path) == ["1", "2"]
    user.page.click("#undo")
    user.sees("Removed 2, 1 again", "#message")
    assert saved(tmp_path) == []
    assert user.page.is_disabled("#undo")


def saved(project):
    return sorted(path.parent.name for path in project.glob("data/own/**/*.png"))


@pytest.mark.parametrize("seconds", [0, 3.5])
def test_a_double_click_or_a_slow_answer_still_says_saved(
    browser, port, tmp_path, monkeypatch, seconds
):
    add = draw.add_drawing
    monkeypatch.setattr(draw, "add_drawing", lambda *a: time.sleep(seconds) or add(*a))
    user = Visitor(browser, port)
    user.draw(SEVEN)
    user.sees("I read 7")
    user.page.dblclick("#save", delay=150)
    user.sees("Saved 7.", "#message")
    user.page.press("#label", "Enter")
    user.sees("Saved 7.", "#message")
    assert saved(tmp_path) == ["7"]


def test_a_row_that_is_like_an_earlier_one_is_saved(port, tmp_path):
    pad = draw.Pad(None)
    for lean in (0, 6, 12):
        ones = ([(x + lean, 60 + x // 20), (x, 230)] for x in range(50, 600, 80))
        assert "Saved 1, 1" in pad.save(drawing(*ones), "1111111")["message"]
    assert len(saved(tmp_path)) == 21
    with pytest.raises(api.UserError, match="no such save"):
        pad.undo("../params.yaml")


@pytest.mark.parametrize(("width", "height"), [(320, 568), (568, 320), (844, 390)])
def test_the_answer_and_the_buttons_fit_a_small_screen(browser, port, width, height):
    user = Visitor(browser, port, viewport={"width": width, "height": height}, is_mobile=True)
    user.draw(SEVEN)
    user.sees("I read 7")
    user.page.fill("#label", "2")
    user.page.click("#save")
    user.sees("Save anyway", "#save")
    user.page.evaluate("answer.textContent = 'Unsure: perhaps 3141592653 58979'")
    for name in ("answer", "pad", "clear", "label", "save", "undo", "message"):
        element = user.page.locator(f"#{name}")
        box = element.bounding_box()
        assert box["x"] + box["width"] <= width and box["y"] + box["height"] <= height, name
        is_whole = "e => e.scrollWidth <= e.clientWidth && e.scrollHeight <= e.clientHeight"
        assert element.evaluate(is_whole), name


def test_drawing_with_fingers_on_a_phone(browser, port):
    user = Visitor(browser, port, viewport={"width": 360, "height": 800}, is_mobile=True)
    first, *rest = (user.at(*point) for point in SEVEN)
    user.touch("touchStart", first)
    user.touch("touchStart", first, user.at(500, 200))
    for n, point in enumerate(rest):
        user.touch("touchMove", point, user.at(520, 100 + 50 * n))
    user.touch("touchEnd")
    user.sees("I read 7")
    user.touch("touchStart", user.at(500, 200) | {"radiusX": 50, "radiusY": 50})  # a palm
    user.touch("touchEnd")
    assert user.ink(left=300) == 0
    assert user.page.evaluate("document.documentElement.scrollWidth") <= 360

    for _ in range(5):  # a flick, and at once a tap on Clear
        user.touch("touchStart", user.at(100, 250))
        for n in range(1, 6):
            user.touch("touchMove", user.at(100 + 60 * n, 250 - 40 * n))
        user.touch("touchEnd")
        user.page.tap("#clear")
        user.sees("Draw a number")


def test_no_old_answer_stands_beside_a_new_drawing(browser, port):
    user = Visitor(browser, port, color_scheme="dark")
    assert (
        user.page.evaluate("getComputedStyle(document.body).backgroundColor") == "rgb(24, 24, 24)"
    )
    for silence, words in [(lambda route: route.abort(), "No answer"), (lambda _: None, "Reading")]:
        user.page.unroute("**/read")
        user.page.click("#clear")
        user.draw(SEVEN)
        user.sees("I read 7")
        assert user.page.inner_text("#message") == ""
        user.page.route("**/read", silence)
        user.draw(ONE)
        user.expect(user.page.locator("#answer")).to_contain_text(words)
        assert user.page.locator("#seen canvas, progress").count() == 0


@pytest.mark.parametrize(
    ("strokes", "text"),
    [
        ([[(20, 60), (300, 60), (230, 200)]], "7"),
        ([[(0, 4), (420, 4), (300, 279)]], "7"),
        ([[(300, 100), (318, 100), (306, 126)]], "7"),
        ([[(636, 20), (636, 260)]], "1"),
        ([*FOUR, ONE], "41"),
    ],
    ids=["wide", "along the border", "small", "at the side", "two strokes"],
)
def test_awkward_drawings(strokes, text):
    assert json.loads(json.dumps(draw.Pad(None).reading(drawing(*strokes))))["text"] == text


def test_a_network_of_other_classes_is_shown_the_whole_drawing(model, tmp_path):
    network = api.load(model)
    lettered = replace(network.preparation, classes=tuple("abcdefghij"))
    api.save(replace(network, preparation=lettered), tmp_path / "letters.safetensors")
    pad = draw.Pad(tmp_path / "letters.safetensors")
    assert pad.reading(drawing(SEVEN))["text"] == "h"
    assert (
        len(pad.reading(drawing([(60, 140), (220, 140)], [(140, 60), (140, 220)]))["digits"]) == 1
    )


def test_the_pad_follows_the_projects_network_and_names_it(tmp_path, monkeypatch, model, mnist):
    monkeypatch.chdir(tmp_path)
    pad, path = draw.Pad(None), tmp_path / "models/network.safetensors"
    assert pad.reading(drawing(SEVEN))["network"] == "the reader's own"
    api.save(api.load(model), path)
    assert re.fullmatch(
        r"models.network.safetensors \(784-128-10\)", pad.reading(drawing())["network"]
    )
    images, labels = mnist.take(slice(3000))
    api.save(
        api.train(images, (labels + 1) % 10, settings={"model.hidden": [64]}, quiet=True), path
    )
    assert pad.reading(drawing(SEVEN))["text"] == "8"


@pytest.mark.parametrize(
    ("method", "path", "headers", "status"),
    [
        ("GET", "/", {}, 200),
        ("GET", "/params.yaml", {}, 404),
        ("GET", "/", {"Host": "elsewhere.invalid"}, 403),
        ("POST", "/save?text=7", {"Origin": "http://elsewhere.invalid"}, 403),
        ("POST", "/read", {"Content-Length": str(10**10)}, 400),
        ("POST", "/read", {"Content-Length": "-1"}, 400),
    ],
)
def test_other_requests(port, method, path, headers, status):
    connection = http.client.HTTPConnection("127.0.0.1", port, timeout=5)
    connection.request(method, path, headers=headers)
    assert connection.getresponse().status == status


def test_the_command_serves_the_page_and_names_its_network(finished_project):
    with finished_project.start("python", "-m", "pipeline.cli", "draw", "--port", "0") as server:
        try:
            line = server.stdout.readline()
            port = int(re.search(r"http://127.0.0.1:(\d+)/", line)[1])
            connection = http.client.HTTPConnection("127.0.0.1", port, timeout=5)
            connection.request("GET", "/")
            assert b"Draw a number" in connection.getresponse().read()
        finally:
            server.terminate()
    assert "network.safetensors (784-40-10)" in line


def test_a_port_in_use(command, model):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        done = command("draw", "--model", model, "--port", taken.getsockname()[1])
    assert "try --port 0" in the_error(done.err)
