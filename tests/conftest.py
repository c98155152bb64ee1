import os

import itlrs
import pytest
from cases import CASES
from click.testing import CliRunner
from hypothesis import HealthCheck, settings
from itlrs import sonar
from itlrs.cli import main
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


@pytest.fixture(scope="session")
def data_folder():
    if not DATA.is_dir():
        pytest.skip(f"the reference data is not in {DATA}; set ITLRS_DATA")
    return DATA


@pytest.fixture(scope="session")
def scenes():
    return [sonar.simulate(random_state=seed) for seed in range(8)]


@pytest.fixture(scope="session")
def trained(scenes):
    """On the first six scenes, at no stated scale."""
    return sonar.Recognizer().fit([s.image for s in scenes[:6]], [s.boxes for s in scenes[:6]])


@pytest.fixture
def command(tmp_path, monkeypatch):
    """Runs ``itlrs sonar`` in a scratch folder, and returns what it printed."""
    monkeypatch.chdir(tmp_path)

    def run(*words, status=0):
        result = CliRunner().invoke(main, ["sonar", *map(str, words)], catch_exceptions=False)
        assert result.exit_code == status, result.output
        return result.output

    return run
