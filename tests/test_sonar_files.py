"""Images, label files and contact lists, as programs and people save them."""

import struct
import zlib

import numpy as np
import pytest
from itlrs import sonar
from itlrs.sonar.contact_list import read_marks
from PIL import Image

COPPER = (np.arange(256)[:, None] * [1.0, 0.62, 0.3]).astype(np.uint8)


def with_palette(grey):
    picture = Image.fromarray(255 - grey)
    picture.putpalette(np.repeat(np.arange(255, -1, -1, dtype=np.uint8), 3).tobytes())
    return picture


PICTURES = {
    "palette.png": with_palette,
    "copper.png": lambda grey: Image.fromarray(COPPER[grey]),
    "rgba.png": lambda grey: Image.fromarray(grey).convert("RGBA"),
    "16.png": lambda grey: Image.fromarray(grey * np.uint16(257)),
    "12.tif": lambda grey: Image.fromarray((grey * np.uint16(16)).astype(">u2")),
    "float.TIFF": lambda grey: Image.fromarray(grey / np.float32(255)),
    "grey.bmp": Image.fromarray,
}


@pytest.mark.parametrize("name", PICTURES)
def test_kinds_of_image(name, scenes, trained, tmp_path):
    PICTURES[name](scenes[6].image).save(tmp_path / name)
    found, exact = (trained.detect(each, all=True) for each in (tmp_path / name, scenes[6].image))
    apart = np.hypot(*(exact[axis][:5, None] - found[axis] for axis in "xy"))
    assert apart.min(axis=1).max() < 2  # a colour map's rounding can move a peak by a cell
    np.testing.assert_allclose(found["score"][apart.argmin(axis=1)], exact["score"][:5], atol=1)


@pytest.mark.parametrize("side", [12_500, 60_000])
def test_too_many_pixels(side, tmp_path):
    def chunk(body):
        return struct.pack(">I", len(body) - 4) + body + struct.pack(">I", zlib.crc32(body))

    header = chunk(b"IHDR" + struct.pack(">IIBBBBB", side, side, 8, 0, 0, 0, 0))
    (tmp_path / "a.png").write_bytes(b"\x89PNG\r\n\x1a\n" + header + chunk(b"IDAT"))
    with pytest.raises(ValueError, match="more than 150,000,000 pixels"):
        sonar.read_image(tmp_path / "a.png")


LABELS = "0 0.25 0.5 0.1 0.05\n1 0.75 0.125 0.2 0.01\n"


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + LABELS.replace("\n", "\r\n"),
        LABELS.replace("\n", "\r"),
        "\n  " + LABELS.replace(" ", "\t").replace("\n", " \n\n").strip(),
        "# class x y w h\n" + LABELS.replace("0.01", "1E-2"),
        "class x y w h\n" + LABELS,
        LABELS.replace(" ", ","),
        LABELS.replace(" ", ", "),
        LABELS.replace(".", ","),
        LABELS.replace(".", ",").replace(" ", ";"),
    ],
)
def test_label_files(text, tmp_path):
    (tmp_path / "a.txt").write_bytes(text.encode())
    exact = [[0.25, 0.5, 0.1, 0.05], [0.75, 0.125, 0.2, 0.01]]
    assert sonar.read_labels(tmp_path / "a.txt").tolist() == exact


@pytest.mark.parametrize(
    "line", ["0 .1 .2 .3", "0 250 500 40 20", "0 .1 .2 .3 nan", "0,0,1,0,2,0,3,0,4"]
)
def test_bad_label_lines_are_named(line, tmp_path):
    (tmp_path / "a.txt").write_text(LABELS + line)
    with pytest.raises(ValueError, match=r"a\.txt, line 3"):
        sonar.read_labels(tmp_path / "a.txt")


LIST = (
    'file,x,y,score,label\n"a, é.png",12.5,1234,3.25,accept\nb.png,7,8,1.5,\nb.png,9,10,-1,reject\n'
)
SEMICOLONS = "file;x;y;score;label\na, é.png;12,5;1234;3,25;accept\nb.png;9;10;-1;reject\n"


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + LIST.replace("\n", "\r\n"),
        "Survey 12, line 3\n,,,,\n" + LIST + ",,,,\n\n",
        LIST.replace("file,x,y,score,label", " File , X ,Y,Score,LABEL").replace("accept", " Yes"),
        LIST.replace("accept", "1.0").replace("reject", "0"),
        LIST.replace("accept", "TRUE").replace("1234", '"1,234"'),
        LIST.replace("label\n", "label,notes\n").replace("accept", 'accept,"a\nmine?"'),
        SEMICOLONS,
        "sep=;\n" + SEMICOLONS.replace("1234", "1.234"),
        SEMICOLONS.replace(";", "\t").replace("1234", "1\u202f234"),
    ],
)
def test_contact_lists(text, tmp_path):
    (tmp_path / "a.csv").write_bytes(text.encode())
    marks = [(m.file, m.x, m.y, m.is_accepted) for m in read_marks(tmp_path / "a.csv")]
    assert marks == [("a, é.png", 12.5, 1234, True), ("b.png", 9, 10, False)]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (LIST.replace("reject", "maybe").encode(), "line 4: the label 'maybe'"),
        (LIST.replace("12.5", "12,5").encode(), "line 2: it has 6 cells"),
        (LIST.replace(",9,", ",nine,").encode(), "line 4: x is 'nine'"),
        (b"file;x;y;label\na.png;1,234;5;1\n", "line 2: x is '1,234', which is ambiguous"),
        (LIST.replace("label", "verdict").encode(), "no line names the columns"),
        (LIST.encode("utf-16"), "save it as UTF-8"),
    ],
)
def test_doubtful_lists_are_refused(content, cause, tmp_path):
    (tmp_path / "a.csv").write_bytes(content)
    with pytest.raises(ValueError, match=cause):
        read_marks(tmp_path / "a.csv")
