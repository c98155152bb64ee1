"""The pipeline as a whole: what it finds, what it ignores, and its model file."""

import json
import zipfile
from pathlib import Path

import numpy as np
import pytest
from itlrs import sonar
from itlrs.sonar import learning
from itlrs.sonar.exporting import as_plain
from itlrs.sonar.reducing import REDUCERS, default_classifier
from PIL import Image
from protocols import sidescan
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from surveys import hits

FIXTURES = Path(__file__).parent / "fixtures"


def assert_same(found, exact, atol=1e-3):
    for name in "x", "y", "score":
        np.testing.assert_allclose(found[name], exact[name], atol=atol)


def test_it_finds_new_objects_and_little_else(trained, scenes):
    for scene in scenes[6:]:
        best = trained.detect(scene.image, all=True)[:4]
        assert hits(scene, best["x"], best["y"]).any(axis=0).all()
    assert trained.evaluation_.at(trained.threshold_)[1] <= 1
    evaluation = trained.evaluate([s.image for s in scenes[6:]], [s.boxes for s in scenes[6:]])
    assert evaluation.detection_probability(1).value == 1


def test_evaluate_scores_what_detect_returns(trained, scenes):
    found = trained.detect(scenes[7].image, all=True)
    rows = np.c_[found["x"] / 512, found["y"] / 512, found["score"]]
    exact = sonar.Evaluation.of_scenes([rows], [scenes[7].boxes])
    evaluation = trained.evaluate([scenes[7].image], [scenes[7].boxes])
    np.testing.assert_allclose(evaluation.objects, exact.objects)
    np.testing.assert_allclose(evaluation.false_alarms, exact.false_alarms)


@pytest.mark.parametrize("width", [512, 511])
def test_mirrors_and_gain(trained, scenes, width):
    image = scenes[6].image[:, :width]
    plain = trained.detect(image)
    assert len(plain)
    for gain in 1e-9, 0.37, 257.0:
        assert_same(trained.detect(image * gain), plain, 0.05)
    mirrored, reversed_ = trained.detect(image[:, ::-1]), trained.detect(image[::-1])
    mirrored["x"], reversed_["y"] = width - mirrored["x"], 512 - reversed_["y"]
    assert_same(mirrored, plain)
    assert_same(reversed_, plain, 0.05)
    assert (mirrored["side"] != plain["side"]).all()


def test_one_side_alone(trained, scenes):
    both = trained.detect(scenes[6].image, all=True)
    for side, start in ("port", 0), ("starboard", 256):
        alone = trained.detect(scenes[6].image[:, start : start + 256], all=True)
        alone["x"] += start
        assert_same(alone, both[both["side"] == side])


@pytest.mark.parametrize("level", [0, 1, 128, 255])
@pytest.mark.parametrize("detector", [sonar.MatchedFilter(), sonar.CFAR()], ids=["mf", "cfar"])
def test_blank_and_saturated_images(trained, level, detector):
    image = np.full((300, 400), level, np.uint8)
    assert not len(trained.detect(image, all=True))
    assert not len(sonar.Recognizer(detector=detector).detect(image))


@pytest.mark.parametrize(
    ("image", "cause"),
    [
        (np.ones((8, 8)), "at least 16"),
        (np.ones((100, 20)), "too small"),
        (np.ones((64, 64, 3)), "grey"),
        (np.full((64, 64), -3.0), "decibels"),
        (np.full((64, 64), np.inf), "finite"),
    ],
)
def test_unusable_images(image, cause):
    with pytest.raises(ValueError, match=cause):
        sonar.Recognizer().detect(image)


def test_no_object_is_lost_or_doubled_at_a_seam():
    line = sonar.simulate(1600, n_objects=24, n_rocks=0, ripples=0, random_state=0)
    for shift in range(0, 72, 6):
        found = sonar.Recognizer().detect(np.roll(line.image, shift, axis=0))
        strong = found[found["score"] > 7]
        assert hits(line, strong["x"], (strong["y"] - shift) % 1600).any(axis=0).sum() >= 23
        apart = np.hypot(*(found[name][:, None] - found[name] for name in "xy"))
        assert np.count_nonzero(apart < 6) == len(found)


def test_sizes_and_heights_are_in_metres(scenes):
    errors, sizes = [], []
    for scene in scenes:
        found = sonar.Recognizer().detect(scene.image, pixel_size=scene.pixel_size)
        own = found[hits(scene, found["x"], found["y"]).argmax(axis=0)]
        errors += list(own["height"] - scene.heights)
        sizes += list(own["size"])
    assert np.median(np.abs(errors)) < 0.08
    assert 1.5 < np.median(sizes) < 2.5


def test_one_class_is_named(scenes):
    images = [scene.image for scene in scenes[:2]]
    with pytest.raises(ValueError, match="only one class"):
        sonar.Recognizer().fit(images, [[], []])
    with pytest.raises(ValueError, match="only one class"):
        sonar.Recognizer().fit(images, [[(0.5, 0.5, 1, 1)]] * 2)


def test_no_held_out_scene_reaches_training(scenes, monkeypatch):
    """The one feature is the scene's number, and a row scores 1 if that was trained on."""

    def fitted(table, is_object, reducer, classifier, rows):
        return lambda new: np.isin(new // 2, table[rows] // 2) * 1.0

    def numbering(side):
        numbers.append(round(float(np.median(side[:, 8:24]))))
        return sonar.Normalizer()(side)

    numbers = []
    monkeypatch.setattr(learning, "_fitted", fitted)
    images = [np.maximum(s.image.astype(np.uint16), 20 + at) for at, s in enumerate(scenes[:6])]
    monkeypatch.setattr("itlrs.sonar.recognizer.VIEWS", [sonar.scenes.View()] * 2)
    recognizer = sonar.Recognizer(
        normalizer=numbering,
        features=lambda near: np.full((len(near.peaks), 1), numbers[-1]),
        n_jobs=1,
    ).fit(images, [scene.boxes for scene in scenes[:6]], groups=list("aabbcc"))
    assert set(numbers) == set(range(20, 26))
    assert recognizer.evaluation_.objects.max() < 0 < recognizer.scorer_(np.array([[20]]))


@pytest.mark.parametrize("name", [*REDUCERS, "default"])
@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_plain_arrays_score_as_the_estimators_do(name):
    X = np.random.default_rng(0).lognormal(size=(400, 6))
    if name == "default":
        stages = [default_classifier(100, 6)]
    else:
        stages = [sonar.reducer(name), sonar.AttractorClassifier()]
    pipeline = make_pipeline(sonar.SquashingScaler(), *stages).fit(X[:300], X[:300, 0] > X[:300, 1])
    found = as_plain(pipeline)(X[300:])[:, 0]
    np.testing.assert_allclose(found, pipeline.decision_function(X[300:]), atol=1e-7)


def test_any_classifier_works_but_only_plain_ones_save(scenes, tmp_path):
    recognizer = sonar.Recognizer(
        reducer=sonar.reducer("pca", 5), classifier=KNeighborsClassifier()
    )
    recognizer.fit([s.image for s in scenes[:2]], [s.boxes for s in scenes[:2]])
    best = recognizer.detect(scenes[0].image, all=True)[:1]
    assert hits(scenes[0], best["x"], best["y"]).any()
    with pytest.raises(ValueError, match="KNeighborsClassifier cannot be saved"):
        recognizer.save(tmp_path / "model")
    assert not list(tmp_path.iterdir())


def test_a_saved_model_gives_the_same_contacts(trained, scenes, tmp_path):
    trained.save(tmp_path / "model")
    loaded = sonar.Recognizer.load(tmp_path / "model")
    assert_same(loaded.detect(scenes[6].image), trained.detect(scenes[6].image), 0)


def test_a_model_of_version_1_scores_as_it_did():
    model = sonar.Recognizer.load(FIXTURES / "model-1.npz")
    found = model.detect(FIXTURES / "scene.png", all=True, pixel_size=30 / 256)[:8]
    exact = np.genfromtxt(FIXTURES / "model-1-contacts.csv", delimiter=",", names=True)
    assert_same(found, exact, 0.05)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda m: m.update(version=2), "version 2.*newer itlrs"),
        (lambda m: m["model"]["scorer"].update(stage="eval"), "damaged"),
        (lambda m: m["model"]["features"].update(groups=["place"]), "damaged"),
        (lambda m: m["model"].update(threshold="high"), "damaged"),
        (lambda m: m["model"].update(scorer=None), "damaged"),
        (lambda m: m.update(model=3), "damaged"),
    ],
)
def test_altered_models_are_refused(change, cause, tmp_path):
    with np.load(FIXTURES / "model-1.npz") as file:
        arrays = dict(file)
    manifest = json.loads(arrays["manifest"].item())
    change(manifest)
    np.savez(tmp_path / "model.npz", **arrays | {"manifest": json.dumps(manifest)})
    with pytest.raises(ValueError, match=cause):
        sonar.Recognizer.load(tmp_path / "model.npz")


def test_a_pickle_is_not_loaded(tmp_path):
    np.savez(tmp_path / "model.npz", manifest=np.array(zipfile.Path, object))
    with pytest.raises(ValueError, match="allow_pickle=False"):
        sonar.Recognizer.load(tmp_path / "model.npz")


def test_other_resolutions_are_resampled_or_refused(scenes):
    model, scene = sonar.Recognizer.load(FIXTURES / "model-1.npz"), scenes[7]
    finer = np.asarray(Image.fromarray(scene.image).resize((1280, 1280)))
    best = model.detect(finer, all=True, pixel_size=scene.pixel_size / 2.5)[:4]
    assert hits(scene, best["x"] / 2.5, best["y"] / 2.5).any(axis=0).all()
    with pytest.raises(ValueError, match="scale is unknown"):
        model.detect(scene.image)
    with pytest.raises(ValueError, match="too coarse"):
        model.detect(scene.image, pixel_size=1)


def test_real_scenes(data_folder, tmp_path):
    """Trained without 2018's, which then get the same contacts at either resolution."""
    table, boxes = sidescan(data_folder)
    detector = sonar.Recognizer().evaluate(list(table["path"]), boxes)
    assert np.isfinite(detector.objects).mean() >= 0.95
    known = np.flatnonzero(table["year"] != 2018)
    model = sonar.Recognizer().fit(list(table["path"][known]), [boxes[at] for at in known])
    assert (
        model.evaluation_.detection_probability(2).value > detector.detection_probability(2).value
    )
    repeated = []
    for path in [*table["path"], *(data_folder / "sidescan-unlabelled").glob("*.jpg")]:
        with Image.open(path) as image:
            if image.width == 1024:
                image.resize((416, 416)).save(tmp_path / "small.png")
                large, small = model.detect(path), model.detect(tmp_path / "small.png")
                apart = np.hypot(*(large[at][:, None] / 1024 - small[at] / 416 for at in "xy"))
                repeated += list((apart < 0.02).any(axis=1))
    assert np.mean(repeated) >= 0.9
