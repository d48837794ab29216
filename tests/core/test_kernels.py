"""Each native kernel against the PyTorch path, on each instruction set."""

import importlib
import os

import numpy as np
import pytest
import torch

from matrices import each_dtype, gaussian, relative_error, spd, value_and_gradients
from spdcore.errors import NonFiniteError, NotPositiveDefiniteError
from spdcore.linalg import (
    backend,
    expm,
    floor_eigenvalues,
    invsqrtm,
    logm,
    powm,
    sqrtm,
    using_backend,
)
from spdcore.linalg._backend import kernels_for
from spdcore.linalg._fused import bimap, blocks, midpoint, mixtures, pooling
from spdcore.linalg._native import Block


def spectral(function):
    return lambda shape, seed: (function, [spd(*shape, seed=seed)])


def midpoint_case(shape, seed):
    return midpoint, [spd(*shape, seed=seed), spd(*shape, seed=seed + 1)]


def mixture_case(shape, seed):
    def mix(logits, *inputs):
        identity = torch.eye(shape[-1], dtype=logits.dtype).expand_as(inputs[0])
        shorter = [inputs[0], identity], logits[:2].softmax(-1)
        return torch.stack(mixtures([([*inputs, identity], logits.softmax(-1)), shorter]))

    terms = 1 + seed % 5
    return mix, [gaussian(terms + 1, seed=seed), *spd(terms, *shape, seed=seed)]


def pooling_case(shape, seed):
    def pool(logits, x):
        return pooling(x, logits.softmax(-1))

    samples, channels, n = shape
    return pool, [
        gaussian(1 + seed % 3, channels + 1, seed=seed),
        spd(samples, channels + 1, n, seed=seed),
    ]


def bimap_case(shape, seed):
    _, channels, n = shape
    weight = gaussian(1 + seed % 3, channels, n, max(1, n - seed % 4), seed=seed)
    return bimap, [spd(*shape, seed=seed), weight]


def batch_norm_case(shape, seed):
    def normalise(x, bias):
        running_mean = spd(shape[-1], seed=seed + 2).to(x.dtype)
        (y,) = blocks([Block(x, None, bias, running_mean, momentum=0.3)])
        return torch.cat([y.flatten(0, 1), running_mean[None]])

    return normalise, [spd(*shape, seed=seed), spd(shape[-1], seed=seed + 1)]


def blocks_case(shape, seed):
    def run(x, weight, *biases):
        pending = [
            Block(x, weight if k % 2 else None, bias, torch.eye(len(bias), dtype=x.dtype), 0)
            for k, bias in enumerate(biases)
        ]
        return torch.cat([y.flatten() for y in blocks(pending)])

    _, (x, weight) = bimap_case(shape, seed)
    biases = [spd(weight.shape[-1 if k % 2 else -2], seed=k) for k in range(2 + seed % 7)]
    return run, [x, torch.linalg.qr(weight).Q, *biases]


CASES = {
    "logm": spectral(logm),
    "expm": spectral(lambda x: expm(x / 4)),
    "sqrtm": spectral(sqrtm),
    "invsqrtm": spectral(invsqrtm),
    "powm": spectral(lambda x: powm(x, 0.37)),
    "floor": spectral(lambda x: floor_eigenvalues(x, 0.9)),
    "midpoint": midpoint_case,
    "mixture": mixture_case,
    "pooling": pooling_case,
    "bimap": bimap_case,
    "batch_norm": batch_norm_case,
    "blocks": blocks_case,
}


@pytest.mark.skipif(not os.environ.get("CI"), reason="a developer may work without a compiler")
def test_the_native_kernels_load():
    assert backend().startswith("native")


@each_dtype
@pytest.mark.parametrize("name", CASES)
def test_value_and_gradient_agree_with_pytorch(name, dtype, instruction_set):
    for seed, n in enumerate([1, 2, 3, 4, 5, 6, 7, 9, 12, 17, 23, 30]):
        rng = np.random.default_rng(seed)
        shape = int(rng.integers(2, 36)), int(rng.integers(1, 4)), n
        function, arguments = CASES[name](shape, seed)
        with using_backend("torch"):
            expected = value_and_gradients(function, arguments, torch.float64)
        with using_backend(instruction_set):
            assert kernels_for(spd(*shape).to(dtype)).__name__.endswith(instruction_set)
            found = value_and_gradients(function, arguments, dtype)
        # The gradient of a weight is a sum of many thousand terms that nearly cancel.
        assert max(map(relative_error, found, expected)) < 2000 * torch.finfo(dtype).eps, shape


@pytest.mark.parametrize("name", CASES)
def test_threads_change_no_bit(name, instruction_set):
    function, arguments = CASES[name]((37, 2, 6), 4)
    results, before = [], torch.get_num_threads()
    try:
        for threads in (1, 3):
            torch.set_num_threads(threads)
            with using_backend(instruction_set):
                results.append(value_and_gradients(function, arguments, torch.float32))
    finally:
        torch.set_num_threads(before)
    assert all(map(torch.equal, *results))


@pytest.mark.parametrize("name", ["mixture", "pooling", "bimap", "batch_norm", "blocks"])
def test_a_gradient_is_the_same_when_it_is_the_only_one_wanted(name, instruction_set):
    function, arguments = CASES[name]((19, 2, 5), 2)
    with using_backend(instruction_set):
        _, *together = value_and_gradients(function, arguments, torch.float64)
        for index, expected in enumerate(together):

            def of_one(x, index=index):
                return function(*arguments[:index], x, *arguments[index + 1 :])

            alone = value_and_gradients(of_one, [arguments[index]], torch.float64)[1]
            assert relative_error(alone, expected) < 1e-14


@pytest.mark.parametrize("name", ["midpoint", "mixture", "batch_norm"])
@pytest.mark.parametrize(
    ("factor", "error"), [(torch.nan, NonFiniteError), (-0.01, NotPositiveDefiniteError)]
)
def test_a_bad_matrix_is_named(name, factor, error, instruction_set):
    function, arguments = CASES[name]((20, 2, 4), 3)
    next(x for x in arguments if x.ndim == 4)[18, 1] *= factor
    with using_backend(instruction_set), pytest.raises(error, match="matrix 37 "):
        function(*arguments)


def test_the_boundary_checks_shapes_dtypes_and_strides(instruction_set):
    kernels = importlib.import_module(f"spdcore.linalg._kernels_{instruction_set}")
    x, eye = spd(3, 2, 4).numpy(), np.eye(4)
    unaligned = np.frombuffer(bytes(x.nbytes + 1), offset=1).reshape(x.shape)
    _, pull_back = kernels.spectral(x, "log", 0, 1)

    def normalise(bias, running_mean):
        return kernels.blocks([(x, None, bias, running_mean, 0.1)], 1)

    def mix(terms, inputs):
        return kernels.mixtures([(np.ones(terms), inputs)], 1)

    poles = np.ones((2, 6))
    refused = [
        (TypeError, "float32 or float64", lambda: kernels.eigh(x.astype(int), 1)),
        (TypeError, "float32 or float64", lambda: kernels.eigh(x.astype(">f8"), 1)),
        (TypeError, "incompatible", lambda: kernels.eigh(x.tolist(), 1)),
        (TypeError, "another dtype", lambda: kernels.midpoint(x, x.astype("f4"), 1)),
        (TypeError, "another dtype", lambda: pull_back(x.astype("f4"), [True], 1)),
        (ValueError, "square", lambda: kernels.eigh(x[:, :, :3], 1)),
        (ValueError, "samples, channels", lambda: kernels.eigh(x[0], 1)),
        (ValueError, "empty", lambda: kernels.exceeds(x[:0], 0.1, 1)),
        (ValueError, "aligned", lambda: kernels.eigh(unaligned, 1)),
        (ValueError, "strides", lambda: kernels.eigh(x.swapaxes(2, 3), 1)),
        (ValueError, "strides", lambda: kernels.eigh(x[..., :2, :2], 1)),
        (ValueError, "no spectral function", lambda: kernels.spectral(x, "sin", 0, 1)),
        (ValueError, "y has a shape", lambda: kernels.midpoint(x, x[:2], 1)),
        (ValueError, "mixtures is empty", lambda: kernels.mixtures([], 1)),
        (ValueError, "inputs is empty", lambda: mix(1, [])),
        (ValueError, "inputs has a shape", lambda: mix(2, [x, x[:1]])),
        (ValueError, "weights has a shape", lambda: mix(3, [x, x])),
        (ValueError, "one array for each", lambda: mix(1, [x])[1]([], [True] * 2, 1)),
        (ValueError, "strides", lambda: kernels.moments(x.swapaxes(2, 3), True, None, None, 1)),
        (ValueError, "gains has a shape", lambda: kernels.moments(x, False, eye, None, 1)),
        (ValueError, "basis must", lambda: kernels.moments(x, False, None, np.eye(5), 1)),
        (ValueError, "whiteners has", lambda: kernels.tangent(x, eye, 0.1, poles, 0, eye, 1)),
        (ValueError, "poles must", lambda: kernels.tangent(x, x, 0.1, eye, 0, eye, 1)),
        (ValueError, "factors has", lambda: kernels.tangent(x, x, 0.1, poles, 0, poles, 1)),
        (ValueError, "taps must", lambda: kernels.lift(x, np.ones((2, 3, 2)), np.ones(2), 1, 1)),
        (ValueError, "biases has", lambda: kernels.lift(x, np.ones((2, 4, 2)), np.ones(3), 1, 1)),
        (ValueError, "dilation", lambda: kernels.lift(x, np.ones((2, 4, 2)), np.ones(2), 4, 1)),
        (ValueError, "weights must", lambda: kernels.pooling(x, np.ones((2, 3)), 1)),
        (ValueError, "read-only", lambda: normalise(eye, np.broadcast_to(eye, (4, 4)))),
        (ValueError, "weight must", lambda: kernels.bimap(x, np.ones((1, 3, 4, 2)), 1)),
        (ValueError, "bias has", lambda: normalise(np.eye(3), None)),
        (ValueError, "running_mean has", lambda: normalise(eye, np.eye(5))),
        (ValueError, "one array for each", lambda: normalise(eye, None)[1]([], [True] * 3, 1)),
        (ValueError, "gradient has a shape", lambda: pull_back(x[:1], [True], 1)),
        (ValueError, "one flag", lambda: pull_back(x, [], 1)),
    ]
    for error, message, call in refused:
        with pytest.raises(error, match=message):
            call()
