"""Each stage of the sonar pipeline alone, against its plain definition."""

from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from itlrs import sonar
from itlrs.sonar import filters
from itlrs.sonar.features import GROUPS
from itlrs.sonar.normalizing import STEPS
from protocols import detection_probability, sidescan
from scipy import ndimage
from scipy.stats import multivariate_normal
from sklearn.metrics import roc_auc_score, roc_curve
from sklearn.utils.estimator_checks import parametrize_with_checks

SHAPES = st.tuples(st.integers(1, 40), st.integers(1, 40))
WINDOWS = st.tuples(*[st.integers(0, 30).map(lambda half: 2 * half + 1)] * 2)


def speckle(shape=(120, 200), seed=0):
    return np.random.default_rng(seed).gamma(20, 1 / 20, shape)


@given(SHAPES, WINDOWS)
def test_box_means(simd, shape, window):
    exact = ndimage.uniform_filter(speckle(shape), window, mode="constant")
    np.testing.assert_allclose(filters.box_mean(speckle(shape), window), exact, rtol=1e-5)


@given(SHAPES, st.integers(-50, 50), st.integers(0, 50), st.integers(0, 45))
def test_zones_reach_past_the_edges(shape, first, length, start):
    image, m = speckle(shape), shape[1]
    found = filters.box_sums(image, 1, [filters.Zone(start, start + 9, first, first + length, -2)])
    for column in range(m):
        cells = image[:, max(column + first, 0) : max(column + first + length, 0)]
        exact = -2 * cells.sum(axis=1) * (start <= column < start + 9)
        np.testing.assert_allclose(found[:, column], exact, rtol=1e-5, atol=1e-6)


@given(SHAPES, WINDOWS)
def test_local_maxima(shape, window):
    image = (speckle(shape) - 1).astype(np.float32)
    exact = np.nonzero((image == ndimage.maximum_filter(image, window)) & (image > 0))
    np.testing.assert_array_equal(filters.local_maxima(image, window), exact)


def test_a_plateau_has_one_peak():
    assert len(sonar.cluster(np.ones((30, 30)))) == 1


def test_area_means():
    found = filters.area_means([[1, 2, 4, 8, 16]], [[-1, 0.5, 2.5, 2.5, 9, 10]])
    np.testing.assert_allclose(found, [[1, 2.25, 0, 10.4, 0]], rtol=1e-6)


def test_bottom_tracking_follows_the_altitude(scenes):
    for scene in scenes[:3]:
        side = scene.image[:, 256:].copy()
        side[200:205] = 0
        assert abs(sonar.track_bottom(side) - scene.altitude / scene.pixel_size).max() < 2
        assert np.flatnonzero(sonar.dropout_rows(side)).tolist() == list(range(199, 206))
        assert not sonar.Seabed.of(side).valid[:, :35].any()


@pytest.mark.parametrize(
    ("step", "gain"),
    [
        ("range", np.linspace(1, 0.4, 200)),
        ("pings", np.tile([0.8, 1.2], 60)[:, None]),
        *((step, np.linspace(1.3, 0.7, 200)) for step in ("local", "median", "forward_backward")),
        ("streaks", 1 + 0.3 * (np.arange(200) // 20 == 5)),
    ],
)
def test_each_step_removes_its_gain(step, gain):
    def unevenness(steps):
        image = sonar.Normalizer(steps)(speckle() * gain).image[:, 20:-20]
        return max(image.mean(axis=0).std(), image.mean(axis=1).std())

    assert unevenness([step]) < 0.4 * unevenness([])


def test_forward_backward_leaves_no_ghost_at_a_step():
    side = np.ones((60, 200)) * np.where(np.arange(200) < 100, 1, 0.6)
    assert np.ptp(sonar.Normalizer(["forward_backward"])(side).image[:, 5:-5]) < 0.01
    assert np.ptp(sonar.Normalizer(["local"])(side).image[:, 5:-5]) > 0.3


@pytest.mark.parametrize("step", STEPS)
def test_steps_ignore_gain_and_unrecorded_cells(step):
    side = speckle()
    side[:, 150:] = np.nan
    plain, loud = (sonar.Normalizer([step])(side * gain) for gain in (1, 1e150))
    np.testing.assert_allclose(loud.image, plain.image, rtol=1e-4)
    assert (plain.image[:, 150:] == 1).all()
    assert abs(plain.image[plain.valid].mean() - 1) < 0.05


def test_decimation_by_sum():
    assert sonar.decimate(np.full((5, 7), 200, np.uint8), (2, 3)).tolist() == [[1200, 1200]] * 2


def test_cfar_is_equation_2_1():
    seabed = sonar.Normalizer()(speckle())
    patch = seabed.image[40:81, 80:121].astype(float)
    band = np.ones(patch.shape, bool)
    band[13:28, 10:31] = False
    exact = (patch[19:22, 19:22].mean() - patch[band].mean()) / patch[band].std()
    assert sonar.CFAR()(seabed)[60, 100] == pytest.approx(exact, rel=1e-3)


def test_the_matched_filter_wants_the_shadow_behind_the_highlight():
    side = speckle()
    side[28:33, 97:101], side[28:33, 102:114] = 2, 0.2
    side[88:93, 97:101], side[88:93, 84:96] = 2, 0.2
    response = sonar.MatchedFilter()(sonar.Normalizer()(side))
    peaks = sonar.cluster(response)
    assert (peaks.rows[0], peaks.columns[0]) == (30, 100)
    assert response[90, 100] < peaks.scores[0] / 2


def described(side):
    seabed = sonar.Normalizer()(side)
    response = sonar.MatchedFilter()(seabed)
    return sonar.Neighborhoods(seabed, response, sonar.cluster(response), np.arange(5))


def test_table_2_3():
    side = speckle()
    side[56:65, 97:101], side[56:65, 102:117] = 3, 0.1
    near, features = described(side), sonar.Features(["table_2_3"])
    best = {name: column[0] for name, column in features.named(near).items()}
    names = list(best)
    assert (len(names), features(near).shape) == (61, (5, 60))
    assert [names[number - 1] for number in (1, 11, 15, 16, 36, 55, 61)] == [
        *("Npix_nor", "Shadow_len", "Nclusters", "Nnor(1)"),
        *("Nnor_diff(1)", "Nmf_diff(10)", "Avg_mf(3)"),
    ]
    assert best["Npix_nor"] == pytest.approx(36, abs=2)
    assert best["Shadow_len"] == pytest.approx(16, abs=1)
    assert best["Nnor_diff(2)"] == pytest.approx(-9 * 15, abs=10)
    assert best["Max_eig_nor"] > 1.7 * best["Min_eig_nor"]
    assert best["Avg_nor(2)"] > 2 * best["Avg_nor(1)"] > 10 * best["Avg_nor(3)"]


@pytest.mark.parametrize("group", GROUPS)
def test_features_ignore_the_order_of_pings(group, scenes):
    side, features = scenes[0].image[:, 256:], sonar.Features([group])
    tables = [features(described(rows)) for rows in (side, side[::-1])]
    np.testing.assert_allclose(*tables, rtol=2e-3, atol=2e-3)


CLASSIFIERS = [
    sonar.GaussianClassifier(),
    sonar.DiscriminatoryFilter(),
    sonar.AttractorClassifier(),
    *(
        sonar.Fusion([sonar.GaussianClassifier(), sonar.DiscriminatoryFilter()], rule)
        for rule in ("mean", "fuzzy", "and")
    ),
]


@parametrize_with_checks([*CLASSIFIERS, sonar.SquashingScaler()])
def test_conformance(estimator, check):
    check(estimator)


@pytest.mark.parametrize("classifier", CLASSIFIERS, ids=str)
def test_classifiers_find_a_rare_class(classifier):
    generator = np.random.default_rng(0)
    y = generator.random(2000) < 0.1
    X = generator.normal(size=(2000, 4)) + 2 * y[:, None] * [1, 1, 0, 0]
    scores = classifier.fit(X[:1000], y[:1000]).decision_function(X[1000:])
    assert roc_auc_score(y[1000:], scores) > 0.94


def test_the_gaussian_classifier_is_a_likelihood_ratio():
    X, y = speckle((90, 3)), np.arange(90) < 30
    clutter, objects = (
        multivariate_normal(rows.mean(axis=0), np.cov(rows.T, ddof=0)).logpdf(X)
        for rows in (X[~y], X[y])
    )
    found = sonar.GaussianClassifier(ridge=1e-12).fit(X, y).decision_function(X)
    np.testing.assert_allclose(found, objects - clutter, atol=1e-8)


@pytest.mark.parametrize("seed", range(5))
def test_and_thresholds_are_the_best_pair(seed):
    truth = np.arange(200) < 20
    scores = speckle((200, 2), seed).round(1) + 0.3 * truth[:, None]

    def passed(thresholds):
        both = (scores >= thresholds).all(axis=1)
        return both[~truth].sum() if both[truth].sum() >= 16 else np.inf

    best = min(map(passed, product(*scores[truth].T)))
    assert passed(sonar.and_thresholds(scores, truth, 0.8)) == best


def test_fuzzy_and_across_sensors():
    matched = sonar.match_contacts([(0, 0, 0.9), (5, 5, 0.8)], [(5, 6, 0.3), (5, 4, 0.6)], radius=2)
    assert sonar.fuzzy_and(matched[:, 2:]).tolist() == [0.6]


@pytest.mark.parametrize("rate", [0, 0.5, 1, 2, 50])
def test_detection_probability_is_the_protocol(rate):
    generator = np.random.default_rng(0)
    contacts = generator.random((20, 30, 3)).round(2)
    boxes = [generator.random((at % 4, 4)) * [1, 1, 0.5, 0.5] for at in range(20)]
    rows = [(at, *row) for at in range(20) for row in contacts[at]]
    value, low, high = sonar.Evaluation.of_scenes(contacts, boxes).detection_probability(rate)
    assert value == detection_probability(rows, dict(enumerate(boxes)), rate)
    assert low <= value <= high


def test_roc_and_false_alarm_probabilities():
    truth = np.arange(500) < 40
    scores = speckle((500,)).round(2) + 0.3 * truth
    evaluation = sonar.Evaluation.of_candidates(scores, truth)
    false, true, _ = roc_curve(truth, scores, drop_intermediate=False)
    np.testing.assert_allclose(evaluation.roc(), (false, true))
    for wanted in 1, 0.95, 0.9:
        found = evaluation.false_alarm_probability(wanted).value
        assert found == pytest.approx(false[true >= wanted - 1e-12][0])


def test_overlapping_frames_share_a_fold():
    line, other = (sonar.simulate(1400, random_state=seed).image for seed in (0, 1))
    frames = [line[:512], other[:512], line[400:912], line[800:1312], other[800:1312]]
    groups = sonar.overlap_groups([*frames, np.zeros((512, 512)), np.zeros((512, 512))])
    assert groups.tolist() == [0, 1, 0, 0, 2, 3, 4]
    assert sonar.grouped_folds(groups, [1, 2, 1, 1, 1, 0, 0], 2)[:5].tolist() == [0, 1, 0, 0, 1]


def test_overlaps_are_the_real_runs(data_folder):
    table, _ = sidescan(data_folder)
    groups, runs = sonar.overlap_groups(map(sonar.read_image, table["path"])), table["run"].values
    np.testing.assert_array_equal(groups[:, None] == groups, runs[:, None] == runs)


def test_the_simulator_is_seeded(scenes):
    np.testing.assert_array_equal(sonar.simulate(random_state=0).image, scenes[0].image)
    assert (scenes[0].image != scenes[1].image).mean() > 0.5
