"""Which Python code may be compiled or replayed: only what the tests have approved.

A formula or a replay runs the Python once and repeats its arithmetic. That is right only for code
which does the same each time, and no look at the code can show that. So `make approve` compares
both ways of running, and lists the fingerprint of each function in pipeline/approved.txt.
`watched` stops at the door of any other function, wherever it came from.
"""

import ast
import gc
import sys
import threading
from collections.abc import Callable, Container, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from pathlib import Path
from types import CodeType, FrameType
from typing import Any, TypeVar

from pipeline.base.origin import hash_of_json, without_comments

_PACKAGE = Path(__file__).resolve().parents[1]
_NUMERICS = _PACKAGE / "numerics"
LIST = _PACKAGE / "approved.txt"
APPROVED: Container[str] = frozenset(LIST.read_text("utf-8").splitlines())

# What approved code builds on. Python names the module of a NamedTuple's constructor so.
_LIBRARIES = ("numpy.", "functools", "namedtuple_")
_watch = threading.local()
_said: list[str] = []

Result = TypeVar("Result")


class Unapproved(BaseException):
    """Its text says where the code is. It is no `Exception`, so that watched code lets it pass."""


def watched(function: Callable[[], Result]) -> Result:
    """Call it, but raise `Unapproved` before any code runs that is not approved."""
    if is_watched():
        return function()

    def on_its_own_thread() -> Result:  # so a profiler or a signal on the caller's is left alone
        _watch.is_on, collects = True, gc.isenabled()
        if collects:
            gc.disable()  # or any library's finaliser could run here
        sys.setprofile(_check)
        try:
            return function()
        finally:
            sys.setprofile(None)
            if collects:
                gc.enable()

    with ThreadPoolExecutor(1) as pool:
        return pool.submit(on_its_own_thread).result()


def is_watched() -> bool:
    return getattr(_watch, "is_on", False)


def is_debugged() -> bool:
    if sys.version_info >= (3, 12) and sys.monitoring.get_tool(sys.monitoring.DEBUGGER_ID):
        return True
    return sys.gettrace() is not None


def say_it_is_slower(reason: BaseException) -> None:
    """Say so once in a process."""
    if _said:
        return
    if isinstance(reason, Unapproved):
        what, cure = f"{reason} is new or edited code", "undo the edit, or run `make approve`"
    else:
        what, cure = f"the code uses {reason}, which cannot be compiled", "do without that"
    _said.append(what)
    print(
        f"note: {what}. It runs as it is written, which is slower. To get the speed back, {cure}; "
        'see "Speed" in docs/extending.md.',
        file=sys.stderr,
    )


def _check(frame: FrameType, event: str, _: Any) -> None:
    if event != "call" or str(frame.f_globals.get("__name__")).startswith(_LIBRARIES):
        return
    code = frame.f_code
    fingerprint = _fingerprints_in(code.co_filename).get(code)
    if fingerprint is None or fingerprint not in APPROVED:
        raise Unapproved(_place_of(code, is_on_disk=fingerprint is not None))


def _place_of(code: CodeType, is_on_disk: bool) -> str:
    path = Path(code.co_filename).resolve()
    if is_on_disk and path.is_relative_to(_NUMERICS):
        return "some of pipeline/numerics"
    inside = path.is_relative_to(_PACKAGE)
    file = path.relative_to(_PACKAGE.parent).as_posix() if inside else code.co_filename
    return f"{code.co_qualname} ({file}, line {code.co_firstlineno})"


@cache
def _fingerprints_in(file: str) -> dict[CodeType, str]:
    """Return one for each function that the file compiles to.

    Code objects are equal only if they do the same, so one that runs is found here only if it came
    from this very text. The fingerprint is of the text, which is the same in every Python.
    """
    path = Path(file).resolve()
    if path in (numerics := _numerics_sources()):
        # These and the kernels that they call are approved as one.
        return dict.fromkeys(_compiled(numerics[path], file), _numerics_fingerprint())
    if not (path.is_relative_to(_PACKAGE) and path.is_file()):
        return {}
    source = path.read_text("utf-8")
    codes, lines = _compiled(source, file), source.splitlines()
    functions = list(_outermost_functions(ast.parse(source))) if codes else []
    fingerprints = {}
    for code in codes:
        around = [(name, span) for name, span in functions if code.co_firstlineno in span]
        if around:
            text = "\n".join(lines[number - 1] for _, span in around for number in span)
            place = f"{path.relative_to(_PACKAGE).as_posix()} {around[0][0]}"
            fingerprints[code] = f"{place} {hash_of_json(without_comments(text))[:16]}"
    return fingerprints


@cache
def _numerics_sources() -> dict[Path, str]:
    paths = sorted(_NUMERICS.rglob("[!.]*.py"), key=Path.as_posix)
    return {path: path.read_text("utf-8") for path in paths}


@cache
def _numerics_fingerprint() -> str:
    code = [without_comments(source) for source in _numerics_sources().values()]
    return f"numerics {hash_of_json(code)[:16]}"


def _compiled(source: str, file: str) -> list[CodeType]:
    """Return the code of the file, and of every function and class in it."""
    try:
        codes = [compile(source, file, "exec", dont_inherit=True)]
    except SyntaxError:  # it is being edited while an earlier version runs
        return []
    for code in codes:
        codes += (constant for constant in code.co_consts if isinstance(constant, CodeType))
    return codes


def _outermost_functions(node: ast.AST) -> Iterator[tuple[str, range]]:
    """Yield the name and the line numbers of each."""
    if isinstance(node, ast.FunctionDef | ast.Lambda):
        first = min(part.lineno for part in [node, *getattr(node, "decorator_list", [])])
        yield getattr(node, "name", "lambda"), range(first, (node.end_lineno or first) + 1)
    else:
        for child in ast.iter_child_nodes(node):
            yield from _outermost_functions(child)
