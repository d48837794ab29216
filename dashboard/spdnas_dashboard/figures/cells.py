"""A cell as a Graphviz graph, which the browser lays out."""

from spdnas_dashboard.client import Json
from spdnas_dashboard.figures.grammar import GREY

_INPUTS = 2
_TEXT = 'fontname="Helvetica", fontsize=11, fontcolor="#10202f"'


def cell_graph(nodes: list[list[Json]]) -> str:
    """DOT source. The API takes operations from a fixed list, so no user's text gets in here."""
    lines = [
        'rankdir=LR; bgcolor="transparent"; nodesep=0.3; ranksep=0.5',
        f'node [shape=box, style="filled,rounded", penwidth=0, height=0.35, {_TEXT},'
        ' fillcolor="#cfe3f5"]',
        f'edge [color="{GREY}", arrowsize=0.7, {_TEXT}]',
        'output [fillcolor="#ffe2b8"]',
    ]
    lines += [f'{node} [label="input {node}", fillcolor="#e3e6ea"]' for node in range(_INPUTS)]
    for node, edges in enumerate(nodes, start=_INPUTS):
        lines.append(f'{node} [label="node {node}"]')
        lines += [f'{edge["source"]} -> {node} [label="{edge["operation"]}"]' for edge in edges]
        lines.append(f"{node} -> output [style=dashed]")
    return "digraph {\n" + "\n".join(lines) + "\n}"
