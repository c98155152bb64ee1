"""The report, in a real browser."""

import shutil
from pathlib import Path

import pytest
from itlrs import sonar
from PIL import Image
from playwright.sync_api import expect, sync_playwright
from surveys import hits, labelled_folder, pings, rows_of, write


@pytest.fixture(scope="module")
def browser():
    names = "chromium", "chromium-browser", "google-chrome"
    if not (program := next(filter(None, map(shutil.which, names)), None)):
        pytest.skip("Chromium is not installed")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program)


@pytest.fixture
def opened(browser):
    """Opens a report offline. Afterwards, it must have had no error and asked for nothing else."""
    page, faults = browser.new_page(offline=True, viewport={"width": 1400, "height": 900}), []
    page.on("pageerror", lambda error: faults.append(error))
    page.on("console", lambda message: faults.append(message.text))
    page.on("request", lambda r: r.url.startswith(("file:", "blob:")) or faults.append(r.url))
    page.on("dialog", lambda dialog: dialog.accept())

    def show(folder):
        page.goto(Path(folder, "report.html").absolute().as_uri())
        return page

    yield show
    page.close()
    assert not faults


def saved(page):
    with page.expect_download() as download:
        page.click("#save")
    download.value.save_as("marked.csv")
    return rows_of("marked.csv")


def slide(page, level):
    page.eval_on_selector("#threshold", "(s, v) => { s.value = v; s.oninput(); }", level)


def test_sliding_marking_saving_and_training(opened, command, scenes, tmp_path):
    labelled_folder(tmp_path / "in", scenes[:3])
    command("detect", "in", "-o", "out")
    rows, page = rows_of("out/contacts.csv"), opened("out")
    expect(page.locator("#count")).to_have_text("180 of 180 shown")
    slide(page, float(rows[29]["score"]))
    expect(page.locator(".card")).to_have_count(30)

    labels = []
    for at, row in enumerate(rows[:30]):
        hit = hits(scenes[int(Path(row["file"]).stem)], [row["x"]], [row["y"]]).any()
        labels.append("accept" if hit else "reject")
        if at < 25:
            page.keyboard.press(labels[-1][0])
        else:
            page.locator(f".card .{labels[-1]}").nth(at).click()
    page.locator(f".card .{labels[-1]}").nth(29).click()  # a second click takes the mark off
    labels[29:] = [""] * 151
    page.reload()
    page.select_option("#filter", "accept")
    expect(page.locator(".card")).to_have_count(labels.count("accept"))
    assert saved(page) == [row | {"label": label} for row, label in zip(rows, labels, strict=True)]

    command("train", "marked.csv", "-o", "model")
    best = sonar.Recognizer.load("model").detect(scenes[7].image, all=True)[:2]
    assert hits(scenes[7], best["x"], best["y"]).any(axis=1).all()


def test_a_click_on_the_waterfall_picks_the_contact_there(opened, command, scenes):
    Image.fromarray(scenes[0].image).save("a.png")
    command("detect", "a.png", "-o", "out")
    page = opened("out")
    box = page.locator("#marks").bounding_box()
    for rank, row in enumerate(rows_of("out/contacts.csv")[:6], 1):
        place = {
            "x": float(row["x"]) / 512 * box["width"],
            "y": float(row["y"]) / 512 * box["height"],
        }
        page.click("#marks", position=place)
        expect(page.locator("#heading")).to_have_text(f"Contact {rank}")


def test_a_recording_has_a_map(opened, command, scenes, tmp_path):
    write(tmp_path / "line.xtf", pings(scenes[0]))
    command("detect", "line.xtf", "-o", "out")
    page = opened("out")
    expect(page.locator("#map .way")).to_be_visible()
    expect(page.locator("#facts")).to_contain_text("East, north")
    assert saved(page) == rows_of("out/contacts.csv")


NAMES = ["=1+1.png", "<b>x.png", '<script>a";=2,{{1}}.png', "é <!--.png"]


def test_names_stay_text(opened, command, scenes):
    for name in NAMES:
        Image.fromarray(scenes[0].image).save(name)
    Path("<i>bad.png").touch()
    command("detect", *NAMES, "<i>bad.png", "-o", "out", status=1)
    page = opened("out")
    assert page.locator("#line option").all_text_contents() == NAMES
    expect(page.locator(".problems")).to_contain_text("<i>bad.png")
    expect(page.locator("i, .where b")).to_have_count(0)
    for rows in saved(page), rows_of("out/contacts.csv"):
        assert {row["file"] for row in rows} == {str(Path(name).absolute()) for name in NAMES}


def test_no_contacts(opened, command):
    Image.new("L", (300, 300)).save("blank.png")
    command("detect", "blank.png", "-o", "out")
    expect(opened("out").locator("#more")).to_have_text("No contacts to show")
