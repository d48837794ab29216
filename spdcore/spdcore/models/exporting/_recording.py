"""Runs a function on a real tensor, and notes the operations whose result depends on it.

All else is computed on the spot, so the function may use its fitted state in any way it likes.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch.overrides import TorchFunctionMode
from torch.utils._python_dispatch import TorchDispatchMode

_LEAVING_TORCH = {"numpy", "tolist", "__array__", "__dlpack__"}


class UnexportableError(Exception):
    """Its message says what the function does that no fixed graph can."""


class Step(NamedTuple):
    operation: Any
    arguments: Sequence[Any]
    options: Mapping[str, Any]
    result: Any

    @property
    def name(self) -> str:
        return str(self.operation.overloadpacket.__name__)


class Recording(NamedTuple):
    """Tensors are told apart by identity. One that no step gives is a constant."""

    sample: Tensor
    steps: list[Step]
    outputs: Sequence[Tensor]


def record(function: Callable[[Tensor], Sequence[Tensor]], sample: Tensor) -> Recording:
    recorder = _Recorder(sample)
    with torch.inference_mode(), _Guard(recorder), recorder:
        outputs = function(sample)
    # This takes in buffers, and views of them, that were written to only later.
    steps = [step for step in recorder.steps if recorder.depends(step.result)]
    return Recording(sample, steps, outputs)


def tensors_in(value: object) -> Iterator[Tensor]:
    if isinstance(value, Tensor):
        yield value
    elif isinstance(value, list | tuple):
        for item in value:
            yield from tensors_in(item)


class _Recorder(TorchDispatchMode):
    def __init__(self, sample: Tensor) -> None:
        super().__init__()  # type: ignore[no-untyped-call]
        self.steps: list[Step] = []  # They keep all memory alive, so no address comes twice.
        self._dependent = {_memory(sample)}

    def depends(self, value: object) -> bool:
        return any(_memory(x) in self._dependent for x in tensors_in(value) if x.numel())

    def __torch_dispatch__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        kwargs = kwargs or {}
        if func is not torch.ops.aten.matmul.default:  # ONNX has it whole.
            with self:
                if (composed := func.decompose(*args, **kwargs)) is not NotImplemented:
                    return composed
        step = Step(func, args, kwargs, func(*args, **kwargs))
        reads_only_a_shape = step.name.startswith("new_") or step.name.endswith("_like")
        if not reads_only_a_shape and self.depends([*args, *step.options.values()]):
            if "linalg_" in step.name and not step.name.endswith(("norm", "eigh")):
                raise UnexportableError(f"needs {step.name.lstrip('_')}, which ONNX lacks")
            if not [*tensors_in(step.result)] or step.name in ("nonzero", "masked_select"):
                raise UnexportableError("decides its steps or shapes by a sample's values")
            self._dependent |= set(map(_memory, tensors_in(step.result)))
        self.steps.append(step)
        return step.result


class _Guard(TorchFunctionMode):
    def __init__(self, recorder: _Recorder) -> None:
        self._recorder = recorder

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        if func.__name__ in _LEAVING_TORCH and self._recorder.depends(args):
            raise UnexportableError("works on a sample outside torch")
        return func(*args, **kwargs or {})


def _memory(tensor: Tensor) -> int:
    return tensor.untyped_storage().data_ptr()
