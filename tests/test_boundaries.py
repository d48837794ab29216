"""Packages are used through their `__init__`, and the promised names stay."""

import ast
from importlib import import_module
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
SOURCES = [
    "spdcore/spdcore",
    "backend/spdnas_backend",
    "worker/spdnas_worker",
    "dashboard/spdnas_dashboard",
]


def imported(source, package):
    """The dotted name of all that `source` imports."""
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Import):
            yield from (alias.name.split(".") for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            base = package[: len(package) + 1 - node.level] if node.level else []
            module = node.module.split(".") if node.module else []
            yield from ([*base, *module, alias.name] for alias in node.names)


def trespasses(source, package):
    """A private module or package belongs to the package that holds it, and to those within."""
    return [
        ".".join(name)
        for name in imported(source, package)
        for depth, part in enumerate(name)
        if name[0].startswith("spd") and part.startswith("_") and package[:depth] != name[:depth]
    ]


@pytest.mark.parametrize("folder", SOURCES)
def test_no_package_imports_anothers_private_modules(folder):
    found = {}
    for path in (ROOT / folder).rglob("*.py"):
        package = list(path.relative_to((ROOT / folder).parent).parent.parts)
        if names := trespasses(path.read_text(encoding="utf-8"), package):
            found[str(path.relative_to(ROOT))] = names
    assert not found


@pytest.mark.parametrize(
    ("line", "allowed"),
    [
        ("from spdcore.data import Dataset", True),
        ("from spdcore.views._view import View", True),
        ("from spdcore.data._prepare import prepare", False),
        ("from spdcore.data import _prepare", False),
        ("import spdcore.data.samples._arrays", False),
        ("from ..data._prepare import prepare", False),
    ],
)
def test_the_rule_tells_the_two_apart(line, allowed):
    assert (not trespasses(line, ["spdcore", "views"])) == allowed


def test_the_promised_names_are_those_on_the_list():
    """A name that joins an `__all__` goes on the list, and never leaves it."""
    listed = (ROOT / "tests/promised_names.txt").read_text().split()
    promised = []
    for path in (ROOT / SOURCES[0]).glob("**/__init__.py"):
        module = import_module(".".join(path.relative_to(ROOT / "spdcore").parent.parts))
        names = getattr(module, "__all__", [])
        promised += [f"{module.__name__}:{name}" for name in names if hasattr(module, name)]
    assert sorted(promised) == sorted(listed)
