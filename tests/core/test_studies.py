import csv
import io
import json
import subprocess

import numpy as np
import pytest
from scipy.stats import ttest_rel
from typer.testing import CliRunner

from service.servers import program
from spdcore import load
from spdcore.cli import app
from spdcore.data import Dataset, inspect_dataset
from spdcore.errors import RunCancelledError, SettingsError
from spdcore.experiments import run_study
from spdcore.spec import Result, Study, StudyResult, StudyRun, shared_settings
from spdcore.spec._study_catalogue import READY_MADE
from spdcore.spec._study_plan import plan_study, summarise
from spdcore.spec._study_tables import as_csv, as_latex, as_markdown
from synthetic import covariances, rhythms

ARRAYS = covariances(samples=96, size=8)
DATA = Dataset.from_arrays(**ARRAYS)
TINY = {
    "search": {"epochs": 1, "order": 1},
    "train": {"epochs": 2},
    "race": {"trials": 1, "folds": 2},
}
BLOCKS = [
    {"name": "with", "architecture": "spdnetbn"},
    {"name": "without", "architecture": "spdnet"},
]


def results_in(folder):
    paths = sorted(folder.glob("runs/*/result.json"))
    return {path.parent.name: Result.model_validate_json(path.read_text()) for path in paths}


def spdnas(*arguments):
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)


TRADE_OFFS = {
    "channels": ["all 3 channels", "2 channels", "1 channel"],
    "window": ["0.32 s", "0.16 s", "0.08 s"],
    "model_size": ["no limit", *(f"up to {n} parameters" for n in (300, 200, 50, 20))],
}


@pytest.mark.parametrize("name", TRADE_OFFS)
def test_trade_offs_suit_the_data_and_come_in_order(name, tmp_path):
    data = Dataset.from_arrays(**rhythms(samples=60, steps=32, strength=2))
    study = Study(methods=name, seeds=1, settings={"rounds": 1})
    rows = run_study(data, study, tmp_path).rows
    assert [(row.method, row.runs) for row in rows] == [(text, 1) for text in TRADE_OFFS[name]]
    models = [load(path) for path in tmp_path.glob("runs/*/model.safetensors")]
    records = [model.preprocessor.record for model in models]
    if name == "model_size":
        assert all(row.parameters <= int(row.method.split()[2]) for row in rows[1:])
    else:
        expected = {(3, 32), (2, 32), (1, 32)} if name == "channels" else {(3, 32), (3, 16), (3, 8)}
        assert {(record.layout.rows, record.steps) for record in records} == expected


def test_the_window_study_shortens_sliding_windows_and_refuses_matrices():
    study = Study(methods="window", seeds=1, settings={"data": {"epochs": {"window": 0.4}}})
    report = inspect_dataset(Dataset.from_arrays(**rhythms(12)), shared_settings(study).data)
    assert [run.settings.data.epochs.window for run in plan_study(study, report)] == [0.4, 0.2, 0.1]
    with pytest.raises(SettingsError, match="needs signals"):
        plan_study(Study(methods="window"), inspect_dataset(DATA))


@pytest.mark.parametrize("name", [name for name in READY_MADE if name not in TRADE_OFFS])
def test_every_ready_made_study_runs_methods_that_differ(name, tmp_path):
    result = run_study(DATA, Study(methods=name, seeds=1, settings=TINY), tmp_path)
    assert [run.error for run in result.runs] == [None] * len(result.rows)
    courses = {  # A closed-form rival has no curve.
        tuple(r.train_loss for r in run.history) or tuple(run.predictions.confidence)
        for run in results_in(tmp_path).values()
    }
    assert len(courses) == len(result.rows) > 1
    assert StudyResult.model_validate_json((tmp_path / "study.json").read_text()) == result
    assert (tmp_path / "study.md").read_text(encoding="utf-8") == as_markdown(result)


def test_matched_networks_come_close_to_the_published_cells_size(tmp_path):
    methods = [
        {"name": "radar", "architecture": "radar"},
        {"name": "narrow", "architecture": "spdnet"},
        {"name": "matched", "architecture": "spdnet", "settings": {"match_size": True}},
    ]
    rows = run_study(DATA, Study(methods=methods, seeds=1, settings=TINY), tmp_path).rows
    radar, narrow, matched = (row.parameters for row in rows)
    assert narrow < radar / 5
    assert matched == pytest.approx(radar, rel=0.1)


def test_manifoldnet_joins_where_samples_have_several_matrices():
    stacked = Dataset.from_arrays(np.stack([ARRAYS["X"], 2 * ARRAYS["X"]], 1), ARRAYS["y"])
    for dataset, expected in ((DATA, False), (stacked, True)):
        plan = plan_study(Study(), inspect_dataset(dataset))
        assert any(run.slot.method == "ManifoldNet" for run in plan) == expected


def test_shares_of_the_data_leave_the_test_part_whole(tmp_path):
    run_study(DATA, Study(methods="data_share", seeds=1, settings=TINY), tmp_path)
    counts = {tuple(result.samples.values()) for result in results_in(tmp_path).values()}
    assert counts == {(48, 24, 24), (38, 19, 24), (16, 8, 24), (5, 3, 24)}


def test_folds_test_every_sample_once_for_each_seed(tmp_path):
    study = Study(methods=BLOCKS[:1], seeds=2, folds=3, settings=TINY | {"seed": 5})
    result = run_study(DATA, study, tmp_path)
    assert [(run.seed, run.fold) for run in result.runs] == [
        (s, k) for s in (5, 6) for k in range(3)
    ]
    assert sum(run.test.samples for run in results_in(tmp_path).values()) == 2 * 96


def test_one_failure_does_not_lose_the_rest(tmp_path):
    methods = [BLOCKS[0], {"name": "needs channels", "architecture": "manifoldnet"}, BLOCKS[1]]
    result = run_study(DATA, Study(methods=methods, seeds=2, settings=TINY), tmp_path)
    assert [(row.runs, row.failed) for row in result.rows] == [(2, 0), (0, 2), (2, 0)]
    assert "several matrices" in result.runs[1].error
    assert "0, 2 failed" in as_markdown(result)


def test_an_interrupted_study_keeps_its_runs_and_redoes_only_what_changed(tmp_path):
    study, tables = Study(methods=BLOCKS, seeds=2, settings=TINY), []
    with pytest.raises(RunCancelledError):
        run_study(DATA, study, tmp_path, report=tables.append, should_stop=lambda: len(tables) > 2)
    assert run_study(DATA, study, tmp_path).runs[:2] == tables[-1].runs[:2]
    assert len(results_in(tmp_path)) == 4
    run_study(Dataset.from_arrays(**covariances(96, 8, seed=1)), study, tmp_path)
    assert len(results_in(tmp_path)) == 8


def test_runs_side_by_side_score_as_they_do_in_turn(tmp_path):
    study = Study(methods=BLOCKS, seeds=2, settings=TINY)
    one, two = (run_study(DATA, study, tmp_path / str(n), parallel=n).runs for n in (1, 2))
    assert [run.accuracy for run in one] == [run.accuracy for run in two]


def table(names=("first", "second")):
    accuracies = [[0.70, 0.80, 0.60, 0.75], [0.72, 0.85, 0.61, None]]
    runs = [
        StudyRun(method=name, seed=seed, accuracy=own[seed], parameters=1200, seconds=3)
        for seed in range(4)
        for name, own in zip(names, accuracies, strict=True)
    ]
    return summarise(Study(), runs)


def test_differences_are_paired_as_scipy_pairs_them():
    first, second = table().rows
    expected = ttest_rel([0.72, 0.85, 0.61], [0.70, 0.80, 0.60]).confidence_interval()
    assert second.difference_interval == pytest.approx(expected)
    assert first.accuracy_sd == pytest.approx(np.std([0.70, 0.80, 0.60, 0.75], ddof=1))
    assert "| second | 72.7 ± 12.0 | +2.7 (-2.5 to +7.8) | 1,200 | 3 | 3 |" in as_markdown(table())


def test_an_r2_is_no_percentage():
    scores = {"first": (0.5, 0.7), "second": (0.75, 0.95)}
    runs = [StudyRun(method=name, seed=k, r2=scores[name][k]) for k in (0, 1) for name in scores]
    assert "| second | 0.850 ± 0.141 | +0.250 (" in as_markdown(summarise(Study(), runs))


def test_names_stay_text_in_every_table():
    result = table(("=1+1", "![x](u) | <b>\n50% \\input{y}"))
    rows = list(csv.DictReader(io.StringIO(as_csv(result))))
    assert [row["method"] for row in rows] == ["'=1+1", result.rows[1].method]
    assert r"| \!\[x\](u) \| \<b\> 50% \\input{y} |" in as_markdown(result)
    assert r"50\% \textbackslash{}input\{y\} & \raggedleft 72.7 $\pm$ 12.0" in as_latex(result)


def test_the_latex_table_compiles_and_fits_its_page(tmp_path):
    names = "α-band, größer, 脳波", "a method with a name that is far too long for one line " * 2
    result = table(names)
    rows = [row.model_copy(update={"incomplete": 2, "parameters": 2e6}) for row in result.rows]
    result = result.model_copy(update={"rows": rows})
    (tmp_path / "study.tex").write_text(as_latex(result), encoding="utf-8")
    page = (
        r"\documentclass{article}\usepackage{booktabs}\begin{document}\input{study}\end{document}"
    )
    command = program("pdflatex"), "-interaction=nonstopmode", "-jobname=page", page
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, errors="replace")
    assert done.returncode == 0, done.stdout
    assert "Overfull" not in done.stdout


@pytest.mark.parametrize(
    ("method", "message"),
    [
        ({"settings": {"train": {"epoch": 1}}}, "method 'odd': train.epoch: unknown key"),
        ({"architecture": "/etc/x.json"}, "none of the published"),
        ({"architecture": "radar", "settings": {"network": {"nodes": 3}}}, "has 2 nodes"),
    ],
)
def test_a_wrong_method_is_refused_before_any_run(method, message, tmp_path):
    with pytest.raises(SettingsError, match=message):
        run_study(DATA, Study(methods=[BLOCKS[0], {"name": "odd", **method}]), tmp_path)
    assert not results_in(tmp_path)


def test_the_command_takes_a_file_and_transfers_to_another_size(tmp_path):
    np.savez(tmp_path / "small.npz", **ARRAYS)
    np.savez(tmp_path / "large.npz", **covariances(samples=48, size=12))
    study = {"methods": [{"name": "found"}], "seeds": 1, "settings": TINY}
    (tmp_path / "own.json").write_text(json.dumps(study))
    first = ["--study", tmp_path / "own.json", "--set=network.reduced_size=4"]
    assert "| found |" in spdnas("study", tmp_path / "small.npz", "--out", tmp_path, *first).stdout
    (found,) = tmp_path.glob("runs/*/architecture.json")
    second = ["--study=transfer", "--seeds=1", "--set=search.epochs=1", "--set=train.epochs=1"]
    spdnas("study", tmp_path / "large.npz", "--out", tmp_path, "--architecture", found, *second)
    (moved,) = (run for name, run in results_in(tmp_path).items() if name.startswith("given"))
    assert moved.architecture.network.reduced_sizes == (6,)
    wrong = spdnas("study", tmp_path / "small.npz", "--out", tmp_path, "--study=tables")
    assert (wrong.exit_code, "matched_size" in wrong.stderr) == (1, True)
