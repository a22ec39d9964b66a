"""Tables 2 and 3 and Figures 3 and 4 of the SFCN paper."""

import numpy as np
from matplotlib import pyplot

import gpulp
from benchmarks import inputs
from benchmarks.papers.cells import cells
from benchmarks.papers.published import SFCN_AUC, SFCN_GRAPHS, SFCN_PRECISION

SPLITS = 100
# The figures have many more settings than the tables, and get fewer splits for each.
FIGURE_SPLITS = 5
SWEPT = ["sfcn:cn:ra", "sfcn:salton:hdi", "sfcn:hdi:hdi", "sfcn:lhn:lhn"]
ALPHAS, BETAS = [0, 3, 6, 9, 12, 15], [0, 0.4, 0.8, 1.2, 1.6, 2]
SHARES = [0.45, 0.6, 0.75, 0.9]
COMPARED = ["cn", "sfcn:cn:ra", "ra", "sfcn:ra:hdi", "lp", "sfcn:lp:ra", "lhn", "sfcn:lhn:lhn"]


def measure():
    graphs = {name: gpulp.Graph(inputs.adjacency(name)) for name in SFCN_GRAPHS}

    def table(graph, indices, metrics, repeats, **options):
        return gpulp.evaluate(
            graph, indices, metrics, repeats=repeats, keep_connected=True, **options
        ).table

    tables = [
        table(graph, list(SFCN_AUC), ["auc", "precision@100"], SPLITS) for graph in graphs.values()
    ]
    train = gpulp.split(graphs["florida-bay"], keep_connected=True).train
    return {
        **{
            metric: {spec: [each.loc[spec, metric] for each in tables] for spec in SFCN_AUC}
            for metric in tables[0]
        },
        "parameters": {
            spec: table(train, gpulp.grid(spec, alpha=ALPHAS, beta=BETAS), "auc", FIGURE_SPLITS)[
                "auc"
            ].tolist()
            for spec in SWEPT
        },
        "shares": {
            name: [
                table(graph, COMPARED, "auc", FIGURE_SPLITS, test_fraction=1 - share)[
                    "auc"
                ].tolist()
                for share in SHARES
            ]
            for name, graph in graphs.items()
        },
    }


def sections(results, images):
    _draw_parameters(results["parameters"]).savefig(images / "sfcn-parameters.png", dpi=100)
    _draw_shares(results["shares"]).savefig(images / "sfcn-shares.png", dpi=100)
    yield from _table("SFCN, Table 2: AUC", SFCN_AUC, results["auc"], 0.01)
    yield from _table(
        "SFCN, Table 3: precision@100", SFCN_PRECISION, results["precision@100"], 0.05
    )
    yield "### SFCN, Figure 3\n\n![AUC over alpha and beta](images/sfcn-parameters.png)\n"
    yield "### SFCN, Figure 4\n\n![AUC by training share](images/sfcn-shares.png)\n"


def _table(title, published, measured, tolerance):
    gaps = abs(np.array(list(published.values())) - [measured[spec] for spec in published])
    yield (
        f"### {title}\n\nPublished / measured. {(gaps <= tolerance).sum()} of {gaps.size} cells "
        f"are within {tolerance}, and the rest are in bold. The mean gap is {gaps.mean():.3f}.\n"
    )
    yield f"| index | {' | '.join(SFCN_GRAPHS)} |\n|{'---|' * (1 + len(SFCN_GRAPHS))}"
    for spec, theirs in published.items():
        yield f"| `{spec}` | {' | '.join(cells(theirs, measured[spec], tolerance))} |"
    yield ""


def _draw_parameters(grids):
    figure, row = pyplot.subplots(1, len(grids), figsize=(12, 3), layout="constrained", sharey=True)
    for axes, (spec, values) in zip(row, grids.items(), strict=True):
        figure.colorbar(axes.pcolormesh(BETAS, ALPHAS, np.reshape(values, (len(ALPHAS), -1))))
        axes.set(title=spec, xlabel="beta", xticks=BETAS, yticks=ALPHAS)
    row[0].set_ylabel("alpha")
    figure.suptitle("AUC on florida-bay, on splits of the training edges")
    return figure


def _draw_shares(curves):
    figure, row = pyplot.subplots(1, len(curves), figsize=(13, 3.4), layout="constrained")
    for axes, (name, values) in zip(row, curves.items(), strict=True):
        for number, line in enumerate(np.transpose(values)):
            axes.plot(SHARES, line, ".-" if number % 2 else ".:", color=f"C{number // 2}")
        axes.set(title=name, xlabel="training share", xticks=SHARES)
    row[0].set_ylabel("AUC")
    figure.legend(row[0].lines, COMPARED, loc="outside lower center", ncols=8, frameon=False)
    return figure
