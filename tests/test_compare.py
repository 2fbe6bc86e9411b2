import json
import re
import shlex
import shutil

import numpy as np
import pytest
from scipy.stats import binomtest, ttest_1samp, ttest_ind

from pipeline import api
from pipeline.analysis.significance import interval_of_change, mcnemar
from pipeline.network import scores
from pipeline.terminal.tables import markdown_table
from tests.project import the_error
from tests.test_extending import EXAMPLES, STAGE, apply


@pytest.mark.parametrize(("fixed", "broken"), [(1, 0), (5, 5), (34, 45), (2, 12), (900, 1100)])
def test_mcnemar_is_the_exact_binomial_test(fixed, broken):
    assert mcnemar(fixed, broken) == pytest.approx(binomtest(fixed, fixed + broken).pvalue)


@pytest.mark.parametrize(("correct", "samples"), [(9905, 10_000), (0, 7), (10, 10), (1, 2)])
def test_the_interval_is_wilsons(correct, samples):
    expected = binomtest(correct, samples).proportion_ci(method="wilson")
    assert scores.wilson_interval(correct, samples) == pytest.approx(tuple(expected), abs=1e-12)


@pytest.mark.parametrize("sizes", [(2, 2), (3, 7), (1, 4), (5, 1)])
def test_the_interval_between_groups_is_scipys(sizes):
    rng = np.random.default_rng(0)
    a, b = rng.normal(0.9, 0.01, sizes[0]), rng.normal(0.92, 0.03, sizes[1])
    expected = ttest_ind(b, a, equal_var=1 in sizes).confidence_interval()
    assert interval_of_change(a.tolist(), b.tolist()) == pytest.approx(tuple(expected))


def test_precision_recall_and_f1():
    labels, predicted = np.array([0, 0, 0, 1, 1, 2]), np.array([0, 0, 1, 1, 3, 1])
    matrix = scores.confusion_matrix(labels, predicted, 5)
    found = [
        [row[k] for k in ("precision", "recall", "f1")] for row in scores.per_digit(matrix).values()
    ]
    assert found == [[1, 2 / 3, 0.8], [1 / 3, 0.5, 0.4], [None, 0, 0], [0, None, 0], [None] * 3]
    assert scores.table(matrix).splitlines()[2].split()[-3:] == ["33.33%", "50.00%", "40.00%"]


def test_a_setting_stays_text_in_markdown():
    table = markdown_table([["data.own_repeats"], ["a|b\n<img> _x_ [y](z)"]])
    assert table.splitlines()[::2] == ["| data.own_repeats |", r"| a\|b \<img> \_x\_ \[y\](z) |"]


@pytest.fixture(scope="module")
def own(mnist_test):
    return mnist_test.take(slice(5000, 5100))


@pytest.fixture(scope="module")
def finished_sweep(make_run, tmp_path_factory, own):
    sweep = tmp_path_factory.mktemp("sweep")
    for job in range(6):
        make_run(sweep / str(job), job % 3, own, learning_rate=0.01 if job < 3 else 0.2)
    return sweep


@pytest.fixture
def sweep(finished_sweep, tmp_path):
    """Three seeds at a poor rate, then three at a good one."""
    return shutil.copytree(finished_sweep, tmp_path / "sweep")


def right(run, digits):
    return api.predict(api.load(run / "models/network.txt"), digits.images) == digits.labels


def test_each_test_set_has_a_paired_test_of_its_own(command, sweep, mnist_test, own):
    facts = json.loads(command("compare", "sweep/0", "sweep/3", "--json").out)
    assert facts["settings"] == {"train.learning_rate": {"a": 0.01, "b": 0.2}}
    for part, digits in {"test": mnist_test.take(slice(300)), "own_test": own}.items():
        before, after = right(sweep / "0", digits), right(sweep / "3", digits)
        fixed, broken = np.sum(after & ~before), np.sum(before & ~after)
        assert facts[part] == {
            "a": before.mean(),
            "b": after.mean(),
            "change": after.mean() - before.mean(),
            "fixed": fixed,
            "broken": broken,
            "p": pytest.approx(binomtest(fixed, fixed + broken).pvalue),
            "better": "b",
        }
    markdown = command("compare", "sweep/0", "sweep/3", "--md").out
    assert f"| own | {before.mean():.2%} | {after.mean():.2%} |" in markdown
    assert "Your own test set can tell them apart: B is better." in markdown
    assert f"Your own test set: {after.mean():.2%} of 100" in command("show", "sweep/3").out


def test_an_own_test_set_that_one_run_lacks(command, sweep, make_run):
    make_run(sweep.parent / "without")
    output = command("compare", "without", "sweep/3").out
    assert "own test data" in output
    assert re.search(r"own +- +\d", output)


def test_groups_of_seeds_however_they_are_named(command, sweep, mnist_test):
    test = mnist_test.take(slice(300))
    accuracies = [right(sweep / str(job), test).mean() for job in range(6)]
    expected = ttest_ind(accuracies[3:], accuracies[:3], equal_var=False).confidence_interval()
    for job in "012":
        shutil.copytree(sweep / job, sweep.parent / "poor" / job)
    for names in (
        ["sweep/0,sweep/1,sweep/2", "sweep/3,sweep/4,sweep/5"],
        ["sweep/0,1,2", "sweep/3, 4, 5"],
        ["poor", "sweep/3,4,5"],
        ["sweep"],
    ):
        facts = json.loads(command("compare", *names, "--json").out)
        assert list(facts["settings"]) == ["train.learning_rate"]
        assert facts["test"]["interval"] == pytest.approx(list(expected))
    output = command("compare", "sweep").out
    assert f"{100 * expected.low:+.2f} to {100 * expected.high:+.2f}" in output
    assert "B is better" in output
    assert "cannot tell them apart" in command("compare", "poor", "poor").out
    assert "A is better" in command("compare", "sweep/3,4,5", "sweep/0").out


def test_one_network_counts_once_however_many_runs_made_it(command, sweep):
    expected = json.loads(command("compare", "sweep/0,1", "sweep/3,4", "--json").out)
    for job in "03":
        origin = shutil.copytree(sweep / job, sweep / f"1{job}") / "metrics/origin.json"
        origin.write_text(origin.read_text().replace('"split_seed": 0', '"split_seed": 1'))
    done = command("compare", "sweep/0,1,10", "sweep/3,4,13", "--json")
    assert json.loads(done.out) == expected
    assert "sweep/10 is the same network as sweep/0" in done.err


def test_a_sweeps_report_has_students_intervals(command, sweep, browser):
    assert command("report", "sweep").status == 0
    page = browser.new_page(viewport={"width": 360, "height": 800})
    page.goto((sweep / "report.html").as_uri())
    assert page.evaluate("document.documentElement.scrollWidth") <= 360
    assert page.locator("svg title").all_text_contents() == [
        f"{name} accuracy, % against train.learning_rate"
        for name in ("validation", "test", "own test")
    ]
    files = (sweep / job / "metrics/scores.json" for job in "345")
    values = [100 * json.loads(file.read_text())["accuracy"] for file in files]
    low, high = ttest_1samp(values, 0).confidence_interval()
    assert f"{np.mean(values):.2f} ± {(high - low) / 2:.2f}" in page.locator("tr").last.inner_text()
    assert page.locator("svg").nth(1).locator("circle + path").last.bounding_box()["height"] > 2


@pytest.mark.slow
def test_a_lecturer_reads_a_commit_that_adds_a_setting_a_stage_and_a_layer(project):
    project.run("git", "checkout", "-b", "student")
    for section in ("A layer", "An augmentation", STAGE):
        for example in EXAMPLES[section]:
            apply(project, *example)
    project.edit("params.yaml", "augment:", "augment:\n  move: 1")
    project.repro()
    project.commit()
    project.run("git", "checkout", "-")
    output = project.digits("compare", "HEAD", "student")
    assert re.search(r"augment.move +null +1", output) and re.search(
        r"lost_share +null +0.5", output
    )
    output += project.digits("show", "student") + project.digits("report", "student")
    assert "run it again" not in output and "not 'learned_leak'" in output
    page = (project.path / "report.html").read_text()
    assert "lost_share" in page and "data:image/png" in page


@pytest.mark.slow
def test_a_stage_that_trains_on_the_test_set_is_seen_beside_a_changed_setting(project):
    leak = 'digits = load_digits(workspace.converted, "test")'
    project.edit("pipeline/stages/augment.py", "digits = augmented(originals, settings)", leak)
    project.edit("params.yaml", "learning_rate: null", "learning_rate: 0.1")
    project.repro()
    said = "differ in their settings, training data and code (pipeline/stages/augment.py)"
    assert said in project.digits("compare", "HEAD")


def test_groups_that_would_mislead_are_refused(command, sweep, make_run):
    assert "same seed" in the_error(command("compare", "sweep/0,0,1", "sweep/3,4").err)
    assert "one network" in the_error(command("show", "sweep").err)
    make_run(sweep / "6", epochs=1)
    (sweep / "5/metrics/scores.json").unlink()
    done = command("compare", "sweep")
    assert "sweep/5 failed" in done.err
    advice = shlex.split(the_error(done.err).partition("run: digits ")[2])
    assert "B is 2 runs" in command(*advice).out


@pytest.mark.slow
def test_revisions_experiments_and_folders(project, mnist_test):
    test = mnist_test.take(slice(300))
    assert "cannot tell them apart" in project.digits("compare", "HEAD")
    before = right(project.path, test)
    project.run("dvc", "exp", "run", "--name", "slow", "-S", "train.learning_rate=0.002")
    after = right(project.path, test)
    fixed, broken = np.sum(after & ~before), np.sum(before & ~after)
    project.app("hydra.run.dir=outputs/slow")

    for other in ([], ["slow"], ["outputs/slow"]):
        output = project.digits("compare", "HEAD", *other)
        assert re.search(r"train.learning_rate +0.3 +0.002\n\n", output)
        assert re.search(
            rf"all +{before.mean():.2%} +{after.mean():.2%} .* {fixed} +{broken}\n", output
        )
        assert "can tell them apart: A is better" in output
        assert "Seeds vary" in output
    sevens = test.labels == 7
    assert re.search(rf"\n +7 +{before[sevens].mean():.2%} +{after[sevens].mean():.2%}", output)
    assert "nowhere is not" in the_error(project.digits("compare", "nowhere", fails=True))

    project.app("-m", "seed=1,2", "hydra.sweep.dir=multirun/seeds")
    assert "interval over seeds" in project.digits("compare", "HEAD", "slow,multirun/seeds")
    project.digits("report", "slow")
    assert f"<h1>{after.mean():.2%}" in (project.path / "report.html").read_text()
    shutil.rmtree(project.path / ".dvc/cache")
    assert "weights of HEAD are not here" in project.digits("report", "HEAD")
