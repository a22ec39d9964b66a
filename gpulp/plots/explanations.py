"""The picture of a pair with the nodes behind its score."""

from collections.abc import Hashable
from typing import Any

import numpy as np

from gpulp.plots.canvas import figure, literal

MOST_NODES = 24
# By role: what it means, its colour, and whether it is linked to u and to v.
ROLES = {
    "common": ("linked to both", "#1b9e77", (True, True)),
    "future_1": ("linked to {u} only", "#d95f02", (True, False)),
    "future_2": ("linked to {v} only", "#7570b3", (False, True)),
    "future_3": ("linked to neither", "#888888", (False, False)),
}


def draw(table: Any, u: Hashable, v: Hashable, index: str) -> Any:
    """Draw a table from `explain`: the ends at the sides, and the largest contributions between."""
    drawn = table.loc[table["contribution"].abs().nlargest(MOST_NODES).index].sort_index()
    made, (axes,) = figure(8, 2.2 + 0.3 * len(drawn))
    heights = (len(drawn) - 1) / 2 - np.arange(len(drawn))
    largest, markers = drawn["contribution"].abs().max() or 1, {}
    for height, (node, role, share) in zip(
        heights, drawn.iloc[:, :3].itertuples(index=False), strict=True
    ):
        meaning, colour, links = ROLES[role]
        for side, is_linked in zip((-1, 1), links, strict=True):
            style = {"color": colour} if is_linked else {"color": "#cccccc", "linestyle": ":"}
            axes.plot([side, side * 0.33, 0], [0, height, height], linewidth=1, zorder=1, **style)
        size = 30 + 170 * abs(share) / largest
        markers[meaning.format(u=literal(u), v=literal(v))] = axes.scatter(0, height, size, colour)
        backing = {"facecolor": "white", "edgecolor": "none", "pad": 1}
        axes.text(-0.05, height, literal(node), ha="right", va="center", size=9, bbox=backing)
        axes.text(0.05, height, f"{share:.4g}", va="center", size=9, bbox=backing)
    axes.scatter([-1, 1], [0, 0], 250, "black")
    axes.text(-1.06, 0, literal(u), ha="right", va="center", weight="bold")
    axes.text(1.06, 0, literal(v), va="center", weight="bold")
    rest = f"; the largest {len(drawn)} of {len(table):,} nodes" if len(drawn) < len(table) else ""
    axes.set_title(f"{literal(index)} = {table['contribution'].sum():.6g}{rest}")
    axes.set(xlim=(-1.4, 1.4), ylim=(-len(drawn) / 2 - 0.5, len(drawn) / 2 + 0.5))
    axes.set_axis_off()
    if markers:
        made.legend(markers.values(), markers, loc="outside lower center", ncols=2, frameon=False)
    return made
