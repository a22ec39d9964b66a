"""One short definition for each index: a formula over terms."""

from gpulp.indices.base import Index
from gpulp.indices.bayes import LNBAA, LNBCN, LNBRA
from gpulp.indices.central import SAC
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
from gpulp.indices.paths import LocalPath
from gpulp.indices.sfcn import SFCN

__all__ = [
    "LNBAA",
    "LNBCN",
    "LNBRA",
    "SAC",
    "SFCN",
    "AdamicAdar",
    "CommonNeighbors",
    "HubDepressed",
    "HubPromoted",
    "Index",
    "Jaccard",
    "LeichtHolmeNewman",
    "LocalPath",
    "PreferentialAttachment",
    "ResourceAllocation",
    "Salton",
    "Sorensen",
    "TotalNeighbors",
]
