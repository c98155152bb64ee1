"""Recordings as surveyors really have them give the contacts of a clean one."""

import numpy as np
import pytest
import pyxtf
from itlrs import sonar
from pyproj import Proj
from surveys import ORIGIN, PORT, STARBOARD, file_header, hits, other_packet, packet, pings, write

SCENE = sonar.simulate(1300, n_objects=8, n_rocks=0, ripples=0, random_state=3)
UTM = Proj("EPSG:32631")


def objects(path, **options):
    """The strongest contact on each object, in their order along the track."""
    found = sonar.Recognizer().detect(path, **options)
    along = abs(found["y"][:, None] % 1300 - 1300 * SCENE.boxes[:, 1]) < 12
    assert along.any(axis=0).all()
    return found[along.argmax(axis=0)]


@pytest.fixture(scope="module")
def clean(tmp_path_factory):
    return objects(write(tmp_path_factory.mktemp("xtf") / "clean.xtf", pings(SCENE)))


def assert_near(found, exact, metres=0.5):
    assert (found["side"] == exact["side"]).all()
    assert np.hypot(*(found[at] - exact[at] for at in ("easting", "northing"))).max() < metres


def test_a_clean_recording(clean):
    assert hits(SCENE, clean["x"], clean["y"]).diagonal().all()
    assert set(clean["side"]) == {"port", "starboard"}
    ping, slant = clean["y"].astype(int), (clean["x"] + 0.5 - 256) * SCENE.pixel_size
    abeam = np.sign(slant) * np.sqrt(slant**2 - SCENE.altitude[ping] ** 2)
    place = complex(*ORIGIN) + (abeam + 1j * ping * SCENE.pixel_size) * np.exp(-1j * np.pi / 6)
    assert abs(clean["easting"] + 1j * clean["northing"] - place).max() < 0.15
    assert np.isnan(clean["longitude"]).all()
    assert (clean["ping"] == 1000 + ping).all()
    assert (clean["time"] == np.datetime64("2020-02-29T23:00", "ms") + 60 * ping).all()
    assert np.median(abs(clean["height"] - SCENE.heights)) < 0.08


def retraced(change):
    return [row | {"traces": change(row["number"], *row["traces"])} for row in pings(SCENE)]


def noise(channel):
    return channel, 60, np.full(100, 9, np.uint8)


def scaled(kind, gain):
    rows = retraced(lambda _, *sides: [(c, r, s.astype(kind) * gain) for c, r, s in sides])
    return rows, [(PORT, kind, 900), (STARBOARD, kind, 900)]


BYTES = [(PORT, "u1", 900), (STARBOARD, "u1", 900)]
LOW = [(PORT, "u1", 100), (STARBOARD, "u1", 100)]
SAME = {
    "16 bits": lambda: scaled("<u2", 257),
    "32 bits": lambda: scaled("<u4", 2**24),
    "floats": lambda: scaled("<f4", 1e-6),
    "other packets": lambda: (
        [part for row in pings(SCENE) for part in (other_packet(3), row, other_packet(251, 192))],
        BYTES,
    ),
    "starboard sent first": lambda: (retraced(lambda _, p, s: [s, p]), BYTES),
    "starboard declared first": lambda: (
        retraced(lambda _, p, s: [(0, *s[1:]), (1, *p[1:])]),
        BYTES[::-1],
    ),
    "channels not numbered": lambda: (retraced(lambda _, p, s: [p, (0, *s[1:])]), BYTES),
    "a packet for each side": lambda: (
        [row | {"traces": [side]} for row in pings(SCENE) for side in row["traces"]],
        BYTES,
    ),
    "two frequencies": lambda: (
        retraced(lambda _, p, s: [noise(0), noise(1), (2, *p[1:]), (3, *s[1:])]),
        LOW + BYTES,
    ),
    "a frequency never recorded": lambda: (pings(SCENE), LOW + BYTES),
    "eight channels": lambda: (
        retraced(lambda _, p, s: [noise(0), (6, *p[1:]), (7, *s[1:])]),
        [(0, "u1", 5)] * 6 + BYTES,
    ),
    "port near to far": lambda: (retraced(lambda _, p, s: [(0, p[1], p[2][::-1]), s]), BYTES),
    "an absurd speed": lambda: ([row | {"speed": 1e9} for row in pings(SCENE)], BYTES),
}


@pytest.mark.parametrize("name", SAME)
def test_the_same_contacts(name, clean, tmp_path):
    found = objects(write(tmp_path / "a.xtf", *SAME[name]()))
    for column in "x", "y", "score", "easting", "northing":
        np.testing.assert_allclose(found[column], clean[column], atol=1e-3)


def changed(**changes):
    return [row | {key: new(row) for key, new in changes.items()} for row in pings(SCENE)]


def finer(number, *sides):
    return [(c, r, np.repeat(s, 1 + number // 500)) for c, r, s in sides]


def shorter(number, port, starboard):
    if not 400 < number < 900:
        return [port, starboard]
    return [(0, 30 * 240 / 256, port[2][16:]), (1, 30 * 240 / 256, starboard[2][:240])]


NEAR = {
    "samples change": lambda: retraced(finer),
    "range changes": lambda: retraced(shorter),
    "fixes at 0, 0": lambda: changed(
        x=lambda row: row["x"] * bool(row["number"] % 3),
        y=lambda row: row["y"] * bool(row["number"] % 3),
    ),
    "no fix at either end": lambda: changed(
        x=lambda row: row["x"] * (400 < row["number"] < 900),
        y=lambda row: row["y"] * (400 < row["number"] < 900),
    ),
    "wild fixes": lambda: changed(x=lambda row: row["x"] + 9000 * (row["number"] % 5 == 2)),
    "fixes of NaN": lambda: changed(y=lambda row: row["y"] if row["number"] % 2 else np.nan),
    "no altitude": lambda: changed(altitude=lambda _: 0),
    "an absurd altitude": lambda: changed(altitude=lambda _: 9999),
    "no heading": lambda: changed(heading=lambda _: 0),
    "layback": lambda: changed(
        layback=lambda _: 40, x=lambda row: row["x"] + 20, y=lambda row: row["y"] + 20 * 3**0.5
    ),
}


@pytest.mark.parametrize("name", NEAR)
def test_the_same_positions(name, clean, tmp_path):
    assert_near(objects(write(tmp_path / "a.xtf", NEAR[name]())), clean, 1)


@pytest.mark.parametrize("declared", [True, False])
def test_degrees(declared, clean, tmp_path):
    rows = pings(SCENE)
    for row in rows:
        row["x"], row["y"] = UTM(row["x"], row["y"], inverse=True)
    path = write(tmp_path / "a.xtf", rows, degrees=declared)
    found = objects(path)
    assert np.isnan(found["easting"]).all()
    found["easting"], found["northing"] = UTM(found["longitude"], found["latitude"])
    assert_near(found, clean, 1)
    assert_near(objects(path, crs="EPSG:32631"), found, 1e-3)


def test_metres_get_degrees_only_from_a_crs(clean, tmp_path):
    path = write(tmp_path / "a.xtf", pings(SCENE))
    found = objects(path, crs="EPSG:32631")
    exact = UTM(clean["easting"], clean["northing"], inverse=True)
    np.testing.assert_allclose((found["longitude"], found["latitude"]), exact, atol=1e-9)
    for crs in "EPSG:4326", "EPSG:2263", "utm":
        with pytest.raises(ValueError, match="crs is"):
            objects(path, crs=crs)


def test_no_navigation_at_all(clean, tmp_path):
    path = write(tmp_path / "a.xtf", changed(x=lambda _: 0, y=lambda _: 0))
    with pytest.warns(UserWarning, match="no usable"):
        found = objects(path)
    assert np.isnan(found["easting"]).all()
    np.testing.assert_allclose(found["range"], clean["range"], atol=1)


def test_one_side_and_a_chosen_frequency(clean, tmp_path):
    rows = retraced(lambda _, p, s: [(0, *s[1:]), noise(1)])
    path = write(tmp_path / "a.xtf", rows, [(STARBOARD, "u1", 100), (PORT, "u1", 900)])
    found = sonar.Recognizer().detect(path, frequency=100)
    assert set(clean["x"][clean["side"] == "starboard"] - 256) <= set(found["x"])
    with pytest.raises(ValueError, match="only at 100, 900"):
        sonar.Recording(path, frequency=400)


@pytest.mark.parametrize("kept", [1, 13, 14, 300, 895])
def test_cut_off_in_mid_packet(kept, clean, tmp_path):
    path = write(tmp_path / "a.xtf", [*pings(SCENE), packet(**pings(SCENE)[0])[:kept]])
    with pytest.warns(UserWarning, match="cut off"):
        assert_near(objects(path), clean, 1e-6)


@pytest.mark.parametrize("damage", [bytes(999), other_packet(3)[:10] + bytes(54), b"\xce\xfa" * 99])
def test_damage_in_the_middle_is_stepped_over(damage, clean, tmp_path):
    rows = pings(SCENE)
    with pytest.warns(UserWarning, match="damaged bytes"):
        assert_near(
            objects(write(tmp_path / "a.xtf", [*rows[:99], damage, *rows[99:]])), clean, 1e-6
        )


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "not an XTF"),
        (b"Dear diary" * 200, "not an XTF"),
        (file_header([(3, "u2", 400)]) + other_packet(2), "no side-scan channel"),
        (file_header(BYTES), "no whole side-scan ping"),
        (file_header(BYTES) + packet(0, [(0, 0, np.ones(9, "u1"))], 1, 1), "samples and a range"),
        (file_header([(PORT, "u8", 1)]) + packet(0, [(0, 9, np.ones(9, "u8"))], 1, 1), "8 bytes"),
    ],
    ids=range(6),
)
def test_unusable_files_are_named(content, cause, tmp_path):
    (tmp_path / "a.xtf").write_bytes(content)
    with pytest.raises(ValueError, match=f"a.xtf: .*{cause}"):
        sonar.Recording(tmp_path / "a.xtf")


WRECKS = {"scotsman-iver2": (1180, 1600, 160, 380), "Demowreck": (1330, 1700, 170, 710)}


@pytest.mark.parametrize("size", [10, 20, 50])
@pytest.mark.parametrize("name", WRECKS)
def test_real_wrecks(name, size, data_folder):
    best = sonar.Recognizer(object_size=size).detect(data_folder / "xtf" / f"{name}.xtf")[:5]
    left, right, top, bottom = WRECKS[name]
    assert any(left < x < right and top < y < bottom for x, y in best[["x", "y"]])


@pytest.mark.parametrize("size", [2, 20])
@pytest.mark.parametrize("name", WRECKS)
def test_real_positions(name, size, data_folder):
    path = data_folder / "xtf" / f"{name}.xtf"
    header, packets = pyxtf.xtf_read(str(path), [pyxtf.XTFHeaderType.sonar])
    found = sonar.Recognizer(object_size=size).detect(path)
    assert set(found["side"]) == {"port", "starboard"}
    for contact in found[found["y"] > 0]:
        ping = packets[pyxtf.XTFHeaderType.sonar][int(contact["y"])]
        slant = (contact["x"] + 0.5 - 1024) / 1024 * ping.ping_chan_headers[0].SlantRange
        abeam = np.sign(slant) * np.sqrt(max(slant**2 - ping.SensorPrimaryAltitude**2, 0))
        offset = abeam * np.exp(-1j * np.radians(ping.SensorHeading))
        x, y = ping.SensorXcoordinate, ping.SensorYcoordinate
        if header.NavUnits:
            east = (contact["longitude"] - x) * 111_500 * np.cos(np.radians(y))
            measured = east + 1j * (contact["latitude"] - y) * 111_200
        else:
            measured = contact["easting"] - x + 1j * (contact["northing"] - y)
        assert abs(measured - offset) < 1
