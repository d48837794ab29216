"""From a recording to an ONNX model that takes a batch of any size."""

import logging
import warnings
from collections.abc import Mapping, Sequence
from importlib.metadata import version

import onnx
import torch
from onnx import TensorProto, helper
from onnxscript import optimizer

from spdcore.models.exporting._lowering import Replay
from spdcore.models.exporting._recording import Recording, UnexportableError
from spdcore.models.exporting._spectral import TRANSLATIONS

INPUT = "samples"
_OPSET, _IR_VERSION = 18, 8


def onnx_model(recording: Recording, outputs: Sequence[str], metadata: Mapping[str, str]) -> bytes:
    """A `Scan` runs the graph of one sample over the batch, so every shape within is fixed."""
    body = _exported(recording)
    graph = helper.make_graph(
        [
            helper.make_node(
                "Scan", [INPUT], list(outputs), body=body.graph, num_scan_inputs=1, name="samples"
            )
        ],
        "spdnas",
        [_batched(INPUT, recording.sample)],
        list(map(_batched, outputs, recording.outputs)),
    )
    model = helper.make_model(
        graph,
        opset_imports=[helper.make_opsetid("", _OPSET)],
        ir_version=_IR_VERSION,
        producer_name="spdnas",
        producer_version=version("spdnas"),
    )
    helper.set_model_props(model, dict(metadata))
    return bytes(model.SerializeToString())


def without_last_output(file: bytes) -> bytes:
    model = onnx.load_from_string(file)
    (scan,) = model.graph.node
    body = helper.get_node_attr_value(scan, "body")
    del model.graph.output[-1], scan.output[-1], body.output[-1]
    return bytes(model.SerializeToString())


def _batched(name: str, example: torch.Tensor) -> onnx.ValueInfoProto:
    kind = TensorProto.BOOL if example.dtype == torch.bool else TensorProto.FLOAT
    return helper.make_tensor_value_info(name, kind, ["batch", *example.shape])


def _exported(recording: Recording) -> onnx.ModelProto:
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)  # It reports what it does not need.
    try:
        with warnings.catch_warnings(action="ignore"):
            program = torch.onnx.export(
                Replay(recording).eval(),
                (recording.sample,),
                opset_version=_OPSET,
                optimize=False,  # Its rewriting is slow, and runtimes do their own.
                custom_translation_table=TRANSLATIONS,
                verbose=False,
            )
    except torch.onnx.OnnxExporterError as error:
        cause = str(error.__cause__ or error).splitlines()[0]
        raise UnexportableError(f"uses what torch cannot export ({cause})") from error
    assert program is not None
    optimizer.fold_constants(program.model)
    optimizer.remove_unused_nodes(program.model)
    model: onnx.ModelProto = program.model_proto
    # These hold stack traces, with the paths of the exporting machine.
    graph = model.graph
    for item in (graph, *graph.node, *graph.input, *graph.output, *graph.initializer):
        item.ClearField("metadata_props")
    graph.ClearField("value_info")
    return model
