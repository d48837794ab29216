"""A preview against MNE's own reading, and against files whose content is known."""

import mne
import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

from data.layouts import LAYOUTS, written
from spdcore.cli import app
from spdcore.data import Limits, inspect_dataset, preview_dataset, read_dataset
from spdcore.errors import LimitError
from spdcore.spec import DataSettings, SignalChoice
from synthetic import recording, step_log


def cutting(**epochs):
    return DataSettings(epochs=epochs)


@pytest.fixture
def folder(tmp_path):
    for number in range(2):
        raw = recording(number, trials=12).set_channel_types({"Pz": "eog"})
        raw.info["bads"] = ["Cz"]
        raw.annotations.append([9, 44], [1, 0], ["BAD_blink", f"only{number}"])
        raw.save(tmp_path / f"sub-0{number}_raw.fif", verbose=False)
    return tmp_path


def test_the_signal_its_types_and_its_samples_are_those_of_mne(folder):
    settings = cutting(events={"T1": "left", "T2": "right"}, start=0.5, stop=2)
    preview = preview_dataset(folder, settings, choice=SignalChoice(signal=1, start=4, seconds=15))
    raw, signal = mne.io.read_raw(folder / "sub-01_raw.fif", verbose=False), preview.signal
    assert preview.signals[signal.place] == "sub-01_raw.fif"
    assert [(c.name, c.kind, c.is_bad, c.is_used) for c in signal.channels] == [
        ("C3", "eeg", False, True),
        ("Cz", "eeg", True, False),
        ("C4", "eeg", False, True),
        ("Pz", "eog", False, False),
    ]
    pairs = raw.get_data(start=4 * 80, stop=19 * 80).reshape(4, 600, 2)
    np.testing.assert_allclose([c.low for c in signal.channels], pairs.min(axis=2))
    np.testing.assert_allclose([c.high for c in signal.channels], pairs.max(axis=2))
    assert [(gap.start, gap.stop, gap.name) for gap in signal.gaps] == [(9, 10, "bad stretch")]
    assert [marker.start for marker in signal.markers] == [4, 8, 12, 16]

    events, _ = mne.events_from_annotations(raw, {"T1": 1, "T2": 2}, verbose=False)
    epochs = mne.Epochs(raw, events, None, 0.5, 2, None, preload=True, verbose=False)
    assert [(sample.start, sample.name) for sample in signal.samples] == [
        (step / 80 + 0.5, ["left", "right"][code - 1])
        for step, _, code in epochs.events
        if 4 <= step / 80 < 19
    ]
    assert signal.samples[0].stop == pytest.approx(4.5 + len(epochs.times) / 80)
    assert preview.report == inspect_dataset(read_dataset(folder, settings), settings)


@pytest.mark.parametrize(
    ("epochs", "cause"),
    [({}, "Which start the samples"), ({"events": {"only0": "a"}}, "is an instant")],
)
def test_settings_that_give_no_samples_still_show_every_files_markers(folder, epochs, cause):
    preview = preview_dataset(folder, cutting(**epochs))
    assert (preview.report, cause in preview.problem) == (None, True)
    assert preview.markers == {"only0": 1, "only1": 1, "T1": 12, "T2": 12}
    assert (len(preview.signals), preview.signal.seconds) == (2, 48)


def test_a_drop_out_is_a_gap_without_values_or_samples(tmp_path):
    (path := tmp_path / "log.csv").write_text(step_log())
    signal = preview_dataset(path, cutting(events={"1": "a", "2": "b"}, stop=1)).signal
    assert [(gap.start, gap.stop, gap.name) for gap in signal.gaps] == [(20.5, 22.5, "drop-out")]
    assert [sample.start for sample in signal.samples] == [*range(1, 21, 2), 23, 25, 27, 29]
    lost = [place / 20 for place, low in enumerate(signal.channels[0].low) if low is None]
    assert (lost[0], lost[-1]) == (20.5, 22.45)
    with pytest.raises(LimitError):
        preview_dataset(path, limits=Limits(max_bytes=1000))


def test_a_continuous_target_is_drawn_and_counted(tmp_path):
    steps = np.arange(2000)
    log = pd.DataFrame(np.random.default_rng(0).normal(size=(2000, 2)), columns=["a", "b"])
    log.assign(time=steps / 50, label=steps / 7).to_csv(path := tmp_path / "log.csv", index=False)
    preview = preview_dataset(path, cutting(window=1))
    assert preview.signal.channels[-1].kind == "target"
    assert preview.signal.channels[-1].high[-1] == pytest.approx(1499 / 7)
    counts, edges = np.histogram(steps[49::50] / 7, len(preview.target.counts))
    assert list(preview.target.counts) == counts.tolist()
    np.testing.assert_allclose(preview.target.edges, edges)


@pytest.mark.parametrize("values", [2, 7, 13, 60, 301])
def test_whole_targets_that_are_even_get_a_level_histogram(tmp_path, values):
    y = np.arange(4 * values) % values
    np.savez(
        path := tmp_path / "a.npz", X=np.random.default_rng(0).normal(size=(len(y), 2, 9)), y=y
    )
    counts = preview_dataset(path, task="regression").target.counts
    assert (sum(counts), len(set(counts[:-1]))) == (len(y), 1)


def test_samples_that_came_cut_show_the_first_of_a_class(tmp_path):
    X = np.random.default_rng(0).normal(size=(12, 20, 50))
    np.savez(path := tmp_path / "trials.npz", X=X, y=["a"] * 5 + ["b"] * 7)
    preview = preview_dataset(path, choice=SignalChoice(signal=1))
    assert preview.signals == ("Sample 0, of class 'a'", "Sample 5, of class 'b'")
    assert preview.signal.sampling_rate is None
    np.testing.assert_array_equal([c.low for c in preview.signal.channels if c.low], X[5, :16])


@pytest.mark.parametrize("name", LAYOUTS)
def test_every_layout_has_the_report_of_its_reading_and_any_signal(name, tmp_path):
    preview = preview_dataset(path := written(name, tmp_path))
    assert preview.report == inspect_dataset(read_dataset(path))
    assert (preview.signal is not None) == (preview.report.kind == "signals")


def test_the_command_lists_a_recording_that_is_not_cut_yet(folder):
    ended = CliRunner().invoke(app, ["inspect", str(folder), "--preview"])
    assert ended.exit_code == 1
    for text in ("C3, C4 (eeg)", "Left out   Pz (eog)", "bad stretch (1)", "T1 (12), T2 (12)"):
        assert text in ended.output
