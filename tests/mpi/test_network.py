"""Ranks that can reach each other only by TCP, as on separate hosts."""

import gzip
import json
from pathlib import Path

import pytest

from support.program import BUILD, ROOT
from support.sandbox import sandbox

HOSTS = [f"10.77.0.{i}" for i in (1, 2, 3, 4)]
SETTINGS = {
    "btl": "self,tcp",
    "btl_tcp_if_include": "10.77.0.0/24",
    "oob_tcp_if_include": "10.77.0.0/24",
    "plm_rsh_no_tree_spawn": "1",
    "plm_rsh_agent": "remote.sh",
}


@pytest.fixture(scope="module")
def network():
    with sandbox() as machine:
        probe = machine.run("ip", "link", "add", "probe", "type", "veth", code=None)
        if probe.returncode:
            pytest.skip(f"no virtual cables here: {probe.stderr.strip()}")
        machine.run(ROOT / "tests/support/slurm/hosts.sh", len(HOSTS))
        machine.environment["PATH"] += f":{ROOT / 'tests/support/slurm'}"
        machine.environment |= {f"OMPI_MCA_{name}": value for name, value in SETTINGS.items()}
        yield machine


def run_on_hosts(network, *arguments):
    launcher = ["mpirun", "--bind-to", "none", "-H", ",".join(HOSTS)]
    return json.loads(network.run(*launcher, BUILD / "distcompute", *arguments, "--json").stdout)


def bytes_received(network):
    links = json.loads(network.run("ip", "-json", "-stats", "link", "show", "master", "hub").stdout)
    return [link["stats64"]["tx"]["bytes"] for link in links]


def test_each_rank_has_a_host_of_its_own(network):
    placement = run_on_hosts(network, "devices")["result"]["placement"]
    assert [seat["host"] for seat in placement] == ["host1", "host2", "host3", "host4"]


@pytest.mark.parametrize("device_name", ["cpu", "gpu"])
def test_nbody_has_the_bits_of_one_rank(network, cpu, device_name):
    job = ["nbody", "collision:2500", "--softening", 0.03, "--dt", 0.01, "--steps", 10]
    cpu.run(*job, "-o", "one")
    before = bytes_received(network)
    record = run_on_hosts(network, *job, "--device", device_name, "-o", "four")
    for name in ("final.hdf5", "energy.csv"):
        assert Path("four", name).read_bytes() == Path("one", name).read_bytes()
    carried = [now - then for now, then in zip(bytes_received(network), before, strict=True)]
    assert len(carried) == 4
    assert sum(carried) > 4 * record["bytes_sent"]["mean"] > 1e6


def test_arrays_have_the_bits_of_one_rank(network, cpu):
    job = ["reduce", "random:1001x37", "--axis", 0, "--stat", "sum,sd", "--device", "cpu"]
    assert run_on_hosts(network, *job, "-o", "four.npy")["result"] == cpu.result(
        *job, "-o", "one.npy"
    )
    assert Path("four.npy").read_bytes() == Path("one.npy").read_bytes()


def test_a_compressed_input_is_unpacked_where_all_hosts_see_it(network):
    Path("a.csv.gz").write_bytes(gzip.compress(b"1,2\n" * 5000))
    assert run_on_hosts(network, "reduce", "a.csv.gz")["result"]["sum"] == 15000
    assert [path.name for path in Path().iterdir()] == ["a.csv.gz"]
