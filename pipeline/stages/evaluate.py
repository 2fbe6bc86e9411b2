"""The network and the test digits to scores, and a record of what made them."""

from pipeline.base.digits import load_digits
from pipeline.base.errors import UserError
from pipeline.base.files import write_json
from pipeline.base.origin import (
    hash_of_file,
    hash_of_json,
    hashes_of_code,
    load_origin,
    save_origin,
)
from pipeline.base.workspace import Workspace
from pipeline.network import scores
from pipeline.network.weights.storage import load_safetensors
from pipeline.terminal.program import as_a_command


def evaluate(workspace: Workspace) -> None:
    network = load_safetensors(workspace.network)
    test, validation, own = (
        load_digits(workspace.converted, part) for part in ("test", "validation", "own_test")
    )
    (predicted, matrix), names = scores.scored(network, test), network.preparation.classes
    headline, per_digit = scores.headline(matrix), scores.per_digit(matrix, names)
    mistakes = scores.mistakes(test, predicted)
    tested_on = {"test": mistakes["test_set"]}
    if len(validation.labels):
        _, validation_matrix = scores.scored(network, validation)
        headline["validation_accuracy"] = scores.headline(validation_matrix)["accuracy"]
    if len(own.labels):
        own_predicted, own_matrix = scores.scored(network, own)
        headline["own_accuracy"] = scores.headline(own_matrix)["accuracy"]
        mistakes["own"] = {"samples": len(own.labels), **scores.mistakes(own, own_predicted)}
        tested_on["own_test"] = mistakes["own"]["test_set"]
    headline |= scores.class_accuracies(matrix, names)

    write_json(workspace.metrics / "scores.json", headline)
    write_json(workspace.metrics / "per_digit.json", per_digit)
    write_json(workspace.metrics / "mistakes.json", mistakes)
    write_json(workspace.metrics / "plots/confusion.json", scores.confusion_rows(matrix, names))
    write_json(workspace.metrics / "plots/errors.json", scores.error_rows(matrix, names))
    origin = {
        "data": tested_on,
        "code": hashes_of_code("stages/evaluate.py"),
        "scores": hash_of_json([headline, per_digit, mistakes]),
    }
    save_origin(
        workspace.metrics, load_origin(workspace.converted), load_origin(workspace.models), origin
    )
    print(scores.table(matrix, names))
    if len(own.labels):
        print(scores.own_line(headline["own_accuracy"], len(own.labels)))


def _refuse_a_stale_network(workspace: Workspace) -> None:
    """DVC can be told to run this stage without those before it."""
    origin = load_origin(workspace.models)
    if hash_of_file(workspace.network) != origin.get("weights") or any(
        load_digits(workspace.converted, part).sha256() != origin["data"].get(part)
        for part in ("train", "validation")
    ):
        raise UserError(
            f"{workspace.network} was not trained on {workspace.converted}; run `dvc repro` with "
            "no stage frozen, or score it on other data with `digits evaluate`"
        )


if __name__ == "__main__":
    with as_a_command():
        _refuse_a_stale_network(Workspace())
        evaluate(Workspace())
