"""The nodes behind a score."""

import numpy as np
import pytest

import gpulp
from tests import dense
from tests.graphs import EIGHT_NODES, SHAPES, build

SUMS = ["cn", "jaccard", "lhn", "aa", "lnb_ra", "sac:clustering", "wcn:core", "lp", "l3"]
SUMS += ["sfcn:cn:ra", "sfcn:salton:jaccard:alpha=2:beta=0.5", "sfcn:lp:lp"]


@pytest.mark.parametrize("spec", SUMS)
def test_contributions_sum_to_the_score_and_roles_follow_the_links(spec, device):
    reference = SHAPES["hubs"]
    graph = build(reference, device)
    for u, v in [(0, 1), (5, 9), (30, 2), (41, 44), (47, 3), (7, 7), (45, 46)]:
        table = gpulp.explain(graph, u, v, spec)
        assert table["contribution"].sum() == pytest.approx(gpulp.score(graph, [(u, v)], spec)[0])
        assert table["node"].is_unique
        assert (np.diff(table["contribution"]) <= 1e-9).all()
        roles = {(True, True): "common", (True, False): "future_1", (False, True): "future_2"}
        expected = [
            roles.get((z in reference[u], z in reference[v]), "future_3") for z in table["node"]
        ]
        assert table["role"].tolist() == expected


def test_each_nodes_share_of_sfcn():
    a, s = dense.adjacency(SHAPES["hubs"]), dense.scores(SHAPES["hubs"], "ra")
    expected = 8 * a[5] * a[9] + (a + s)[5] * (a + s)[9]
    table = gpulp.explain(build(SHAPES["hubs"]), 5, 9, "sfcn:cn:ra").sort_values("node")
    assert table["node"].tolist() == np.flatnonzero(expected).tolist()
    dense.assert_close(table["contribution"], expected[expected != 0])


def test_sac_shows_every_common_neighbour_beside_the_mean(device):
    table = gpulp.explain(gpulp.Graph(EIGHT_NODES, device=device), 1, 2, "sac:degree")
    assert table[["node", "contribution"]].to_numpy().tolist() == [[4, 1], [7, 0]]
    assert table["centrality"].tolist() == pytest.approx([5 / 7, 2 / 7])
    assert table["mean"].tolist() == pytest.approx([3 / 7, 3 / 7])


@pytest.mark.parametrize(
    "spec", ["pa", "total_neighbors", "katz", "katz:length=3", "ccpa", "sfcn:pa:ra"]
)
def test_an_index_without_a_breakdown_says_so(spec):
    with pytest.raises(gpulp.InputError, match="no breakdown"):
        gpulp.explain(gpulp.Graph(EIGHT_NODES), 1, 2, spec)


def test_an_unknown_end():
    with pytest.raises(gpulp.InputError, match="node 99 is not in the graph"):
        gpulp.explain(gpulp.Graph(EIGHT_NODES), 1, 99, "cn")
