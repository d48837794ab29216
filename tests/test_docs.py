"""The manual's examples run, with tiny budgets, and its generated pages are current."""

import json
import re
import runpy
import subprocess
import sys
from pathlib import Path

import jsonschema
import numpy as np
import pytest

from service.harness import SPDNAS, serving
from service.servers import program
from spdcore.spec import PUBLISHED_ARCHITECTURES, Study
from synthetic import covariances

ROOT = Path(__file__).parents[1]
SCHEMA = json.loads((ROOT / "docs/architecture.schema.json").read_bytes())
DATA = covariances()


def examples(page, language, word=""):
    text = (ROOT / page).read_text(encoding="utf-8")
    blocks = re.findall(rf"```{language}\n(.*?)```", text, flags=re.DOTALL)
    found = [re.sub(r"(budget\D{1,11})\d+", r"\g<1>2", block) for block in blocks if word in block]
    assert found
    return found


def run(*command, folder):
    np.savez(folder / "data.npz", **DATA)
    np.savez(folder / "new.npz", X=DATA["X"][:3])
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_the_generated_pages_are_current():
    for name, text in runpy.run_path(str(ROOT / "docs/generate.py"))["pages"]().items():
        assert (ROOT / "docs" / name).read_text(encoding="utf-8") == text, "run docs/generate.py"


def test_the_schema_takes_architectures_and_nothing_else():
    for architecture in PUBLISHED_ARCHITECTURES.values():
        jsonschema.validate(architecture.model_dump(mode="json"), SCHEMA)
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate({"cells": {"normal": [[{"operation": "skip"}]]}}, SCHEMA)


@pytest.mark.parametrize("page", [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))], ids=str)
def test_links_lead_somewhere(page):
    prose = re.sub(r"```.*?```|`.*?`", "", page.read_text(encoding="utf-8"), flags=re.DOTALL)
    for target in re.findall(r"\]\((?!http)([^)#]+)", prose):
        assert (page.parent / target).exists(), target


def test_the_python_examples(tmp_path):
    given = (
        "import numpy as np; X, y = map(np.load('data.npz').get, 'Xy')\n"
        "signals = np.linalg.cholesky(X) @ np.random.default_rng(0).normal(size=(len(X), 6, 99))\n"
        "groups = np.arange(len(X)) // 60\n"
    )
    script = "\n".join(
        [
            given,
            *examples("README.md", "python"),
            *examples("docs/python.md", "python"),
            *examples("docs/evaluation.md", "python"),
            *examples("docs/use.md", "python"),
        ]
    )
    assert "test samples" in run(sys.executable, "-c", script, folder=tmp_path)


def test_the_readmes_commands(tmp_path):
    (script,) = examples("README.md", "sh", "spdnas predict")
    run("bash", "-ec", script.replace("spdnas ", f"'{SPDNAS}' "), folder=tmp_path)
    header, *rows = (tmp_path / "predictions.csv").read_text().splitlines()
    assert (header, len(rows)) == ("label,left,rest,right", 3)


def test_the_readmes_walk_with_curl(tmp_path):
    program("curl"), program("jq")
    (script,) = examples("README.md", "sh", "curl")
    with serving(tmp_path / "home") as service:
        script = script.replace("http://127.0.0.1:8000", service.api.url)
        architecture = json.loads(run("bash", "-ec", script, folder=tmp_path))
    jsonschema.validate(architecture, SCHEMA)
    assert architecture["matrix_size"] == 6


def test_the_example_of_a_study_is_one():
    (text,) = examples("docs/studies.md", "json")
    assert len(Study.model_validate_json(text).methods) == 2


def test_a_convolutional_front_learns_with_the_spd_network(tmp_path):
    script = ROOT / "examples/convolutional_front.py"
    assert float(run(sys.executable, script, "--epochs=2", folder=tmp_path).split()[-1]) > 0.8
