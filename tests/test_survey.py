"""The sonar commands, from files to results."""

import json
import os
import re
import shutil
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner
from itlrs import sonar
from itlrs.cli import main
from itlrs.sonar import findings
from PIL import Image
from surveys import hits, labelled_folder, pings, rows_of, write

MODEL = Path(__file__).parent / "fixtures" / "model-1.npz"
OUTPUTS = ["contacts.csv", "contacts.geojson", "report.html"]
ITLRS = [sys.executable, "-c", "from itlrs.cli import main; main()", "sonar"]


def contents(folder):
    return {
        name: Path(folder, name).read_bytes() for name in OUTPUTS if Path(folder, name).exists()
    }


@pytest.fixture
def folder(scenes, tmp_path):
    folder = labelled_folder(tmp_path / "in", scenes[:3])
    write(folder / "line.XTF", pings(scenes[3]))
    return folder


def test_detect_writes_all_three(command, folder):
    command("detect", folder, folder / "0.png", "-o", "out", "--crs", "EPSG:32631")
    rows = rows_of("out/contacts.csv")
    assert [float(row["score"]) for row in rows] == sorted(float(r["score"]) for r in rows)[::-1]
    own = [row for row in rows if Path(row["file"]) == folder / "0.png"]
    exact = sonar.Recognizer().detect(folder / "0.png")
    np.testing.assert_allclose([float(row["x"]) for row in own], exact["x"], atol=0.051)
    assert {row["label"] for row in rows} == {""}
    features = json.loads(Path("out/contacts.geojson").read_text())["features"]
    for row, feature in zip(rows, features, strict=True):
        point = row["longitude"] and [float(row["longitude"]), float(row["latitude"])]
        assert feature["geometry"] == ({"type": "Point", "coordinates": point} if point else None)
        assert bool(point) == row["file"].endswith("XTF")


def test_bad_files_are_reported_and_the_rest_go_on(command, folder):
    (folder / "text.png").write_text("hello")
    (folder / "half.png").write_bytes((folder / "0.png").read_bytes()[:9000])
    (folder / "._0.png").write_text("a Mac's leavings")
    with (folder / "line.XTF").open("ab") as file:
        file.write(b"\xce\xfa\0")
    said = command("detect", folder, "gone.xtf", "-o", "out", status=1)
    for part in (
        "text.png: it is not an image",
        "half.png: the image is damaged",
        "gone.xtf: No such",
    ):
        assert part in said
    assert "line.XTF: it is cut off" in said
    assert "in 4 of 7 files" in said
    assert "text.png" in Path("out/report.html").read_text()


def test_a_blank_image_gives_an_empty_list(command):
    Image.new("L", (300, 300)).save("blank.png")
    assert "0 contacts" in command("detect", "blank.png", "-o", "out")
    assert json.loads(Path("out/contacts.geojson").read_text())["features"] == []


def test_a_rerun_redoes_only_what_changed(command, folder, scenes):
    assert "earlier" not in command("detect", folder, "-o", "out")
    first = contents("out")
    assert "4 finished earlier" in command("detect", folder, "-o", "out")
    assert contents("out") == first
    Image.fromarray(scenes[5].image).save(folder / "1.png")
    next(Path("out/.finished").iterdir()).write_bytes(b"PK")
    assert "4 finished" not in command("detect", folder, "-o", "out")
    command("detect", folder, "-o", "fresh", "-j", 1)
    assert contents("out") == contents("fresh") != first

    options = ["detect", folder, "-o", "out", "--pixel-size", 0.117, "--model", "model"]
    model = sonar.Recognizer.load(MODEL)
    for model.threshold_ in -1.0, 1.0:
        model.save("model")
        assert "earlier" not in command(*options)
        assert "4 finished earlier" in command(*options)
        assert min(float(row["score"]) for row in rows_of("out/contacts.csv")) > model.threshold_
    command(*options, "--all")
    assert len(rows_of("out/contacts.csv")) >= 240


@pytest.mark.parametrize("edit", [(",\n", ",accept\n"), ("label\n", "label,notes\n")])
def test_a_marked_list_is_never_overwritten(edit, command, folder):
    command("detect", folder, "-o", "out")
    path = Path("out/contacts.csv")
    path.write_text(marked := path.read_text().replace(*edit, 1))
    assert "has been marked" in command("detect", folder, "-o", "out", status=1)
    assert "is not a model" in command("train", folder, "-o", path, status=1)
    assert path.read_text() == marked


def test_only_the_best_contacts_get_pictures(monkeypatch):
    scene = sonar.open_scene(sonar.simulate(4000, random_state=0).image)
    every = findings.Findings.of(scene, sonar.Recognizer(), True)
    monkeypatch.setattr(findings, "SHOWN", 40)
    some = findings.Findings.of(scene, sonar.Recognizer(), False, threads=2)
    assert len(some.contacts) == 40 < len(every.contacts) / 5
    assert all(some.thumbnail(at) == every.thumbnail(at) for at in range(40))


def test_train_and_evaluate(command, scenes, tmp_path):
    images = labelled_folder(tmp_path / "set" / "images" / "train", scenes[:4])
    labels = tmp_path / "set" / "labels" / "train"
    labels.mkdir(parents=True)
    for path in images.glob("*.txt"):
        path.rename(labels / path.name.upper())
    Image.fromarray(sonar.simulate(n_objects=0, random_state=9).image).save(images / "empty.png")
    said = command("train", "set", "-o", "new/model", "--false-alarms", 0.5)
    assert "12 objects in 5 images" in said
    assert "at 0.5 false alarms per image" in said
    said = command(
        "evaluate", labelled_folder(tmp_path / "test", scenes[6:]), "--model", "new/model"
    )
    assert "6 objects in 2 images" in said
    assert Path("curves.png").read_bytes().startswith(b"\x89PNG")

    write(tmp_path / "line.xtf", pings(scenes[7]))
    options = ["detect", "line.xtf", "-o", "out", "--model", "new/model"]
    assert "unknown scale" in command(*options, status=1)
    command(*options, "--object-size", 2)
    best = rows_of("out/contacts.csv")[0]
    assert hits(scenes[7], [best["x"]], [best["y"]]).any()


def test_training_from_marks_on_a_recording_that_has_moved(command, tmp_path):
    line = sonar.simulate(1300, n_objects=6, n_rocks=30, random_state=0)
    write(tmp_path / "line.xtf", pings(line))
    command("detect", "line.xtf", "-o", "out", "--object-size", 2.4)
    rows = rows_of("out/contacts.csv")
    on_object = hits(line, *([row[at] for row in rows] for at in "xy")).any(axis=1)
    text = Path("out/contacts.csv").read_text().splitlines()
    marked = [row + "01"[int(hit)] for row, hit in zip(text[1:30], on_object, strict=False)]
    Path("marked.csv").write_text("\n".join([text[0], *marked, *text[30:]]))
    Path("moved").mkdir()
    shutil.move("line.xtf", "moved")
    assert "name its folder" in command("train", "marked.csv", "-o", "model", status=1)
    command("train", "marked.csv", "moved", "-o", "model")
    model = sonar.Recognizer.load("model")
    assert model.resolution_ == pytest.approx(2.4 / 14, rel=1e-4)
    best = model.detect("moved/line.xtf")[:6]
    assert hits(line, best["x"], best["y"]).any(axis=1).all()
    assert "no contact is marked" in command("train", "out/contacts.csv", "-o", "model", status=1)


def copies(folder, count):
    for at in range(count):
        shutil.copy(folder / f"{at % 3}.png", folder / f"copy{at}.png")


def wait_for(condition, run):
    deadline = time.monotonic() + 120
    while not condition() and run.poll() is None:
        assert time.monotonic() < deadline
        time.sleep(0.001)


def test_killed_runs_leave_nothing_partial_and_resume(command, folder, tmp_path):
    copies(folder, 30)
    command("detect", folder, "-o", "whole")
    whole, out = contents("whole"), tmp_path / "out"
    moments = [
        lambda: len(list(out.glob(".finished/*.npz"))) >= 3,
        lambda: len(list(out.glob(".finished/*.npz"))) >= 20,
        lambda: any(out.glob(".contacts.csv.*")),
        lambda: (out / "report.html").exists(),
    ]
    for moment in moments:
        with subprocess.Popen([*ITLRS, "detect", folder, "-o", out]) as run:
            wait_for(moment, run)
            run.kill()
        assert all(content == whole[name] for name, content in contents(out).items())
    assert "34 finished earlier" in command("detect", folder, "-o", out)
    assert contents(out) == whole
    assert not list(out.rglob("*.partial"))


def test_processes_give_the_same_contacts(command, folder, monkeypatch):
    copies(folder, 4)
    command("detect", folder, "-o", "one", "-j", 1)
    monkeypatch.setattr("itlrs.sonar.surveying.PROCESS_BYTES", 0)
    command("detect", folder, "-o", "two", "-j", 2)
    assert contents("one") == contents("two")


@pytest.mark.filterwarnings("ignore")  # Dask's own
def test_a_cluster_survives_a_killed_worker(command, folder, tmp_path):
    from distributed import Client, LocalCluster

    copies(folder, 40)
    options = ["detect", folder, "--model", MODEL, "--pixel-size", "0.117", "--all", "-o"]
    command(*options, "one", "-j", 1)
    settings = {"host": "127.0.0.1", "dashboard_address": None, "threads_per_worker": 1}
    with LocalCluster(n_workers=2, **settings) as cluster, Client(cluster) as client:
        victim = next(iter(client.run(os.getpid).values()))
        out, address = tmp_path / "many", cluster.scheduler_address
        with subprocess.Popen([*ITLRS, *options, out, "--scheduler", address]) as run:
            wait_for(lambda: len(list(out.glob(".finished/*.npz"))) >= 6, run)
            assert not contents(out)
            assert cluster.scheduler.n_tasks >= 6
            os.kill(victim, 9)
            assert run.wait(120) == 0
    assert contents(out) == contents("one")


def test_the_commands_of_the_manual(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    page = (Path(__file__).parents[1] / "docs" / "surveys.md").read_text(encoding="utf-8")
    for line in re.findall(r"^itlrs ([^#\n]*)", page, re.MULTILINE):
        if line.startswith("sonar train"):  # the reviewer agrees with the demo's model
            known = {(row["file"], row["x"], row["y"]) for row in rows_of("survey/contacts.csv")}
            rows = [
                (row["file"], row["x"], row["y"]) for row in rows_of("first/contacts.csv")[:100]
            ]
            marks = [f"{','.join(row)},{row in known}" for row in rows]
            Path("contacts-marked.csv").write_text("\n".join(["file,x,y,label", *marks]))
        result = CliRunner().invoke(main, line.split(), catch_exceptions=False)
        assert result.exit_code == 0, result.output
    assert 12 <= len(known) <= 25
    assert known <= {(row["file"], row["x"], row["y"]) for row in rows_of("second/contacts.csv")}
