"""Whether decoding can begin at an H.264 packet. A container's keyframe may not do."""

from collections.abc import Iterator
from enum import Enum, auto

_SLICE, _IDR_SLICE, _SEI = 1, 5, 6  # types of NAL unit (H.264, table 7-1)
_RECOVERY_POINT = 6  # a type of SEI message (D.1.1)
_START_CODE = b"\0\0\1"


class Entry(Enum):
    """What a decoder that begins at a packet gives."""

    NOTHING = auto()
    GRADUAL = auto()  # whole pictures, once a wave of intra refresh has crossed the frame
    AT_ONCE = auto()


def entry_at(packet: bytes, extradata: bytes | None) -> Entry:
    entry = Entry.NOTHING
    for unit in filter(None, _units(packet, extradata)):
        kind = unit[0] & 31
        if kind == _SEI and _RECOVERY_POINT in _message_types(unit[1:]):
            entry = Entry.GRADUAL
        elif kind == _SLICE and not _is_intra(unit[1:]):
            return entry
        elif kind in (_SLICE, _IDR_SLICE):
            break
    return Entry.AT_ONCE


def _units(packet: bytes, extradata: bytes | None) -> Iterator[bytes]:
    """MP4 and Matroska put a length before each NAL unit, and other formats a start code."""
    if not extradata or len(extradata) < 5 or extradata[0] != 1:
        yield from packet.split(_START_CODE)[1:]
        return
    width, at = (extradata[4] & 3) + 1, 0
    while at < len(packet):
        length = int.from_bytes(packet[at : at + width])
        yield packet[at + width : at + width + length]
        at += width + length


def _message_types(sei: bytes) -> Iterator[int]:
    """7.3.2.3.1: a type and a size, each in bytes that add up until one is under 255."""
    sei, at = sei.replace(b"\0\0\3", b"\0\0"), 0
    while at < len(sei):
        header = []
        for _ in range(2):
            first = at
            while sei[at : at + 1] == b"\xff":
                at += 1
            at += 1
            header.append(sum(sei[first:at]))
        yield header[0]
        at += header[1]


def _is_intra(header: bytes) -> bool:
    """7.3.3: the slice's type is the second of its Exp-Golomb numbers."""
    bits = f"{int.from_bytes(header[:8].ljust(8)):064b}"
    for _ in range(2):
        width = 2 * bits.find("1") + 1
        number, bits = int(bits[:width] or "0", 2) - 1, bits[width:]
    return number % 5 in (2, 4)
