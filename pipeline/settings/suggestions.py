"""What a mistaken key was meant to be."""

from collections.abc import Iterable
from difflib import get_close_matches

# What people and other libraries call them.
_OTHER_NAMES = {
    "seed": "random_seed random_state",
    "data.validation_fraction": "validation val_fraction val_split validation_split",
    "data.test_fraction": "test_size test_split",
    "model.hidden": "layers hidden_size hidden_units hidden_layers hidden_layer_sizes",
    "model.biases": "bias",
    "train.epochs": "n_epochs num_epochs max_epochs",
    "train.learning_rate": "lr rate eta",
    "train.batch_size": "bs batch",
    "train.optimizer": "opt optim solver",
    "train.schedule": "scheduler lr_schedule",
    "train.weight_decay": "wd l2",
    "train.patience": "early_stopping",
}


def meant_by(mistake: str, keys: Iterable[str]) -> str | None:
    """Only a slip or a known synonym counts: a wrong suggestion is worse than none."""
    name = mistake.rpartition(".")[2].lower().replace("-", "_")
    by_name = {key.rpartition(".")[2]: key for key in keys}
    synonyms = [key for key, names in _OTHER_NAMES.items() if name in names.split()]
    same_letters = [by_name[known] for known in by_name if sorted(known) == sorted(name)]
    close = [by_name[known] for known in get_close_matches(name, by_name, cutoff=0.83)]
    return next(iter(synonyms + same_letters + close), None)
