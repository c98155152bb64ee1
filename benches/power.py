"""The permutation tests' level on true nulls, and their power beside hyppo's."""

import warnings

import itlrs
import numpy as np
from hyppo.independence import Hsic
from hyppo.tools import SIMULATIONS
from joblib import Parallel, delayed

NULLS, TRIALS, PERMUTATIONS = 2000, 40, 199


def null_pvalue(test, seed):
    rng = np.random.default_rng(seed)
    x, y = rng.normal(size=(2, 100, 2))
    return test(x, y, random_state=rng).pvalue


def simulated_pvalues(name, m, seed):
    warnings.simplefilter("ignore")
    np.random.seed(seed)  # noqa: NPY002, since hyppo draws from the global generator
    simulation = SIMULATIONS[name]
    noisy = {"noise": True} if "noise" in simulation.__code__.co_varnames else {}
    x, y = (np.asarray(each, float) for each in simulation(100, m, **noisy))
    ours = itlrs.independence_test(x, y, random_state=seed)
    return ours.pvalue, Hsic().test(x, y, reps=PERMUTATIONS, auto=False).pvalue


def rejected(function, *arguments, count):
    pvalues = Parallel(-1)(delayed(function)(*arguments, seed) for seed in range(count))
    return np.mean(np.array(pvalues) <= 0.05, axis=0)


if __name__ == "__main__":
    for test in (itlrs.independence_test, itlrs.two_sample_test):
        print(
            f"{test.__name__} rejects {rejected(null_pvalue, test, count=NULLS):.1%} of true nulls"
        )
    for m in (1, 5):
        powers = {name: rejected(simulated_pvalues, name, m, count=TRIALS) for name in SIMULATIONS}
        for name, (ours, theirs) in {**powers, "mean": np.mean(list(powers.values()), 0)}.items():
            print(f"M={m} {name:<26} itlrs {ours:.3f}  hyppo {theirs:.3f}", flush=True)
