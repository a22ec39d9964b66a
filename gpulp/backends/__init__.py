"""Everything that depends on the device. The rest of gpulp is written once over these classes."""

from gpulp.backends.adjacency import Adjacency, Array, Links
from gpulp.backends.backend import Backend, PairFunction
from gpulp.backends.cpu.device import CPU
from gpulp.backends.device import Device
from gpulp.backends.normaliser import Normaliser, Similarity
from gpulp.backends.selection import choose_device, device_holding

__all__ = [
    "CPU",
    "Adjacency",
    "Array",
    "Backend",
    "Device",
    "Links",
    "Normaliser",
    "PairFunction",
    "Similarity",
    "choose_device",
    "device_holding",
]
