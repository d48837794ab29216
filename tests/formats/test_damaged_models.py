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
    with safe_open(MODEL, "numpy") as file:
        header, tensors = json.loads(file.metadata()["spdnas"]), load_file(MODEL)
    damage(header, tensors)
    save_file(tensors, tmp_path / "model", {"spdnas": json.dumps(header)})
    with pytest.raises(ModelFileError, match=message):
        load(tmp_path / "model")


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
