import os
from contextlib import ExitStack, contextmanager
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from tests.broker import NoBrokerError, running_broker
from tests.browser import CHROMIUM, opened
from tests.registry import Gateway, running_registry
from tests.site import Site

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def shared_data():
    folder = Path(__file__).parents[2] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("needs the data sets in ../shared/data")
    return folder


@contextmanager
def _needed(server):
    with ExitStack() as stack:
        try:
            address = stack.enter_context(server)
        except NoBrokerError as error:
            give_up = pytest.fail if os.environ.get("CI") else pytest.skip
            give_up(f"NO SERVER, SO THE GUARANTEES ARE UNTESTED: {error}")
        yield address


@pytest.fixture(scope="session")
def broker():
    return running_broker()


@pytest.fixture(scope="session")
def brokers(broker):
    with _needed(broker) as address:
        yield address


@pytest.fixture(scope="session")
def registry_url():
    with _needed(running_registry()) as url:
        yield url


@pytest.fixture
def registry(registry_url):
    with Gateway(registry_url) as gateway:
        yield gateway


@pytest.fixture
def site(brokers, tmp_path):
    with Site(brokers, tmp_path) as site:
        yield site


@pytest.fixture
def browse():
    if not CHROMIUM:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("needs chromium on the PATH")
    return opened
