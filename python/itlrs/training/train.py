"""`train`: the public edge of the loop, with its restarts."""

import functools
import math
import time
import warnings
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
import threadpoolctl
from numpy.typing import ArrayLike

from itlrs.batches import Batch, Batches
from itlrs.criteria import Criterion
from itlrs.inputs import Array, Seed, as_count, as_generator, as_number, as_samples, require_same
from itlrs.maps import Map
from itlrs.training.problem import Problem, Scaling, as_batch
from itlrs.training.result import Epoch, Trained
from itlrs.training.run import Plan, Run

DEFAULT_EPOCHS = 500
#: Runs on batches are valued on at most this many rows.
JUDGED_ROWS = 5000


class DivergenceWarning(RuntimeWarning):
    """A run diverged. Its result holds the best finite weights that it had."""


def train(
    map: Map,
    criterion: Criterion,
    X: ArrayLike,
    y: ArrayLike | None = None,
    *,
    weights: ArrayLike | None = None,
    optimizer: str = "lbfgs",
    learning_rate: float | None = None,
    batches: Batches | None = None,
    max_iter: int | None = None,
    tol: float = 1e-4,
    goal: float | None = None,
    max_time: float | None = None,
    validation: float | tuple[Any, ...] | None = None,
    n_iter_no_change: int = 10,
    initial: ArrayLike | None = None,
    n_init: int = 1,
    standardize: bool = True,
    callback: Callable[[Epoch], object] | None = None,
    track: bool = False,
    verbose: bool = False,
    n_jobs: int | None = None,
    random_state: Seed = None,
) -> Trained:
    """Finds the weights of `map` that minimise `criterion`.

    Parameters
    ----------
    map : Map
        From `itlrs.maps`, or your own.
    criterion : Criterion
        From `itlrs.criteria`, or your own. It carries the kernel size or its rule.
    X : array-like of shape (n_samples,) or (n_samples, n_features)
    y : array-like, optional
        Targets or labels, if the criterion takes them.
    weights : array-like of shape (n_samples,), optional
    optimizer : str
        "gd", "gdm", "gda", "gdx", "rprop", "adam", "cgf", "cgp", "cgb", "scg", "oss", "bfgs",
        "lbfgs", "lm", "lmsc" or "lmls".
    learning_rate : float, optional
        For the first six. By default the "gd" family scales it to the gradients so far.
    batches : Batches, optional
        By default every epoch sees all rows.
    max_iter : int, optional
        The most epochs. By default 500, or as many as a stated count of batches has.
    tol : float
        Stop when the gradient falls to this share of its largest, or 30 epochs gain less than this
        share of what all have gained.
    goal : float, optional
        Stop when the criterion is this low.
    max_time : float, optional
        Stop after this many seconds, over all restarts.
    validation : float or tuple, optional
        A share of the rows to hold out at random, or ``(X, y)`` or ``(X,)``. The result then has
        the weights that did best there.
    n_iter_no_change : int
        Stop after this many epochs with no improvement on the held-out rows.
    initial : array-like of shape (n_parameters,) or (n_starts, n_parameters), optional
        Where to start. Any of the `n_init` starts that it does not give are random.
    n_init : int
        The number of starts. Their results are ranked on one surface: the same rows, held-out
        if there are any, at the median of their kernel sizes.
    standardize : bool
        Whether to optimise on standardised inputs, as far as the map can absorb that. Parameters
        that are passed in and out always apply to `X` as it is.
    callback : callable, optional
        Called with each `Epoch`. A true result stops the run.
    track : bool
        Whether the history keeps each epoch's parameters.
    verbose : bool
        Whether to show a progress bar.
    n_jobs : int, optional
        The number of joblib workers for the starts.
    random_state : int or Generator, optional
        A seed fixes the result, for any `n_jobs`.

    Raises
    ------
    KeyboardInterrupt
        On Ctrl-C. Its attribute `result` holds the best `Trained` so far, if there is one.

    Examples
    --------
    >>> from itlrs import criteria, maps
    >>> X = np.random.default_rng(0).normal(size=(200, 2))
    >>> result = itlrs.train(maps.Linear(), criteria.MinErrorEntropy(), X, X @ [2, -1] + 5)
    >>> result.transform([[1, 1]]).round(3)
    array([[6.]])
    """
    generator = as_generator(random_state)
    if not isinstance(batches, Batches | None):
        raise TypeError(f"batches is {batches!r}; pass one such as itlrs.Batches(100)")
    by_labels = batches is not None and batches.selection == "keep_rare"
    data = as_batch(map, criterion, X, y, weights, by_labels)
    data, held_out = _split(map, criterion, data, validation, generator)
    scaling = Scaling.of(map, data.inputs, standardize)
    judged = data = scaling.applied(data)
    if batches is not None and len(data.inputs) > JUDGED_ROWS:
        judged = next(
            Batches(JUDGED_ROWS, selection="keep_rare" if by_labels else "random").draw(
                data, generator
            )
        )
    if max_iter is None:
        counted = batches is not None and batches.count and batches.count * batches.epochs
        max_iter = counted or DEFAULT_EPOCHS
    plan = Plan(
        map,
        criterion,
        data,
        held_out and scaling.applied(held_out),
        judged,
        scaling,
        1 if np.ndim(X) == 1 else np.shape(X)[1],
        optimizer,
        learning_rate,
        batches,
        as_count(max_iter, "max_iter", 0),
        as_number(tol, "tol", 0),
        -math.inf if goal is None else as_number(goal, "goal", -math.inf),
        math.inf if max_time is None else time.time() + as_number(max_time, "max_time", 0),
        as_count(n_iter_no_change, "n_iter_no_change"),
        track,
    )
    starts = _starts(plan, initial, as_count(n_init, "n_init"), generator)

    results: list[Trained] = []
    try:
        for result in _runs(plan, starts, generator, callback, verbose, n_jobs):
            results.append(result)
    except KeyboardInterrupt as interrupt:
        results += filter(None, [getattr(interrupt, "result", None)])
        interrupt.result = _best(plan, results) if results else None  # type: ignore[attr-defined]
        raise
    best = _best(plan, results)
    if best.stop_reason == "diverged":
        warnings.warn(best.message, DivergenceWarning, stacklevel=2)
    return best


def _split(
    map: Map,
    criterion: Criterion,
    data: Batch,
    validation: float | tuple[Any, ...] | None,
    generator: np.random.Generator,
) -> tuple[Batch, Batch | None]:
    if validation is None:
        return data, None
    if isinstance(validation, tuple | list):
        as_count(len(validation), "the length of validation")
        held_out = as_batch(map, criterion, validation[0], (*validation, None)[1])
        require_same("columns", X=data.inputs.shape[1], validation=held_out.inputs.shape[1])
        return data, held_out
    n = len(data.inputs)
    count = round(n * as_number(validation, "validation", 0, 1))
    if not 2 <= count <= n - 2:
        raise ValueError(
            f"validation={validation} holds out {count} of {n} samples; each part needs 2"
        )
    is_held = generator.permutation(n) < count
    return data.take(np.flatnonzero(~is_held)), data.take(np.flatnonzero(is_held))


def _starts(
    plan: Plan, initial: ArrayLike | None, n_init: int, generator: np.random.Generator
) -> list[Array]:
    starts = [plan.map.initial(plan.data.inputs.shape[1], generator) for _ in range(n_init)]
    if initial is None:
        return starts
    given, _ = as_samples(initial, "initial")
    given = given.T if np.ndim(initial) == 1 else given
    require_same("parameters", initial=given.shape[1], **{"the map": len(starts[0])})
    return [plan.scaling.inward(plan.map, start) for start in given] + starts[len(given) :]


def _runs(
    plan: Plan,
    starts: Sequence[Array],
    generator: np.random.Generator,
    callback: Callable[[Epoch], object] | None,
    verbose: bool,
    n_jobs: int | None,
) -> Iterator[Trained]:
    seeds = generator.integers(2**63, size=len(starts))
    jobs = [
        (plan, start, seed, callback, verbose) for start, seed in zip(starts, seeds, strict=True)
    ]
    if len(jobs) == 1:
        return (_run(*job) for job in jobs)
    from joblib import Parallel, delayed

    results: Iterator[Trained] = Parallel(n_jobs, return_as="generator")(
        delayed(_run)(*job) for job in jobs
    )
    return results


def _run(
    plan: Plan, start: Array, seed: int, callback: Callable[[Epoch], object] | None, verbose: bool
) -> Trained:
    bar = None
    if verbose:
        from tqdm.auto import tqdm

        bar = tqdm(total=plan.max_iter, unit="epoch", desc=type(plan.criterion).__name__)

    def watch(epoch: Epoch) -> object:
        if bar is not None:
            bar.set_postfix(value=epoch.value, refresh=False)
            bar.update(epoch.number - bar.n)
        return callback and callback(epoch)

    # Overflow shows as an infinite value, which the run handles.
    with single_threaded_blas(), np.errstate(all="ignore"):
        run = Run(plan, start, np.random.default_rng(seed))
        try:
            return run.result(run.until_stopped(watch if verbose else callback))
        except KeyboardInterrupt as interrupt:
            interrupt.result = run.result("interrupted")  # type: ignore[attr-defined]
            raise
        finally:
            if bar is not None:
                bar.close()


def single_threaded_blas() -> Any:
    """Between products, BLAS's threads spin on the cores that the sums need."""
    return _blas().limit(limits=1)


@functools.cache
def _blas() -> Any:
    return threadpoolctl.ThreadpoolController().select(user_api="blas")


def _best(plan: Plan, results: Sequence[Trained]) -> Trained:
    if len(results) == 1:
        return results[0]
    sigma = np.median([result.sigma for result in results], axis=0)
    surface = Problem(plan.map, plan.criterion).freeze(plan.held_out or plan.judged, sigma)

    def rank(result: Trained) -> tuple[bool, float]:
        value, _ = surface.evaluate(plan.scaling.inward(plan.map, result.parameters))
        return result.stop_reason == "diverged", value

    with single_threaded_blas(), np.errstate(all="ignore"):
        return min(results, key=rank)
