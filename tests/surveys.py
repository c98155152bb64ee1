"""Sonar files for tests. XTF is written from the specification's byte offsets, without pyxtf."""

import csv
import struct
from pathlib import Path

import numpy as np
from PIL import Image

PORT, STARBOARD = 1, 2
ORIGIN = 500_000.0, 5_000_000.0


def file_header(channels, degrees=False):
    """`channels` are (type, NumPy type of a sample, kHz)."""
    header = bytearray(-(-(256 + 128 * len(channels)) // 1024) * 1024)
    header[0] = 123
    struct.pack_into("<HH", header, 164, 3 * degrees, len(channels))
    for at, (kind, sample, frequency) in enumerate(channels):
        place, sample = 256 + 128 * at, np.dtype(sample)
        struct.pack_into("<BBHHH", header, place, kind, at, 1, 1, sample.itemsize)
        struct.pack_into("<f", header, place + 32, frequency)
        header[place + 74] = 5 * (sample.kind == "f")
    return bytes(header)


def packet(number, traces, x, y, heading=0, altitude=0, speed=0, layback=0):
    """`traces` are (channel number, slant range, samples). Pings are 0.06 s apart."""
    body = bytearray(256)
    for channel, reach, samples in traces:
        header = bytearray(64)
        struct.pack_into("<H2xf", header, 0, channel, reach)
        struct.pack_into("<I", header, 42, len(samples))
        body += header + samples.tobytes()
    body += bytes(-len(body) % 64)
    struct.pack_into("<HBxH4xI", body, 0, 0xFACE, 0, len(traces), len(body))
    seconds, hundredths = divmod(6 * number, 100)
    struct.pack_into("<H6B", body, 14, 2020, 2, 29, 23, *divmod(seconds, 60), hundredths)
    struct.pack_into("<I", body, 28, 1000 + number)
    struct.pack_into("<f4xdd", body, 152, speed, y, x)
    struct.pack_into("<f", body, 184, layback)
    struct.pack_into("<f", body, 196, altitude)
    struct.pack_into("<f", body, 212, heading)
    return bytes(body)


def other_packet(kind, size=64):
    return struct.pack("<HBxH4xI", 0xFACE, kind, 0, size).ljust(size, b"\x07")


def pings(scene, heading=30):
    """The arguments of `packet` for each ping of a simulation, on a straight line in metres."""
    step, m = scene.pixel_size, scene.image.shape[1] // 2
    east, north = np.sin(np.radians(heading)) * step, np.cos(np.radians(heading)) * step
    return [
        {
            "number": at,
            "traces": [(0, m * step, row[:m]), (1, m * step, row[m:])],
            "x": ORIGIN[0] + at * east,
            "y": ORIGIN[1] + at * north,
            "heading": heading,
            "altitude": scene.altitude[at],
        }
        for at, row in enumerate(scene.image)
    ]


def write(path, rows, channels=((PORT, "u1", 900), (STARBOARD, "u1", 900)), degrees=False):
    """`rows` are arguments of `packet`, or bytes."""
    body = b"".join(row if isinstance(row, bytes) else packet(**row) for row in rows)
    path.write_bytes(file_header(channels, degrees) + body)
    return path


def labelled_folder(folder, scenes):
    folder.mkdir(parents=True)
    for at, scene in enumerate(scenes):
        Image.fromarray(scene.image).save(folder / f"{at}.png")
        np.savetxt(folder / f"{at}.txt", scene.boxes, "0 %.5f %.5f %.5f %.5f")
    return folder


def rows_of(path):
    with Path(path).open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def hits(scene, x, y):
    """For each point and each of the scene's objects, whether it lies on it."""
    points = np.c_[np.array(x, float), np.array(y, float)] / scene.image.shape[::-1]
    return (abs(points[:, None] - scene.boxes[:, :2]) <= scene.boxes[:, 2:] / 2 + 0.002).all(axis=2)
