import json
from pathlib import Path

import numpy as np
import pytest
from safetensors import safe_open
from safetensors.numpy import load_file, save_file

from spdcore import load
from spdcore.errors import ModelFileError, SettingsError
from spdcore.spec import load_architecture

RELEASED = Path(__file__).with_name("v1")
MODEL = RELEASED / "cells.safetensors"
WEIGHT = "member.0.head.linear.weight"


def damaged(path, damage, folder):
    with safe_open(path, "numpy") as file:
        header, tensors = json.loads(file.metadata()["spdnas"]), load_file(path)
    damage(header, tensors)
    save_file(tensors, folder / "model", {"spdnas": json.dumps(header)})
    return folder / "model"


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda header, _: header.update(format_version=99), "version 99.* upgrade spdnas"),
        (lambda header, _: header.pop("classes"), "classes: Field required"),
        (lambda header, _: header.update(classes=["a", "b", "c"]), "is damaged"),
        (lambda _, tensors: tensors.pop(WEIGHT), "is damaged"),
        (lambda _, tensors: tensors[WEIGHT].fill(np.nan), "is damaged"),
        (lambda _, tensors: tensors.pop("preprocessing.whiteners"), "preprocessing"),
    ],
)
def test_a_changed_model_is_refused_with_the_cause(damage, message, tmp_path):
    with pytest.raises(ModelFileError, match=message):
        load(damaged(MODEL, damage, tmp_path))


def test_other_files_are_told_from_models(tmp_path):
    save_file({"x": np.ones(2)}, tmp_path / "foreign")
    (tmp_path / "cut").write_bytes(MODEL.read_bytes()[:-50])
    causes = {"foreign": "spdnas did not write it", "cut": "not a readable", "absent": "no such"}
    for name, cause in causes.items():
        with pytest.raises(ModelFileError, match=cause):
            load(tmp_path / name)


def test_an_architecture_opens_as_an_editor_saves_it_but_not_from_a_later_format(tmp_path):
    text, path = (RELEASED / "architecture.json").read_text(), tmp_path / "architecture.json"
    path.write_text(text, "utf-8-sig", newline="\r\n")
    assert load_architecture(path) == load_architecture(RELEASED / path.name)
    path.write_text(text.replace('"format_version": 1', '"format_version": 99'))
    with pytest.raises(SettingsError, match="format_version"):
        load_architecture(path)


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda header, _: header["views"][0].update(kind="other"), "none of the registered views"),
        (lambda header, _: header["views"][0]["options"].update(sensors=0), "sensors"),
        (lambda header, _: header["views"].pop(), "is damaged"),
        (lambda header, _: header.update(front=None), "is damaged"),
        (lambda header, _: header.update(classes=["a", "b", "c"]), "is damaged"),
        (lambda _, tensors: tensors.pop("view.0.whiteners"), "is damaged"),
        (lambda _, tensors: tensors.update({"view.0.whiteners": np.eye(2)[None]}), "is damaged"),
    ],
)
@pytest.mark.parametrize("name", ["linear_views", "rbf_views"])
def test_a_changed_model_on_views_is_refused_with_the_cause(name, damage, message, tmp_path):
    with pytest.raises(ModelFileError, match=message):
        load(damaged(RELEASED.with_name("v2") / f"{name}.safetensors", damage, tmp_path))
