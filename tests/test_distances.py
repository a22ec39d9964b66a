"""Distances at pairs and in rows, by each way of finding them."""

import networkx as nx
import numpy as np
import pytest

import gpulp
from gpulp.backends import kernel_searches
from gpulp.backends.searches import Searches
from gpulp.terms.distance import Distance
from tests.graphs import hubs
from tests.references import dense_hops, directed, grid

GRAPHS = {
    "hubs": hubs(150, seed=2),
    "scattered": nx.gnm_random_graph(700, 800, seed=1),
    "grid": grid(12),
    # Most of the tail is too far from the hubs for their table.
    "long tail": nx.lollipop_graph(66, 170),
    "hubs elsewhere": nx.disjoint_union(nx.complete_graph(70), nx.cycle_graph(41)),
}
GRAPHS |= {f"directed {name}": directed(GRAPHS[name]) for name in ("hubs", "scattered", "grid")}
# The way back along the tail is too long for the hubs' tables, and the way out is missing.
GRAPHS["directed tail"] = nx.complete_graph(66, nx.DiGraph)
nx.add_path(GRAPHS["directed tail"], range(235, 64, -1))


def build(graph, device="cpu"):
    options = {"nodes": list(graph), "directed": graph.is_directed(), "device": device}
    return gpulp.Graph(list(graph.edges), **options)


def random_pairs(graph, count):
    return np.random.default_rng(count).integers(len(graph), size=(count, 2))


def check(graph, ours, pairs):
    hops = dense_hops(graph)[*pairs.T]
    inverse = np.divide(1, hops, out=np.zeros(len(hops)), where=hops > 0)
    np.testing.assert_array_equal(gpulp.score(ours, pairs, "inverse_distance"), inverse)


def refuse(*arguments):
    raise AssertionError("the other method was expected")


@pytest.mark.parametrize("memory", [None, "8KiB"])
@pytest.mark.parametrize("shape", GRAPHS)
def test_meetings(shape, memory, device, monkeypatch):
    monkeypatch.setattr(kernel_searches, "CHEAP_MEETING_STEPS", 10**6)
    monkeypatch.setattr(Searches, "distances_by_source", refuse)
    graph, ours = GRAPHS[shape], build(GRAPHS[shape], device)
    with gpulp.config_context(memory=memory):
        for count in (0, 1, 20_000 if device == "cpu" else 90):
            check(graph, ours, random_pairs(graph, count))


@pytest.mark.parametrize("shape", GRAPHS)
def test_sweeps(shape, backend, monkeypatch):
    monkeypatch.setattr(kernel_searches.KernelSearches, "distances", Searches.distances)
    graph, ours = GRAPHS[shape], build(GRAPHS[shape], backend)
    for count in (0, 1, 3000):
        check(graph, ours, random_pairs(graph, count))


def test_sweeps_run_backwards_from_a_shared_target(backend, monkeypatch):
    monkeypatch.setattr(kernel_searches.KernelSearches, "distances", Searches.distances)
    graph = GRAPHS["directed grid"]
    ours = build(graph, backend)
    monkeypatch.setattr(ours.backend.searches, "hops_to", refuse)
    check(graph, ours, random_pairs(graph, 200) % [len(graph), 3])


def test_a_users_index_cannot_ignore_weights():
    class Hops(gpulp.Index, names=()):
        def formula(self, graph):
            return 2 * Distance()

    with pytest.raises(gpulp.InputError, match="no meaning on a weighted graph"):
        gpulp.score(gpulp.Graph([(0, 1), (1, 2)], weight=[2, 3]), [(0, 2)], Hops())


def test_many_far_pairs_share_their_searches(monkeypatch):
    graph = grid(40)
    ours, met = build(graph), []
    meet = ours.backend.searches.meet
    monkeypatch.setattr(
        ours.backend.searches, "meet", lambda u, *rest: met.extend(u) or meet(u, *rest)
    )
    check(graph, ours, random_pairs(graph, 50_000))
    assert len(met) == kernel_searches.TRIAL_PAIRS


@pytest.mark.parametrize("shape", ["hubs", "scattered", "long tail", "directed hubs"])
def test_rows(shape, backend):
    graph, ours = GRAPHS[shape], build(GRAPHS[shape], backend)
    device = ours.labels.device
    with device.activate():
        rows = Distance().rows(ours.backend)
        for count in (0, 1, 130):
            sources = random_pairs(graph, count)[:, 0]
            found = device.download(rows(ours.labels.ids[sources])[:, ours.labels.ids])
            np.testing.assert_array_equal(found, dense_hops(graph)[sources])
