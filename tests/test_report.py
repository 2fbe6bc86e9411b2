import json
import re
import shutil
from contextlib import chdir
from urllib.request import urlopen
from xml.etree import ElementTree

import numpy as np
import pytest
from PIL import Image
from scipy.special import expit, log_softmax

from pipeline import api
from pipeline.analysis import galleries
from pipeline.analysis.backquery import back_query, gradient_ascent, input_gradients
from pipeline.analysis.charts import Point, line_chart
from pipeline.base.preparation import Preparation
from pipeline.network.prediction import classify
from pipeline.settings.schema import Model, Train
from pipeline.training.initial import initial_network
from pipeline.training.training import Training
from tests.systems import not_on_windows


def test_back_query_follows_the_recipe():
    network = initial_network(Model((7,), "sigmoid"), "squared_error", Preparation(4), 10, seed=0)
    w1, w2 = network.weights

    def backwards(values, weights):
        z = weights @ np.log(values / (1 - values))
        return (z - z.min()) / np.ptp(z) * 0.98 + 0.01

    target = np.where(np.arange(10) == 3, 0.99, 0.01)
    assert back_query(network)[3] == pytest.approx(backwards(backwards(target, w2), w1), abs=1e-6)


@pytest.mark.parametrize("hidden", [(), (6, 5)])
@pytest.mark.parametrize(
    ("name", "f"), [("relu", lambda z: z.clip(0)), ("tanh", np.tanh), ("sigmoid", expit)]
)
def test_input_gradients_match_numerical_ones(hidden, name, f):
    network = initial_network(
        Model(hidden, name, input_range=(-1, 1)), "cross_entropy", Preparation(4), 10, 0
    )
    x = np.random.default_rng(0).random((1, 16))

    def score(x):
        y = 2 * x - 1
        for weights in network.weights[:-1]:
            y = f(y @ weights)
        return log_softmax(y @ network.weights[-1], axis=1)[:, 4]

    numerical = (score(x + 1e-6 * np.eye(16)) - score(x - 1e-6 * np.eye(16))) / 2e-6
    assert input_gradients(network, x, np.array([4]))[0] == pytest.approx(numerical, abs=1e-6)


def test_a_network_recognises_the_pictures_that_it_has_in_mind(model, mnist):
    network = api.load(model)
    assert api.predict(network, gradient_ascent(network, mnist.images)).tolist() == list(range(10))


@pytest.mark.parametrize("ys", [[1.0], [5.0, 5.0], [0.1, 3e7, 0.2]])
def test_a_chart_keeps_its_points_inside_and_in_order(ys):
    svg = line_chart({"<a>": [Point(x, y) for x, y in enumerate(ys, 1)]}, "x", "y")
    chart = ElementTree.fromstring(svg)
    heights = [float(circle.get("cy")) for circle in chart.findall(".//{*}circle")]
    assert all(14 <= height <= 244 for height in heights)
    assert heights.index(min(heights)) == ys.index(max(ys))
    assert "<a>" in chart.itertext()


@not_on_windows("< or > in a file's name")
@pytest.mark.parametrize("recipe", ["default", "bigmoyan"])
def test_the_page_in_a_browser(browser, project, command, recipe):
    odd_name = "<img src=x onerror=alert(1)>"
    shutil.copytree(project.path / "data/raw/mnist", project.path / odd_name)
    project.app(f"recipe={recipe}", f"data.path='{odd_name}'", "hydra.run.dir=outputs/run")
    with chdir(project.path):
        assert command("report", "outputs/run").status == 0
    per_digit = project.json("outputs/run/metrics/per_digit.json")

    for width in (1200, 360):
        page, requests = browser.new_page(viewport={"width": width, "height": 800}), []
        page.on("request", lambda request, seen=requests: seen.append(request.url))
        page.goto((project.path / "outputs/run/report.html").as_uri())
        assert len([url for url in requests if not url.startswith("data:")]) == 1
        assert page.evaluate("document.documentElement.scrollWidth") <= width
        assert set(page.evaluate("[...document.images].map(image => image.naturalWidth)")) == {28}
        assert page.locator(".tiles").last.locator("img").count() == 10
        assert page.locator("svg").count() == 2
        assert ("has no validation set" in page.inner_text("body")) == (recipe == "bigmoyan")
        assert page.locator("svg g").first.get_attribute("stroke") == "#0072b2"  # training
        assert f"{per_digit['7']['accuracy']:.2%}" in page.locator("#digits tr").nth(8).inner_text()
        assert odd_name in page.inner_text("dl")
        assert f"{per_digit['7']['f1']:.2%}" in page.locator("#digits tr").nth(8).inner_text()
        assert page.locator("#weights figcaption").first.inner_text().startswith("unit ")


def test_the_page_with_patience_in_the_dark_and_on_paper(command, make_run, tmp_path, browser):
    run = make_run(tmp_path / "run", epochs=50, patience=2, learning_rate=0.3)
    epochs = len(json.loads((run / "metrics/plots/learning_curve.json").read_text()))
    command("report", "run")
    page = browser.new_page(color_scheme="dark")
    page.goto((run / "report.html").as_uri())
    assert f"after epoch {epochs - 2} of {epochs}. train.patience stopped" in page.inner_text(
        "body"
    )
    assert page.locator("svg .mark").count() == 2
    lines = page.locator("//*[name()='text'][.='validation']/preceding-sibling::*[1]").all()
    assert len(lines) == 2
    assert lines[0].get_attribute("stroke") == lines[1].get_attribute("stroke")

    def style(selector, name):
        return page.locator(selector).first.evaluate(f"e => getComputedStyle(e).{name}")

    def brightness(selector, name):
        return int(re.search(r"\d+", style(selector, name))[0])

    assert brightness("body", "backgroundColor") < 60 < 200 < brightness("svg text", "fill")
    page.emulate_media(media="print")
    assert brightness("body", "color") < 60
    assert style(".matrix td", "printColorAdjust") == "exact"
    assert style("section", "breakInside") == "avoid"
    assert page.locator(":is(h2, table, figure):not(section *)").count() == 0


def test_every_mistake_is_reached_from_its_cell(browser, project, command, mnist_test):
    own = mnist_test.take(slice(5000, 5040))
    project.add_pictures("data/own/test", own)
    project.app("train.max_updates=3", "hydra.run.dir=outputs/run")
    with chdir(project.path / "outputs/run"):
        assert command("report").err == ""
    mistakes, page = project.json("outputs/run/metrics/mistakes.json"), browser.new_page()
    page.goto((project.path / "outputs/run/report.html").as_uri())
    assert "after 3 updates, during epoch 1. train.max_updates stopped" in page.inner_text("body")
    for name, wrong in {"own": mistakes["own"]["wrong"], "test": mistakes["wrong"]}.items():
        found = page.evaluate(
            """name => [...document.querySelectorAll(`#${name}-matrix a`)].flatMap(link => {
                link.click();
                const shown = [...document.querySelectorAll(".cell figure")];
                return shown.filter(f => f.offsetParent).map(f => [link.hash, f.innerText.trim()]);
            })""",
            name,
        )
        expected = [[f"#{name}-{n}-as-{to}", at] for n in wrong for at, to in wrong[n].items()]
        assert sorted(found) == sorted(expected) != []
    tile = page.locator(".cell:target figure").first
    picture = 255 - np.asarray(Image.open(urlopen(tile.locator("img").get_attribute("src"))))
    assert np.array_equal(picture, mnist_test.images[int(tile.inner_text())])


def test_the_page_has_only_the_datas_classes(browser, command, make_run, tmp_path, mnist):
    images, labels = mnist.take(np.flatnonzero(np.isin(mnist.labels[:2000], (4, 9))))
    np.savez(tmp_path / "two.npz", images=images, labels=labels)
    run = make_run(tmp_path / "run", data=tmp_path / "two.npz")
    command("report", "run")
    page = browser.new_page()
    page.goto((run / "report.html").as_uri())
    assert page.locator(".tiles").last.locator("figcaption").all_inner_texts() == ["4", "9"]
    assert (page.locator("#digits tr").count(), page.locator(".matrix tr").count()) == (3, 3)


def test_the_page_says_that_the_settings_have_been_edited_since(project, command, monkeypatch):
    monkeypatch.chdir(project.path)
    project.edit("params.yaml", "dropout: null", "dropout: 0.1")
    project.edit("conf/recipe/default.yaml", "epochs: 6", "epochs: 7")
    said = "from before a change to train.epochs, train.dropout"
    assert said in command("report").err
    assert said in (project.path / "report.html").read_text()


@pytest.mark.parametrize(
    ("ys", "ticks"), [([98.2333], ["95", "100"]), ([98.2333, 98.2334], ["98.2", "98.3"])]
)
def test_an_axis_has_no_more_digits_than_mean_something(ys, ticks):
    svg = line_chart({"a": [Point(x, y) for x, y in enumerate(ys, 1)]}, "x", "y")
    assert re.findall(r'text-anchor="end">(.*?)<', svg) == ticks


@pytest.mark.slow
def test_dvcs_plots_have_a_curve_for_each_revision(browser, project):
    vl_convert = pytest.importorskip("vl_convert")
    project.edit("params.yaml", "recipe: default", "recipe: rashid")  # it has no validation set
    project.repro()
    project.run("dvc", "plots", "diff")
    page, library = browser.new_page(), vl_convert.javascript_bundle(vl_version="5.21")
    page.route(re.compile("^https:"), lambda route: route.abort())
    page.add_init_script(f"(() => {{ {library} }})()")
    page.goto((project.path / "dvc_plots/index.html").as_uri())
    page.wait_for_function("document.querySelectorAll('svg.marks').length == 4")
    labels = page.locator("[aria-roledescription=point]").evaluate_all(
        "all => all.map(e => e.ariaLabel)"
    )
    for measure in ("loss", "accuracy"):
        drawn = {
            (re.search(r"revision: (\w+)", label)[1], found[1])
            for label in labels
            if (found := re.search(rf"curve: (\w+)_{measure}", label))
        }
        assert drawn == {("HEAD", "train"), ("HEAD", "validation"), ("workspace", "train")}
    assert "cannot be compared" in page.inner_text("body")


def test_a_unit_on_stroke_directions_is_shown_by_the_digits_that_excite_it(mnist):
    """With no hidden layer, each unit is one digit's output."""
    digits = mnist.take(slice(2000))
    model, train = Model((), features="directions"), Train(epochs=3, batch_size=16)
    network = Training(digits, None, model, train, 0).run()
    tiles = galleries.favourites(network, digits)
    pictures = [255 - np.asarray(Image.open(urlopen(tile.url))) for tile in tiles]
    assert classify(network, np.array(pictures)).tolist() == [int(t.caption) for t in tiles]
    assert not galleries.first_layer(network)
