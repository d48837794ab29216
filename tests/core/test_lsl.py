"""Answers through real streams of Lab Streaming Layer, which stay on loopback."""

import csv
import secrets
import subprocess
import sys
import time
from contextlib import ExitStack, closing

import numpy as np
import pytest

from service.harness import SPDNAS, free_port, running
from service.servers import lacking, program
from spdcore import load
from spdcore.data import read_dataset
from spdcore.errors import DataError, SettingsError
from spdcore.experiments import run_train
from spdcore.models import LslStream
from spdcore.spec import Architecture, ChosenLearner, resolve_settings
from synthetic import recording

RATE, NAMES = 80, ["C3", "Cz", "C4", "Pz"]
VOLTS = recording(1, trials=4).get_data()
STAMPS = 1000 + np.arange(VOLTS.shape[1]) / RATE
# With the machine's scope, queries go to these addresses alone: no multicast, and no broadcast.
CONFIGURATION = """
[ports]
IPv6 = disable
MulticastPort = {port}
BasePort = {base}
PortRange = 32
AllowRandomPorts = 0
[multicast]
ResolveScope = machine
ListenAddress = 127.0.0.1
MachineAddresses = {{127.0.0.1}}
[lab]
KnownPeers = {{127.0.0.1}}
SessionID = {session}
[tuning]
MulticastMinRTT = 0.02
UnicastMinRTT = 0.05
ContinuousResolveInterval = 0.05
TimeProbeInterval = 0.005
[log]
level = -3
"""


@pytest.fixture(scope="module", autouse=True)
def pylsl(tmp_path_factory):
    """liblsl reads its configuration once, so nothing may use it before this."""
    path = tmp_path_factory.mktemp("lsl") / "lsl_api.cfg"
    base = 19_000 + 32 * secrets.randbelow(30)  # below the ports of the other tests
    path.write_text(CONFIGURATION.format(port=free_port(), base=base, session=secrets.token_hex()))
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("LSLAPICFG", str(path))
        patch.setattr("spdcore.models._lsl_ends._DISCOVERY_SECONDS", 0.3)
        import pylsl

        yield pylsl


def trained(folder, file="raw.fif", **epochs):
    recording(0).save(folder / "raw.fif", verbose=False)
    settings = resolve_settings({"baselines": "none", "data": {"epochs": epochs}})
    linear = Architecture(learners=[ChosenLearner(name="tangent_space", shrinkage=0.01)])
    run_train(read_dataset(folder / file, settings.data), linear, settings, folder)
    return load(folder / "model.safetensors")


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("windows")


@pytest.fixture(scope="module")
def model(folder):
    return trained(folder, window=1)


@pytest.fixture
def name():
    return f'Ann\'s "amplifier" {secrets.token_hex(4)}'


@pytest.fixture
def outlet(pylsl, name):
    def make(labels=NAMES, unit="microvolts", rate=RATE, name=name, form="double64"):
        info = pylsl.StreamInfo(name, "EEG", len(labels), rate, form, "")
        info.set_channel_labels(labels)
        info.set_channel_units(unit)
        return pylsl.StreamOutlet(info)

    return make


@pytest.fixture
def reader(name):
    with ExitStack() as stack:
        yield lambda model, **more: stack.enter_context(closing(LslStream(model, name, **more)))


def pulled(stream, until):
    """The answers up to the moment at which `until` holds of them."""
    answers, deadline = [], time.monotonic() + 30
    while not until(answers):
        assert time.monotonic() < deadline, "gave up waiting"
        answers += stream.pull(0.02)
    return answers


def answers_to(stream, source, signal, stamps, count):
    pulled(stream, lambda _: source.have_consumers())
    source.push_chunk(signal.T.tolist(), list(stamps))
    return pulled(stream, lambda answers: len(answers) >= count)


def assert_as_predicted(answers, model, starts, steps=RATE):
    X = np.array([VOLTS[:, start : start + steps] for start in starts])
    found = [answer.probabilities for answer in answers]
    np.testing.assert_allclose(found, model.predict_proba(X), atol=1e-9)
    assert [answer.label for answer in answers] == list(model.predict(X))
    assert [answer.unknown for answer in answers] == list(model.is_unknown(X))


def test_the_command_publishes_and_prints_what_predict_gives(pylsl, model, folder, outlet, name):
    source, starts = outlet(["pz", "Battery", "C4", "Cz", "C3"]), np.arange(0, 1201, 8)
    command = SPDNAS, "stream", folder, "--lsl", name
    with running(*command, stdout=subprocess.PIPE, text=True) as process, closing(process.stdout):
        assert source.wait_for_consumers(60)
        (info,) = pylsl.resolve_byprop("type", "Predictions", timeout=30)
        inlet = pylsl.StreamInlet(info)
        inlet.open_stream(30)
        labels = inlet.info(30).get_channel_labels()
        source.push_chunk(np.insert(1e6 * VOLTS[::-1], 1, 7, axis=0).T.tolist(), list(STAMPS))
        rows, stamps = map(np.array, zip(*(inlet.pull_sample(30) for _ in starts), strict=True))
        header, *lines = csv.reader(process.stdout.readline() for _ in range(1 + len(starts)))

    X = np.array([VOLTS[:, start : start + RATE] for start in starts])
    assert info.name() == f"{name}-spdnas"
    assert labels == header[1:] == ["label", "T1", "T2", "warning", "unknown"]
    assert [labels[1 + int(place)] for place in rows[:, 0]] == list(model.predict(X))
    expected = np.c_[model.predict_proba(X), 0 * starts, model.is_unknown(X)]
    np.testing.assert_allclose(rows[:, 1:], expected, atol=1e-9)
    np.testing.assert_allclose(stamps, STAMPS[starts + RATE - 1], rtol=0, atol=2e-3)
    printed = np.array([line[2:4] for line in lines], float)
    np.testing.assert_allclose(printed, expected[:, :2], atol=1e-9)


@pytest.mark.parametrize("resample", [None, 64])
def test_epochs_are_answered_at_their_markers(resample, outlet, reader, name, tmp_path):
    events = {"T1": "rest", "T2": "move"}
    model = trained(tmp_path, events=events, start=-0.25, stop=1, resample=resample)
    with pytest.raises(SettingsError, match="--markers"):
        reader(model)
    source, cues = outlet(), outlet(["cue"], "", 0, f"{name} cues", "string")
    stream = reader(model, markers=f"{name} cues")
    pulled(stream, lambda _: source.have_consumers() and cues.have_consumers())
    # The stamps jitter by more than a step, and the steps from 900 to 940 are lost.
    stamps = STAMPS + np.random.default_rng(0).uniform(-1, 1, len(STAMPS)) / RATE
    for cue, step in (("T1", 300), ("pause", 310), ("T2", 333)):
        cues.push_sample([cue], STAMPS[step])
    answers = answers_to(stream, source, 1e6 * VOLTS[:, :600], stamps[:600], 2)
    cues.push_sample(["T2"], STAMPS[450])  # after its epoch
    answers += pulled(stream, len)
    cues.push_chunk([["T1"], ["T1"]], [STAMPS[880], STAMPS[1100]])
    kept = np.r_[600:900, 940:1280]
    broken, last = answers_to(stream, source, 1e6 * VOLTS[:, kept], stamps[kept], 2)
    cues.push_sample(["T1"], STAMPS[790])  # after the gap that follows its epoch
    (late,) = pulled(stream, len)
    assert_as_predicted([late], model, [770], 101)

    marked = np.array([300, 333, 450, 1100])
    assert_as_predicted([*answers, last], model, marked - 20, 101)
    assert [answer.marker for answer in answers] == ["T1", "T2", "T2"]
    np.testing.assert_allclose([a.time for a in (*answers, last)], STAMPS[marked], 0, 2e-3)
    assert (broken.label, broken.warning) == (None, "the epoch has a gap")


def test_markers_from_another_clock_find_their_epochs(model, outlet, reader, name):
    ahead = program("unshare"), "--user", "--map-root-user", "--time", "--monotonic=500"
    if subprocess.run([*ahead, "true"]).returncode:
        lacking("this user may not shift a clock in a namespace")
    script = (
        "import pylsl, sys; info = pylsl.StreamInfo(sys.argv[1], 'Markers', 1, 0, 'int32', '');"
        "cues = pylsl.StreamOutlet(info); cues.wait_for_consumers(30);"
        "cues.push_sample([7], float(input()) + 500); input()"
    )
    notes, source = [], outlet()
    stream = reader(model, markers=f"{name} cues", notify=notes.append)
    command = *ahead, sys.executable, "-c", script, f"{name} cues"
    with running(*command, stdin=subprocess.PIPE, text=True) as cues, closing(cues.stdin):
        pulled(stream, lambda _: sum(note.startswith("Reading") for note in notes) == 2)
        print(STAMPS[123], file=cues.stdin, flush=True)
        answers = answers_to(stream, source, 1e6 * VOLTS[:, :300], STAMPS[:300], 1)
    assert answers[0].marker == "7"
    assert_as_predicted(answers, model, [123])


def test_no_window_spans_a_gap_or_a_restart(model, outlet, reader):
    notes, source, kept = [], outlet(), np.r_[:200, 208:400]
    stream = reader(model, hop_seconds=1, notify=notes.append)
    answers = answers_to(stream, source, 1e6 * VOLTS[:, kept], STAMPS[kept], 4)
    del source
    pulled(stream, lambda _: notes[-1].startswith("Lost"))
    # It comes back with other units, in another order, and with stamps that hide the break.
    source = outlet(NAMES[::-1], "-3")
    answers += answers_to(stream, source, 1e3 * VOLTS[::-1, 400:600], STAMPS[400:600], 2)

    starts = [0, 80, 208, 288, 400, 480]
    assert_as_predicted(answers, model, starts)
    np.testing.assert_allclose([answer.start for answer in answers], STAMPS[starts], 0, 2e-3)


def test_packets_whose_steps_share_a_stamp_have_a_gap_only_where_one_is_lost(model, outlet, reader):
    notes, kept, stamps = [], np.r_[:200, 210:400], STAMPS[9::10].repeat(10)
    stream = reader(model, hop_seconds=1, notify=notes.append)
    answers = answers_to(stream, outlet(), 1e6 * VOLTS[:, kept], stamps[kept], 4)
    assert_as_predicted(answers, model, [0, 80, 210, 290])
    assert sum("gap" in note for note in notes) == 1


def test_a_signal_that_starts_flat_gets_warnings_and_then_answers(model, outlet, reader):
    source, stream = outlet(), reader(model, hop_seconds=1)
    flat = answers_to(stream, source, np.full((4, 160), 7.0), STAMPS[:160], 2)
    assert [(answer.label, bool(answer.warning)) for answer in flat] == [(None, True)] * 2
    answers = answers_to(stream, source, 1e6 * VOLTS[:, 160:320], STAMPS[160:320], 2)
    assert_as_predicted(answers, model, [160, 240])


@pytest.mark.parametrize(
    ("unit", "gain", "scale"), [("", 1, None), ("microvolts", 1, None), ("counts", 2e7, 5e-8)]
)
def test_the_signal_gets_the_scale_of_training(unit, gain, scale, model, outlet, reader):
    stream = reader(model, hop_seconds=1, scale=scale)
    answers = answers_to(stream, outlet(unit=unit), gain * VOLTS, STAMPS, 16)
    assert_as_predicted(answers, model, range(0, 1280, RATE))


def test_a_model_of_an_array_without_names_takes_the_channels_by_position(outlet, reader, tmp_path):
    X = recording(0).get_data()
    np.savez(tmp_path / "log.npz", X=X, y=np.arange(X.shape[1]) // 320 % 2, sampling_rate=RATE)
    model = trained(tmp_path, "log.npz", window=1)
    answers = answers_to(reader(model, hop_seconds=1), outlet(), 1e6 * VOLTS, STAMPS, 16)
    assert_as_predicted(answers, model, range(0, 1280, RATE))


def test_answers_warn_of_stamps_that_belie_the_rate(model, outlet, reader):
    stream = reader(model, hop_seconds=1)
    answers = answers_to(stream, outlet(unit="V"), VOLTS, 1.25 * STAMPS, 16)
    assert answers[-1].warning == "the stamps show 64 Hz, and not 80"


@pytest.mark.parametrize(
    ("stated", "refusal"),
    [
        ({"labels": ["C3", "Cz", "C4", "Oz"]}, "needs the channels .Pz"),
        ({"labels": [*NAMES, "CZ"]}, "several channels are named .Cz"),
        ({"labels": [""] * 3}, "3"),
        ({"rate": 100}, "100 Hz.* 80 Hz"),
        ({"rate": 0}, "--rate"),
        ({"unit": ""}, "no unit.*--scale: 1e-06 would fit"),
        ({"unit": "mV"}, "mV.*--scale: 1e-06 would fit"),
    ],
    ids=str,
)
def test_a_stream_that_does_not_fit_gets_no_answer(stated, refusal, model, outlet, reader):
    with pytest.raises(DataError, match=refusal):
        answers_to(reader(model), outlet(**stated), 1e6 * VOLTS, STAMPS, 1)


def test_two_streams_of_one_name_are_refused(model, outlet, reader, monkeypatch):
    monkeypatch.setattr("spdcore.models._lsl_ends._DISCOVERY_SECONDS", 1)
    sources = outlet(), outlet()
    with pytest.raises(DataError, match="2 streams are named"):
        pulled(reader(model), lambda _: any(s.have_consumers() for s in sources))
