"""Which contests are held. A cell is named size/shape/labels/job/argument."""

import functools
import itertools
from functools import partial

from benchmarks.scoreboard import graphs, indices
from benchmarks.scoreboard.cases import PAIRS, SHAPES, Case
from benchmarks.scoreboard.commands import command
from benchmarks.scoreboard.formulas import OVERLAPS, SFCN

FAMILIES = (*OVERLAPS, "pa", "l3", "rooted_pagerank", SFCN, "inverse_distance")
CENTRALITIES = ("degree", "clustering", "core", "pagerank", "eigenvector")
SEARCHED = ("closeness", "harmonic", "betweenness")

# A job's contest and its arguments. Text labels are timed with the first.
JOBS = {
    "Graph": (graphs.build, ()),
    "read_graph": (graphs.read_graph, ()),
    "to_scipy": (graphs.to_scipy, ()),
    "to_networkx": (graphs.to_networkx, ()),
    "edges": (graphs.edges, ()),
    "pickle": (graphs.pickling, ()),
    "split": (graphs.split, ()),
    "centrality": (graphs.centrality, CENTRALITIES + SEARCHED),
    "score": (indices.score, (*FAMILIES, "katz", "learned")),
    "score-one": (indices.score_one, FAMILIES),
    "score_batches": (indices.score_batches, ("ra",)),
    "score_groups": (indices.score_groups, ("ra",)),
    "top_k": (indices.top_k, (*FAMILIES, "learned")),
    "recommend": (indices.recommend, (*FAMILIES, "learned")),
    "explain": (indices.explain, (*OVERLAPS, "l3", SFCN)),
    "evaluate": (indices.evaluate, (*FAMILIES, "learned")),
    "training_set": (indices.training_set, ("ra",)),
    **{
        f"gpulp-{name}": (partial(command, name), ("ra",))
        for name in ("score", "top", "recommend", "explain", "evaluate")
    },
    **{f"gpulp-{name}": (partial(command, name), ()) for name in ("info", "indices")},
}
COMMAND_CASES = ("tiny/hubs/int", "medium/hubs/text", "large/blocks/int", "large/grid/text")
LEARNED_CASES = {
    "score": ("medium/blocks", "medium/hubs"),
    "top_k": ("medium/grid",),
    "recommend": ("medium/hubs",),
    "evaluate": ("medium/blocks",),
}


def is_held(size, shape, labels, job, argument):
    """Leaves out what would only repeat another cell, or needs 10^10 steps whoever does it."""
    if job.startswith("gpulp-"):
        return f"{size}/{shape}/{labels}" in COMMAND_CASES[: 1 if job == "gpulp-indices" else None]
    if argument == "learned":
        return f"{size}/{shape}" in ("tiny/hubs", *LEARNED_CASES[job])
    if size != "large" or shape == "blocks":
        return True
    is_quadratic = argument in (*indices.BY_SOURCE, *SEARCHED)
    if job == "evaluate":
        return not (
            is_quadratic
            or argument == "pa"
            or (shape == "hubs" and (labels, argument) != ("int", "ra"))
        )
    return not (is_quadratic and job in ("top_k", "centrality"))


def names():
    for case in itertools.product(PAIRS, SHAPES, ("int", "text")):
        for job, (_, arguments) in JOBS.items():
            for argument in arguments[: 1 if case[2] == "text" else None] or [None]:
                if is_held(*case, job, argument):
                    yield "/".join([*case, job, *filter(None, [argument])])


loaded = functools.lru_cache(maxsize=1)(Case)


def contest(name):
    size, shape, labels, job, *argument = name.split("/")
    return JOBS[job][0](loaded(size, shape, labels), *argument)
