"""Forward and backward in float32, beside the dense formulas run eagerly and compiled."""

import math
import resource
import sys

import itlrs.torch
import torch
from timing import best_times


def gram(a, b, sigma):
    squares = (a * a).sum(1)[:, None] + (b * b).sum(1) - 2 * a @ b.T
    return torch.exp(squares * (-0.25 / sigma**2))


def dense_cs(x, y, sigma):
    xx, yy, xy = (gram(a, b, sigma).mean().log() for a, b in ((x, x), (y, y), (x, y)))
    return xx + yy - 2 * xy


def dense_hsic(x, y, sigma):
    a, b = gram(x, x, sigma), gram(y, y, sigma)
    rows_a, rows_b = a.mean(1), b.mean(1)
    return (a * b).mean() + rows_a.mean() * rows_b.mean() - 2 * (rows_a * rows_b).mean()


def dense_mmd(x, y, sigma):
    return gram(x, x, sigma).mean() + gram(y, y, sigma).mean() - 2 * gram(x, y, sigma).mean()


def dense_qmi(x, y, sigma):
    a, b = gram(x, x, sigma), gram(y, y, sigma)
    return -torch.log((a * b).mean() * a.mean() * b.mean() / (a.mean(1) * b.mean(1)).mean() ** 2)


def dense_class_mi(x, labels, sigma):
    kernel, same = gram(x, x, sigma), (labels[:, None] == labels).float()
    return -torch.log((kernel * same).sum(1) / same.mean(1) / kernel.sum(1)).mean()


DENSE = {
    "CSDivergenceLoss": dense_cs,
    "HSICLoss": dense_hsic,
    "MMDLoss": dense_mmd,
    "QMILoss": dense_qmi,
    "ClassMILoss": dense_class_mi,
    "ErrorEntropyLoss": lambda x, y, sigma: -gram(x - y, x - y, sigma).mean().log(),
    "CorrentropyLoss": lambda x, y, sigma: 1 - torch.exp((x - y) ** 2 * (-0.25 / sigma**2)).mean(),
}


def batches(n, m):
    torch.manual_seed(0)
    x = torch.randn(n, m)
    return x.requires_grad_(), (0.7 * x.detach() + torch.randn(n, m) + 0.2).requires_grad_()


def step(loss, x, y):
    return torch.autograd.grad(loss(x, y, sigma=math.sqrt(x.shape[1]) / 2), (x, y))


def compare(ours, dense, n, m):
    x, y = batches(n, m)
    torch.compiler.reset()
    losses = ours, dense, torch.compile(dense, dynamic=False)
    for found, exact in zip(step(ours, x, y), step(dense, x.double(), y.double()), strict=True):
        torch.testing.assert_close(found.double(), exact, rtol=0, atol=1e-3 * exact.abs().max())
    times = best_times(*(lambda loss=loss: step(loss, x, y) for loss in losses), budget=3)
    cells = " | ".join(f"{1e3 * time:.3g}" for time in times)
    print(f"| `{ours.__name__}` | {n:,} | {m} | {cells} | {min(times[1:]) / times[0]:.1f} |")


def peak_megabytes():
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024


PAIRS = (itlrs.torch.cs_divergence, dense_cs), (itlrs.torch.hsic, dense_hsic)

if __name__ == "__main__":
    if sys.argv[1:] == ["memory"]:
        large = batches(100_000, 16)
        before = peak_megabytes()
        for ours, _ in PAIRS:
            (seconds,) = best_times(lambda ours=ours: step(ours, *large), budget=0, rounds=1)
            print(f"{ours.__name__}: {seconds:.1f} s, {peak_megabytes() - before:.0f} MB so far")
    else:
        print("| Measure | N | M | itlrs, ms | Eager | Compiled | Ratio |")
        for shape in (64, 8), (256, 128), (1024, 512), (4096, 16), (4096, 2):
            for pair in PAIRS:
                compare(*pair, *shape)
