"""Every measure as its plain formula on N×N matrices. It shares no code with the package.

Arguments are 2-D, `sigma` is a number or one for each column, and `weights` sum to 1. `xp` can
be rebound to torch, which makes the same formulas the autograd peer of the benchmarks.
"""

import math
from functools import reduce
from operator import mul

import numpy as np
import scipy.special

xp, special = np, scipy.special


def shares(x, weights=None):
    return xp.ones_like(x[:, 0]) / len(x) if weights is None else weights


def kernel(x, y, sigma):
    return xp.exp(-(((x[:, None] - y[None]) / (2 * sigma)) ** 2).sum(-1))


def height(x, sigma):
    return float(np.prod(np.full(x.shape[1], 1 / (math.sqrt(4 * math.pi) * np.asarray(sigma)))))


def same(labels):
    return xp.asarray(1.0 * (labels[:, None] == labels[None]))


def gauss_sums(points, width, at=None, weights=None, groups=None, self_pairs=True):
    gaps = ((points if at is None else at)[:, None] - points[None]) / width
    k = np.exp(-(gaps**2).sum(-1) / 2)
    if groups is not None:
        k = k * same(groups)
    if not self_pairs:
        np.fill_diagonal(k, 0)
    weights = np.ones(len(points)) if weights is None else weights
    return k @ weights, -np.einsum("ijd,ij,j...->i...d", gaps / width, k, weights)


def densities(k, p, self_pairs=True, among=None):
    seen = xp.ones_like(k) if among is None else among
    if not self_pairs:
        seen = seen * (1 - xp.eye(len(p)))
    return (k * seen) @ p / (seen @ p)


def log_power_mean(values, power, p):
    return p @ xp.log(values) if power == 0 else xp.log(p @ values**power) / power


def sample_potentials(x, sigma, weights=None, self_pairs=True, log=False):
    k, p = kernel(x, x, sigma), shares(x, weights)
    values = height(x, sigma) * (k @ p if self_pairs else densities(k, p, False))
    return xp.log(values) if log else values


def information_potential(x, sigma, weights=None, self_pairs=True):
    return shares(x, weights) @ sample_potentials(x, sigma, weights, self_pairs)


def renyi_entropy(x, sigma, weights=None, alpha=2, self_pairs=True):
    potentials = sample_potentials(x, sigma, weights, self_pairs)
    return -log_power_mean(potentials, alpha - 1, shares(x, weights))


def parzen_density(x, at, sigma, weights=None, log=False):
    narrow = sigma / math.sqrt(2)
    values = height(x, narrow) * kernel(at, x, narrow) @ shares(x, weights)
    return xp.log(values) if log else values


def quadratic(kernels, p, kind):
    means = [k @ p for k in kernels]
    joint = p @ reduce(mul, kernels) @ p
    marginal, cross = reduce(mul, [p @ v for v in means]), p @ reduce(mul, means)
    return xp.log(joint * marginal / cross**2) if kind == "cs" else joint + marginal - 2 * cross


def kernels(xs, sigma):
    return [kernel(x, x, s) for x, s in zip(xs, sigma, strict=True)]


def hsic(*xs, sigma, weights=None):
    return quadratic(kernels(xs, sigma), shares(xs[0], weights), "ed")


def qmi(*xs, sigma, weights=None, kind="cs"):
    value = quadratic(kernels(xs, sigma), shares(xs[0], weights), kind)
    return value if kind == "cs" else value * math.prod(map(height, xs, sigma))


def class_qmi(x, labels, sigma, weights=None, kind="cs"):
    value = quadratic([kernel(x, x, sigma), same(labels)], shares(x, weights), kind)
    return value if kind == "cs" else value * height(x, sigma)


def alignment(a, b, p):
    ab, aa, bb = (quadratic(pair, p, "ed") for pair in ([a, b], [a, a], [b, b]))
    return ab / xp.sqrt(aa * bb)


def normalized_qmi(x, y, sigma, weights=None):
    return alignment(*kernels((x, y), sigma), shares(x, weights))


def normalized_class_qmi(x, labels, sigma, weights=None):
    return alignment(kernel(x, x, sigma), same(labels), shares(x, weights))


def mutual_information(*xs, sigma, weights=None, alpha=1, self_pairs=True):
    ks, p = kernels(xs, sigma), shares(xs[0], weights)
    apart = reduce(mul, [densities(k, p, self_pairs) for k in ks])
    return log_power_mean(densities(reduce(mul, ks), p, self_pairs) / apart, alpha - 1, p)


def class_mutual_information(x, labels, sigma, weights=None, alpha=1, self_pairs=True):
    k, p = kernel(x, x, sigma), shares(x, weights)
    ratios = densities(k, p, self_pairs, same(labels)) / densities(k, p, self_pairs)
    return log_power_mean(ratios, alpha - 1, p)


def dependence_matrix(x, sigma, weights=None, kind="normalized"):
    pair = {"normalized": normalized_qmi, "shannon": mutual_information}.get(kind, qmi)
    options = {"kind": kind} if pair is qmi else {}
    sigma, columns = np.full(x.shape[1], sigma), range(x.shape[1])

    def entry(i, j):
        return pair(x[:, [i]], x[:, [j]], sigma=sigma[[i, j]], weights=weights, **options)

    return xp.stack([xp.stack([entry(i, j) for j in columns]) for i in columns])


def overlaps(x, y, sigma, weights):
    p, q = shares(x, weights[0]), shares(y, weights[1])
    return p @ kernel(x, x, sigma) @ p, q @ kernel(y, y, sigma) @ q, p @ kernel(x, y, sigma) @ q


def cross_potential(x, y, sigma, weights=(None, None)):
    return height(x, sigma) * shares(x, weights[0]) @ kernel(x, y, sigma) @ shares(y, weights[1])


def cs_divergence(x, y, sigma, weights=(None, None)):
    xx, yy, xy = overlaps(x, y, sigma, weights)
    return xp.log(xx * yy / xy**2)


def squared_mmd(x, y, sigma, weights=(None, None)):
    xx, yy, xy = overlaps(x, y, sigma, weights)
    return xx + yy - 2 * xy


def ed_divergence(x, y, sigma, weights=(None, None)):
    return height(x, sigma) * squared_mmd(x, y, sigma, weights)


def conditional_cs_divergence(x1, y1, x2, y2, sigma, weights=(None, None)):
    samples = [(x1, y1, shares(x1, weights[0])), (x2, y2, shares(x2, weights[1]))]

    def term(a, b):
        (xa, ya, p), (xb, yb, q) = samples[a], samples[b]
        k = kernel(xa, xb, sigma[0])
        own = k @ p if a == b else kernel(xa, xa, sigma[0]) @ p
        return xp.log(p @ ((k * kernel(ya, yb, sigma[1])) @ q / (own * (k @ q))))

    return term(0, 0) + term(1, 1) - term(0, 1) - term(1, 0)


def correntropy(x, y, sigma, weights=None):
    return height(x, sigma) * shares(x, weights) @ xp.exp(-(((x - y) / (2 * sigma)) ** 2).sum(1))


def centered_correntropy(x, y, sigma, weights=None):
    return correntropy(x, y, sigma, weights) - cross_potential(x, y, sigma, (weights, weights))


def correntropy_coefficient(x, y, sigma, weights=None):
    xy, xx, yy = (centered_correntropy(*pair, sigma, weights) for pair in ((x, y), (x, x), (y, y)))
    return xy / xp.sqrt(xx * yy)


def integrated_squared_error(x, sigma, weights=None, box=(-1.0, 1.0), region="box"):
    def inside(centres, s):
        return (special.ndtr((box[1] - centres) / s) - special.ndtr((box[0] - centres) / s)).prod(
            -1
        )

    p, k, volume = shares(x, weights), kernel(x, x, sigma), (box[1] - box[0]) ** x.shape[1]
    if region == "box":
        k = k * inside((x[:, None] + x[None]) / 2, sigma / math.sqrt(2))
    return height(x, sigma) * (p @ k @ p) + (1 - 2 * p @ inside(x, sigma)) / volume


def spectral_entropy(k, p, alpha):
    if alpha == 2:
        return -xp.log(p @ (k * k) @ p)
    values = np.linalg.eigvalsh(k * np.sqrt(np.outer(p, p)))
    values = values[values > 1e-15]
    return -log_power_mean(values, alpha - 1, values)


def matrix_entropy(x, sigma, weights=None, alpha=2):
    return spectral_entropy(kernel(x, x, sigma), shares(x, weights), alpha)


def matrix_mutual_information(*xs, sigma, weights=None, alpha=2):
    ks, p = kernels(xs, sigma), shares(xs[0], weights)
    apart = sum(spectral_entropy(k, p, alpha) for k in ks)
    return apart - spectral_entropy(reduce(mul, ks), p, alpha)


def scale_invariant_entropy(x, sigma, weights=None, alpha=2):
    p = shares(x, weights)
    variance = (p @ (x - p @ x) ** 2).mean()
    return renyi_entropy(x / xp.sqrt(variance), sigma, weights, alpha)


def equal_rows(x):
    return xp.asarray(1.0 * (x[:, None] == x[None]).all(-1), dtype=x.dtype)


def relative_entropy(x, sigma, weights=None):
    p = shares(x, weights)
    return xp.log(p @ kernel(x, x, sigma) @ p) / xp.log(p @ equal_rows(x) @ p)


def relative_qmi(*xs, sigma, weights=None, kind="cs"):
    p = shares(xs[0], weights)
    return quadratic(kernels(xs, sigma), p, kind) / quadratic(list(map(equal_rows, xs)), p, kind)
