"""dvc.yaml must list the code that each stage runs, and no other."""

import ast

import pytest
import yaml

from tests.project import ROOT

STAGES = yaml.safe_load((ROOT / "dvc.yaml").read_text())["stages"]


def imported_by(path, found):
    found.add(path)
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.ImportFrom) and node.module.startswith("pipeline"):
            module = ROOT / node.module.replace(".", "/")
            for candidate in [module, *(module / alias.name for alias in node.names)]:
                file = candidate.with_suffix(".py")
                if file.exists() and file not in found:
                    imported_by(file, found)
    return found


@pytest.mark.parametrize("stage", STAGES)
def test_the_declared_code_is_the_imported_code(stage):
    imported = imported_by(ROOT / f"pipeline/stages/{stage}.py", set())
    declared = [ROOT / path for path in STAGES[stage]["deps"] if path.startswith("pipeline/")]
    assert [file for file in imported if not any(map(file.is_relative_to, declared))] == []
    assert [path for path in declared if not any(f.is_relative_to(path) for f in imported)] == []


@pytest.mark.parametrize(
    ("stage", "unused"),
    [
        ("configure", "numpy"),
        ("convert", "numba polars hydra PIL h5py"),
        ("train", "hydra polars"),
        ("export", "numba scipy hydra"),
    ],
)
def test_a_stage_imports_only_what_it_uses(finished_project, stage, unused):
    code = f"import sys, pipeline.stages.{stage}; print(*sys.modules)"
    assert not set(unused.split()) & set(finished_project.run("python", "-c", code).split())
