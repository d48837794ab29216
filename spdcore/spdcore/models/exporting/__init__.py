"""A model as one standard ONNX file.

`_answering` runs the model on one sample, `_recording` notes the operations that depend on it,
`_lowering` restates them as ONNX can hold them, and `_graph` hands them to torch's exporter.
`_spectral` stands in for the decompositions that ONNX lacks.
"""

from spdcore.models.exporting._export import write_onnx
