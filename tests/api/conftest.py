import pytest

from api.installed import need, output_of
from support.program import BUILD


@pytest.fixture(scope="session")
def prefix(tmp_path_factory):
    """An installed tree that has been moved."""
    need("cmake")
    folder = tmp_path_factory.mktemp("install")
    output_of("cmake", "--install", BUILD, "--prefix", folder / "first")
    return (folder / "first").rename(folder / "moved")
