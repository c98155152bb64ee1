"""A simulated scene as an XTF recording."""

import ctypes
from datetime import datetime, timedelta
from pathlib import Path

from pyxtf import XTFFileHeader, XTFPingChanHeader, XTFPingHeader

from itlrs.sonar import xtf
from itlrs.sonar.navigation import KNOT, USUAL_SPEED, WGS84
from itlrs.sonar.simulating import Simulation
from itlrs.sonar.writing import replacing

START = datetime(2003, 5, 1, 12)


def write_xtf(
    simulation: Simulation, path: Path, start: tuple[float, float] = (-30, 40), heading: float = 20
) -> None:
    """Along a straight line from `start`, a longitude and latitude."""
    samples, step = simulation.image.shape[1] // 2, simulation.pixel_size
    header = XTFFileHeader()
    header.NavUnits, header.NumberOfSonarChannels = xtf.DEGREES, 2
    for number, kind in enumerate(xtf.SIDES):
        info = header.ChanInfo[number]
        info.TypeOfChannel, info.SubChannelNumber, info.Frequency = kind, number, 900
        info.BytesPerSample = info.UniPolar = info.CorrectionFlags = 1
    ping, channel = XTFPingHeader(), XTFPingChanHeader()
    size = ctypes.sizeof(ping) + 2 * (ctypes.sizeof(channel) + samples)
    ping.HeaderType, ping.NumChansToFollow, ping.NumBytesThisRecord = xtf.SONAR_PACKET, 2, size
    ping.SensorHeading, ping.SensorSpeed = heading, USUAL_SPEED / KNOT
    channel.NumSamples, channel.SlantRange = samples, samples * step
    with replacing(path, "wb") as file:
        file.write(bytes(header))
        for at, row in enumerate(simulation.image):
            time = START + timedelta(seconds=at * step / USUAL_SPEED)
            ping.Year, ping.Month, ping.Day, ping.Hour, ping.Minute, ping.Second, *_ = (
                time.timetuple()
            )
            ping.HSeconds, ping.PingNumber = time.microsecond // 10_000, at
            ping.SensorXcoordinate, ping.SensorYcoordinate, _ = WGS84.fwd(
                *start, heading, at * step
            )
            ping.SensorPrimaryAltitude = simulation.altitude[at]
            file.write(bytes(ping))
            for number, side in enumerate(row.reshape(2, -1)):
                channel.ChannelNumber = number
                file.write(bytes(channel) + side.tobytes())
