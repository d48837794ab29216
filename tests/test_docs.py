"""The manual's examples run, and its generated pages are current."""

import json
import re
import runpy
import shlex
import subprocess
from importlib import import_module
from pathlib import Path
from unittest.mock import patch

import jsonschema
import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

from service.harness import serving
from service.servers import program
from spdcore.cli import app
from spdcore.spec import HEADS, OPERATIONS, PUBLISHED_ARCHITECTURES, VIEWS, Study
from synthetic import covariances, person, recording

ROOT = Path(__file__).parents[1]
SCHEMA = json.loads((ROOT / "docs/architecture.schema.json").read_bytes())


def examples(page, language, word=""):
    text = (ROOT / page).read_text(encoding="utf-8")
    blocks = re.findall(rf"```{language}\n(.*?)```", text, flags=re.DOTALL)
    found = [block for block in blocks if word in block]
    assert found
    return found


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """The working directory, with matrices in data.npz."""
    monkeypatch.chdir(tmp_path)
    np.savez("data.npz", **covariances(samples=48, size=4))
    return tmp_path


def save_signals():
    """A search on signals trains no networks, so it is quicker than one on matrices."""
    X, y = person(0, samples=48)
    np.savez("data.npz", X=X, y=y)
    np.savez("new.npz", X=X[:3])


def bash(script):
    done = subprocess.run(["bash", "-ec", script], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


def follow(*scripts):
    """What the scripts print. Bash expands each command, and it runs here, to import torch once."""
    quoted = re.sub(r" ([<>]) ", r" '\1' ", "\n".join(scripts))
    printed = ""
    for line in bash(f'spdnas() {{ echo "${{@@Q}}"; }}\n{quoted}').splitlines():
        words, files = shlex.split(line), {}
        while words[-2] in ("<", ">"):
            *words, sign, files[sign] = words
        if words[0] == "evaluate":
            words.append("--parallel=1")  # Further processes would each import torch again.
        given = Path(files["<"]).read_text() if "<" in files else None
        done = CliRunner().invoke(app, words, input=given, catch_exceptions=False)
        assert done.exit_code == 0, done.output
        printed += done.stdout
        if ">" in files:
            Path(files[">"]).write_text(done.stdout)
    return printed


def column(path, name):
    return pd.read_csv(path, dtype=str)[name].tolist()


def test_the_generated_pages_are_current(monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "docs")
    for name, text in import_module("generate").pages().items():
        assert (ROOT / "docs" / name).read_text(encoding="utf-8") == text, "run docs/generate.py"


def test_the_reference_has_every_promised_name_and_tells_of_every_argument(monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "docs")
    reference, silent = import_module("api_reference"), []
    text = reference.page()
    for line in (ROOT / "tests/promised_names.txt").read_text().split():
        assert re.search(rf"`{line.partition(':')[2]}\b", text) or line == "spdcore.cli:app"
    for package in reference.PACKAGES:
        for name, thing in reference.documented(package).items():
            told = " ".join(base.__doc__ or "" for base in getattr(thing, "__mro__", [thing]))
            if found := reference.arguments(thing):
                names = [node.arg for node in (*found.args, *found.kwonlyargs)]
                silent += [
                    (name, argument)
                    for argument in names
                    if not re.search(rf"\b{argument}\b", told)
                ]
    assert silent == []


def test_the_schema_takes_architectures_and_nothing_else():
    for architecture in PUBLISHED_ARCHITECTURES.values():
        jsonschema.validate(architecture.model_dump(mode="json"), SCHEMA)
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate({"cells": {"normal": [[{"operation": "skip"}]]}}, SCHEMA)


@pytest.mark.parametrize("page", [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))], ids=str)
def test_links_lead_somewhere(page):
    prose = re.sub(r"```.*?```|`.*?`", "", page.read_text(encoding="utf-8"), flags=re.DOTALL)
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)", prose):
        path = page.parent / target if target else page
        assert path.exists(), target
        if anchor:
            titles = re.findall(r"^#+ (.*)", path.read_text(encoding="utf-8"), re.MULTILINE)
            anchors = [re.sub(r"[^\w -]", "", title).lower().replace(" ", "-") for title in titles]
            assert anchor in anchors, target


def test_the_python_examples(folder, capsys):
    save_signals()
    signals, y = map(np.load("data.npz").get, "Xy")
    names = {"signals": signals, "X": signals @ signals.mT, "y": y, "groups": np.arange(48) // 24}
    with patch.dict(VIEWS), patch.dict(OPERATIONS), patch.dict(HEADS):
        for page in ("README.md", "docs/evaluation.md", "docs/use.md", "docs/python.md"):
            exec("\n".join(examples(page, "python")), dict(names))
    assert "test samples" in capsys.readouterr().out


def test_the_walkthrough_from_a_recording_to_a_report(folder):
    (folder / "eeg").mkdir()
    for number in range(1, 4):
        recording(number, trials=16).export(folder / f"eeg/sub-0{number}.edf")
    assert "48 samples" in follow(*examples("docs/walkthroughs/eeg.md", "sh"))
    explanation = json.loads((folder / "run/explanation.json").read_bytes())
    assert explanation["channels"][0]["name"] == "C3"
    assert "C3" in (folder / "run/report.html").read_text(encoding="utf-8")
    assert "sub-03" in (folder / "evaluation/report.html").read_text(encoding="utf-8")


def test_the_walkthrough_of_a_diagnosis(folder):
    people = np.repeat(np.arange(28), 3)
    X = np.random.default_rng(0).normal(size=(len(people), 2, 32))
    X[people % 2 == 1, 0] *= 4
    y, known = np.array(["control", "epilepsy"])[people % 2], people < 24
    site = np.array(["north", "south"])[people // 2 % 2]
    columns = {"X": X, "y": y, "groups": people, "site": site}
    np.savez("people.npz", sampling_rate=32, **{k: v[known] for k, v in columns.items()})
    np.savez("patients.npz", X=X[~known], groups=people[~known])
    follow(*examples("docs/walkthroughs/diagnosis.md", "sh"))
    result = json.loads((folder / "run/result.json").read_bytes())
    assert result["test"]["per_person"]
    assert result["detection"]
    assert "site" in json.dumps(result["confounds"])
    assert set(column("evaluation/evaluation.csv", "subject")) == set(map(str, range(24)))
    assert "specificity" in Path("run/report.html").read_text(encoding="utf-8").lower()
    assert column("answers.csv", "subject") == ["24", "25", "26", "27"]
    assert column("answers.csv", "label")[1::2] == ["epilepsy"] * 2


def test_the_walkthrough_from_wearable_logs_to_an_exported_live_model(folder, capsys):
    def write_log(path, wearer, seed=0):
        """Each of three gestures for 8 windows of 0.25 s."""
        X, y = person(wearer, samples=24, seed=seed)
        order = np.argsort(y)
        log = pd.DataFrame(np.hstack(X[order]).T, columns=[*"abcd"])
        labels = np.array(["fist", "open", "rest"])[y[order]]
        log.assign(time=log.index / 200, label=labels.repeat(50)).to_csv(path, index=False)
        return labels

    (folder / "logs").mkdir()
    for wearer in range(4):
        write_log(f"logs/sub-{wearer}.csv", wearer)
    write_log("calibration.csv", 9)
    labels, page = write_log("live.csv", 9, seed=1), "docs/walkthroughs/wearables.md"
    follow(*examples(page, "sh"))
    assert np.mean(column("answers.csv", "label") == labels) > 0.8
    exec(*examples(page, "python"), {})
    assert capsys.readouterr().out.split()[-1] == labels[-1]


def test_the_walkthrough_from_matrices_to_an_architecture(folder, capsys):
    np.savez("other.npz", **covariances(samples=48, size=5))
    page = "docs/walkthroughs/matrices.md"
    follow(*examples(page, "sh"))
    jsonschema.validate(json.loads((folder / "again/architecture.json").read_bytes()), SCHEMA)
    exec(*examples(page, "python"), {})
    assert capsys.readouterr().out == "torch.Size([48, 3])\n"


def test_the_readmes_commands(folder):
    save_signals()
    follow(*examples("README.md", "sh", "spdnas predict"))
    header, *rows = (folder / "predictions.csv").read_text().splitlines()
    assert (header, len(rows)) == ("label,0,1,2", 3)


def test_the_readmes_walk_with_curl(folder):
    program("curl"), program("jq")
    save_signals()
    (script,) = examples("README.md", "sh", "curl")
    with serving(folder / "home") as service:
        script = script.replace("http://127.0.0.1:8000", service.api.url)
        architecture = json.loads(bash(script))
    jsonschema.validate(architecture, SCHEMA)
    assert architecture["views"]
    assert len(json.loads((folder / "predictions.json").read_bytes())["labels"]) == 3


def test_the_example_of_a_study_is_one():
    (text,) = examples("docs/studies.md", "json")
    assert len(Study.model_validate_json(text).methods) == 2


def test_a_convolutional_front_learns_with_the_spd_network(monkeypatch, capsys):
    monkeypatch.setattr("sys.argv", ["", "--epochs=2"])
    runpy.run_path(str(ROOT / "examples/convolutional_front.py"))
    assert float(capsys.readouterr().out.split()[-1]) > 0.8
