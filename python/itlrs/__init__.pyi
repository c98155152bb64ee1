from . import attractors, criteria, kernel_rules, maps
from .batches import Batches, suggested_batch_size
from .dimension.estimate import DimensionEstimate, intrinsic_dimension
from .hardware import Runtime, runtime, using
from .measures.correntropy import centered_correntropy, correntropy, correntropy_coefficient
from .measures.curves import Curves, entropy_curves, qmi_curves
from .measures.dependence import (
    class_mutual_information,
    class_qmi,
    hsic,
    mutual_information,
    normalized_class_qmi,
    normalized_qmi,
    qmi,
)
from .measures.differentiable import value_and_grad
from .measures.divergence import (
    conditional_cs_divergence,
    cross_potential,
    cs_divergence,
    ed_divergence,
    squared_mmd,
)
from .measures.entropy import (
    information_potential,
    parzen_density,
    potential_and_forces,
    renyi_entropy,
    sample_potentials,
)
from .measures.kernel_size import kernel_size
from .measures.limits import (
    Limits,
    compensated_kernel_size,
    entropy_limits,
    equivalent_kernel_size,
    kernel_range,
    qmi_limit,
    relative_entropy,
    relative_qmi,
    scale_invariant_entropy,
    translated_entropy,
)
from .measures.matrix import matrix_entropy, matrix_mutual_information
from .measures.pairwise import dependence_matrix
from .measures.parzen import SaturationWarning
from .measures.significance import PermutationResult, independence_test, two_sample_test
from .measures.uniformity import integrated_squared_error
from .sums import GaussSums, chosen_method, gauss_sums
from .training.online import OnlineLearner
from .training.problem import check_gradient
from .training.result import Epoch, Model, Trained
from .training.train import DivergenceWarning, train

__all__ = [
    "Batches",
    "Curves",
    "DimensionEstimate",
    "DivergenceWarning",
    "Epoch",
    "GaussSums",
    "Limits",
    "Model",
    "OnlineLearner",
    "PermutationResult",
    "Runtime",
    "SaturationWarning",
    "Trained",
    "attractors",
    "centered_correntropy",
    "check_gradient",
    "chosen_method",
    "class_mutual_information",
    "class_qmi",
    "compensated_kernel_size",
    "conditional_cs_divergence",
    "correntropy",
    "correntropy_coefficient",
    "criteria",
    "cross_potential",
    "cs_divergence",
    "dependence_matrix",
    "ed_divergence",
    "entropy_curves",
    "entropy_limits",
    "equivalent_kernel_size",
    "gauss_sums",
    "hsic",
    "independence_test",
    "information_potential",
    "integrated_squared_error",
    "intrinsic_dimension",
    "kernel_range",
    "kernel_rules",
    "kernel_size",
    "maps",
    "matrix_entropy",
    "matrix_mutual_information",
    "mutual_information",
    "normalized_class_qmi",
    "normalized_qmi",
    "parzen_density",
    "potential_and_forces",
    "qmi",
    "qmi_curves",
    "qmi_limit",
    "relative_entropy",
    "relative_qmi",
    "renyi_entropy",
    "runtime",
    "sample_potentials",
    "scale_invariant_entropy",
    "squared_mmd",
    "suggested_batch_size",
    "train",
    "translated_entropy",
    "two_sample_test",
    "using",
    "value_and_grad",
]
