"""Runs distcompute as a user would."""

import functools
import json
import os
import re
import subprocess
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BUILD = ROOT / os.environ.get("DISTCOMPUTE_BUILD", "build")
SHARED = ROOT.parent / "shared" / "data"
FIXTURES = ROOT / "tests" / "fixtures"
RANKS = [1, 2, 3, 8]
COMPUTING = (
    "nbody",
    "forces",
    "heat",
    "wave",
    "poisson",
    "add",
    "transpose",
    "matmul",
    "reduce",
    "pca",
    "nlpca",
)

ENVIRONMENT = {
    "OMPI_ALLOW_RUN_AS_ROOT": "1",
    "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
    "OMPI_MCA_rmaps_base_oversubscribe": "1",
    "PRTE_MCA_rmaps_default_mapping_policy": ":oversubscribe",
    # One host: no search for networks, and no second's grace after an exit code.
    "OMPI_MCA_pml": "ob1",
    "OMPI_MCA_odls_base_sigkill_timeout": "0",
    "OMPI_MCA_orte_execute_quiet": "1",
    "OMPI_MCA_mpi_yield_when_idle": "1",
    # Open MPI's survey of the devices is a third of a short launch on a virtual machine.
    "HWLOC_COMPONENTS": "-x86,-linuxio",
    "HWLOC_PLUGINS_PATH": "/nowhere",
    # Every process would load these plug-ins of Open MPI's, only to pass them over.
    "OMPI_MCA_coll": "^adapt,han,monitoring,sm,sync",
    "OMPI_MCA_osc": "^monitoring,pt2pt,rdma,ucx",
    "OMPI_MCA_schizo": "^flux,jsm",
    "OMPI_MCA_rmaps": "^mindist,rank_file,resilient",
    # Idle threads sleep at once. OpenBLAS's would spin for a tenth of a second in each rank.
    "OMP_WAIT_POLICY": "passive",
    "OPENBLAS_THREAD_TIMEOUT": "4",
    # The leak check misreads a module's thread-local block at some addresses, and then crashes.
    "ASAN_OPTIONS": "verify_asan_link_order=0:allocator_may_return_null=1:exitcode=99"
    ":intercept_tls_get_addr=0",
    "UBSAN_OPTIONS": "exitcode=99:print_stacktrace=1",
    "LSAN_OPTIONS": f"suppressions={ROOT / 'tests/support/leaks.supp'}:print_suppressions=0",
}

# Open MPI 5 has no quiet mode, and adds the first after an exit code other than 0. Its event
# library now and then adds the second, when ranks end together.
LAUNCHER_REMARK = re.compile(
    r"^-{70,}\nprterun .*?^-{70,}\n|^\[warn\] Epoll [^\n]*\n", re.MULTILINE | re.DOTALL
)


@functools.cache
def takes_device(command):
    """Whether the fixtures choose its device. These four use none, or choose their own."""
    if command in ("convert", "devices", "tour", "serve") or not command.isalpha():
        return False
    shown = subprocess.run(
        [BUILD / "distcompute", command, "--help"],
        env={**os.environ, **ENVIRONMENT},
        capture_output=True,
    )
    return b"\n  --device " in shown.stdout


class Program:
    def __init__(self, backend):
        self.backend = backend

    def command(self, arguments, ranks=1, wrapper=()):
        arguments = [str(argument) for argument in arguments]
        if arguments and takes_device(arguments[0]) and "--device" not in arguments:
            arguments[1:1] = ["--device", "cpu" if self.backend == "cpu" else "gpu"]
        launcher = ["mpirun", "--bind-to", "none", "-np", str(ranks)] if ranks > 1 else []
        return [*launcher, *wrapper, str(BUILD / "distcompute"), *arguments]

    def environment(self, extra=None):
        environment = {**os.environ, **ENVIRONMENT}
        environment.pop("OMP_NUM_THREADS", None)
        if self.backend != "gpu":
            environment["LD_PRELOAD"] = str(BUILD / "libnapping_ranks.so")
        if self.backend == "lazy":
            environment["DISTCOMPUTE_GPU_MODULE"] = str(BUILD / "liblazy_backend.so")
        if self.backend == "cpu":
            environment["CUDA_VISIBLE_DEVICES"] = ""
        return environment | {key: str(value) for key, value in (extra or {}).items()}

    def run(self, *arguments, ranks=1, env=None, wrapper=(), code=0):
        """Checks the exit code, unless `code` is None. A wait that LAZY_SKIP drops is one of the
        route through the host, unless the line names another."""
        if "LAZY_SKIP" in (env or {}) and "--mpi-buffers" not in arguments:
            env = {**env, "LAZY_NO_IPC_RANK": -2}
        done = subprocess.run(
            self.command(arguments, ranks, wrapper),
            env=self.environment(env),
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            errors="replace",
            timeout=300,
        )
        done.stderr = LAUNCHER_REMARK.sub("", done.stderr)
        assert code in (None, done.returncode), f"exit {done.returncode}: {done.stderr}"
        return done

    def record(self, *arguments, **how):
        return json.loads(self.run(*arguments, "--json", **how).stdout)

    def result(self, *arguments, **how):
        return self.record(*arguments, **how)["result"]

    def refusal(self, *arguments, **how):
        """The one message of a job that exits 2 and leaves nothing behind."""
        before = folder_state()
        done = self.run(*arguments, code=2, **how)
        assert done.stdout == ""
        assert done.stderr.count("\n") == 1, done.stderr
        assert done.stderr.startswith("distcompute: error: ")
        assert folder_state() == before
        return done.stderr


def folder_state():
    return {path: path.is_file() and path.read_bytes() for path in Path().rglob("*")}


@functools.cache
def gpu_missing():
    """Why no GPU can be used, or None."""
    result = Program("gpu").result("devices")
    return None if result["placement"][0]["gpu"] else result["problems"][0]
