"""Agreement with other libraries, with quadrature, and with closed forms for Gaussian data."""

import itlrs
import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats
from sklearn.neighbors import KernelDensity
from statsmodels.nonparametric.kernel_density import KDEMultivariate

RNG = np.random.default_rng(0)
X, Y, WEIGHTS = RNG.normal(size=(150, 2)), RNG.normal(0.5, 1, (90, 2)), RNG.random(150)
SIGMA = 0.4


def close(value, bound=1e-12):
    return pytest.approx(value, rel=bound, abs=0)


def test_scikit_learn():
    def density(at, bandwidth, weights=None):
        model = KernelDensity(bandwidth=bandwidth, leaf_size=len(X)).fit(X, sample_weight=weights)
        return np.exp(model.score_samples(at))

    pair = np.sqrt(2) * SIGMA
    assert itlrs.information_potential(X, sigma=SIGMA) == close(density(X, pair).mean())
    assert itlrs.cross_potential(X, Y, sigma=SIGMA) == close(density(Y, pair).mean())
    weighted = np.average(density(X, pair, WEIGHTS), weights=WEIGHTS)
    assert itlrs.information_potential(X, sigma=SIGMA, weights=WEIGHTS) == close(weighted)
    assert_allclose(itlrs.parzen_density(X, Y, sigma=SIGMA), density(Y, SIGMA), rtol=1e-12)


def test_scipy():
    kde = stats.gaussian_kde(X[:, 0], SIGMA / X[:, 0].std(ddof=1))
    assert itlrs.information_potential(X[:, 0], sigma=SIGMA) == close(kde.integrate_kde(kde))
    silverman = stats.gaussian_kde(X.T, "silverman").covariance.diagonal() ** 0.5
    assert_allclose(itlrs.kernel_size(X, rule="silverman"), silverman, rtol=1e-12)


@pytest.mark.filterwarnings("ignore::FutureWarning")
def test_statsmodels():
    sigma = np.array([0.3, 0.8])
    density = KDEMultivariate(X, "cc", bw=np.sqrt(2) * sigma).pdf()
    assert itlrs.information_potential(X, sigma=sigma) == close(density.mean())
    likeliest = KDEMultivariate(X[:, 0], "c", bw="cv_ml").bw
    assert_allclose(itlrs.kernel_size(X[:, 0], rule="likelihood"), likeliest, rtol=0.01)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("count", [2, 3])
def test_hyppo(count):
    hyppo = pytest.importorskip("hyppo.d_variate", reason="hyppo comes with the bench extra")
    variables = [X, X[:, :1] ** 2, WEIGHTS[:, None]][:count]
    statistic = hyppo.dHsic(gamma=0.25).statistic(*(each / SIGMA for each in variables))
    height = (4 * np.pi * SIGMA**2) ** (-(count + 1) / 2)
    assert itlrs.qmi(*variables, sigma=SIGMA, kind="ed") == close(height * statistic, 1e-11)


def test_quadrature_of_the_parzen_densities():
    x, y = X[:, 0], X[:, 0] ** 2 / 2 + X[:, 1] / 2
    nodes, step = np.linspace(-9, 9, 181, retstep=True)
    px, py = (stats.norm.pdf(nodes[:, None], each, SIGMA) for each in (x, y))
    p, q = px @ py.T / len(x), np.outer(px.mean(1), py.mean(1))
    assert itlrs.qmi(x, y, sigma=SIGMA, kind="ed") == close(((p - q) ** 2).sum() * step**2)
    assert itlrs.qmi(x, y, sigma=SIGMA) == close(
        np.log((p**2).sum() * (q**2).sum() / (p * q).sum() ** 2)
    )
    assert itlrs.ed_divergence(x, y, sigma=SIGMA) == close(((px - py).mean(1) ** 2).sum() * step)


@pytest.mark.parametrize("n", [5, 150])
def test_quadrature_over_the_box(n):
    (nodes, weights), x = np.polynomial.legendre.leggauss(200), X[:n]
    px, py = (
        stats.norm.pdf(nodes[:, None], x[:, 0], 0.3),
        stats.norm.pdf(1 + 2 * nodes[:, None], x[:, 1], 0.5),
    )
    exact = 2 * weights @ (px @ py.T / n - 1 / 8) ** 2 @ weights
    assert itlrs.integrated_squared_error(x, box=[(-1, -1), (1, 3)], sigma=[0.3, 0.5]) == close(
        exact
    )


def test_closed_forms_for_gaussian_data():
    """Weights make an even mesh an exact Gaussian, which a kernel only widens."""
    axis, rho, s2 = np.linspace(-8, 8, 81), 0.6, SIGMA**2
    mesh = np.stack(np.meshgrid(axis, axis), -1).reshape(-1, 2)
    covariance = np.array([[1, rho], [rho, 1]])
    p = {"weights": stats.multivariate_normal.pdf(mesh, cov=covariance), "sigma": SIGMA}
    x, y, eye = *mesh.T, np.eye(2)

    def overlap(covariance):
        return np.linalg.det(2 * np.pi * (covariance + 2 * s2 * eye)) ** -0.5

    joint, marginal, cross = overlap(2 * covariance), overlap(2 * eye), overlap(covariance + eye)
    assert itlrs.information_potential(mesh, **p) == close(joint, 1e-9)
    assert itlrs.qmi(x, y, **p) == close(np.log(joint * marginal / cross**2), 1e-9)
    assert itlrs.qmi(x, y, kind="ed", **p) == close(joint + marginal - 2 * cross, 1e-9)
    assert itlrs.correntropy(x, y, **p) == close((4 * np.pi * (s2 + 1 - rho)) ** -0.5, 1e-9)

    def cross_entropy(covariance):
        blurred = covariance + 2 * s2 * np.eye(len(covariance))
        return (
            np.linalg.slogdet(2 * np.pi * blurred)[1]
            + np.trace(np.linalg.solve(blurred, covariance))
        ) / 2

    assert itlrs.renyi_entropy(x, alpha=1, **p) == close(cross_entropy(eye[:1, :1]), 1e-9)
    information = cross_entropy(eye) - cross_entropy(covariance)
    assert itlrs.mutual_information(x, y, **p) == close(information, 1e-9)
    blurred = 1 + 2 * s2
    third_order = np.log(2 * np.pi * blurred) / 2 + np.log(1 + 2 / blurred) / 4
    assert itlrs.renyi_entropy(x, alpha=3, **p) == close(third_order, 1e-9)
    p["weights"] = (p["weights"],) * 2
    assert itlrs.cs_divergence(x, y + 3, **p) == close(9 / (2 + 2 * s2), 1e-9)
