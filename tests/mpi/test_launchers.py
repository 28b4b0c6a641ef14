"""What the program takes from its launcher and its scheduler, without a real SLURM."""

import os
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from support.program import BUILD
from support.sandbox import wait_for

NBODY = ["nbody", "plummer:600", "--softening", 0.01, "--dt", 0.01, "-o", "run"]
ENDLESS = [*NBODY, "--steps", 10**8, "--checkpoint-every", "0.1s"]
# So near that a run stops at its first chance.
SOON = "$(($(date +%s) + 9))"


def mock_squeue(answer, **variables):
    """The environment of job 42, whose squeue notes its calls and then runs `answer`."""
    script = Path("bin/squeue")
    script.parent.mkdir()
    script.write_text(
        f'#!/bin/sh\necho "$SLURM_TIME_FORMAT $SQUEUE_STATES: $*" >>calls\n{answer}\n'
    )
    script.chmod(0o755)
    return {
        "PATH": f"{script.parent.resolve()}:{os.environ['PATH']}",
        "SLURM_JOB_ID": 42,
        "SLURM_TIME_FORMAT": "relative",
        "SQUEUE_STATES": "PENDING",
        **variables,
    }


def calls():
    return Path("calls").read_text().splitlines() if Path("calls").exists() else []


@pytest.mark.parametrize("ranks", [1, 3])
def test_one_rank_asks_squeue_and_all_stop(cpu, ranks):
    env = mock_squeue(f"echo {SOON}", SLURM_PROCID=0)
    assert cpu.record(*ENDLESS, ranks=ranks, env=env, code=75)["stop_reason"] == "time_limit"
    assert calls() == ["%s : -h -j 42 -o %e"]


def test_the_last_task_of_an_array_asks_for_itself(cpu):
    env = mock_squeue(f"echo {SOON}", SLURM_ARRAY_JOB_ID=42, SLURM_ARRAY_TASK_ID=3)
    cpu.run(*ENDLESS, env=env, code=75)
    assert calls() == ["%s : -h -j 42_3 -o %e"]


def test_the_end_time_in_the_environment_saves_the_call(cpu):
    env = mock_squeue(f"echo {SOON}", SLURM_JOB_END_TIME=int(time.time()) + 3600)
    cpu.run(*NBODY, "--steps", 20, env=env)
    assert calls() == []


def test_the_end_time_in_the_environment_stops_a_run(cpu):
    wrapper = ["sh", "-c", f'SLURM_JOB_END_TIME={SOON} exec "$@"', "sh"]
    assert cpu.record(*ENDLESS, wrapper=wrapper, code=75)["stop_reason"] == "time_limit"


@pytest.mark.parametrize("end", ["", "UNLIMITED", "0", "1000000000"])
def test_an_end_time_that_is_unknown_or_past_is_asked_for(cpu, end):
    cpu.run(*ENDLESS, env=mock_squeue(f"echo {SOON}", SLURM_JOB_END_TIME=end), code=75)


@pytest.mark.parametrize(
    "answer",
    [
        "echo UNLIMITED",
        "echo NONE",
        "echo 2031-01-01T00:00:00",
        f"echo {SOON}x",
        "echo 1000000000",
        "echo 99999999999999999999999",
        "yes 1",
        "echo 'squeue: error: Invalid job id' >&2; exit 1",
        "sleep 600",
    ],
)
def test_without_a_sound_answer_a_run_has_no_deadline(cpu, answer):
    done = cpu.run(*NBODY, "--steps", 20, "--quiet", env=mock_squeue(answer))
    assert done.stderr == ""
    assert len(calls()) == 1


def test_a_missing_squeue_is_no_error(cpu):
    cpu.run(*NBODY, "--steps", 2, env={"SLURM_JOB_ID": 42, "PATH": Path.cwd()})


def test_squeue_is_left_alone_unless_a_long_run_has_a_job(cpu):
    env = mock_squeue(f"echo {SOON}")
    cpu.run("forces", "plummer:100", env=env)
    cpu.run(*NBODY, "--steps", 2, env=env | {"SLURM_JOB_ID": "42; --all"})
    assert calls() == []


def test_ranks_die_with_a_killed_mpirun(cpu):
    """Left alone, they would notice within a second, and end with an exit code instead."""
    reaper = """if True:
        import ctypes, os, subprocess, sys
        ctypes.CDLL(None).prctl(36, 1, 0, 0, 0)  # PR_SET_CHILD_SUBREAPER: orphans come here
        mpirun = subprocess.Popen(sys.argv[1:], stdin=subprocess.DEVNULL)
        sys.stdin.read()
        mpirun.kill()
        print(*(os.waitstatus_to_exitcode(os.wait()[1]) for _ in range(4)))
    """
    with subprocess.Popen(
        [sys.executable, "-c", reaper, *cpu.command([*ENDLESS, "--quiet"], ranks=3)],
        env=cpu.environment({"TMPDIR": Path.cwd(), "OMPI_MCA_btl_vader_backing_directory": "."}),
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        text=True,
    ) as process:
        wait_for(Path("run/checkpoint.hdf5").exists)
        assert process.communicate(timeout=120)[0].split() == [str(-signal.SIGKILL)] * 4


def test_a_rank_outlives_the_thread_that_started_it(cpu):
    """Launchers fork from a pool of threads when there are many ranks."""
    starter = """if True:
        import os, subprocess, sys, threading, time
        def start():
            global rank
            rank = subprocess.Popen(sys.argv[1:])
            while rank.poll() is None and not os.path.exists("run/checkpoint.hdf5"):
                time.sleep(0.05)
        thread = threading.Thread(target=start)
        thread.start()
        thread.join()
        time.sleep(0.2)
        open("run/stop", "w").close()
        sys.exit(rank.wait())
    """
    cpu.run(*ENDLESS, ranks=2, wrapper=[sys.executable, "-c", starter], code=75)


def test_a_run_without_a_launcher_outlives_its_shell(cpu):
    script = '"$@" >log 2>&1 & until [ -e run/checkpoint.hdf5 ]; do sleep 0.05; done'
    cpu.run(*ENDLESS, "--time-limit", "4m", wrapper=["sh", "-c", script, "sh"])
    Path("run/stop").touch()
    wait_for(Path("run/record.json").exists)
    assert '"stop_file"' in Path("run/record.json").read_text()


def test_runs_without_a_launcher_start_side_by_side(cpu):
    with ThreadPoolExecutor(8) as pool:
        counts = pool.map(lambda n: cpu.result("reduce", f"zeros:{n}x1")["count"], range(1, 151))
    assert list(counts) == list(range(1, 151))


def launch_with(cpu, rank_variable, size_variable, wrapper=()):
    """Three processes, as another MPI's launcher would start them."""

    def start(rank):
        env = {rank_variable: rank} | ({size_variable: 3} if size_variable else {})
        return cpu.run(*NBODY, "--steps", 1, "--quiet", env=env, wrapper=wrapper, code=None)

    with ThreadPoolExecutor(3) as pool:
        return list(pool.map(start, range(3)))


@pytest.mark.parametrize(
    ("rank", "size", "wrapper"),
    [
        ("PMI_RANK", "PMI_SIZE", ()),
        ("PMI_RANK", "PMI_SIZE", ("sh", "-c", '"$@"; exit $?', "sh")),
        ("MV2_COMM_WORLD_RANK", "MV2_COMM_WORLD_SIZE", ()),
        ("PALS_RANKID", "PALS_LOCAL_SIZE", ()),
    ],
    ids=["MPICH", "through a script", "MVAPICH", "PALS"],
)
def test_another_launcher_gets_one_remedy_and_no_run(cpu, rank, size, wrapper):
    done = launch_with(cpu, rank, size, wrapper)
    assert [process.returncode for process in done] == [2, 2, 2]
    (message,) = "".join(process.stderr for process in done).splitlines()
    assert rank in message and "use that MPI's own mpirun" in message
    assert not list(Path().iterdir())


def test_a_launcher_that_tells_no_size_gets_one_run_and_one_remedy(cpu):
    done = launch_with(cpu, "ALPS_APP_PE", None)
    assert [process.returncode for process in done] == [0, 2, 2]
    (message,) = "".join(process.stderr for process in done).splitlines()
    assert "use that MPI's own mpirun" in message


def test_sound_launches_among_another_launchers_variables(cpu):
    job = ("reduce", "zeros:2x2")
    assert cpu.record(*job, env={"PMI_RANK": 0, "PMI_SIZE": 1})["ranks"] == 1
    outer = {"PMI_RANK": 2, "PMI_SIZE": 3}
    assert cpu.record(*job, env=outer, ranks=2)["ranks"] == 2
    assert cpu.record(*job, env=outer, wrapper=("mpirun", "-np", "1"))["ranks"] == 1


def test_a_child_of_another_programs_rank_runs_alone(cpu):
    rank = """if True:
        import ctypes, subprocess, sys
        ctypes.CDLL(sys.argv[1])  # which loads MPI
        sys.exit(subprocess.run(["sh", "-c", '"$@"; exit $?', "sh", *sys.argv[2:]]).returncode)
    """
    wrapper = [sys.executable, "-c", rank, str(BUILD / "libbad_link.so")]
    env = {"PMI_RANK": 2, "PMI_SIZE": 3}
    assert cpu.record("reduce", "zeros:2x2", env=env, wrapper=wrapper)["ranks"] == 1
