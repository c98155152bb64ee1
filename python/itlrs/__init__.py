from itlrs.hardware import runtime, using
from itlrs.sums import gauss_sums, chosen_method
