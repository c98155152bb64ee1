"""Every optimiser on plain functions, beside SciPy."""

import numpy as np
import pytest
from itlrs.optim import OPTIMIZERS, Optimizer
from itlrs.optim.surface import Point, Surface
from scipy.optimize import minimize, rosen, rosen_der

ROTATION = np.linalg.qr(np.random.default_rng(0).normal(size=(10, 10)))[0]
HESSIAN = ROTATION * np.geomspace(1, 100, 10) @ ROTATION.T
PROBLEMS = {
    "quadratic": (lambda x: ((x - 1) @ HESSIAN @ (x - 1) / 2, HESSIAN @ (x - 1)), np.zeros(10)),
    "rosenbrock": (lambda x: (rosen(x), rosen_der(x)), np.array([-1.2, 1.0])),
    "long rosenbrock": (lambda x: (rosen(x), rosen_der(x)), np.zeros(8)),
}
#: SciPy's counterpart of each.
PEERS = {"bfgs": "BFGS", "lbfgs": "BFGS", "cgf": "CG", "cgp": "CG", "cgb": "CG", "scg": "CG"}


class Counted(Surface):
    def __init__(self, function):
        self.function, self.calls = function, 0

    def evaluate(self, x):
        self.calls += 1
        return self.function(x)

    def gauss_newton(self, x):
        return HESSIAN


def solve(name, function, start, gradient_size):
    surface, optimizer = Counted(function), Optimizer(name)
    point = Point(surface, start)
    while point and np.abs(point.gradient).max() > gradient_size and surface.calls < 20_000:
        last, point = point, optimizer.step(point)
    return (point or last).x, surface.calls


@pytest.mark.parametrize("name", OPTIMIZERS)
@pytest.mark.parametrize("units", [1e-8, 1, 1e8])
def test_every_optimizer_solves_a_quadratic(name, units):
    if name.startswith("lm") and units != 1:
        pytest.skip("it takes its step from the curvature, which this surface gives in fixed units")
    function, start = PROBLEMS["quadratic"]
    x, _ = solve(name, lambda x: tuple(units * part for part in function(x)), start, 1e-4 * units)
    np.testing.assert_allclose(x, 1, atol=1e-3)


@pytest.mark.parametrize("problem", PROBLEMS)
@pytest.mark.parametrize("name", PEERS)
def test_as_good_as_scipy(name, problem):
    function, start = PROBLEMS[problem]
    theirs = minimize(function, start, jac=True, method=PEERS[name], options={"gtol": 1e-8})
    x, calls = solve(name, function, start, 1e-8)
    print(name, problem, calls, theirs.nfev)
    assert np.abs(x - 1).max() < 1e-7
    assert calls <= 2 * theirs.nfev


@pytest.mark.parametrize("name", [*PEERS, "oss", "gda", "gdx"])
def test_a_wall_of_infinity_is_backed_away_from(name):
    def walled(x):
        return (
            (-np.log(0.01 - x[0]) - 200 * x[0], 1 / (0.01 - x) - 200)
            if x[0] < 0.01
            else (np.inf, 0 * x)
        )

    assert solve(name, walled, np.zeros(1), 1e-3)[0][0] == pytest.approx(0.005, rel=1e-3)
