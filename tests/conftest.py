import os

import itlrs
import pytest
from cases import CASES
from hypothesis import HealthCheck, settings
from protocols import DATA

os.environ["MPLBACKEND"] = "agg"
settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=30,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


@pytest.fixture(params=CASES, ids=str)
def case(request):
    return request.param


@pytest.fixture(params=itlrs.runtime().simd_levels)
def simd(request):
    with itlrs.using(simd=request.param):
        yield request.param


@pytest.fixture
def data_folder():
    if not DATA.is_dir():
        pytest.skip(f"the reference data is not in {DATA}; set ITLRS_DATA")
    return DATA
