from pathlib import Path

import duckdb
import pytest
from hypothesis import settings

import sdql

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture
def con():
    """SDQL on a fresh database. `con.duckdb` is the plain connection, for independent recounts."""
    with duckdb.connect(config={"autoinstall_known_extensions": False}) as plain:
        yield sdql.connect(plain)


@pytest.fixture(scope="session")
def papers():
    """The folder with the papers' data/ and expected/, which the project does not ship."""
    folder = Path(__file__).parents[2] / "shared"
    if not (folder / "data").is_dir():
        pytest.skip("the papers' data sets are not beside this checkout")
    return folder
