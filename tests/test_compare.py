import re

import numpy as np
import pytest
from scipy.stats import binomtest

from pipeline import api
from pipeline.commands.compare import mcnemar
from pipeline.scoring.scores import wilson_interval
from tests.project import the_error


@pytest.mark.parametrize(("fixed", "broken"), [(1, 0), (5, 5), (34, 45), (2, 12), (900, 1100)])
def test_mcnemar_is_the_exact_binomial_test(fixed, broken):
    assert mcnemar(fixed, broken) == pytest.approx(binomtest(fixed, fixed + broken).pvalue)


@pytest.mark.parametrize(("correct", "samples"), [(9905, 10_000), (0, 7), (10, 10), (1, 2)])
def test_the_interval_is_wilsons(correct, samples):
    expected = binomtest(correct, samples).proportion_ci(method="wilson")
    assert wilson_interval(correct, samples) == pytest.approx(tuple(expected), abs=1e-12)


@pytest.mark.slow
def test_revisions_experiments_and_folders(project, mnist_test):
    def right():
        images, labels = mnist_test.take(slice(300))
        return api.predict(api.load(project.path / "models/network.txt"), images) == labels

    assert "cannot tell them apart" in project.digits("compare", "HEAD")
    before = right()
    project.run("dvc", "exp", "run", "--name", "slow", "-S", "train.learning_rate=0.002")
    after = right()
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
    sevens = mnist_test.labels[:300] == 7
    assert re.search(rf"\n +7 +{before[sevens].mean():.2%} +{after[sevens].mean():.2%}", output)
    assert "nowhere is not" in the_error(project.digits("compare", "nowhere", fails=True))


def test_other_test_sets_get_no_paired_test(project, mnist, mnist_test):
    project.use_digits(mnist.take(slice(600)), mnist_test.take(slice(300, 600)))
    project.app("hydra.run.dir=outputs/other")
    output = project.digits("compare", "outputs/other")
    assert "no paired test" in output
    assert "McNemar" not in output
    assert "has changed" in the_error(project.digits("report", fails=True))
