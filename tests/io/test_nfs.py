"""Real NFS, with a rank on each of two clients. The bytes must be those of a local disk."""

import functools
import json

import numpy as np
import pytest
import scipy.io

from support.nfs.guest import KIT, booted
from support.runs import assert_same_results, checkpoint_step

pytestmark = [
    pytest.mark.long,
    pytest.mark.xdist_group("nfs"),
    pytest.mark.skipif(not KIT, reason="no NFS guest; `scripts/test --nfs` prepares one"),
]

ORBITS = "nbody plummer:2000 --softening 0.05 --dt 0.01 --steps 4 --snapshot-every 0.02 --verify"
HEAT = "heat random:67x65x71 --dt 0.125"  # over 2 MiB, so that both ranks write
RUNS = {
    "nbody": ORBITS,
    "heat": f"{HEAT} --steps 4 --snapshot-every 0.25 --format hdf5 --verify",
    "pca": "pca random:700x9 --components 3 --verify",
}


@pytest.fixture(scope="module")
def guest(tmp_path_factory):
    with booted(tmp_path_factory.mktemp("exchange")) as guest:
        yield guest


@pytest.fixture(params=["3", "4.2"], ids="v{}".format)
def nfs(request, guest):
    return functools.partial(guest.run, request.param)


@pytest.fixture(scope="module")
def local(guest):
    return functools.cache(functools.partial(guest.run, "local"))


@pytest.mark.parametrize("command", RUNS)
def test_a_run(nfs, local, command):
    script = f"both {RUNS[command]} -o run"
    assert_same_results(nfs(command, script) / "run", local(command, script) / "run")


def test_results_and_scratch_files_that_are_read_back(guest, nfs):
    """Each rank then reads pages of which the other has written a part."""
    table = np.random.default_rng(1).random((90, 70))
    scipy.io.mmwrite(guest.exchange / "table.mtx", table, precision=17)
    folder = nfs(
        "read-back",
        """
        on n0 cp /exchange/table.mtx .
        both transpose table.mtx --verify -o turned.csv
        """,
    )
    np.testing.assert_array_equal(np.loadtxt(folder / "turned.csv", delimiter=","), table.T)


def test_a_stop_from_the_other_client_and_a_resume_with_the_clients_swapped(nfs, local):
    run = f"{HEAT} -o run"
    folder = nfs(
        "resume",
        f"""
        both {run} --steps 100000000 --checkpoint-every 1s 2>$disk/messages &
        await test -e $disk/run/checkpoint.previous.hdf5
        on n1 touch run/stop
        wait $! || test $? = 75
        step=$(grep -oP 'stopped after step \\K[0-9]+' $disk/messages)
        FIRST=n1 both {run} --steps $((step + 5)) --resume
        """,
    )
    steps = checkpoint_step(folder / "run/checkpoint.hdf5")
    assert f"stopped after step {steps - 5}," in (folder / "messages").read_text()
    unbroken = local(f"unbroken-{steps}", f"both {run} --steps {steps}")
    assert_same_results(folder / "run", unbroken / "run")


def test_a_queue(nfs, local):
    folder = nfs(
        "queue",
        f"""
        both serve Q --device cpu &
        await test -e $disk/Q/server.json
        on n1 distcompute submit Q --ranks 2 -- {RUNS["heat"]} -o wide
        on n0 distcompute submit Q -- {RUNS["pca"]} -o first
        on n1 distcompute submit Q -- {RUNS["pca"]} -o second
        on n0 distcompute wait Q 1 3
        on n1 distcompute wait Q
        on n1 distcompute submit Q --ranks 2 --wait -- {RUNS["pca"]} -o model
        on n0 distcompute status Q --json >$disk/n0.json
        on n1 distcompute status Q --json >$disk/n1.json
        on n1 distcompute stop Q
        wait $!
        """,
    )
    for client in ("n0", "n1"):
        jobs = json.loads((folder / f"{client}.json").read_text())["result"]["jobs"]
        assert [(job["id"], job["state"]) for job in jobs] == [(n, "done") for n in (1, 2, 3, 4)]
    for name, command in (("wide", "heat"), ("model", "pca")):
        assert_same_results(folder / name, local(command, f"both {RUNS[command]} -o run") / "run")
    alone = local("alone", f"on n0 distcompute {RUNS['pca']} -o run")
    for name in ("first", "second"):
        assert_same_results(folder / name, alone / "run")


def test_records_that_both_clients_append_at_once(nfs):
    """Two servers, because their jobs follow each other much faster than launches would."""
    folder = nfs(
        "records",
        """
        for client in 0 1; do
            seq -f "reduce zeros:2x2 --seed $client%02g --record all.jsonl" 40 |
                on n$client distcompute submit Q$client --from -
        done
        on n0 distcompute serve Q0 --device cpu --idle-exit 1ms &
        on n1 distcompute serve Q1 --device cpu --idle-exit 1ms
        wait $!
        """,
    )
    records = [json.loads(line) for line in (folder / "all.jsonl").read_text().splitlines()]
    seeds = [record["options"]["seed"] for record in records]
    assert sorted(seeds) == [*range(1, 41), *range(101, 141)]
    assert seeds not in (sorted(seeds), sorted(seeds, key=lambda seed: seed < 100)), "no overlap"


@pytest.mark.parametrize("writer", ["n0", "n1"])
def test_an_input_that_one_client_replaces_while_the_other_remembers_it(guest, nfs, writer):
    new = np.full((8, 8), 2.0)
    np.save(guest.exchange / "old.npy", new / 2)
    np.save(guest.exchange / "new.npy", new)
    folder = nfs(
        f"replaced-{writer}",
        f"""
        on {writer} cp /exchange/old.npy in.npy
        both heat in.npy --steps 0 -o ../before-${{PWD##*/}}
        on {writer} mv in.npy kept.npy
        on {writer} cp /exchange/new.npy in.npy
        both heat in.npy --steps 0 -o after
        """,
    )
    np.testing.assert_array_equal(np.load(folder / "after/final.npy"), new)
