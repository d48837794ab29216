"""Writes the present release's files into a new folder here: python tests/formats/write.py v2"""

import shutil
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from spdcore.data import Dataset
from spdcore.experiments import run_search, run_study
from spdcore.experiments._runs import select
from spdcore.models import Model
from spdcore.models._file import serialise
from spdcore.models._members import Member
from spdcore.running._monitor import Monitor
from spdcore.spec import PUBLISHED_ARCHITECTURES, Architecture, Study, resolve_settings

SHORT = {"search": {"epochs": 1}, "train": {"epochs": 2}}
RACE = {"trials": 2, "folds": 2}
NETWORKS = {
    "cells": {"channels": [1, 1]},
    "dispersion": {"cells": ["reduction"], "batch_norm": "dispersion", "head": "power"},
    "subspace": {"cells": ["normal"], "channels": [1], "head": "subspace", "shrinkage": 0.1},
    "probe": {"cells": ["reduction"], "head": "probe", "mean": "log_euclidean"},
    "euclidean": {"family": "euclidean", "cells": ["reduction"], "channels": [2]},
}

folder = Path(__file__).with_name(sys.argv[1])
folder.mkdir()
y, groups = np.array(["left", "right"] * 24), np.arange(48) // 8
signals = np.random.default_rng(0).normal(size=(48, 4, 80)).astype(np.float32)
signals[y == "left", 0] *= 1.3
dataset = Dataset.from_arrays(signals, y, groups=groups)
data = {"recenter": True, "signal": {"sampling_rate": 100, "bands": [[5, 30]], "segments": 2}}


def selection(architecture=None, **overrides):
    settings = resolve_settings(SHORT | {"preset": "paper", "data": data} | overrides)
    return select(dataset, architecture, settings, Monitor(), with_test=False)


models = {name: selection(network=own, baselines="none").model() for name, own in NETWORKS.items()}
last = selection(PUBLISHED_ARCHITECTURES["manifoldnet"], baselines="classical")
members = [Member(own.members[0].classifier, 0.3) for own in last.models.values()]
models["ensemble"] = Model("ensemble", members, last.data.preprocessor, last.data.classes)
for name, learner in {"linear_views": "linear_logistic", "rbf_views": "rbf_ridge"}.items():
    # Without a step all views keep their weight, so that the files hold every kind.
    views = {"learners": [learner], "most": 64, "steps": 0}
    own = selection(preset="auto", data={"recenter": True}, views=views, race=RACE)
    members = own.models["searched views"].calibrated
    models[name] = Model(name, members, own.data.preprocessor, own.data.classes)
FED = {
    **{
        f"{kind}_filters": {
            "filters": {
                "kind": kind,
                "layers": 1 + (kind == "mixed"),
                "width": 3,
                "rows": 3,
                "segments": 2,
            }
        }
        for kind in ("bands", "mixed", "shared")
    },
    "stems": {"stems": {"views": own.views[:2], "width": 1, "size": 3}},
}
for name, entry in FED.items():
    network = {"cells": [], "full_stem": False}
    design = Architecture(cells={}, network=network, domain_norm=True, **entry)
    own = selection(design, preset="auto", data={"recenter": True}, race=RACE, baselines="none")
    models[name] = own.model()
models["adapted"] = models["stems"].adapt(signals[:10], y[:10])
for name, model in models.items():
    (folder / f"{name}.safetensors").write_bytes(serialise(model))
answers = {name: model.predict_proba(signals[:8], groups[:8]) for name, model in models.items()}
np.savez(folder / "answers.npz", X=signals[:8], groups=groups[:8], **answers)

with TemporaryDirectory() as out:
    run_search(dataset, resolve_settings(SHORT | {"race": RACE}), out)
    run_study(dataset, Study(methods="nodes", seeds=2, settings=SHORT), out)
    for name in ("architecture.json", "result.json", "study.json"):
        shutil.copy(Path(out, name), folder)
