"""Every measure in each of its forms, with data to call it on. Most tests run over this table."""

from dataclasses import dataclass, field

import dense
import itlrs
import numpy as np

#: For each kind of signature: which of two samples each argument belongs to, and whether there
#: is one kernel size for each variable.
SIGNATURES = {
    "one": ((0,), False),
    "labels": ((0,), False),
    "at": ((0, 1), False),
    "paired": ((0, 0), False),
    "two": ((0, 0), True),
    "three": ((0, 0, 0), True),
    "samples": ((0, 1), False),
    "conditional": ((0, 0, 1, 1), True),
}


@dataclass(frozen=True)
class Case:
    name: str
    signature: str
    options: dict = field(default_factory=dict)

    def __str__(self):
        return "-".join([self.name, self.signature, *(f"{k}={v}" for k, v in self.options.items())])

    @property
    def measure(self):
        return getattr(itlrs, self.name)

    @property
    def two_weights(self):
        return self.signature in ("samples", "conditional")

    @property
    def has_units(self):
        """Whether the value is a density or its power, as against a logarithm or a ratio."""
        dense_units = ("potential", "density", "squared_error", "ed_div", "correntropy")
        named = any(part in self.name for part in dense_units) and "coefficient" not in self.name
        by_kind = self.options.get("kind") == "ed" and "relative" not in self.name
        return (named and not self.options.get("log")) or by_kind

    @property
    def is_signed(self):
        signed = ("entropy", "conditional", "centered", "coefficient", "matrix_mutual")
        named = any(part in self.name for part in signed)
        return named or bool(self.options.get("log")) or "self_pairs" in self.options

    def data(self, n=40, m=2, seed=0):
        """Dependent variables, of two sizes if there are two samples."""
        rng = np.random.default_rng(seed)
        common = [rng.normal(size=(size, m)) for size in (n, n - n // 4)]
        members, _ = SIGNATURES[self.signature]
        return [0.5 * (common[s] + rng.normal(size=common[s].shape)) + 0.1 * s for s in members]

    def weights(self, data, draw):
        shares = [(w := draw(len(table))) / w.sum() for table in (data[0], data[-1])]
        return tuple(shares) if self.two_weights else shares[0]

    def arguments(self, data, sigma=0.4, labels=None, **options):
        members, per_variable = SIGNATURES[self.signature]
        if per_variable and sigma is not None and not isinstance(sigma, str):
            sigma = [sigma] * members.count(0)
        if self.signature == "labels":
            data = [*data, np.arange(len(data[0])) % 4 % 3 if labels is None else labels]
        return data, {"sigma": sigma, **self.options, **options}

    def value(self, data, **options):
        args, kwargs = self.arguments(data, **options)
        return self.measure(*args, **kwargs)

    def both(self, data, **options):
        """The value, and a tuple of gradients."""
        args, kwargs = self.arguments(data, **options)
        return itlrs.value_and_grad(self.measure, *args, wrt=range(len(data)), **kwargs)

    def exact(self, data, **options):
        args, kwargs = self.arguments(data, **options)
        return getattr(dense, self.name)(*args, **kwargs)


def forms(name, signature, *options):
    return [Case(name, signature, each) for each in ({}, *options)]


ED, LOG, LEFT_OUT = {"kind": "ed"}, {"log": True}, {"self_pairs": False}
CASES = [
    *forms("information_potential", "one", LEFT_OUT),
    *forms("renyi_entropy", "one", {"alpha": 0.5}, {"alpha": 1}, {"alpha": 5, **LEFT_OUT}),
    *forms("sample_potentials", "one", {**LOG, **LEFT_OUT}),
    *forms("parzen_density", "at", LOG),
    *forms("qmi", "two", ED),
    *forms("qmi", "three", ED),
    *forms("hsic", "two"),
    *forms("class_qmi", "labels", ED),
    *forms("normalized_qmi", "two"),
    *forms("normalized_class_qmi", "labels"),
    *forms("mutual_information", "two", {"alpha": 2, **LEFT_OUT}),
    *forms("mutual_information", "three"),
    *forms("class_mutual_information", "labels", {"alpha": 2}, LEFT_OUT),
    *forms("dependence_matrix", "one", {"kind": "cs"}, {"kind": "shannon"}),
    *forms("cross_potential", "samples"),
    *forms("cs_divergence", "samples"),
    *forms("ed_divergence", "samples"),
    *forms("squared_mmd", "samples"),
    *forms("conditional_cs_divergence", "conditional"),
    *forms("correntropy", "paired"),
    *forms("centered_correntropy", "paired"),
    *forms("correntropy_coefficient", "paired"),
    *forms("integrated_squared_error", "one", {"region": "space"}),
    *forms("matrix_entropy", "one", {"alpha": 1}, {"alpha": 3}),
    *forms("matrix_mutual_information", "two", {"alpha": 1.01}),
    *forms("scale_invariant_entropy", "one", {"alpha": 1}),
    *forms("relative_entropy", "one"),
    *forms("relative_qmi", "two", ED),
]
