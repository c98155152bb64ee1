"""The training loop, over the tables of maps, criteria, optimisers, kernel rules and batches."""

import inspect
import itertools
import pickle
from dataclasses import dataclass, replace

import itlrs
import numpy as np
import pytest
from itlrs import Batches, criteria, maps, train
from itlrs.batches import SELECTIONS, Batch
from itlrs.kernel_rules import Annealed, OneNMean, Proportional
from itlrs.optim import OPTIMIZERS
from itlrs.plots import plot_learning_curves, plot_weight_tracks
from matplotlib import pyplot
from numpy.testing import assert_allclose, assert_array_equal

RNG = np.random.default_rng(0)
X = RNG.normal(size=(60, 3))
Y = np.tanh(X @ [[1, 0], [-0.5, 0.5], [0, 1]]) + 0.05 * RNG.normal(size=(60, 2))
LABELS = (X[:, 0] > 0.8) * 1

MAPS = [
    maps.Linear(2),
    maps.Linear(2, bias=False, output="tanh"),
    maps.Orthonormal(2),
    maps.MLP((4,), 2),
    maps.MLP((4, 3, 5), 2, activation="relu", output="linear"),
    maps.TimeDelay(maps.MLP((3,), 2), 2),
]
INFORMATION = [criteria.MinQMI, criteria.InfoMax, criteria.MaxQMI, criteria.MaxClassQMI]
CRITERIA = [
    criteria.MaxEntropy(),
    criteria.MinEntropy(alpha=1),
    criteria.MinErrorEntropy(),
    criteria.MaxCorrentropy(),
    criteria.MinIntegratedSquaredError(),
    criteria.MinIntegratedSquaredError(region="space"),
    criteria.MinSquaredError(),
    criteria.MinMarginalEntropy(compression=(0, 2)),
    *(each(kind=kind) for each in INFORMATION for kind in ("cs", "ed", "shannon")),
]
SIGMAS = [None, 0.3, Proportional(), OneNMean(), Annealed()]
SCHEMES = [None, Batches(), Batches(8, growth=2), *(Batches(20, selection=s) for s in SELECTIONS)]


def name(value):
    return " ".join([type(value).__name__, getattr(value, "kind", "")]).strip()


def targets(criterion):
    return LABELS if criterion.takes == "labels" else Y


def every_pair(*tables):
    """A few combinations, among which every two choices from two tables meet."""
    places = range(len(tables))
    missing = {
        (a, i, b, j)
        for a, b in itertools.combinations(places, 2)
        for i, j in itertools.product(range(len(tables[a])), range(len(tables[b])))
    }
    while missing:
        a, i, b, j = min(missing)
        options = [[i] if at == a else [j] if at == b else range(len(tables[at])) for at in places]

        def pairs(choice):
            return {(a, choice[a], b, choice[b]) for a, b in itertools.combinations(places, 2)}

        best = max(itertools.product(*options), key=lambda choice: len(pairs(choice) & missing))
        missing -= pairs(best)
        yield tuple(table[at] for table, at in zip(tables, best, strict=True))


def test_the_table_has_every_criterion():
    public = {
        each for key, each in vars(criteria).items() if key.startswith(("Min", "Max", "InfoMax"))
    }
    assert set(map(type, CRITERIA)) == set(filter(inspect.isclass, public))


@pytest.mark.parametrize("criterion", CRITERIA, ids=name)
@pytest.mark.parametrize("map", MAPS, ids=name)
def test_gradients(map, criterion):
    weights = np.arange(60) % 4
    error = itlrs.check_gradient(
        map, criterion, X, targets(criterion), weights=weights, random_state=0
    )
    assert error < 1e-5


@pytest.mark.parametrize("map", MAPS, ids=name)
def test_gauss_newton_is_the_jacobians_square(map):
    inputs = map.embed(X)
    x = map.initial(inputs.shape[1], np.random.default_rng(0))
    steps = 1e-6 * np.eye(len(x))
    jacobian = [
        (map.forward(x + h, inputs)[0] - map.forward(x - h, inputs)[0]).ravel() / 2e-6
        for h in steps
    ]
    assert_allclose(map.gauss_newton(x, inputs), jacobian @ np.transpose(jacobian), atol=1e-6)


@pytest.mark.filterwarnings("ignore::itlrs.DivergenceWarning")
@pytest.mark.parametrize(
    ("optimizer", "criterion", "sigma", "batches"),
    list(every_pair(list(OPTIMIZERS), CRITERIA, SIGMAS, SCHEMES)),
    ids=lambda value: value if isinstance(value, str) else name(value),
)
def test_every_pair_of_choices_learns_and_repeats(optimizer, criterion, sigma, batches):
    if hasattr(criterion, "sigma"):
        criterion = replace(criterion, sigma=sigma)
    y = targets(criterion)
    if batches and batches.selection == "keep_rare":
        y = LABELS
    map = maps.MLP((3,), 1 if criterion.takes == "errors" and y is LABELS else 2)
    options = {"optimizer": optimizer, "batches": batches, "max_iter": 8, "random_state": 0}
    result, again = (train(map, criterion, X, y, track=True, **options) for _ in range(2))
    assert_array_equal(result.transform(X), again.transform(X))
    assert np.isfinite(result.transform(X)).all()

    # Whatever follows, the first step on the first surface goes downhill.
    loss = criterion.bind(Batch(X, np.reshape(y, (60, -1)), LABELS.astype(np.uintp)))
    if (
        batches is None
        and optimizer not in ("rprop", "adam")
        and not isinstance(criterion, criteria.InfoMax)
    ):
        first, second = result.history[:2]
        before, after = (
            loss(map.forward(each.parameters, X)[0], first.sigma)[0] for each in (first, second)
        )
        assert after < before + criterion.tolerated_rise(before, Batch(X))
    assert not np.array_equal(result.history[0].parameters, result.history[-1].parameters)


@pytest.mark.parametrize("optimizer", OPTIMIZERS)
@pytest.mark.parametrize(
    "criterion", [criteria.MinErrorEntropy(), criteria.MinSquaredError()], ids=name
)
def test_defaults_fit_a_line_in_any_units(optimizer, criterion):
    inputs = X * [1e-3, 1, 1e3] + 1e4
    y = X @ [1, -2, 0.5] + 3 + 0.1 * np.random.default_rng(1).normal(size=60)
    result = train(maps.Linear(), criterion, inputs, y, optimizer=optimizer, random_state=0)
    assert np.sqrt(np.mean((result.transform(inputs)[:, 0] - y) ** 2)) < 0.13


@pytest.mark.parametrize("criterion", CRITERIA, ids=name)
def test_defaults_converge(criterion):
    map = maps.Orthonormal(2) if "Min" in name(criterion) else maps.Linear(2, output="tanh")
    assert train(map, criterion, X, targets(criterion), random_state=0).converged


@pytest.mark.parametrize("kind", ["cs", "ed", "shannon"])
def test_information_finds_what_correlation_cannot(kind):
    rng = np.random.default_rng(0)
    inputs = rng.uniform(-1, 1, (400, 4))
    for criterion, y in [
        (criteria.MaxQMI, inputs[:, 2] ** 2),
        (criteria.MaxClassQMI, abs(inputs[:, 2]) > 0.5),
    ]:
        result = train(maps.Linear(), criterion(kind=kind), inputs, y, n_init=4, random_state=0)
        assert abs(np.corrcoef(result.transform(inputs)[:, 0], inputs[:, 2])[0, 1]) > 0.99
    mixed = inputs[:, :2] @ [[0.8, 0.6], [-0.6, 0.8]]
    outputs = train(
        maps.Orthonormal(2), criteria.MinQMI(kind=kind), mixed, random_state=0
    ).transform(mixed)
    assert abs(np.corrcoef(outputs.T, inputs[:, :2].T)[:2, 2:]).max(axis=1).min() > 0.99


@pytest.mark.parametrize(
    "criterion", [criteria.MinErrorEntropy(), criteria.MaxCorrentropy()], ids=name
)
def test_gross_errors_are_ignored_and_the_bias_is_found(criterion):
    y = X @ [1, -2, 0.5] + 100 + 0.01 * np.random.default_rng(1).normal(size=60)
    y[:5] += [1e12, 50, 50, -70, 90]
    result = train(maps.Linear(), criterion, X, y, random_state=0)
    assert_allclose(result.transform(np.eye(3))[:, 0], [101, 98, 100.5], atol=0.02)


def test_a_time_delay_map_identifies_a_filter_from_random_batches():
    signal = np.random.default_rng(0).normal(size=300)
    y, map = np.convolve(signal, [1, -0.5, 0.25])[:300], maps.TimeDelay(maps.Linear(bias=False), 2)
    result = train(
        map, criteria.MinSquaredError(), signal, y, batches=Batches(20, count=10), random_state=0
    )
    assert_allclose(result.parameters, [1, -0.5, 0.25], atol=1e-3)
    assert_allclose(result.transform(signal)[2:, 0], y[2:], atol=1e-2)


def test_your_own_map_and_criterion():
    class Wave(maps.Map):
        def initial(self, n_features, generator):
            return generator.uniform(0.9, 1.1, n_features)

        def forward(self, parameters, inputs):
            phase = inputs @ parameters[:, None]
            return np.sin(phase), lambda gradient: (inputs.T @ (gradient * np.cos(phase)))[:, 0]

    @dataclass
    class LogCosh(criteria.Criterion):
        slip: float = 1
        takes = "errors"

        def bind(self, batch):
            def loss(outputs, sigma):
                errors = outputs - batch.targets
                return np.log(np.cosh(errors)).mean(), self.slip * np.tanh(errors) / len(errors)

            return loss

    y = np.sin(X @ [1.2, 0.8, 1])
    assert (
        itlrs.check_gradient(Wave(), LogCosh(), X, y)
        < 1e-6
        < 0.01
        < itlrs.check_gradient(Wave(), LogCosh(1.1), X, y)
    )
    for optimizer in ("lbfgs", "lmls"):
        assert_allclose(
            train(Wave(), LogCosh(), X, y, optimizer=optimizer).parameters, [1.2, 0.8, 1], atol=1e-3
        )


def fit(**options):
    return train(
        maps.MLP((8,), 2), criteria.MinErrorEntropy(sigma=0.3), X, Y, random_state=0, **options
    )


@pytest.mark.parametrize(
    ("options", "reason", "epochs"),
    [
        ({"max_iter": 3}, "epochs", 3),
        ({"batches": Batches(10, epochs=2, count=4)}, "epochs", 7),
        ({"goal": 0.3}, "goal", None),
        ({"max_time": 0}, "time", 0),
        ({"tol": 0.1}, "gradient", None),
        ({"callback": lambda epoch: epoch.number == 5}, "callback", 5),
        ({"validation": 0.3}, "validation", None),
    ],
)
def test_a_run_says_why_it_stopped(options, reason, epochs):
    result = fit(**options)
    assert result.stop_reason == reason
    assert epochs in (None, result.n_iter)
    assert f"after {result.n_iter} epochs" in result.message


def test_the_history_and_the_value():
    result = fit(optimizer="gd", max_iter=4)
    assert [epoch.pairs for epoch in result.history] == [0, 3600, 7200, 10_800, 14_400]
    assert result.value == pytest.approx(itlrs.renyi_entropy(result.transform(X) - Y, sigma=0.3))
    assert fit(initial=result.parameters, max_iter=0).value == pytest.approx(result.value)
    assert_array_equal(pickle.loads(pickle.dumps(result)).transform(X), result.transform(X))


def test_held_out_rows_choose_the_weights():
    result = fit(validation=(X[::2] + 0.3, Y[::2]), track=True)
    best = min(result.history, key=lambda epoch: epoch.validation)
    assert result.n_iter == best.number + 10
    assert_array_equal(result.parameters, best.parameters)


def test_annealing_runs_from_one_limit_to_the_other():
    criterion = criteria.MaxEntropy(sigma=Annealed())
    result = train(maps.MLP(), criterion, X, max_iter=40, track=True, random_state=0)
    first, last = (
        itlrs.kernel_range(result.map.forward(result.history[at].parameters, X)[0])
        for at in (0, -1)
    )
    assert_allclose([result.history[0].sigma, result.history[-1].sigma], [first.high, last.low])


def test_restarts_keep_the_best_for_any_number_of_jobs():
    starts = np.random.default_rng(0).normal(size=(3, 50))
    values = [fit(initial=start, max_iter=5).value for start in starts]
    assert fit(initial=starts, max_iter=5).value == min(values)
    options = {"n_init": 3, "max_iter": 5, "batches": Batches(20)}
    assert_array_equal(fit(n_jobs=2, **options).parameters, fit(**options).parameters)


@pytest.mark.parametrize("n_init", [1, 3])
def test_ctrl_c_carries_the_best_so_far(n_init):
    values = []

    def interrupt(epoch):
        values.append(epoch.value)
        if len(values) == 5 + 8 * (n_init - 1):
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt) as caught:
        fit(callback=interrupt, max_iter=7, n_init=n_init)
    result = caught.value.result
    assert itlrs.renyi_entropy(result.transform(X) - Y, sigma=0.3) == pytest.approx(min(values))


@pytest.mark.parametrize("max_iter", [5, 500])
@pytest.mark.parametrize("batches", [None, Batches(10)])
def test_a_diverging_run_says_so_and_stays_finite(max_iter, batches):
    options = {"optimizer": "gd", "learning_rate": 50, "max_iter": max_iter, "batches": batches}
    with pytest.warns(itlrs.DivergenceWarning, match="lower learning_rate"):
        result = train(maps.Linear(2), criteria.MinSquaredError(), X, Y, random_state=0, **options)
    assert result.stop_reason == "diverged"
    assert np.abs(result.transform(X)).max() < 100


def test_an_unbounded_entropy_diverges():
    with pytest.warns(itlrs.DivergenceWarning, match="bounded outputs"):
        result = train(maps.Linear(), criteria.MaxEntropy(), X, random_state=0)
    assert np.isfinite(result.parameters).all()


def test_progress_is_shown_only_on_request(capsys):
    fit(max_iter=3)
    assert capsys.readouterr() == ("", "")
    fit(max_iter=3, verbose=True)
    assert "3/3" in capsys.readouterr().err


def drawn(batches, labels=LABELS):
    data = Batch(np.arange(60.0)[:, None], labels=labels)
    return [
        batch.inputs[:, 0].astype(int) for batch in batches.draw(data, np.random.default_rng(0))
    ]


def test_each_selection():
    assert_array_equal(
        np.ravel(drawn(Batches(25, count=3, selection="sequential"))), np.arange(75) % 60
    )
    assert [len(set(rows)) for rows in drawn(Batches(8, growth=2))] == [8, 16, 32, 60]
    for rows in drawn(Batches(6, count=5, selection="representative")):
        assert_array_equal(rows // 10, range(6))
    for rows in drawn(Batches(20, count=5, selection="keep_rare")):
        assert (len(set(rows)), LABELS[rows].sum()) == (20, LABELS.sum())
    (rows,) = drawn(Batches(9, count=1, selection="keep_rare"), np.arange(60) % 3)
    assert_array_equal(np.bincount(rows % 3), 3)


def test_a_periodic_signal_needs_about_one_period():
    t = 2 * np.pi * np.arange(1000) / 50
    assert 8 <= itlrs.suggested_batch_size(np.sin(t) + np.sin(2 * t), random_state=0) <= 64


@pytest.mark.parametrize("sigma", [1.0, None])
def test_a_stream_gives_the_same_however_it_is_cut(sigma):
    signal = np.random.default_rng(0).normal(size=900)
    y, map = np.convolve(signal, [1, -0.5])[:900] + 2, maps.TimeDelay(maps.Linear(bias=False), 1)
    y += 0.01 * np.random.default_rng(1).normal(size=900)
    models = []
    for cuts in ([], [1, 2, 3, 50, 51, 700]):
        learner = itlrs.OnlineLearner(map, criteria.MinErrorEntropy(sigma=sigma), random_state=0)
        for chunk in np.split(np.arange(900), cuts):
            model = learner.update(signal[chunk], y[chunk])
        models.append([*model.parameters, *model.offset])
    assert_array_equal(*models)
    assert_allclose(models[0], [1, -0.5, 2], atol=0.02)


def test_plots():
    result = fit(max_iter=5, track=True, validation=0.2)
    curves, tracks = (
        plot_learning_curves({"a": result}, against="pairs"),
        plot_weight_tracks(result),
    )
    assert list(curves.lines[0].get_xdata()) == [epoch.pairs for epoch in result.history]
    assert tracks.lines[0].get_ydata()[0] == result.history[0].parameters[1]
    with pytest.raises(ValueError, match="track=True"):
        plot_weight_tracks(fit(max_iter=1))
    pyplot.close("all")


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: fit(optimizer="sgd"), "choose from 'gd'"),
        (lambda: fit(initial=[1, 2]), "initial has 2, the map has 50"),
        (lambda: fit(validation=0.01), "holds out 1 of 60"),
        (lambda: fit(batches=32), "itlrs.Batches"),
        (lambda: fit(max_iter=1).transform(Y), "X has 2 columns"),
        (lambda: train(maps.MLP, criteria.MaxEntropy(), X), "map is"),
        (lambda: train(maps.MLP(), criteria.MaxQMI(), X), "y is None, but MaxQMI needs it"),
        (lambda: train(maps.MLP(), criteria.MaxQMI(), X, Y[1:]), "X has 60, y has 59"),
        (lambda: train(maps.MLP(), criteria.MaxQMI(sigma=-1), X, Y), "sigma is -1"),
        (lambda: train(maps.MLP(), criteria.MinErrorEntropy(), X, Y), "y has 2, the map has 1"),
        (lambda: train(maps.MLP(), criteria.MinQMI(), X), "set n_outputs"),
        (lambda: train(maps.TimeDelay(maps.MLP(), 59), criteria.MaxEntropy(), X), "at least 2"),
        (lambda: train(maps.Orthonormal(4), criteria.MaxEntropy(), X), "from 1 to 3"),
        (lambda: train(maps.MLP(2000), criteria.MaxEntropy(), X, optimizer="lm"), "use 'lbfgs'"),
    ],
)
def test_bad_arguments_are_named(call, message):
    with pytest.raises((ValueError, TypeError), match=message):
        call()
