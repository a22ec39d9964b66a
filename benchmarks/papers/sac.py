"""Tables 4 and 5 of the SAC paper, and their curves with all of its baselines."""

import numpy as np
from matplotlib import pyplot

import gpulp
from benchmarks import inputs
from benchmarks.papers.cells import cells
from benchmarks.papers.published import SAC_AUPR, SAC_AUROC, SAC_COUNTS

SPLITS = 3
TOLERANCE = 0.05
COUNTS = list(range(1750, 35_001, 1750))
INDICES = [*SAC_AUROC["ca-grqc"], "cn", "jaccard", "aa", "ra", "pa"]
FAMILIES = {
    "auroc_within": ("Table 4: AUROC", SAC_AUROC),
    "aupr_within": ("Table 5: AUPR", SAC_AUPR),
}


def measure():
    metrics = ["auc", *(f"{family}@{count}" for family in FAMILIES for count in COUNTS)]
    results = {}
    for name in SAC_AUROC:
        graph = gpulp.Graph(inputs.adjacency(name))
        table = gpulp.evaluate(graph, INDICES, metrics, repeats=SPLITS, test_fraction=0.2).table
        results[name] = {"auc": table["auc"].to_dict()} | {
            family: table.filter(like=family).T.to_dict("list") for family in FAMILIES
        }
    return results


def sections(results, images):
    for family, (title, published) in FAMILIES.items():
        rows, gaps = [], []
        for name, by_index in published.items():
            for spec, theirs in by_index.items():
                ours = [results[name][family][spec][COUNTS.index(count)] for count in SAC_COUNTS]
                rows.append(f"| {name} | `{spec}` | {' | '.join(cells(theirs, ours, TOLERANCE))} |")
                gaps += abs(np.subtract(theirs, ours)).tolist()
        yield (
            f"### SAC, {title} within the top k\n\nPublished / measured. "
            f"{sum(gap <= TOLERANCE for gap in gaps)} of {len(gaps)} cells are within {TOLERANCE}, "
            "and the rest are in bold.\n"
        )
        yield f"| graph | index | {' | '.join(f'k = {count:,}' for count in SAC_COUNTS)} |"
        yield "\n".join([f"|{'---|' * (2 + len(SAC_COUNTS))}", *rows, ""])
    _draw(results).savefig(images / "sac-curves.png", dpi=100)
    yield "### SAC, both metrics against k\n\n![AUROC and AUPR against k](images/sac-curves.png)\n"
    yield f"### The same indices by AUC over all non-edges\n\n| index | {' | '.join(results)} |"
    yield f"|{'---|' * (1 + len(results))}"
    for spec in INDICES:
        values = (f"{each['auc'][spec]:.3f}" for each in results.values())
        yield f"| `{spec}` | {' | '.join(values)} |"


def _draw(results):
    figure, grid = pyplot.subplots(
        2, len(results), figsize=(13, 6.5), layout="constrained", sharex=True
    )
    for row, family in zip(grid, FAMILIES, strict=True):
        for axes, (name, measured) in zip(row, results.items(), strict=True):
            for number, spec in enumerate(INDICES):
                style = "-" if spec.startswith("sac") else "--" if number < 10 else ":"
                axes.plot(
                    COUNTS,
                    measured[family][spec],
                    style,
                    color="k" if number == 10 else f"C{number}",
                )
            axes.set(title=name, xlabel="k")
        row[0].set_ylabel(f"{family}@k")
    figure.legend(grid[0, 0].lines, INDICES, loc="outside lower center", ncols=6, frameon=False)
    return figure
