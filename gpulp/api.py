"""The public names. `gpulp` hands them out."""

from gpulp.backends import Normaliser
from gpulp.config import config_context
from gpulp.errors import InputError
from gpulp.graph import Graph
from gpulp.indices import (
    LNBAA,
    LNBCN,
    LNBRA,
    SAC,
    SFCN,
    AdamicAdar,
    CommonNeighbors,
    HubDepressed,
    HubPromoted,
    Index,
    Jaccard,
    LeichtHolmeNewman,
    LocalPath,
    PreferentialAttachment,
    ResourceAllocation,
    Salton,
    Sorensen,
    TotalNeighbors,
)
from gpulp.scoring import score
from gpulp.terms import Ends, Future, Overlap, Term, Walk

__all__ = [
    "LNBAA",
    "LNBCN",
    "LNBRA",
    "SAC",
    "SFCN",
    "AdamicAdar",
    "CommonNeighbors",
    "Ends",
    "Future",
    "Graph",
    "HubDepressed",
    "HubPromoted",
    "Index",
    "InputError",
    "Jaccard",
    "LeichtHolmeNewman",
    "LocalPath",
    "Normaliser",
    "Overlap",
    "PreferentialAttachment",
    "ResourceAllocation",
    "Salton",
    "Sorensen",
    "Term",
    "TotalNeighbors",
    "Walk",
    "config_context",
    "score",
]
