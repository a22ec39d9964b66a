"""One short definition for each index: a formula over terms."""

from gpulp.indices.base import Index
from gpulp.indices.bayes import LNBAA, LNBCN, LNBRA
from gpulp.indices.central import CCPA, KNLP, SAC, WCN, InverseDistance
from gpulp.indices.learned import Fitted, Learned
from gpulp.indices.local import (
    AdamicAdar,
    CommonNeighbors,
    HubDepressed,
    HubPromoted,
    Jaccard,
    LeichtHolmeNewman,
    PreferentialAttachment,
    ResourceAllocation,
    Salton,
    Sorensen,
    TotalNeighbors,
)
from gpulp.indices.paths import L3, Katz, LocalPath, RootedPageRank
from gpulp.indices.sfcn import SFCN

__all__ = [
    "CCPA",
    "KNLP",
    "L3",
    "LNBAA",
    "LNBCN",
    "LNBRA",
    "SAC",
    "SFCN",
    "WCN",
    "AdamicAdar",
    "CommonNeighbors",
    "Fitted",
    "HubDepressed",
    "HubPromoted",
    "Index",
    "InverseDistance",
    "Jaccard",
    "Katz",
    "Learned",
    "LeichtHolmeNewman",
    "LocalPath",
    "PreferentialAttachment",
    "ResourceAllocation",
    "RootedPageRank",
    "Salton",
    "Sorensen",
    "TotalNeighbors",
]
