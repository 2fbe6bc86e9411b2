"""The network and the test digits to scores."""

import numpy as np

from pipeline.base.digits import load_digits
from pipeline.base.files import write_json
from pipeline.base.workspace import Workspace
from pipeline.network.prediction import classify
from pipeline.scoring import scores
from pipeline.terminal.program import as_a_command
from pipeline.weights.binary_file import load_safetensors


def evaluate(workspace: Workspace) -> None:
    network = load_safetensors(workspace.network)
    test = load_digits(workspace.converted, "test")
    predicted = classify(network, test.images)
    matrix = scores.confusion_matrix(test.labels, predicted, network.sizes[-1])
    headline = scores.headline(matrix)
    images, labels = load_digits(workspace.converted, "validation")
    if len(labels):
        headline["validation_accuracy"] = float(np.mean(classify(network, images) == labels))
    write_json(workspace.metrics / "scores.json", headline)
    write_json(workspace.metrics / "mistakes.json", scores.mistakes(test, predicted))
    write_json(workspace.metrics / "per_digit.json", scores.per_digit(matrix))
    write_json(workspace.metrics / "plots/confusion.json", scores.confusion_rows(matrix))
    write_json(workspace.metrics / "plots/errors.json", scores.error_rows(matrix))
    print(scores.table(matrix))


if __name__ == "__main__":
    with as_a_command():
        evaluate(Workspace())
