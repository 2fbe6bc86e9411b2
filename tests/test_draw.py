import http.client
import re
import socket

import pytest

from tests.project import the_error

SEVEN, ONE = [(70, 70), (200, 65), (130, 230)], [(60, 30), (55, 140)]


@pytest.fixture(scope="module")
def port(finished_project, model):
    command = "python", "-m", "pipeline.cli", "draw", "--port", "0", "--model", model
    with finished_project.start(*command) as server:
        try:
            yield int(re.search(r"http://127.0.0.1:(\d+)/", server.stdout.readline())[1])
        finally:
            server.terminate()


def test_drawing_with_a_mouse_and_a_finger(browser, port):
    from playwright.sync_api import expect

    page, requests = browser.new_page(has_touch=True, viewport={"width": 360, "height": 800}), []
    page.on("request", lambda request: requests.append(request.url))
    page.goto(f"http://127.0.0.1:{port}/")
    box, answer = page.locator("#pad").bounding_box(), page.locator("#answer")
    seen = "document.querySelector('#seen').getContext('2d').getImageData(0, 0, 28, 28).data"
    inked = f"{seen}.filter((value, n) => n % 4 == 0 && value).length"

    for n, (x, y) in enumerate(SEVEN):
        page.mouse.move(box["x"] + x, box["y"] + y, steps=10)
        if not n:
            page.mouse.down()
    expect(answer).to_have_attribute("aria-busy", "false")
    expect(answer).to_have_text("I read 7")  # live: the button is still down
    page.mouse.up()
    scores = page.evaluate("[...document.querySelectorAll('progress')].map(bar => bar.value)")
    assert (len(scores), scores.index(max(scores))) == (10, 7)
    assert 40 < page.evaluate(inked) < 300

    page.click("#clear")
    expect(answer).to_have_text("Draw a digit")
    assert page.evaluate(inked) == 0
    touch = page.context.new_cdp_session(page)
    for kind, (x, y) in zip(("touchStart", "touchMove"), ONE, strict=True):
        point = {"x": box["x"] + x, "y": box["y"] + y}
        touch.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": [point]})
    expect(answer).to_have_text("I read 1")
    assert page.evaluate("document.documentElement.scrollWidth") <= 360
    assert all(url.startswith(f"http://127.0.0.1:{port}/") for url in requests)


@pytest.mark.parametrize(
    ("method", "path", "headers", "status"),
    [
        ("GET", "/", {}, 200),
        ("GET", "/params.yaml", {}, 404),
        ("GET", "/", {"Host": "elsewhere.invalid"}, 403),
        ("POST", "/read", {"Content-Length": str(10**10)}, 400),
        ("POST", "/read", {"Content-Length": "-1"}, 400),
    ],
)
def test_other_requests(port, method, path, headers, status):
    connection = http.client.HTTPConnection("127.0.0.1", port, timeout=5)
    connection.request(method, path, headers=headers)
    assert connection.getresponse().status == status


def test_a_port_in_use(command, model):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        done = command("draw", "--model", model, "--port", taken.getsockname()[1])
    assert "try --port 0" in the_error(done.err)
