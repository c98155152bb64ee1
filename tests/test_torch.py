"""The measures on tensors: the NumPy interface's values, and right gradients in every mode."""

import itlrs
import numpy as np
import pytest
from cases import CASES
from itlrs.measures.differentiable import DEFINITIONS

torch = pytest.importorskip("torch")
on_tensors = pytest.importorskip("itlrs.torch")
operator = pytest.importorskip("itlrs.torch.operator")

pytestmark = pytest.mark.filterwarnings("ignore:::torch")


def tensors(arrays, dtype=torch.float64):
    return [torch.tensor(array, dtype=dtype, requires_grad=True) for array in arrays]


def call(case, data, **options):
    args, kwargs = case.arguments(list(data), **options)
    return getattr(on_tensors, case.name)(*args, **kwargs)


def test_every_measure_is_there():
    names = {measure.__name__ for measure in DEFINITIONS}
    assert names == {case.name for case in CASES} <= set(on_tensors.__all__)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("sigma", [0.4, None])
def test_values_and_gradients_are_numpys(case, dtype, sigma):
    data = [table.astype(dtype) for table in case.data()]
    weights = case.weights(data, np.random.default_rng(0).random)
    exact, slopes = case.both(data, sigma=sigma, weights=weights)
    inputs = tensors(data, None)
    value = call(case, inputs, sigma=sigma, weights=weights)
    assert value.dtype == inputs[0].dtype
    np.testing.assert_array_equal(value.detach(), np.asarray(exact, dtype))
    for found, slope in zip(torch.autograd.grad(value.sum(), inputs), slopes, strict=True):
        np.testing.assert_array_equal(found, slope.astype(dtype))


@pytest.mark.parametrize("sigma", [0.5, [0.4, 0.7]], ids=["one size", "one for each column"])
def test_gradcheck(case, sigma):
    def function(size, *data):
        return call(case, data, sigma=size)

    assert torch.autograd.gradcheck(function, tensors([sigma, *case.data(n=8)]), atol=1e-7)


@pytest.mark.parametrize(
    "arrange",
    [lambda s: s, lambda s: s[:2], lambda s: s[0], lambda s: [None, s[1:]], lambda s: [s[0], 0.5]],
)
def test_gradcheck_of_sizes_however_arranged(arrange):
    x, y = np.split(np.random.default_rng(0).normal(size=(20, 3)) + 1e6, [1], axis=1)

    def function(sizes):
        return on_tensors.qmi(x, Y=y, sigma=arrange(sizes), kind="ed")

    assert torch.autograd.gradcheck(function, tensors([[0.4, 0.5, 0.7]]))


def test_opcheck(case, monkeypatch):
    calls = []
    monkeypatch.setattr(on_tensors.functional, "evaluate", lambda *args: calls.append(args))
    call(case, tensors(case.data(n=8), torch.float32), sigma=tensors([0.5])[0])
    ((request, inputs),) = calls
    wanted = [at for at, tensor in enumerate(inputs) if tensor.requires_grad]
    results = torch.library.opcheck(operator.measure, (request, inputs, wanted))
    value, *ready = operator.measure(request, inputs, wanted)
    if not ready:
        plain = [tensor.detach() for tensor in inputs]
        results |= torch.library.opcheck(
            operator.pullback, (request, plain, wanted, value.detach())
        )
    assert set(results.values()) == {"SUCCESS"}


@pytest.fixture
def batch():
    torch.manual_seed(0)
    return torch.randn(32, 3, requires_grad=True), torch.randn(32, 3), torch.arange(32) % 3


LOSSES = [name for name in on_tensors.__all__ if name.endswith("Loss")]


def applied(loss, x, y, labels):
    return loss(x, labels if isinstance(loss, on_tensors.ClassMILoss) else y)


@pytest.mark.parametrize("backend", ["aot_eager", "inductor"])
def test_one_compiled_graph_serves_every_loss_and_size(backend, batch):
    modules = [getattr(on_tensors, name)(0.8) for name in LOSSES]

    def total(x, y, labels, sigma):
        extra = on_tensors.parzen_density(x, y, sigma=sigma, log=True).square().mean()
        return extra + on_tensors.hsic(x, y) + sum(applied(m, x * 2, y, labels) for m in modules)

    torch.compiler.reset()
    compiled = torch.compile(total, backend=backend, fullgraph=True)
    for sigma in np.linspace(0.5, 1, 12).tolist():  # more than it would recompile for
        found, exact = (each(*batch, sigma) for each in (compiled, total))
        torch.testing.assert_close(found, exact)
        torch.testing.assert_close(*(torch.autograd.grad(v, batch[0]) for v in (found, exact)))


def test_the_losses_have_their_signs(batch):
    x, y, labels = (tensor.detach() for tensor in batch)
    exact = {
        "ClassMILoss": -itlrs.class_mutual_information(x, labels, sigma=0.8),
        "CorrentropyLoss": 1 - np.exp(-((x - y).numpy() ** 2) / (4 * 0.8**2)).mean(),
        "CSDivergenceLoss": itlrs.cs_divergence(x, y, sigma=0.8),
        "ErrorEntropyLoss": itlrs.renyi_entropy(x - y, sigma=0.8),
        "HSICLoss": itlrs.hsic(x, y, sigma=0.8),
        "MMDLoss": itlrs.squared_mmd(x, y, sigma=0.8),
        "QMILoss": -itlrs.qmi(x, y, sigma=0.8),
    }
    found = {name: applied(getattr(on_tensors, name)(0.8), x, y, labels).item() for name in LOSSES}
    assert found == pytest.approx(exact, rel=1e-5)
    assert on_tensors.QMILoss(0.8, maximize=False)(x, y) == -found["QMILoss"]


@pytest.mark.parametrize("name", LOSSES)
def test_a_kernel_size_can_be_learned(name, batch):
    loss = getattr(on_tensors, name)(torch.nn.Parameter(torch.tensor(0.8)))
    applied(loss, *batch).backward()
    (sigma,) = loss.parameters()
    above, below = (applied(type(loss)(size), *batch).item() for size in (0.81, 0.79))
    assert sigma.grad.item() == pytest.approx((above - below) / 0.02, rel=0.01)


@pytest.mark.parametrize("half", [torch.float16, torch.bfloat16])
def test_half_precision_and_autocast(half, batch):
    x, y, _ = batch
    layer = torch.nn.Linear(3, 3)
    with torch.autocast("cpu", half):
        output = layer(x)
        value = on_tensors.cs_divergence(output, y)
    assert (output.dtype, value.dtype) == (half, torch.float32)
    assert value == on_tensors.cs_divergence(output.float(), y)
    value.backward()
    assert layer.weight.grad.abs().min() > 0


def test_no_gradient_is_computed_unless_needed(batch, monkeypatch):
    def sums(self, *args):
        fields.append(args[5])
        return original(self, *args)

    fields, original = [], itlrs.sums.Solver.sums
    monkeypatch.setattr(itlrs.sums.Solver, "sums", sums)
    for mode in torch.no_grad, torch.inference_mode:
        with mode():
            assert not on_tensors.hsic(*batch[:2]).requires_grad
    assert fields == [False] * 6


def test_torchs_threads_are_used(batch, monkeypatch):
    seen, original = set(), itlrs.sums.runtime
    monkeypatch.setattr(itlrs.sums, "runtime", lambda: seen.add(original().threads) or original())
    monkeypatch.setattr(torch, "get_num_threads", lambda: 7)
    on_tensors.hsic(*batch[:2])
    assert seen == {7} != {itlrs.runtime().threads}


@pytest.mark.parametrize("name", ["renyi_entropy", "sample_potentials"])
def test_a_second_derivative_is_refused(name, batch):
    x = batch[0]
    total = getattr(on_tensors, name)(x).sum() + x.square().sum()
    (gradient,) = torch.autograd.grad(total, x, create_graph=True)
    with pytest.raises(RuntimeError, match="no second derivative"):
        gradient.square().sum().backward()


def test_mistakes_are_named(batch):
    x, y, _ = batch
    with pytest.raises(ValueError, match="no gradient for weights"):
        on_tensors.renyi_entropy(y, weights=x[:, 0].abs())
    with pytest.raises(ValueError, match=r"X\[0, 0\] is nan"):
        on_tensors.renyi_entropy(x * torch.nan)
    with pytest.raises(TypeError, match="hsic takes X, Y"):
        on_tensors.hsic(x)
    with pytest.raises(ValueError, match=r"\(32, 3\), but target \(32,\)"):
        on_tensors.ErrorEntropyLoss()(x, y[:, 0])


def test_results_stay_on_the_device(batch):
    from torch._subclasses import FakeTensorMode

    with FakeTensorMode():
        x = torch.empty(8, 2, device="meta")
        value, gradient = operator.measure("('renyi_entropy', 1, {})", [x], [0])
    assert value.device == gradient.device == x.device
    assert operator._like(np.ones(3), torch.float32, torch.empty(1, device="meta")).is_meta


AWKWARD = {
    "duplicate rows": lambda table, at: np.repeat(table[:5], len(table) // 5, axis=0),
    "collapsed": lambda table, at: table * 0 + 3,
    "nearly collapsed": lambda table, at: table * 1e-20,
    "far apart": lambda table, at: table + 1e4 * at,
    "scattered": lambda table, at: table * 1e4,
}


@pytest.mark.filterwarnings("ignore::itlrs.SaturationWarning")
@pytest.mark.parametrize("sigma", [0.5, None])
@pytest.mark.parametrize("m", [2, 16])
@pytest.mark.parametrize("kind", AWKWARD)
@pytest.mark.parametrize("name", LOSSES)
def test_gradients_stay_finite(name, kind, m, sigma):
    draws = np.random.default_rng(0).normal(size=(2, 40, m))
    x, y = tensors([AWKWARD[kind](table, at) for at, table in enumerate(draws)], torch.float32)
    loss = getattr(on_tensors, name)(*[sigma] * bool(sigma))
    for labels in torch.arange(40) % 2, torch.zeros(40), torch.arange(40):
        value = applied(loss, x, y, labels)
        assert value.isfinite()
        assert torch.autograd.grad(value, x)[0].isfinite().all()


def entropy_of_a_batch(rows):
    return on_tensors.renyi_entropy(torch.stack(rows), method="direct")


@pytest.mark.filterwarnings("ignore:.*(fork|worker processes)")
def test_inside_and_beside_loader_workers():
    rows = list(torch.randn(6000, 4))
    exact = entropy_of_a_batch(rows[:3000])
    options = {"num_workers": 2, "collate_fn": entropy_of_a_batch, "timeout": 60}
    first, _ = torch.utils.data.DataLoader(rows, 3000, **options)
    assert first == exact == entropy_of_a_batch(rows[:3000])
