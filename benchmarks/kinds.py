"""Print the tables of docs/choosing.md: `python -m benchmarks.kinds`."""

import numpy as np
import pandas as pd
from sklearn.metrics import roc_auc_score

import gpulp
from benchmarks import inputs


def show(title, table):
    print(f"\n{title}\n\n| index | {' | '.join(table.columns)} |\n{'|---' * (1 + table.shape[1])}|")
    for name, row in table.iterrows():
        print(f"| `{name}` | {' | '.join(f'{value:.3f}' for value in row)} |", flush=True)


def weighted():
    graph = gpulp.read_graph(inputs.graph_file("usair.full"), weight=True)
    indices = ["cn", "jaccard", "aa", "ra", "sac:strength", "l3", "learned"]
    tables = [
        gpulp.evaluate(each, indices, ["auc", "precision@100"]).table.add_prefix(prefix)
        for prefix, each in (("plain ", graph.unweighted()), ("weighted ", graph))
    ]
    return pd.concat(tables, axis=1)


def directed():
    graph = gpulp.read_graph(inputs.graph_file("wiki-vote.full"), directed=True)
    indices = ["cn", "cn:via=successors", "cn:via=predecessors", "ra", "pa", "l3", "sfcn:cn:ra"]
    return gpulp.evaluate(graph, indices, ["auc", "ap", "precision@100"], repeats=3).table


def bipartite():
    graph = gpulp.read_graph(inputs.graph_file("marvel-bipartite"), bipartite=True)
    indices, metrics = ["pa", "lp", "l3", "sfcn:cn:ra"], ["auc", "ndcg@10", "hit_rate@10"]
    return gpulp.evaluate(graph, indices, metrics, repeats=3).table


def groups():
    """Hidden casts of three or more, against the same casts with one member replaced."""
    rows = pd.read_csv(inputs.graph_file("marvel-bipartite"), sep="\t", names=["hero", "comic"])
    casts, rng = rows.groupby("comic")["hero"].agg(list), np.random.default_rng(0)
    hidden = rng.random(len(casts)) < 0.1
    real = [cast for cast in casts[hidden] if len(cast) >= 3]
    heroes, fake = rows["hero"].to_numpy(), []
    for cast in real:
        others = heroes[~np.isin(heroes, cast)]
        fake.append([*rng.permutation(cast)[1:], rng.choice(others)])
    indices, truth, table = ["cn", "jaccard", "salton", "ra"], np.repeat([1, 0], len(real)), {}
    for name in ("plain", "weighted"):
        graph = gpulp.Graph.from_hyperedges(
            casts[~hidden], weighted=name == "weighted", nodes=np.unique(heroes)
        )
        for by in ("mean", "min"):
            scores = gpulp.score_groups(graph, real + fake, indices, by=by)
            table[f"{name}, {by}"] = [roc_auc_score(truth, column) for column in scores.T]
    return pd.DataFrame(table, indices)


if __name__ == "__main__":
    for example in (weighted, directed, bipartite, groups):
        show(example.__name__, example())
