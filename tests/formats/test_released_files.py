"""Files of every released format version open whole. A version's folder never changes."""

import json
from pathlib import Path

import numpy as np
import pytest

from spdcore import load
from spdcore.models import DerivedNetwork
from spdcore.search._size import count_parameters
from spdcore.spec import Result, StudyResult, load_architecture

HERE = Path(__file__).parent
each_version = pytest.mark.parametrize(
    "folder", sorted(HERE.glob("v*")), ids=lambda path: path.name
)


def assert_holds(opened, stored):
    """A later release may add keys."""
    if isinstance(stored, dict):
        for key in stored.keys() - {"format_version"}:
            assert_holds(opened[key], stored[key])
    elif isinstance(stored, list):
        for pair in zip(opened, stored, strict=True):
            assert_holds(*pair)
    else:
        assert opened == stored


@pytest.mark.filterwarnings("ignore:Recentred")
@pytest.mark.parametrize("path", sorted(HERE.glob("v*/*.safetensors")), ids=lambda path: path.stem)
def test_a_model_gives_the_answers_that_it_gave(path):
    answers = np.load(path.with_name("answers.npz"))
    probabilities = load(path).predict_proba(answers["X"], answers["groups"])
    np.testing.assert_allclose(probabilities, answers[path.stem], atol=1e-6)


@each_version
@pytest.mark.parametrize(("name", "kind"), [("result.json", Result), ("study.json", StudyResult)])
def test_a_result_keeps_every_value(folder, name, kind):
    stored = (folder / name).read_bytes()
    assert_holds(kind.model_validate_json(stored).model_dump(mode="json"), json.loads(stored))


@each_version
def test_an_architecture_builds_the_network_that_it_described(folder):
    architecture = load_architecture(folder / "architecture.json")
    result = json.loads((folder / "result.json").read_bytes())
    (row,) = (row for row in result["leaderboard"] if row["name"] == result["best_network"])
    assert_holds(architecture.model_dump(mode="json"), result["architecture"])
    network = DerivedNetwork(architecture, architecture.matrix_size, len(result["classes"]))
    assert count_parameters(network) == row["parameters"]
