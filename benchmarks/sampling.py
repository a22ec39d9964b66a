"""How many nodes sampling moves across SAC's threshold: `python -m benchmarks.sampling`."""

import numpy as np

import gpulp
from benchmarks import inputs
from gpulp.centralities import centrality
from gpulp.indices.central import at_least_mean

GRAPHS = ("ca-grqc", "power", "facebook-large", "github")
SAMPLES = (128, 512, 2048)
SEEDS = range(5)


def chosen(graph, name, **sampling):
    return at_least_mean(centrality(graph, name, **sampling).to_numpy())


def main():
    print(
        f"| graph | nodes | centrality | at or above the mean | {' | '.join(map(str, SAMPLES))} |"
    )
    print("|---" * (4 + len(SAMPLES)) + "|")
    for title in GRAPHS:
        graph = gpulp.Graph(inputs.adjacency(title), device="cpu")
        for name in ("betweenness", "closeness", "harmonic"):
            exact = chosen(graph, name)
            cells = [title, f"{graph.n_nodes:,}", name, f"{exact.sum():,}"]
            for samples in SAMPLES:
                runs = [chosen(graph, name, samples=samples, seed=seed) for seed in SEEDS]
                moved = np.mean([(run != exact).sum() for run in runs])
                cells.append(f"{moved:,.0f} ({moved / graph.n_nodes:.1%})")
            print(f"| {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
