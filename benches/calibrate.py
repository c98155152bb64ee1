"""Calibrates `intrinsic_dimension` again, as is needed after its features or shapes change."""

from itlrs.dimension.calibration import calibrate, example
from joblib import Parallel, delayed

EXAMPLES = 8000

if __name__ == "__main__":
    calibrate(Parallel(-1)(map(delayed(example), range(EXAMPLES))), n_jobs=-1).save()
