"""XTF files: an index of their side-scan pings, and the samples of any of them.

The layouts are pyxtf's. Its own reader is not used, because it holds every ping in memory or
loads a pickle found beside the file, and it tells channels apart by their order.
"""

import ctypes
import struct
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, BinaryIO, TypeAlias

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray
from pyxtf import XTFChanInfo, XTFFileHeader, XTFPingChanHeader, XTFPingHeader

from itlrs.sonar.filters import Cells

Records: TypeAlias = NDArray[np.void]

FILE_FORMAT, MAGIC, SONAR_PACKET = 123, b"\xce\xfa", 0
SIDES = {1: "port", 2: "starboard"}
DEGREES, GROUND_RANGE, IBM_FLOAT, IEEE_FLOAT = 3, 2, 1, 5
#: Far above any sonar's.
MAX_CHANNELS, MAX_SAMPLES, MAX_RANGE, MAX_PACKET = 256, 2**17, 50_000, 2**26
#: The most bytes to hold at once.
CHUNK = 2**23


def _layout(structure: Any, *names: str) -> np.dtype[np.void]:
    """These fields of one of pyxtf's structures, in place."""
    kinds = dict(structure._fields_)
    formats = [np.dtype(kinds[name]).newbyteorder("<") for name in names]
    offsets = [getattr(structure, name).offset for name in names]
    size = ctypes.sizeof(structure)
    return np.dtype({"names": names, "formats": formats, "offsets": offsets, "itemsize": size})


PING = _layout(
    XTFPingHeader,
    *("Year", "Month", "Day", "Hour", "Minute", "Second", "HSeconds", "PingNumber"),
    *("SensorXcoordinate", "SensorYcoordinate", "ShipXcoordinate", "ShipYcoordinate"),
    *("SensorSpeed", "SensorHeading", "SensorPrimaryAltitude", "Layback"),
)
CHANNEL = _layout(XTFPingChanHeader, "SlantRange", "Weight")
#: Where a channel's samples are, for each ping. A count of 0 stands for none.
TRACE = np.dtype([("offset", "i8"), ("count", "i4"), ("range", "f4"), ("weight", "i2")])
# The magic number, the type, the number of channels and the size; the channel and its samples.
_START = struct.Struct("<2sBxH4xI")
_COUNT = struct.Struct(f"<H{XTFPingChanHeader.NumSamples.offset - 2}xI")


@dataclass(frozen=True)
class Channel:
    traces: Records
    sample: np.dtype[Any]
    is_ground_range: bool


@dataclass(frozen=True)
class Index:
    """The pings of one frequency."""

    pings: Records
    channels: dict[str, Channel]
    is_degrees: bool
    notes: list[str]


def index(path: Path, frequency: float | None) -> Index:
    """Of the channels nearest to `frequency`, by default the highest. Raises `ValueError`."""
    notes: list[str] = []
    with path.open("rb", buffering=2**20) as file:
        header, infos = _header(file)
        declared = [at for at, info in enumerate(infos) if info.TypeOfChannel in SIDES]
        if not declared:
            multibeam = ", only multibeam" if header.NumberOfBathymetryChannels else ""
            raise ValueError(f"it has no side-scan channel{multibeam}")
        start = file.tell()
        # A channel may be declared and never recorded.
        while declared:
            chosen = _chosen(infos, declared, frequency)
            file.seek(start)
            notes.clear()
            pings, traces = _pings(_sonar_packets(file, notes), infos, chosen, notes)
            if len(pings):
                break
            declared = [at for at in declared if at not in chosen and frequency is None]
        else:
            raise ValueError("; ".join(["it holds no whole side-scan ping", *notes]))
    channels = {
        SIDES[infos[at].TypeOfChannel]: Channel(
            own, _sample(infos[at]), infos[at].CorrectionFlags == GROUND_RANGE
        )
        for at, own in zip(chosen, traces.T, strict=True)
        if own["count"].any()
    }
    return Index(pings, channels, header.NavUnits == DEGREES, notes)


def _header(file: BinaryIO) -> tuple[Any, list[Any]]:
    size, first = ctypes.sizeof(XTFFileHeader), XTFFileHeader.ChanInfo.offset
    raw = file.read(size)
    if len(raw) < size or raw[0] != FILE_FORMAT:
        raise ValueError("it is not an XTF recording")
    header, each = XTFFileHeader.from_buffer_copy(raw), ctypes.sizeof(XTFChanInfo)
    if header.channel_count() > MAX_CHANNELS:
        raise ValueError(f"it is not an XTF recording: it declares over {MAX_CHANNELS} channels")
    # Past six channels, the header grows by its own size at a time.
    whole = -(-(first + each * header.channel_count()) // size) * size
    raw = (raw + file.read(max(whole - size, 0))).ljust(whole, b"\0")
    count = header.channel_count() if header.NumberOfSonarChannels else 0
    return header, [XTFChanInfo.from_buffer_copy(raw, first + each * at) for at in range(count)]


def _chosen(infos: list[Any], declared: list[int], frequency: float | None) -> list[int]:
    """A channel for each side that has one, port first."""
    found = {at: float(np.nan_to_num(infos[at].Frequency)) for at in declared}
    wanted = max(found.values()) if frequency is None else frequency
    near = [at for at in declared if abs(found[at] - wanted) <= 0.2 * abs(wanted)]
    if not near:
        listed = ", ".join(f"{value:g}" for value in sorted(set(found.values())))
        raise ValueError(f"it has no channel near {wanted:g} kHz, only at {listed}")
    near.sort(key=lambda at: abs(found[at] - wanted))
    sides = ([at for at in near if infos[at].TypeOfChannel == kind] for kind in SIDES)
    return [channels[0] for channels in sides if channels]


def _sample(info: Any) -> np.dtype[Any]:
    if info.SampleFormat == IBM_FLOAT or info.BytesPerSample not in (1, 2, 4):
        raise ValueError(
            f"its samples, of {info.BytesPerSample} bytes in format {info.SampleFormat}, are not "
            "8-, 16- or 32-bit integers or IEEE floats"
        )
    is_float = info.SampleFormat == IEEE_FLOAT and info.BytesPerSample == 4
    return np.dtype("<f4" if is_float else f"<u{info.BytesPerSample}")


def _sonar_packets(file: BinaryIO, notes: list[str]) -> Iterator[tuple[int, int, bytes]]:
    """Each one's place, number of channels and bytes. Damaged stretches are stepped over."""
    place, skipped = file.tell(), 0
    end = file.seek(0, 2)
    while place < end:
        file.seek(place)
        start = file.read(_START.size)
        magic, kind, count, size = _START.unpack(start.ljust(_START.size, b"\0"))
        if magic != MAGIC or not _START.size <= size <= min(end - place, MAX_PACKET):
            following = _next_packet(file, place + 1, end)
            if following == end:
                notes.append(f"it is cut off; its last {end - place:,} bytes hold no whole ping")
            else:
                skipped += following - place
            place = following
            continue
        if kind == SONAR_PACKET:
            yield place, count, start + file.read(size - _START.size)
        place += size
    if skipped:
        notes.append(f"{skipped:,} damaged bytes were skipped")


def _next_packet(file: BinaryIO, place: int, end: int) -> int:
    """The first place that looks like a packet's start, and leads to another's or to the end."""
    step = 2**16
    for first in range(place, end, step):
        file.seek(first)
        chunk, at = file.read(step + _START.size), -1
        while 0 <= (at := chunk.find(MAGIC, at + 1)) <= len(chunk) - _START.size:
            size = _START.unpack_from(chunk, at)[3]
            if _START.size <= size <= min(end - first - at, MAX_PACKET):
                file.seek(first + at + size)
                if file.read(2) in (MAGIC, b""):
                    return first + at
    return end


def _channels(
    packet: bytes, count: int, sizes: list[tuple[int, int]], by_number: bool
) -> dict[int, tuple[int, int]] | None:
    """Each channel's header's place and number of samples, or None if they do not add up."""
    found, place = {}, PING.itemsize
    for position in range(count):
        if place + CHANNEL.itemsize > len(packet):
            return None
        number, samples = _COUNT.unpack_from(packet, place)
        number = number if by_number else position
        if number >= len(sizes) or number in found:
            return None
        width, usual = sizes[number]
        found[number] = place, samples or usual  # old files count samples in their header only
        place += CHANNEL.itemsize + (samples or usual) * width
    return found if place <= len(packet) else None


def _pings(
    packets: Iterator[tuple[int, int, bytes]], infos: list[Any], chosen: list[int], notes: list[str]
) -> tuple[Records, Records]:
    """The pings' headers, and their traces with a column for each chosen channel."""
    sizes = [(info.BytesPerSample, info.Reserved) for info in infos]
    batch, batches, damaged, seen = _Batch(len(chosen)), [], 0, set(range(len(chosen)))
    for place, count, packet in packets:
        found = _channels(packet, count, sizes, True) or _channels(packet, count, sizes, False)
        if found is None:
            damaged += 1
            continue
        for column, number in enumerate(chosen):
            if number not in found:
                continue
            if column in seen:  # the sides of one ping may come in separate packets
                if len(batch.headers) >= CHUNK // 8:
                    batches.append(batch.arrays())
                    batch = _Batch(len(chosen))
                batch.headers += packet[: PING.itemsize]
                seen.clear()
            seen.add(column)
            at, samples = found[number]
            row = len(batch.headers) // PING.itemsize - 1
            batch.places.append((row, column, place + at + CHANNEL.itemsize, samples))
            batch.channels += packet[at : at + CHANNEL.itemsize]
    if damaged:
        notes.append(f"{damaged:,} damaged pings were skipped")
    pings, traces = map(np.concatenate, zip(*batches, batch.arrays(), strict=True))
    if traces.size and not traces["count"].any():
        raise ValueError("none of its pings has samples and a range")
    return pings, traces


class _Batch:
    """Headers as they were read, of which only a few fields are kept."""

    def __init__(self, width: int) -> None:
        self.width, self.headers, self.channels = width, bytearray(), bytearray()
        self.places: list[tuple[int, int, int, int]] = []

    def arrays(self) -> tuple[Records, Records]:
        packed = [(name, PING[name]) for name in PING.names or ()]
        pings = np.frombuffer(self.headers, PING).astype(packed)
        channels = np.frombuffer(self.channels, CHANNEL)
        rows, columns, offsets, counts = np.array(self.places, np.int64).reshape(-1, 4).T
        ranges = channels["SlantRange"]
        is_sound = (ranges > 0.1) & (ranges < MAX_RANGE) & (counts <= MAX_SAMPLES)
        traces = np.zeros((len(pings), self.width), TRACE)
        for name, values in zip(
            TRACE.names or (), (offsets, counts, ranges, channels["Weight"]), strict=True
        ):
            traces[name][rows[is_sound], columns[is_sound]] = values[is_sound]
        return pings, traces


def samples(file: BinaryIO, traces: Records, sample: np.dtype[Any], reverse: bool) -> Cells:
    """A row for each trace, filled with 0 past its own length."""
    counts, offsets = traces["count"], traces["offset"]
    rows = np.zeros((len(traces), max(counts.max(), 1)), np.float32)
    waiting = [np.flatnonzero(counts == count) for count in np.unique(counts[counts > 0])]
    while waiting:
        some = waiting.pop()
        count, first = int(counts[some[0]]), offsets[some[0]]
        size = count * sample.itemsize
        span = int(offsets[some[-1]] + size - first)
        if span > min(CHUNK, 16 * size * len(some)) and len(some) > 1:
            waiting += np.array_split(some, 2)
            continue
        file.seek(first)
        raw = np.frombuffer(file.read(span), np.uint8)
        if len(raw) < span:
            raise ValueError("it changed while it was being read")
        values = sliding_window_view(raw, size)[offsets[some] - first].view(sample)
        if sample.kind == "f":
            values = np.where(np.isfinite(values), abs(values), 0).clip(max=1e20)
        rows[some, :count] = values[:, ::-1] if reverse else values
    return rows
