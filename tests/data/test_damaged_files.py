"""Whatever happens to a file, the answer is a report or one of the product's own errors."""

import zlib

import numpy as np
import pytest

from data.layouts import LAYOUTS, written
from data.samples import everything, settings
from spdcore.data import inspect_dataset, prepare, read_dataset
from spdcore.errors import SpdnasError

ROUNDS = 24


def damaged(content, rng):
    content = bytearray(content)
    place = rng.integers(len(content))
    way = rng.integers(4)
    if way == 0:
        del content[place:]
    elif way == 1:
        del content[place : place + rng.integers(1, 40)]
    elif way == 2:
        content[place : place + 4] = [b"\xff\xff\xff\x7f", b"\xff" * 4, bytes(4)][rng.integers(3)]
    else:
        for place in rng.integers(len(content), size=rng.integers(1, 6)):
            content[place] ^= 1 << rng.integers(8)
    return bytes(content)


def outcome(path):
    """The product's message, or None if the file went all the way to sound matrices."""
    try:
        dataset = read_dataset(path)
        inspect_dataset(dataset).model_dump_json()
        data = prepare(dataset, settings(), 0)
    except SpdnasError as error:
        return str(error)
    assert (np.linalg.eigvalsh(everything(data.train + data.val + data.test)) > 0).all()
    return None


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("name", [name for name in LAYOUTS if name != "folder"])
def test_damage_gives_only_the_products_own_errors(name, tmp_path):
    path = written(name, tmp_path)
    content, rng = path.read_bytes(), np.random.default_rng(zlib.crc32(name.encode()))
    messages = []
    for _ in range(ROUNDS):
        path.write_bytes(damaged(content, rng))
        messages.append(outcome(path))
    assert any(messages)
    for message in filter(None, messages):
        assert not any(raw in message for raw in (str(tmp_path), "Error", "converge", "LAPACK"))


def test_a_wrong_type_code_in_a_mat_file_does_not_end_the_process(tmp_path):
    path = written("samples_last.mat", tmp_path)
    content = bytearray(path.read_bytes())
    content[content.index(b"covs") + 4] = 200
    path.write_bytes(content)
    assert "damaged" in outcome(path)


def test_a_damaged_heap_in_an_hdf5_file_does_not_hang(tmp_path):
    path = written("plain.h5", tmp_path)
    content = bytearray(path.read_bytes())
    start = content.index(b"GCOL") + 16
    content[start : start + 16] = bytes(16)
    path.write_bytes(content)
    assert "damaged" in outcome(path)


def test_a_fif_tag_that_points_backwards_does_not_hang(tmp_path):
    path = written("trials-epo.fif", tmp_path)
    content = bytearray(path.read_bytes())
    content[68:72] = (36).to_bytes(4)
    path.write_bytes(content)
    assert "damaged" in outcome(path)
