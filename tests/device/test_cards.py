"""The GPU module's machine code, and cards on which no kernel runs."""

import json
import re
import struct
import subprocess
from pathlib import Path

import pytest

from support.program import BUILD

MODULE = BUILD / "libdistcompute_gpu.so"
PTX, MACHINE_CODE = 1, 2
RUN = ("nbody", "plummer:2000", "--softening", 0.05, "--dt", 0.01, "--steps", 1, "-o", "run")

UNUSABLE = pytest.mark.parametrize(
    "env",
    [{"LAZY_FAIL_AT": 1, "LAZY_FAIL_RANK": 1}, {"LAZY_BUSY_RANK": 1}],
    ids=["no kernel runs", "exclusive and taken"],
)


def images(module):
    """The kind of each image in its fat binaries, and the offset of its architecture."""
    for found in re.finditer(re.escape(struct.pack("<IHH", 0xBA55ED50, 1, 16)), module):
        at = found.start() + 16
        end = at + struct.unpack_from("<Q", module, at - 8)[0]
        while at < end:
            kind, _, header, size = struct.unpack_from("<HHIQ", module, at)
            yield kind, at + 28
            at += header + size


def test_the_usual_build_has_machine_code_for_blackwell():
    cache = dict(re.findall(r"^(\w+):\w+=(.*)", (BUILD / "CMakeCache.txt").read_text(), re.M))
    if not MODULE.exists() or cache.get("CMAKE_CUDA_ARCHITECTURES") != "75-real;80-real;90":
        pytest.skip("no GPU module with the usual architectures")
    known = subprocess.check_output([cache["CMAKE_CUDA_COMPILER"], "--list-gpu-code"], text=True)
    wanted = [number for number in (75, 80, 90, 100, 120) if f"sm_{number}" in known.split()]
    module = MODULE.read_bytes()
    found = {(kind, struct.unpack_from("<I", module, at)[0]) for kind, at in images(module)}
    assert found == {(PTX, 90), *((MACHINE_CODE, number) for number in wanted)}


def assert_the_cpu_takes_over(program, cpu, cause, **how):
    assert re.search(f"needs a GPU, but .*{cause}", program.refusal(*RUN, **how))
    done = program.run(*RUN, "--device", "auto", "--json", **how)
    assert re.search(f"using the CPU.*{cause}", done.stderr)
    record = json.loads(done.stdout)
    assert (record["device"], record["result"]) == ("cpu", cpu.result(*RUN, "--force"))
    problems = program.result("devices", **how)["problems"]
    assert re.search(f"jobs run on the CPU.*{cause}", " ".join(problems))


@UNUSABLE
def test_auto_leaves_a_card_that_it_cannot_use(lazy, cpu, env):
    assert_the_cpu_takes_over(lazy, cpu, "rank 1 on .* runs no kernel", ranks=2, env=env)


@UNUSABLE
def test_so_does_a_server(lazy, cpu, env):
    cpu.run("submit", "queue", "--", *RUN)
    done = lazy.run("serve", "queue", "--idle-exit", "0.1s", ranks=2, env=env)
    assert re.search("with no GPU, as .*rank 1", done.stderr)
    assert json.loads(Path("run/record.json").read_text())["device"] == "cpu"


@pytest.mark.gpu
def test_a_module_for_other_cards(gpu, cpu):
    """A copy whose images claim to be for cards long gone, or yet to come."""
    module = bytearray(MODULE.read_bytes())
    for kind, at in list(images(module)):
        struct.pack_into("<I", module, at, 990 if kind == PTX else 50)
    Path("other.so").write_bytes(module)
    env = {"DISTCOMPUTE_GPU_MODULE": Path("other.so").resolve()}
    assert_the_cpu_takes_over(gpu, cpu, "runs no kernel.*CMAKE_CUDA_ARCHITECTURES", env=env)
