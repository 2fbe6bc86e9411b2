"""Imports point one way, and dvc.yaml lists the code that each stage runs and no other."""

import ast
import re

import pytest
import yaml

from pipeline.stages.train import CODE
from tests.project import ROOT

STAGES = yaml.safe_load((ROOT / "dvc.yaml").read_text())["stages"]
STUDIES = yaml.safe_load((ROOT / "studies/dvc.yaml").read_text())["stages"]
READER = yaml.safe_load((ROOT / "reader/dvc.yaml").read_text())["stages"]
PACKAGE = ROOT / "pipeline"


def imports_of(path):
    for node in ast.walk(ast.parse(path.read_text())):
        names = [alias.name for alias in node.names] if isinstance(node, ast.Import) else []
        if isinstance(node, ast.ImportFrom):
            assert not node.level, f"{path} has a relative import"
            names = [node.module, *(f"{node.module}.{alias.name}" for alias in node.names)]
        files = (ROOT / f"{name.replace('.', '/')}.py" for name in names)
        yield from (file for file in files if file.is_relative_to(PACKAGE) and file.exists())


def imported_by(path, found):
    found.add(path)
    for file in imports_of(path):
        if file not in found:
            imported_by(file, found)
    return found


def test_imports_point_down_the_table_in_the_manual():
    manual = (ROOT / "docs/architecture.md").read_text().partition("## How plain")[0]
    rows = [
        re.findall(r"`([\w.]+)/?`", cell) for cell in re.findall(r"^\| (`.*?) \|", manual, re.M)
    ]
    depth = {name: number for number, names in enumerate(rows) for name in names}

    def part(path):
        return path.relative_to(PACKAGE).parts[0]

    sources = [path for path in PACKAGE.rglob("*.py") if path.name != "__init__.py"]
    assert set(map(part, sources)) == set(depth)
    assert [
        f"{source} imports {file}"
        for source in sources
        for file in imports_of(source)
        if part(file) != part(source) and depth[part(file)] <= depth[part(source)]
    ] == []


@pytest.mark.parametrize(
    "stage", [*STAGES.values(), *READER.values(), STUDIES["measure"]["do"], STUDIES["draw"]]
)
def test_the_declared_code_is_the_imported_code(stage):
    imported = imported_by(ROOT / f"{stage['cmd'].split()[2].replace('.', '/')}.py", set())
    declared = [ROOT / path for path in stage["deps"] if re.match(r"pipeline/", path)]
    covered = [*declared, PACKAGE / "terminal"]
    if stage is STUDIES["measure"]["do"]:  # MNIST holds no photo, so the reader never runs
        covered += [PACKAGE / "reader", PACKAGE / "photos"]
    assert [file for file in imported if not any(map(file.is_relative_to, covered))] == []
    assert [path for path in declared if not any(f.is_relative_to(path) for f in imported)] == []


def test_a_result_names_only_code_that_training_depends_on():
    """Or an edit could change the origin of a fresh run, and leave the committed one as it was."""
    assert {f"pipeline/{name}" for name in CODE} <= set(STAGES["train"]["deps"])


def test_the_reader_and_the_recipes_never_train_each_other():
    """DVC runs every stage whose output is a dependency, in whichever dvc.yaml it is."""
    outs = [out for stage in READER.values() for out in stage["outs"]]
    made = [out if isinstance(out, str) else next(iter(out)) for out in outs]
    assert not {*made} & {path for stage in STAGES.values() for path in stage["deps"]}
    assert not [path for path in STAGES["train"]["deps"] if re.search("reader|photos|swiss", path)]


def test_a_new_optimiser_reruns_nothing_that_comes_before_training():
    assert [n for n, stage in STAGES.items() if "pipeline/training" in stage["deps"]] == [
        "configure",  # it checks the name, and writes the same settings as before
        "train",
    ]


def test_help_imports_nothing_heavy(finished_project):
    code = "import sys, pipeline.cli; print(*sys.modules)"
    assert "numpy" not in finished_project.run("python", "-c", code).split()


@pytest.mark.parametrize(
    ("stage", "unused"),
    [
        ("configure", "numba"),
        ("inventory", "numpy hydra"),
        ("convert", "numba polars hydra PIL h5py"),
        ("train", "hydra polars"),
        ("export", "numba scipy hydra"),
    ],
)
def test_a_stage_imports_only_what_it_uses(finished_project, stage, unused):
    code = f"import sys, pipeline.stages.{stage}; print(*sys.modules)"
    assert not set(unused.split()) & set(finished_project.run("python", "-c", code).split())
