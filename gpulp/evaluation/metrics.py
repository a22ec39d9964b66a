"""Metrics, from how many test links and negatives share each place in a ranking."""

import math
import re
from collections.abc import Callable, Iterable
from functools import partial
from typing import NamedTuple

import numpy as np

from gpulp.errors import InputError, closest, shown


class Standings(NamedTuple):
    """Where each test link stands among its source's candidates. Links are grouped by source.

    The counts need be right only for links with fewer above them than the largest K of a metric.
    """

    sources: np.ndarray  # rising numbers
    above: np.ndarray  # how many candidates score higher
    tied: np.ndarray  # how many score the same, with the link itself

    def starts(self) -> np.ndarray:
        """Where each source's links start."""
        return np.flatnonzero(np.diff(self.sources, prepend=-1))


class Ranking(NamedTuple):
    """Groups of pairs from the best score to the worst, as float counts.

    A group with test links is a tie. Between two such groups, the negatives are one group, because
    no metric depends on their order.
    """

    links: np.ndarray
    negatives: np.ndarray
    # Where each test link has negatives of its own, its rank among them, ties counting half.
    own_ranks: np.ndarray | None = None
    # Present where a metric for each source was asked for.
    standings: Standings | None = None

    @staticmethod
    def of_slots(links_at_levels: np.ndarray, negatives: np.ndarray) -> "Ranking":
        """From counts in the slots of a `Tally`."""
        links = np.zeros(len(negatives))
        links[1::2] = links_at_levels
        used = np.flatnonzero(links + negatives)[::-1]
        return Ranking(links[used], negatives[used].astype(np.float64))

    def top(self, count: int) -> "Ranking":
        """The first pairs alone. A group that straddles the cut counts in proportion."""
        sizes = self.links + self.negatives
        shares = np.clip((min(count, 2.0**63) - sizes.cumsum() + sizes) / sizes, 0, 1)
        return Ranking((self.links * shares)[shares > 0], (self.negatives * shares)[shares > 0])

    def roc_curve(self) -> tuple[np.ndarray, np.ndarray]:
        """The shares of the negatives and of the test links that have come, after each group."""
        return _shares_so_far(self.negatives), _shares_so_far(self.links)

    def precision_curve(self) -> tuple[np.ndarray, np.ndarray]:
        """Recall and precision after each group, from (0, 1)."""
        precision = self.links.cumsum() / (self.links + self.negatives).cumsum()
        return _shares_so_far(self.links), np.append(1.0, precision)


def _shares_so_far(counts: np.ndarray) -> np.ndarray:
    return np.append(0.0, counts.cumsum() / (counts.sum() or 1))


def _has_both_classes(ranking: Ranking) -> bool:
    return bool(ranking.links.any() and ranking.negatives.any())


def auc(ranking: Ranking) -> float:
    false, true = ranking.roc_curve()
    return np.trapezoid(true, false).item() if _has_both_classes(ranking) else math.nan


def average_precision(ranking: Ranking) -> float:
    recalls, precisions = ranking.precision_curve()
    return (np.diff(recalls) * precisions[1:]).sum()


def precision(ranking: Ranking, count: int) -> float:
    top = ranking.top(count)
    return top.links.sum() / (top.links + top.negatives).sum()


def recall(ranking: Ranking, count: int) -> float:
    return ranking.top(count).links.sum() / ranking.links.sum()


def hits(ranking: Ranking, count: int) -> float:
    """Against shared negatives a tie counts as a miss; against a link's own, as half a place."""
    if ranking.own_ranks is not None:
        return (ranking.own_ranks <= count).mean()
    return np.average(ranking.negatives.cumsum() < count, weights=ranking.links)


def mean_reciprocal_rank(ranking: Ranking) -> float:
    if ranking.own_ranks is not None:
        return (1 / ranking.own_ranks).mean()
    ranks = 1 + ranking.negatives.cumsum() - ranking.negatives / 2
    return np.average(1 / ranks, weights=ranking.links)


def auroc_within(ranking: Ranking, count: int) -> float:
    return auc(ranking.top(count))


def aupr_within(ranking: Ranking, count: int) -> float:
    top = ranking.top(count)
    recalls, precisions = top.precision_curve()
    return np.trapezoid(precisions, recalls).item() if _has_both_classes(top) else math.nan


def ndcg(ranking: Ranking, count: int) -> float:
    """Each link gets the mean discount of the places that its tie covers."""
    if not (links := ranking.standings) or not len(starts := links.starts()):
        return math.nan
    sizes = np.diff(starts, append=len(links.sources))
    first, last, ideal = (
        np.minimum(places, count).astype(np.int64)
        for places in (links.above, links.above + links.tied, sizes)
    )
    up_to = np.append(0.0, np.cumsum(1 / np.log2(np.arange(max(last.max(), ideal.max())) + 2)))
    gains = (up_to[last] - up_to[first]) / links.tied
    return (np.add.reduceat(gains, starts) / up_to[ideal]).mean()


def hit_rate(ranking: Ranking, count: int) -> float:
    """A source misses if each link in turn takes one of its tie's free places past the cut."""
    if not (links := ranking.standings) or not len(starts := links.starts()):
        return math.nan
    order = np.lexsort((links.above, links.sources))
    above, tied, numbers = links.above[order], links.tied[order], np.arange(len(order))
    opens_tie = np.diff(above, prepend=-1) != 0
    opens_tie[starts] = True
    free = tied - (numbers - np.maximum.accumulate(numbers * opens_tie))
    misses = 1 - np.clip((count - above) / np.maximum(free, 1), 0, 1)
    return 1 - np.multiply.reduceat(misses, starts).mean()


WHOLE = {"auc": auc, "ap": average_precision, "mrr": mean_reciprocal_rank}
WITH_COUNT = {
    "precision": precision,
    "recall": recall,
    "hits": hits,
    "auroc_within": auroc_within,
    "aupr_within": aupr_within,
    "ndcg": ndcg,
    "hit_rate": hit_rate,
}
PER_SOURCE = (ndcg, hit_rate)


class Depth(NamedTuple):
    """How many of the best pairs decide some metrics. It is 0 where no metric asks."""

    overall: int | None  # None if they need more than a top
    per_source: int


def depth(measures: Iterable[Callable[[Ranking], float]]) -> Depth:
    overall, per_source, is_whole = [0], [0], False
    for each in measures:
        if isinstance(each, partial) and each.func is not hits:
            (per_source if each.func in PER_SOURCE else overall).append(each.keywords["count"])
        else:
            is_whole = True
    return Depth(None if is_whole else max(overall), max(per_source))


def parse(text: object) -> Callable[[Ranking], float]:
    """The metric that a name such as "auc" or "precision@100" stands for."""
    match = (
        re.fullmatch(r"\s*(\w+)(?:@([0-9]{1,18}))?\s*", text.lower())
        if isinstance(text, str)
        else None
    )
    name, count = match.groups() if match else ("", None)
    if name in WHOLE and count is None:
        return WHOLE[name]
    if name in WITH_COUNT and count and int(count):
        return partial(WITH_COUNT[name], count=int(count))
    known = [*WHOLE, *(f"{name}@K" for name in WITH_COUNT)]
    raise InputError(
        f"unknown metric {shown(text)}{closest(str(text), known)}; the metrics are "
        f"{', '.join(known)}, with K a whole number from 1"
    )
