"""A network in a few words."""

from spdcore.search import Shape, plan
from spdcore.spec import Architecture

_NORMS = {"mean": "batch norm", "dispersion": "dispersion norm", "none": "no batch norm"}


def describe(architecture: Architecture, size: int, channels: int) -> str:
    """Such as `block 4 of 12×12, normal cell 8 of 12×12; batch norm, log head`."""
    network = architecture.network
    layout = plan(network, Shape(channels, size))
    stages = [("block", shape) for shape in layout.stem[1:]]
    stages += [(f"{cell.kind} cell", cell.output) for cell in layout.cells]
    shapes = ", ".join(f"{name} {count} of {n}×{n}" for name, (count, n) in stages)
    if network.family != "spd":
        return f"{network.family}: {shapes}"
    head = f"power {network.head_power:g}" if network.head == "power" else network.head
    return f"{shapes}; {_NORMS[network.batch_norm]}, {head} head"
