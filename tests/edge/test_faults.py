"""The short form of `python -m benchmarks.faults`. Each part also asserts its own promises."""

import shutil
import subprocess
import sys

import pytest

from tests.support import missing

if sys.platform != "linux":
    pytest.skip("The fault run needs Linux.", allow_module_level=True)

from benchmarks.faults import crashes, nodes, outages, overload, replicas
from tests.postgres import Postgres


@pytest.fixture(scope="module")
def site(tmp_path_factory, fruit_model):
    """With a Postgres of its own, since it gets stopped."""
    with Postgres() as postgres, nodes.site(tmp_path_factory.mktemp("site"), postgres, fruit_model) as site:
        yield site


def test_kills_a_cut_lost_replies_and_a_database_crash_lose_and_double_nothing(site):
    figures = crashes.run(site, kills=4, clients=3)
    assert figures["kills of the box"] == figures["kills of the hub"] == 2
    assert figures["lost replies"] >= 2
    assert figures["stops of the receivers and the broker"] == 1
    assert figures["events"] > 4 * figures["acknowledged spectra"]


def test_a_poller_on_two_replicas_sees_each_result_of_32_writers_once(site):
    assert replicas.run(site, 1000)["polls with news"] > 1


def test_a_full_disk_gives_503_until_there_is_room(site):
    trial = ["unshare", "--map-root-user", "--mount", "true"]
    if not shutil.which("unshare") or subprocess.run(trial, check=False).returncode:
        missing("Mount namespaces")
    assert outages.full_disk(site)["replies of 503"] >= 40


def test_a_stopped_database_gives_503_until_it_is_back(site):
    assert outages.database_down(site)["replies of 503"] >= 40


def test_overload_is_refused_within_bounded_memory(tmp_path, fruit_model):
    [figures] = overload.run(tmp_path, fruit_model, [(40, 3000)])
    assert figures["MiB at the peak"] - figures["MiB before"] < 600
