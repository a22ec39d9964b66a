"""Blocks of bytes, cut where lines end."""

from collections.abc import Iterable, Iterator

from gpulp.errors import InputError

MAX_LINE_BYTES = 1 << 26


def whole_lines(blocks: Iterable[bytes], name: str) -> Iterator[bytes]:
    """The same bytes, in pieces that end where a line or the file does."""
    rest = b""
    for block in blocks:
        # A final \r may be the first half of \r\n.
        if cut := max(block.rfind(b"\n"), block.rfind(b"\r", 0, -1)) + 1:
            yield b"".join([rest, memoryview(block)[:cut]])
            rest = b""
        rest += block[cut:]
        if len(rest) > MAX_LINE_BYTES:
            raise InputError(f"{name} has a line of more than {MAX_LINE_BYTES >> 20} MiB")
    if rest:
        yield rest


def count_lines(data: bytes) -> int:
    """How many lines end in some bytes, by any system's custom."""
    others = data.count(b"\r") - data.count(b"\r\n") if b"\r" in data else 0
    return data.count(b"\n") + others
