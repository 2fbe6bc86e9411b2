"""Hydra's errors in one line. Its own run to many, and advise a `+` that hides a misspelt key."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import yaml
from hydra.errors import HydraException
from omegaconf.errors import OmegaConfBaseException

from pipeline.base.errors import UserError
from pipeline.settings.checking import unknown_key

_FORM = "write KEY=VALUE, and unusual text in both kinds of quotes: \"KEY='TEXT'\""
_PLUGIN = r"find 'hydra/(launcher|sweeper)/(joblib|ray|submitit|optuna)(_local|_slurm)?'"


@contextmanager
def explained_errors(project: Path) -> Iterator[None]:
    try:
        yield
    except yaml.MarkedYAMLError as error:
        mark = error.problem_mark
        place = f"{Path(mark.name).name}, line {mark.line + 1}" if mark else "a YAML file"
        raise UserError(f"{place}: {error.problem}") from error
    except (yaml.YAMLError, UnicodeError) as error:
        raise UserError(
            f"params.yaml and the files in conf/ must be UTF-8 text: {error}"
        ) from error
    except OmegaConfBaseException as error:
        raise UserError(f"{error.full_key or 'settings'}: {str(error).splitlines()[0]}") from error
    except HydraException as error:
        raise _explained(error, project) from error
    except ValueError as error:  # Hydra's word for a bad `defaults` list or `# @package` line
        if not re.search("defaults|^In recipe/|header format|components in '@", str(error)):
            raise
        raise UserError(f"a file in conf/ is malformed: {error}") from error


def _explained(error: HydraException, project: Path) -> UserError:
    message = (str(error) or str(error.__cause__)).strip().splitlines()[0]
    if recipe := re.search(r"Could not (?:find|load) 'recipe/(.*)'", message):
        names = ", ".join(sorted(path.stem for path in (project / "conf/recipe").glob("*.yaml")))
        return UserError(f"recipe must be one of {names}, not {recipe[1]}")
    if plugin := re.search(_PLUGIN, message):
        return UserError(f'that {plugin[1]} needs: pip install -e ".[{plugin[2]}]"')
    if key := re.match(r"Could not override '(.*?)'", message):
        if key[1].startswith(("hydra.", "hydra/")):
            return UserError(f"Hydra has no setting {key[1]}; `--cfg hydra` lists them")
        return unknown_key(key[1])
    if message.startswith("Ambiguous value"):
        message += "; put a list in [brackets], or add -m for a sweep"
    if "does not support sweep type" in message:
        message = "an interval needs a search: add hydra/sweeper=optuna"
    if override := getattr(error, "override", None):
        reason = _FORM if re.match("Lexer|Error parsing override", message) else message
        message = f"cannot read the override {override}: {reason}"
    return UserError(message)
