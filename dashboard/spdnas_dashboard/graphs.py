"""A cell as a Graphviz graph, which the browser lays out."""

from spdnas_dashboard.client import Json

_INPUTS = 2
_LINE = "#8a94a0"


def cell_graph(nodes: list[list[Json]], text_colour: str) -> str:
    """DOT source. Operations come from a fixed list, so no user's text gets in here."""
    lines = [
        'rankdir=LR; bgcolor="transparent"; nodesep=0.3; ranksep=0.6',
        'node [shape=box, style="filled,rounded", penwidth=0, fontname="Helvetica", fontsize=11,'
        ' fontcolor="#10202f", height=0.35, fillcolor="#cfe3f5"]',
        f'edge [color="{_LINE}", fontname="Helvetica", fontsize=11, fontcolor="{text_colour}",'
        " arrowsize=0.7]",
        'output [fillcolor="#ffe2b8"]',
    ]
    lines += [f'{node} [label="input {node}", fillcolor="#e3e6ea"]' for node in range(_INPUTS)]
    for node, edges in enumerate(nodes, start=_INPUTS):
        lines.append(f'{node} [label="node {node}"]')
        lines += [f'{edge["source"]} -> {node} [label="{edge["operation"]}"]' for edge in edges]
        lines.append(f"{node} -> output [style=dashed]")
    return "digraph {\n" + "\n".join(lines) + "\n}"
