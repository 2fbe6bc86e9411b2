"""`python -m pipeline.reader.training.calibrate`: finds the temperature for reader/params.yaml.

Each fold of the training writers is read by a network that was trained without them. The best
temperature has the lowest Brier score: the mean squared gap between confidence and being right.
"""

from statistics import fmean

from pipeline.reader.training.score import Attempt, by_confidence, outcomes, summary
from pipeline.reader.training.train import at_temperature, load_params, trained
from pipeline.reader.training.writers import scans_on, swiss_sheets
from pipeline.terminal.program import as_a_command

_FOLDS = 4
_TEMPERATURES = (0.5, 0.6, 0.7, 0.85, 1.0)


def calibrate() -> None:
    params, sheets = load_params() | {"temperature": 1}, swiss_sheets("train")
    found: dict[float, list[Attempt]] = {temperature: [] for temperature in _TEMPERATURES}
    for fold in range(_FOLDS):
        held_out = sheets[fold::_FOLDS]
        network = trained(params, [sheet for sheet in sheets if sheet not in held_out])
        scans = [scan for sheet in held_out for scan in scans_on(sheet)]
        for temperature in _TEMPERATURES:
            found[temperature] += outcomes(scans, at_temperature(network, temperature))
    for temperature, every in found.items():
        brier = fmean((outcome.confidence - outcome.is_right) ** 2 for outcome in every)
        print(f"temperature {temperature}: Brier score {brier:.5f}, {summary(every)}")
        for band, scores in by_confidence(every).items():
            print(f"  confidence {band}: {scores}")


if __name__ == "__main__":
    with as_a_command():
        calibrate()
