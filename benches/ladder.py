"""Chapter 4's steps from the plain formula to vector code, in Python as they were in MATLAB."""

import math

import numpy as np
from peers import normalised


def baseline(X, sigma):
    """(4-1): everything inside the double loop."""
    n, m = X.shape
    potential, forces = 0.0, np.zeros_like(X)
    for i in range(n):
        for j in range(n):
            gap = X[i] - X[j]
            kernel = math.exp(-(gap @ gap) / (4 * sigma**2)) / (4 * math.pi * sigma**2) ** (m / 2)
            potential += kernel / n**2
            forces[i] -= kernel * gap / (n**2 * sigma**2)
    return potential, forces


def factorised(X, sigma):
    """(4-3): constants are hoisted, and the data is scaled once."""
    y, total, field = X / (2 * sigma), 0.0, np.zeros_like(X)
    for here, pull in zip(y, field, strict=True):
        for other in y:
            gap = other - here
            kernel = math.exp(-(gap @ gap))
            total += kernel
            pull += kernel * gap
    return normalised(total, field, sigma)


def symmetric(X, sigma):
    """(4-4): each pair once."""
    y, total, field = X / (2 * sigma), len(X), np.zeros_like(X)
    for i, (here, pull) in enumerate(zip(y, field, strict=True)):
        for other, push in zip(y[:i], field, strict=False):
            gap = other - here
            kernel = math.exp(-(gap @ gap))
            total += 2 * kernel
            gap *= kernel
            pull += gap
            push -= gap
    return normalised(total, field, sigma)


def vectorised(X, sigma):
    """(4-5): the inner loop as array operations."""
    y, total, field = X / (2 * sigma), len(X), np.zeros_like(X)
    for i in range(1, len(y)):
        gaps = y[:i] - y[i]
        kernel = np.exp(-np.einsum("ij,ij->i", gaps, gaps))
        total += 2 * kernel.sum()
        field[i] += kernel @ gaps
        field[:i] -= kernel[:, None] * gaps
    return normalised(total, field, sigma)
