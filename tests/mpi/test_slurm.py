"""The launcher checks and the scripts of jobs/, under a real SLURM."""

import csv
import json
import shlex
import shutil
from pathlib import Path

import numpy as np
import pytest

from support.cluster import ENDED, PROGRAM, two_nodes
from support.program import BUILD, ROOT
from support.runs import assert_same_results
from support.sandbox import wait_for

pytestmark = pytest.mark.xdist_group("slurm")

PHYSICS = ["plummer:1100", "--softening", "0.01", "--dt", "0.001"]
OFTEN = ["--checkpoint-every", "0.2s"]
SPREAD = ["--nodes=2", "--ntasks=3"]
AWKWARD = "a b $(touch injected) `touch injected` *;'\""
REMEDY = "use srun --mpi=pmix"


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    with two_nodes(tmp_path_factory.mktemp("slurm")) as running:
        yield running


@pytest.fixture(scope="module")
def jobs(cluster):
    """Starts and interrupts all the long jobs, so that their waits in the queue overlap."""

    def endless(script, folder, *options):
        job = cluster.submit(script, *PHYSICS, *OFTEN, "-o", folder, options=[*SPREAD, *options])
        job.wait_for_file(f"{folder}/checkpoint.hdf5")
        return job

    jobs = {"warned": endless("nbody.sbatch", f"endless {AWKWARD}")}
    cluster.run("scancel", "--batch", "--signal=USR1", jobs["warned"].number)

    jobs["limited"] = cluster.submit(
        "cpu.sbatch", *PHYSICS, "--steps=100000000", "--time-limit", "0.2s", "--output=limited"
    )

    # The last task has the array's own id. The first finishes, and must stay finished.
    # The swept option is one whose values can name an endless folder.
    sweep = ["sweep", "--record", "short,endless", *PHYSICS, *OFTEN, "--steps", 3]
    # One task at a time: two sruns that start in the same instant on one host can lose their port.
    jobs["array"] = cluster.submit("sweep.sbatch", *sweep, options=["--array=1-2%1"])
    last = cluster.array_task(jobs["array"], 2)
    last.wait_for_file("sweep/record-endless/checkpoint.hdf5")
    cluster.run("scancel", "--batch", "--signal=USR1", last.number)

    jobs["stopped"] = endless("nbody.sbatch", "endless-stopped")
    (cluster.work / "endless-stopped/stop").touch()

    jobs["cancelled"] = endless("cpu.sbatch", "endless-cancelled")
    cluster.run("scancel", jobs["cancelled"].number)

    jobs["both"] = endless("nbody.sbatch", "endless-both")
    # The ranks are frozen until the last scancel, so that it comes before they have stopped.
    for options in (["--signal=STOP"], ["--batch", "--signal=USR1"], []):
        cluster.run("scancel", *options, jobs["both"].number)
    return jobs


@pytest.fixture(scope="module")
def preempted(cluster):
    """Jobs that lose their node together, with a grace time that outlasts the tests."""
    low = ["--partition=low", "--ntasks=1"]
    run = (*PHYSICS, *OFTEN, "-o", "endless-preempted")
    jobs = {"preempted": cluster.submit("nbody.sbatch", *run, options=low)}
    jobs["preempted"].wait_for_file("endless-preempted/checkpoint.hdf5")
    for name, output in (("product", "endless.npy"), ("unwanted", "endless-slow.npy")):
        product = ("zeros:2x3", "zeros:3x4", "-o", output)
        jobs[name] = cluster.submit("matmul.sbatch", *product, options=low)
        jobs[name].wait_for_file(f"{output}.waiting")
    study = ("-o", "preempted-study", "--", "nbody", *PHYSICS, "--steps", 10**8)
    sharing = (cluster.jobs / "strong-scaling.sbatch").read_text().replace(" --exclusive", "")
    (cluster.jobs / "sharing.sbatch").write_text(sharing)
    jobs["study"] = cluster.sbatch(
        *low, cluster.jobs / "sharing.sbatch", *study, name="strong-scaling"
    )
    jobs["study"].wait_for_file("preempted-study/.scratch/run/energy.csv")

    urgent = cluster.wrap("true", "--partition=high", "--exclusive")
    wait_for(lambda: jobs["unwanted"].show().get("PreemptTime", "None") != "None")
    cluster.run("scancel", jobs["unwanted"].number)
    (cluster.work / "endless-slow.npy.waiting").unlink()
    assert urgent.wait() == (0, 0)
    return jobs


def assert_bits_of_an_unbroken_run(cluster, cpu, folder, *options):
    steps = cluster.record(folder)["result"]["steps"]
    cpu.run("nbody", *PHYSICS, *options, "--steps", steps, "-o", "unbroken", "--force")
    final = cluster.work / folder / "final.hdf5"
    assert final.read_bytes() == Path("unbroken/final.hdf5").read_bytes()


@pytest.mark.long
def test_a_stop_file_is_not_followed_by_a_requeue(cluster, jobs):
    assert jobs["stopped"].wait() == (75, 0)
    assert cluster.record("endless-stopped")["stop_reason"] == "stop_file"
    assert "not requeued" in jobs["stopped"].log()


@pytest.mark.long
def test_a_cancelled_job_checkpoints_and_stays_away(cluster, jobs):
    assert jobs["cancelled"].wait()[1] == 0
    assert jobs["cancelled"].show()["JobState"] == "CANCELLED"
    assert cluster.record("endless-cancelled")["stop_reason"] == "signal"


@pytest.mark.long
def test_a_job_that_is_cancelled_just_after_its_warning_stays_away(jobs):
    assert jobs["both"].wait()[1] == 0
    assert jobs["both"].show()["JobState"] == "CANCELLED"


@pytest.mark.long
def test_a_preempted_run_is_requeued_and_ends_with_the_right_bits(cluster, preempted, cpu):
    assert preempted["preempted"].wait() == (0, 1)
    assert cluster.record("endless-preempted")["checkpoints"]["resumed_step"] > 0
    assert_bits_of_an_unbroken_run(cluster, cpu, "endless-preempted")


@pytest.mark.long
def test_a_preempted_product_starts_again(cluster, preempted):
    assert preempted["product"].wait() == (0, 1)
    np.testing.assert_array_equal(np.load(cluster.work / "endless.npy"), np.zeros((2, 4)))


@pytest.mark.long
def test_a_preempted_study_is_requeued_but_not_for_a_later_signal(cluster, preempted):
    job = preempted["study"]
    wait_for(lambda: job.log().count("runs to make") == 2 or job.show()["JobState"] in ENDED)
    assert job.show()["Restarts"] == "1"
    wait_for(lambda: cluster.has_step(job))
    cluster.run("scancel", "--signal=TERM", job.number)
    job.wait()
    assert job.log().count("requeue") == 1


@pytest.mark.long
def test_a_job_that_is_cancelled_in_its_grace_time_stays_away(preempted):
    assert preempted["unwanted"].wait()[1] == 0
    assert preempted["unwanted"].show()["JobState"] == "CANCELLED"


def test_srun_joins_the_tasks_of_two_nodes(cluster):
    done = cluster.run("srun", *SPREAD, "--mpi=pmix", PROGRAM, "devices", "--json")
    placement = json.loads(done.stdout)["result"]["placement"]
    assert [seat["host"] for seat in placement] == ["n1", "n1", "n2"]


def test_mpirun_works_in_an_allocation(cluster):
    mpirun = ["mpirun", "--bind-to", "none", PROGRAM, "devices", "--json"]
    assert json.loads(cluster.run("salloc", *SPREAD, *mpirun).stdout)["ranks"] == 3


# Without these variables Open MPI behaves like the libraries that start one job for each task.
SINGLETONS = shlex.split(
    "--mpi=none env -u SLURM_STEP_ID -u SLURM_STEPID -u SLURM_NODELIST -u SLURM_JOBID "
    "PMIX_RANK=0 PMIX_NAMESPACE=slurm.none OMPI_MCA_ess=singleton OMPI_MCA_ess_singleton_isolated=1"
)


@pytest.mark.parametrize(
    ("how", "remedy", "code"),
    [
        (["--mpi=none"], REMEDY, 2),
        (["--mpi=pmi2", "--kill-on-bad-exit"], REMEDY, None),
        (SINGLETONS, "use srun --mpi=pmi2", 2),
    ],
    ids=["none", "pmi2", "singletons"],
)
def test_the_wrong_mpi_gets_one_remedy_and_no_run(cluster, how, remedy, code):
    job = [PROGRAM, "nbody", *PHYSICS, "--steps", 1, "-o", "run", "--record", "records", "--json"]
    done = cluster.run("srun", *SPREAD, *how, *job, cwd=Path.cwd(), code=code)
    assert done.returncode
    own = [line for line in done.stderr.splitlines() if not line.startswith(("srun", "slurmstepd"))]
    assert len(own) == 1, done.stderr
    assert own[0].startswith("distcompute: error: srun started 3 tasks")
    assert remedy in own[0]
    assert json.loads(done.stdout)["status"] == "refused"
    assert not list(Path().iterdir())


@pytest.mark.parametrize(
    "line",
    [
        '"$PROGRAM" "$@"',
        'srun --nodes=1 --ntasks=1 --mpi=none "$PROGRAM" "$@"',
        # What the shell of `srun --pty` leaves to the commands that are typed into it.
        """srun sh -c '[ $SLURM_PROCID != 0 ] || SLURM_PTY_PORT=1 "$PROGRAM" "$@"; :' sh "$@" """,
    ],
    ids=["without srun", "one task", "interactive"],
)
def test_one_rank_needs_no_mpi_setting(cluster, line):
    job = cluster.wrap(f"set -- reduce random:10x10 --json --quiet; {line}", *SPREAD)
    assert job.wait() == (0, 0)
    assert json.loads(job.log())["ranks"] == 1


def test_a_run_stops_before_the_end_time(cluster):
    job = cluster.wrap(
        "scontrol update job=$SLURM_JOB_ID EndTime=now+14 && unset SLURM_JOB_END_TIME && "
        f'srun --mpi=pmix "$PROGRAM" nbody {shlex.join(PHYSICS)} --steps 100000000 -o deadline',
        *SPREAD,
        "--time=5",
    )
    assert job.wait() == (75, 0)
    assert cluster.record("deadline")["stop_reason"] == "time_limit"


@pytest.mark.long
def test_a_warned_job_is_requeued_and_ends_with_the_right_bits(cluster, jobs, cpu):
    assert jobs["warned"].wait() == (0, 1)
    assert "requeueing" in jobs["warned"].log()
    record = cluster.record(f"endless {AWKWARD}")
    assert (record["status"], record["ranks"], record["device"]) == ("ok", 3, "gpu")
    assert_bits_of_an_unbroken_run(cluster, cpu, f"endless {AWKWARD}")
    assert not (cluster.work / "injected").exists()


def test_a_warned_server_is_requeued_and_goes_on_with_its_queue(cluster):
    submit = (PROGRAM, "submit", "Q", "--ranks", "all", "--")
    cluster.run(*submit, "nbody", *PHYSICS, *OFTEN, "--steps", 10**8, "-o", "served")
    cluster.run(*submit, "reduce", "zeros:2x2")
    job = cluster.submit("serve.sbatch", "Q", "--idle-exit", "0.1s", options=SPREAD)
    job.wait_for_file("Q/marks/1.progress")
    cluster.run("scancel", "--batch", "--signal=USR1", job.number)
    job.wait_for_file("Q/records/1.json")
    job.wait_for_file("Q/marks/1.progress")
    cluster.run(PROGRAM, "cancel", "Q", 1)
    assert job.wait() == (0, 1)
    record = cluster.record("served")
    assert (record["ranks"], record["checkpoints"]["resumed_step"] > 0) == (3, True)
    cluster.run(PROGRAM, "wait", "Q", 2)


@pytest.mark.long
def test_a_time_limit_requeues_until_the_site_gives_up(cluster, jobs):
    assert jobs["limited"].wait() == (75, 1)
    assert "not requeued, after 1 times" in jobs["limited"].log()
    record = cluster.record("limited")
    assert (record["stop_reason"], record["ranks"], record["device"]) == ("time_limit", 4, "cpu")


@pytest.mark.long
def test_only_the_warned_task_of_an_array_is_requeued(cluster, jobs, cpu):
    assert [cluster.array_task(jobs["array"], task).wait() for task in (1, 2)] == [(0, 0), (0, 1)]
    assert_bits_of_an_unbroken_run(cluster, cpu, "sweep/record-endless")


def test_a_sweep_runs_each_value_and_refuses_a_task_without_one(cluster, cpu):
    arguments = [AWKWARD, "--softening", "0.1,0.25", *PHYSICS, "--steps", 3]
    job = cluster.submit("sweep.sbatch", *arguments, options=["--array=1-3%1"])
    tasks = [cluster.array_task(job, task) for task in (1, 2, 3)]
    assert [task.wait() for task in tasks] == [(0, 0), (0, 0), (2, 0)]
    assert "--array=1-2" in tasks[2].log()
    for value in ("0.1", "0.25"):
        folder = f"{AWKWARD}/softening-{value}"
        assert_bits_of_an_unbroken_run(cluster, cpu, folder, "--softening", value)
    assert not (cluster.work / "injected").exists()


@pytest.mark.long
def test_a_refused_run_is_not_requeued_for_an_old_record(cluster, jobs):
    jobs["limited"].wait()
    job = cluster.submit("cpu.sbatch", *PHYSICS, "--dt", 0.5, "--steps", 10**8, "-o", "limited")
    assert job.wait() == (2, 0)


def test_a_matrix_job(cluster):
    a, b = np.random.default_rng(1).random((2, 67, 67))
    np.save(cluster.work / "a $(x).npy", a)
    np.save(cluster.work / "b.npy", b)
    job = cluster.submit("matmul.sbatch", "a $(x).npy", "b.npy", "-o", "c.npy", options=SPREAD)
    assert job.wait() == (0, 0)
    np.testing.assert_allclose(np.load(cluster.work / "c.npy"), a @ b, rtol=1e-13)


def test_a_field_job(cluster, cpu):
    run = ("heat", "random:40x30", "--steps", 9, "-o")
    assert cluster.submit("field.sbatch", *run, "plate", options=SPREAD).wait() == (0, 0)
    cpu.run(*run, "alone")
    assert_same_results(cluster.work / "plate", "alone")


@pytest.mark.long
def test_an_md_job(cluster, cpu):
    run = ("fcc:256", "--density", 0.8, "--temperature", 1, "--steps", 9, "-o")
    assert cluster.submit("md.sbatch", *run, "melt", options=SPREAD).wait() == (0, 0)
    cpu.run("md", *run, "alone")
    assert_same_results(cluster.work / "melt", "alone")


@pytest.mark.long
def test_a_cosmology_job(cluster, cpu):
    run = ("lcdm:1728", "--box", 10, "--until", 0.3, "-o", "web")
    for _ in "the run", "a start that finds it done":
        assert cluster.submit("cosmology.sbatch", *run, options=SPREAD).wait() == (0, 0)
    for command in "spectrum", "groups":
        cpu.run(command, cluster.work / "web/final.hdf5", "-o", f"{command}.csv")
        assert (cluster.work / f"web/{command}.csv").read_text() == Path(
            f"{command}.csv"
        ).read_text()


def test_a_poisson_job(cluster, cpu):
    run = ("random:40x30", "--boundary-values", 2, "-o", "steady.npy")
    assert cluster.submit("poisson.sbatch", *run, options=SPREAD).wait() == (0, 0)
    cpu.run("poisson", *run)
    np.testing.assert_array_equal(np.load(cluster.work / "steady.npy"), np.load("steady.npy"))


def test_jobs_that_learn_from_a_table(cluster):
    table = np.random.default_rng(3).random((40, 3))
    np.save(cluster.work / "table.npy", table)
    assert cluster.submit("pca.sbatch", "table.npy", "-o", "flat", options=SPREAD).wait() == (0, 0)
    wanted = np.linalg.eigvalsh(np.cov(table.T))[::-1]
    np.testing.assert_allclose(np.load(cluster.work / "flat/variances.npy"), wanted)
    run = ("table.npy", "--iterations", 100, "--restarts", 1, "-o", "curved")
    assert cluster.submit("nlpca.sbatch", *run, options=SPREAD).wait() == (0, 0)
    result = json.loads((cluster.work / "curved/record.json").read_text())["result"]
    assert result["mse"] < result["linear_mse"]


def test_the_site_file_sets_the_partition_and_serves_a_copied_script(cluster):
    shutil.copy(cluster.jobs / "cpu.sbatch", cluster.work / "mine")
    wrapper = ["bash", "-c", '. "$0/site.sh" && "$@"', cluster.jobs]
    job = cluster.sbatch("mine", *PHYSICS, "--steps", 1, "-o", "copy", name="cpu", wrapper=wrapper)
    assert job.wait() == (0, 0)
    assert job.show()["Partition"] == "other"


def test_the_report_on_a_clusters_gpus(cluster):
    job = cluster.submit("multi-gpu.sbatch", "gpus", "--small", options=SPREAD)
    assert job.wait() == (0, 0)
    report = (cluster.work / "gpus/report.txt").read_text()
    assert report.count("the same bits as through the host") == 3  # host, ipc and auto
    assert "within a host  ipc" in report and "between hosts  host" in report
    assert all(name in report for name in ("heat", "wave", "poisson", "hermite", "tree"))
    assert report.count("On 3 ranks the efficiency is") == 6 and "2 series" not in job.log()


@pytest.mark.long
def test_a_route_that_spoils_bytes_fails_the_report(cluster):
    options = [*SPREAD, "--export=ALL,LAZY_BAD_IPC_RANK=0"]
    assert cluster.submit("multi-gpu.sbatch", "bad", "--small", options=options).wait() == (1, 0)
    assert "ipc brought wrong bytes" in (cluster.work / "bad/report.txt").read_text()


@pytest.mark.parametrize(
    ("script", "sizes"), [("strong-scaling.sbatch", 1), ("weak-scaling.sbatch", 3)]
)
def test_a_scaling_study(cluster, script, sizes):
    folder = cluster.work / f"{sizes} {AWKWARD}"
    study = ["-o", folder, "--repeats", 1, "--", "nbody", *PHYSICS, "--steps", 2]
    job = cluster.submit(script, *study, options=SPREAD)
    assert job.wait() == (0, 0)
    with (folder / "scaling.csv").open() as table:
        rows = list(csv.DictReader(table))
    assert [row["ranks"] for row in rows] == ["1", "2", "3"]
    assert rows[-1]["nodes"] == "2"
    records = (folder / "records.jsonl").read_text().splitlines()
    assert len({json.loads(line)["result"]["bodies"] for line in records}) == sizes


@pytest.mark.parametrize("through", ["a script", "scale"])
def test_a_rank_that_starts_late_gets_no_message_too_early(cluster, through):
    """Unless SLURM's fence holds both nodes, Open MPI crashes on that message."""
    late = ["env", "-u", "SLURM_PMIX_FENCE", f"LD_PRELOAD={BUILD / 'liblate_fence.so'}"]
    study = 'SLURM_MPI_TYPE=pmix "$PROGRAM" scale --ranks 3 --repeats 1 -o late -- reduce zeros:9x9'
    line = ["--wrap", study] if through == "scale" else [cluster.jobs / "pca.sbatch", "random:9x2"]
    job = cluster.sbatch(*SPREAD, "--output=slurm-%j.out", *line, wrapper=late)
    assert job.wait() == (0, 0)


@pytest.mark.usefixtures("cluster")  # or it alone would pass, and hide that the others skipped
def test_every_script_is_submitted_here():
    source = Path(__file__).read_text()
    for script in (ROOT / "jobs").glob("*.sbatch"):
        assert f'"{script.name}"' in source
