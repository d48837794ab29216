"""What the dashboard works out by itself: forms, exports, variants and fronts."""

import csv
import io
import json
import subprocess
from itertools import permutations

import numpy as np
import pytest

from spdcore.spec import Architecture, Settings, are_uneven, resolve_settings
from spdnas_dashboard.exports import as_csv, as_curl
from spdnas_dashboard.figures.grammar import counting, thinned
from spdnas_dashboard.figures.learning import compared_curves
from spdnas_dashboard.figures.scores import most_confused, pareto_front
from spdnas_dashboard.origins import origin_of
from spdnas_dashboard.parts.rounds import spelled_rounds
from spdnas_dashboard.settings import flattened, nested, settings_in, spelled
from spdnas_dashboard.variants import Run, differences, variants_of
from spdnas_dashboard.views.study import leader
from spdnas_dashboard.wording import leading_measure

SCHEMA = Settings.model_json_schema()
FORM = {s.key: s for s in settings_in({**SCHEMA["$defs"], "Settings": SCHEMA})}


def test_the_form_has_every_setting_and_reads_back_what_it_shows():
    defaults = Settings().model_dump(mode="json")
    assert FORM.keys() == flattened(defaults).keys()
    assert nested(flattened(defaults)) == defaults
    for key, value in flattened(defaults).items():
        assert FORM[key].description, key
        if value is not None:
            assert value in (FORM[key].choices or [FORM[key].parse(spelled(value))]), key


@pytest.mark.parametrize(
    ("key", "typed", "value"),
    [
        ("train.learning_rate", "1e-3", 0.001),
        ("network.stem_sizes", "70, 50", [70, 50]),
        ("network.stem_sizes", "70", [70]),
        ("network.reduced_size", "10", 10),
        ("network.cells", "reduction, normal", ["reduction", "normal"]),
        ("data.signal.bands", "[8, 12], [12, 30]", [[8, 12], [12, 30]]),
        ("data.signal.bands", "[8, 12]", [[8, 12]]),
        ("data.signal.bands", "8, 30", [[8, 30]]),
        ("data.signal.bands", "8-12; 12 to 30.5", [[8, 12], [12, 30.5]]),
        ("network.stem_sizes", "70 50", [70, 50]),
        ("data.split.test_groups", "s1, 02", ["s1", "02"]),
        ("data.split.test_groups", "1.10, 4", ["1.10", "4"]),
        ("data.read.samples", "1e3", "1e3"),
    ],
)
def test_typed_values_become_valid_settings(key, typed, value):
    settings = resolve_settings(nested({key: FORM[key].parse(typed)}))
    assert flattened(settings.model_dump(mode="json"))[key] == value


@pytest.mark.parametrize("typed", ["NaN", "1e999", "-Infinity", "0,5", "[[["])
def test_a_bad_number_reaches_the_api_and_is_refused_by_name(typed):
    body = json.dumps(
        nested({"train.momentum": FORM["train.momentum"].parse(typed)}), allow_nan=False
    )
    with pytest.raises(ValueError, match=r"train\.momentum"):
        resolve_settings(json.loads(body))


def test_no_cell_of_a_csv_is_a_formula():
    formulas = ["=1+1", "+A1", "-1+1", "@SUM(A1)", " =1", "\t=1", "\r=1"]
    plain = ["-1", "+1.5", "a=b", '"];', "x;=1+1", "two\nlines", "größer"]
    content = as_csv([{"=name": name, "n": -1.5, "range": (0, 1)} for name in formulas + plain])
    head, *rows = csv.reader(io.StringIO(content.decode("utf-8-sig"), newline=""))
    assert head == ["'=name", "n", "range, low", "range, high"]
    assert rows == [[name, "-1.5", "0", "1"] for name in [f"'{f}" for f in formulas] + plain]


def test_a_shell_passes_the_curl_command_on_unchanged():
    body = {"settings": {"name": 'it\'s "$(echo x)" `echo y` \\ ü'}}
    command = as_curl("http://127.0.0.1:1/jobs/search", body, with_token=True)
    script = f"curl() {{ printf '%s\\n' \"$@\"; }}; SPDNAS_TOKEN=abc; {command}"
    words = subprocess.check_output(["sh", "-c", script], text=True).splitlines()
    assert "Authorization: Bearer abc" in words
    assert json.loads(words[-1]) == body


@pytest.mark.parametrize("seed", range(20))
def test_the_pareto_front_is_what_a_sweep_by_size_finds(seed):
    pairs = set(map(tuple, np.random.default_rng(seed).integers(6, size=(8, 2)).tolist()))
    swept, best = set(), -1
    for size, accuracy in sorted(pairs, key=lambda pair: (pair[0], -pair[1])):
        if accuracy > best:
            swept, best = swept | {(size, accuracy)}, accuracy
    front = pareto_front([{"parameters": size, "accuracy": accuracy} for size, accuracy in pairs])
    assert {tuple(model.values()) for model in front} == swept


def test_the_most_confused_classes_hold_the_worst_mix_ups():
    confusion = 50 * np.eye(117, dtype=int)
    confusion[100, 40], confusion[77, 116] = 9, 3
    assert most_confused(confusion.tolist()) == [40, 77, 100, 116]
    places = most_confused((confusion + 1).tolist())
    assert {40, 77, 100, 116} <= set(places)
    assert len(places) == 15


@pytest.mark.parametrize("count", [0, 1, 60, 61, 10_000])
def test_thinning_keeps_both_ends(count):
    items = list(range(count))
    kept = thinned(items, 60)
    assert (kept[:1], kept[-1:]) == (items[:1], items[-1:])
    assert min(count, 30) <= len(set(kept)) == len(kept) <= 61


@pytest.mark.parametrize("last", [1, 2, 3, 7, 50, 10_000])
def test_an_axis_of_epochs_has_whole_ticks_once_each(last):
    ticks = counting(1, last)["values"]
    assert 1 <= len(ticks) == len(set(ticks) & set(range(1, last + 1))) <= 7


@pytest.mark.parametrize(
    ("last", "words"),
    [
        ({"accuracy": None}, ""),
        ({"accuracy": None, "error": "failed"}, "70.0%, of “b”, among the methods without"),
        ({"accuracy": 0.9}, "90.0%, of “c”"),
    ],
)
def test_a_study_has_a_leader_only_among_finished_methods(last, words):
    means = {"a": 0.6, "b": 0.7, "c": 0.9}
    rows = [{"method": k, "accuracy": v, "difference_interval": None} for k, v in means.items()]
    runs = [row | {"error": None} for row in rows] + [{"method": "c", "error": None} | last]
    sentence = leader({"rows": rows, "runs": runs})
    assert words in sentence if words else not sentence


def run(seed, accuracy, data="a", operation=None, head="log", name="", **settings):
    job = {"dataset_name": "x.npz", "data_id": data, "settings": {"seed": seed, **settings}}
    job |= {"name": name, "preset": "auto", "protocol": None, "method": None}
    result = {"settings": resolve_settings(job["settings"]).model_dump(mode="json")}
    result |= {"test": {"accuracy": accuracy}, "format_version": 3, "best_network": operation}
    result["architecture"] = {"cells": {"normal": [[{"operation": operation, "source": 0}]]}}
    result["architecture"]["network"] = {"head": head}
    job["architecture"] = result["architecture"]
    return Run({**job, "id": f"run{seed}", "kind": "train" if operation else "search"}, result)


def test_a_variant_pools_seeds_and_counts_each_once():
    plain, pinned = variants_of(
        [run(0, 0.5), run(0, 0.7, train={"epochs": 3}), run(1, 0.7, preset="auto"), run(0, 0.5)]
    )
    assert plain.mean_and_spread("test", "accuracy") == pytest.approx((0.6, 0.02**0.5))
    assert pinned.mean_and_spread("test", "accuracy") == (0.7, None)
    assert (plain.name, pinned.name) == ("epochs searched", "epochs 3")
    assert differences([plain, pinned]) == {"train.epochs": ["searched", 3]}


def test_two_runs_of_one_seed_count_once_in_any_order():
    for runs in permutations([run(0, 0.2), run(0, 0.8), run(1, 0.9)]):
        (variant,) = variants_of(runs)
        assert variant.mean_and_spread("test", "accuracy") == pytest.approx((0.7, 0.08**0.5))
        assert len(variant.runs) == 3


def test_no_value_is_cut_from_a_name_and_like_keys_are_told_apart():
    rates = [run(0, 1, search={"manifold_learning_rate": rate}) for rate in (0.0003, 0.005)]
    assert [variant.name.split()[1] for variant in variants_of(rates)] == ["0.0003", "0.005"]
    epochs = [run(0, 1, search={"epochs": 3}), run(0, 1, train={"epochs": 3})]
    assert variants_of(epochs)[0].name == "search.epochs 3"


def test_architectures_that_differ_where_no_trait_looks_are_other_variants():
    runs = [run(seed, 1, operation="skip") for seed in range(2)]
    runs[1].job["architecture"] = runs[1].job["architecture"] | {"signal": {"delays": 2}}
    assert list(differences(variants_of(runs))) == ["architecture"]


def test_a_variant_without_curves_leaves_the_others_their_colours():
    histories = {("a", "seed 0"): [], ("b", "seed 0"): [{"epoch": 1, "val_loss": 1}]}
    colour = compared_curves(histories, "val_loss")["encoding"]["color"]
    assert (colour["scale"]["domain"], colour["legend"]["values"]) == (["a", "b"], ["b"])


def test_variants_go_by_the_names_of_their_runs_and_no_two_by_one():
    runs = [run(0, 1, name="mine", dtype="float64"), run(0, 1, name="mine"), run(0, 1, data="b")]
    names = [variant.name for variant in variants_of(runs)]
    assert names == ["mine: float64", "mine: float32", "x.npz (b)"]


def test_other_data_or_other_networks_are_never_pooled():
    assert list(differences(variants_of([run(0, 1), run(1, 1, data="b")]))) == ["data"]
    assert len(variants_of([run(0, 1, data=None), run(1, 1, data=None)])) == 2
    trained = variants_of([run(0, 1, operation="skip"), run(1, 1, operation="bimap_1")])
    assert differences(trained) == {"normal cell": ["skip(0)", "bimap_1(0)"]}
    trained = variants_of([run(0, 1, operation="skip"), run(1, 1, operation="skip", head="power")])
    assert differences(trained) == {"network.head": ["log", "power"]}


def test_incomplete_runs_are_not_pooled_with_complete_ones():
    runs = [run(seed, 1) for seed in range(3)]
    runs[1].result["complete"], runs[2].result["complete"] = True, False
    pooled = [(variant.name, len(variant.runs)) for variant in variants_of(runs)]
    assert pooled == [("Search", 2), ("Search (incomplete)", 1)]


def test_a_setting_that_is_null_is_not_given():
    typed = run(1, 1, train={"epochs": None}, budget_seconds=None)
    assert origin_of("train.epochs", typed.job) == "searched"
    assert len(variants_of([run(0, 1), typed])) == 1


def test_a_typed_default_of_the_paper_makes_no_variant():
    runs = [run(0, 1, operation="skip"), run(1, 1, operation="skip", network={"head": "log"})]
    assert len(variants_of(runs)) == 1


@pytest.mark.parametrize(
    ("trait", "view", "learner"),
    [
        (None, {"name": "renamed"}, {}),
        ("views", {"options": {"sensors": 3}}, {}),
        ("views", {}, {"reads": [True, False]}),
        ("learners", {}, {"name": "linear_ridge"}),
    ],
)
def test_trainings_of_other_views_or_learners_are_other_variants(trait, view, learner):
    def training(seed, view, learner):
        usual = {"name": "", "kind": "covariance", "weight": 0.5}
        design = Architecture(
            views=[usual, usual | view], learners=[{"name": "rbf_ridge"} | learner]
        )
        plain, given = run(seed, 1), {"architecture": design.model_dump(mode="json")}
        return Run(plain.job | given | {"kind": "train"}, plain.result | given)

    variants = variants_of([training(0, {}, {}), training(1, view, learner)])
    assert list(differences(variants)) == [trait] * bool(trait)
    assert len(variants) == 1 + bool(trait)


def test_long_lists_that_begin_alike_name_different_variants():
    def search(parts):
        plain, given = run(0, 1), {"views": {"parts": parts}}
        settings = plain.result["settings"] | given
        return Run(plain.job | {"settings": given}, plain.result | {"settings": settings})

    usual = ["band", "levelling", "differences"]
    lists = [["band", "bimap"], [*usual, "reeig"], [*usual, "power"]]
    short, first, second = (variant.name for variant in variants_of([*map(search, lists)]))
    assert (short, first[:7], second[:7]) == ("parts band+bimap", "4 parts", "4 parts")
    assert first != second
    assert "soft_bimap" in FORM["views.parts"].item_choices


@pytest.mark.parametrize("sizes", [(10, 10), (10, 15), (10, 16), (0, 10, 12)])
def test_a_score_is_called_balanced_just_where_a_run_balances_it(sizes):
    scores = {"accuracy": 1, "per_class": {k: {"samples": n} for k, n in enumerate(sizes)}}
    is_balanced = leading_measure(scores) == "balanced_accuracy"
    assert is_balanced == are_uneven([size for size in sizes if size])


def test_a_round_that_was_put_off_shows_no_microseconds():
    rounds = [{"name": n, "seconds": s} for n, s in (("a", 1e-5), ("b", 0.42), ("c", None))]
    assert spelled_rounds({"rounds": rounds}) == "a under 0.1 s, b 0.4 s, c not finished"
