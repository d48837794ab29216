"""Whole runs, from a data set to architecture.json, model.safetensors and result.json."""

from spdcore.experiments._continuity import label_changes
from spdcore.experiments._outcome import Outcome
from spdcore.experiments._provenance import held_out_rows
from spdcore.experiments._rounds import fit_model, prepare_problem
from spdcore.experiments._runs import run_search, run_train
from spdcore.experiments._study import run_evaluation, run_study
from spdcore.running import use_threads

__all__ = ["run_evaluation", "run_search", "run_study", "run_train", "use_threads"]
