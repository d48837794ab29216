"""Packages use only what the others make public, and the promised names stay."""

import ast
import re
from collections import defaultdict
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


def private_attributes(source):
    """The private names that `source` defines, and those that it uses on others' objects."""
    defined, used = set(), set()
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.ClassDef):
            methods = ast.FunctionDef, ast.AsyncFunctionDef
            defined |= {item.name for item in node.body if isinstance(item, methods)}
            fields = (item for item in node.body if isinstance(item, ast.AnnAssign | ast.Assign))
            names = (name for field in fields for name in ast.walk(field))
            defined |= {name.id for name in names if isinstance(name, ast.Name)}
        elif isinstance(node, ast.Attribute):
            is_set_on_self = isinstance(node.ctx, ast.Store) and ast.unparse(node.value) == "self"
            (defined if is_set_on_self else used).add(node.attr)
        elif isinstance(node, ast.keyword) and node.arg:  # as in replace(dataset, _field=...)
            used.add(node.arg)
    return [{name for name in names if re.match("_[a-z]", name)} for names in (defined, used)]


def attribute_trespasses(sources_by_package):
    """The uses of private attributes that only other packages define.

    Those of libraries, such as a named tuple's `_replace`, are defined by no package.
    """
    defined, used = defaultdict(set), defaultdict(set)
    for package, source in sources_by_package:
        more_defined, more_used = private_attributes(source)
        defined[package] |= more_defined
        used[package] |= more_used
    known = set().union(*defined.values())
    return sorted(f"{key}: {name}" for key in used for name in used[key] & known - defined[key])


def test_no_package_uses_anothers_private_attributes():
    sources = []
    for folder in SOURCES:
        for path in (ROOT / folder).rglob("*.py"):
            within = path.relative_to(ROOT / folder).parts[0]
            package = within if folder == SOURCES[0] else folder
            sources.append((package, path.read_text(encoding="utf-8")))
    assert not attribute_trespasses(sources)


@pytest.mark.parametrize(
    ("package", "line", "allowed"),
    [
        ("data", "part._units", True),
        ("models", "part._units", False),
        ("models", "part._units = 1", False),
        ("models", "replace(part, _units=1)", False),
        ("models", "block._replace(x=1)", True),
    ],
)
def test_the_rule_on_attributes_tells_the_two_apart(package, line, allowed):
    sources = [("data", "class Part:\n    _units: int"), (package, line)]
    assert (not attribute_trespasses(sources)) == allowed


def test_the_promised_names_are_those_on_the_list():
    """A name that joins an `__all__` goes on the list, and never leaves it."""
    listed = (ROOT / "tests/promised_names.txt").read_text().split()
    promised = []
    for path in (ROOT / SOURCES[0]).glob("**/__init__.py"):
        module = import_module(".".join(path.relative_to(ROOT / "spdcore").parent.parts))
        names = getattr(module, "__all__", [])
        promised += [f"{module.__name__}:{name}" for name in names if hasattr(module, name)]
    assert sorted(promised) == sorted(listed)
