"""--softening-kernel: the spline in every method, and the kernel that a file brings."""

import shutil
from pathlib import Path

import h5py
import numpy as np
import pytest

from support.bodies import (
    Bodies,
    cluster,
    galaxy,
    gravity,
    integrate,
    relative_errors,
    spline,
)
from support.formats import read_hdf5, read_tipsy, write_hdf5, write_text, write_tipsy
from support.program import FIXTURES, SHARED
from support.runs import assert_same_results

SPLINE = ("--softening-kernel", "spline")


def mixed(count):
    """Three softenings, of which one is 0, and test particles."""
    bodies = cluster(count)
    bodies.mass[3::7] = 0
    bodies.softening = np.take([0.02, 0.1, 0], np.arange(count) * 3 // count)
    return bodies


def forces(program, bodies, *options, **how):
    line = ("forces", write_text("in.txt", bodies), *SPLINE, *options, "-o", "out.hdf5", "--force")
    return program.record(*line, "--verify", **how), read_hdf5("out.hdf5")


def physics(program, source, *options, **how):
    """The kernel, and the least softening of each type."""
    found = program.record("forces", source, "--G", 1, "--isolated", *options, **how)["physics"]
    return found["softening_kernel"], [entry["min"] for entry in found["softening"]]


def test_it_is_as_deep_as_plummers_and_newtonian_from_its_reach(kernels):
    r = np.array([0, 1e-9, 1e-4, 0.3, 1.4 - 1e-9, 1.4, 2, 2.8 - 1e-9, 2.8, 3, 50])
    bodies = Bodies([1, *0 * r], np.outer([0, *r], [1, 0, 0]), np.zeros((len(r) + 1, 3)))
    found = forces(kernels, bodies, "--softening", 1)[1][1:]
    depth, pull = (part.astype(float) for part in spline(r.astype(np.longdouble), 1))
    np.testing.assert_allclose(-found.potential, depth, rtol=3e-15)
    np.testing.assert_allclose(-found.acceleration[:, 0], pull * r, rtol=3e-15)
    assert found.potential[0] == pytest.approx(-1, 1e-15)
    np.testing.assert_allclose(found.potential[-3:], -1 / r[-3:], rtol=1e-15)


@pytest.mark.parametrize("precision, tolerance", [("double", 1e-13), ("single", 1e-4)])
def test_the_direct_sum_on_any_ranks(device, precision, tolerance):
    bodies, chosen = mixed(1400), range(0, 1400, 23)
    record, found = forces(device, bodies, "--precision", precision)
    acceleration, potential = gravity(bodies, bodies.softening, chosen=chosen, kernel=spline)
    assert relative_errors(found.acceleration[chosen], acceleration).max() < tolerance
    np.testing.assert_allclose(found.potential[chosen], potential.astype(float), rtol=tolerance)
    assert record["result"]["potential"] == pytest.approx(bodies.mass @ found.potential / 2, 1e-13)
    one = Path("out.hdf5").read_bytes()
    for ranks in (2, 3, 8) if device.backend == "cpu" else (3,):
        forces(device, bodies, "--precision", precision, ranks=ranks)
        assert Path("out.hdf5").read_bytes() == one


@pytest.mark.parametrize("precision, ranks", [("single", 1), ("double", 3)])
def test_the_tree_is_as_exact_as_under_plummers_kernel(device, precision, ranks):
    bodies = mixed(8000)
    wanted = forces(device, bodies)[1]
    tree = ("--method", "tree", "--precision", precision)
    record, found = forces(device, bodies, *tree, ranks=ranks)
    errors = relative_errors(found.acceleration, wanted.acceleration)
    plummer = device.result("forces", "in.txt", *tree, ranks=ranks)
    assert np.median(errors) < 1.5 * plummer["force_error_median"]
    assert np.quantile(errors, 0.99) < 2 * plummer["force_error_p99"]
    assert record["result"]["force_error_median"] == pytest.approx(np.median(errors), rel=0.2)
    np.testing.assert_allclose(found.potential, wanted.potential, rtol=1e-3)


def test_nodes_within_the_reach_are_right_to_second_order(kernels):
    """A third-order error falls eightfold when a node is half as wide."""
    clump, r = cluster(16), np.repeat([0.5, 1, 1.7, 2.4], 64)
    errors = []
    for width in (0.02, 0.01):
        position = np.r_[width * clump.position, np.outer(r, [0.6, 0, 0.8])]
        bodies = Bodies([*clump.mass, *0 * r], position, 0 * position)
        options = ("--softening", 1, "--method", "tree", "--precision", "double")
        found = forces(kernels, bodies, *options)[1][16::64]
        acceleration, potential = gravity(bodies, 1, chosen=range(16, 272, 64), kernel=spline)
        misses = relative_errors(found.acceleration, acceleration), found.potential - potential
        errors.append(abs(np.array(misses, float)))
    assert (errors[0] / errors[1] > 7).all() and errors[1].min() > 1e-13


@pytest.mark.parametrize("isa", ["portable", "avx2"])
@pytest.mark.parametrize(
    "options",
    [
        ("--dt", 0.01, "--precision", "single"),
        ("--dt", 0.01),
        ("--dt", 0.01, "--method", "tree"),
        ("--integrator", "hermite"),
    ],
)
def test_other_instruction_sets(cpu, isa, options):
    line = ("nbody", write_text("in.txt", mixed(300)), *SPLINE, *options, "--until", 0.01)
    record = cpu.record(*line, "--verify", "-o", "run", env={"DISTCOMPUTE_CPU_ISA": isa})
    assert record["verify"]["passed"]


def test_hermite_agrees_with_scipy_on_any_ranks(device):
    bodies = galaxy((0, 4, 3))
    bodies.mass[2], bodies.softening = 0, 2 * bodies.softening
    bodies.mass *= 10
    line = ("nbody", write_text("in.txt", bodies), *SPLINE, "--integrator", "hermite")
    device.run(*line, "--until", 1, "--verify", "-o", "one")
    wanted = integrate(bodies, 1, kernel=spline)
    np.testing.assert_allclose(read_hdf5("one/final.hdf5").rows(), wanted.rows(), atol=1e-7)
    device.run(*line, "--until", 1, "-o", "two", ranks=2)
    assert_same_results("two", "one")


def test_a_run_keeps_its_kernel(cpu):
    line = ("nbody", "plummer:200", "--softening", 0.1, "--dt", 0.01, "--energy-every", 0.1)
    done = cpu.run(*line, *SPLINE, "--until", 0.1, "-o", "run")
    assert "0.1 (spline)" in done.stdout
    resume = (*line, "--until", 0.2, "-o", "run", "--resume")
    assert "--softening-kernel was spline, and is now plummer" in cpu.refusal(*resume)
    assert cpu.result(*resume, *SPLINE, ranks=2)["energy_error_max"] < 1e-4
    cpu.run(*line, *SPLINE, "--until", 0.2, "-o", "unbroken")
    assert_same_results("run", "unbroken")
    assert physics(cpu, "run/final.hdf5") == ("spline", [0.1])
    assert physics(cpu, "run/final.hdf5", "--softening", 0.2) == ("plummer", [0.2])
    with h5py.File("run/final.hdf5", "a") as file:
        assert file["Header"].attrs["DistcomputeFormat"] == 3
        file["Header"].attrs["SofteningKernel"] = np.bytes_("wendland")
    assert "must be plummer or spline" in cpu.refusal("forces", "run/final.hdf5")


@pytest.mark.parametrize(
    "name, kernel",
    [
        ("particles_v1.hdf5", "plummer"),
        ("particles_v1.txt", "plummer"),
        ("particles_v3.txt", "spline"),
        ("particles_v3.hdf5", "spline"),
    ],
)
def test_stored_files_keep_their_kernel(cpu, name, kernel):
    assert physics(cpu, FIXTURES / name) == (kernel, [0.4, 0.1])


def test_csv_says_that_it_loses_the_kernel(cpu):
    done = cpu.run("convert", FIXTURES / "particles_v3.hdf5", "-o", "out.csv")
    assert "a job that reads it needs --softening-kernel spline" in done.stderr


def test_tipsy_lengths(cpu):
    source = write_tipsy("in", galaxy((0, 4, 0, 0, 3)))
    assert physics(cpu, source, ranks=3) == ("spline", [0.125 / 1.4, 0.3125 / 1.4])
    assert physics(cpu, source, "--softening-kernel", "plummer") == ("plummer", [0.125, 0.3125])
    assert physics(cpu, source, "--softening", "1=1,4=2", ranks=3) == ("plummer", [1, 2])
    assert physics(cpu, source, "--softening", "4=2", ranks=3) == ("spline", [0.125 / 1.4, 2])
    assert "for the spline too" in cpu.run("forces", source, "--softening", "4=2").stderr
    done = cpu.run("convert", source, "--softening", 0.5, "-o", "out.tipsy")
    assert "Plummer's kernel" in done.stderr
    assert set(read_tipsy("out.tipsy").softening) == {np.float32(0.7)}


def classes(word):
    lengths = {"Comoving": (0.5, 0.25), "MaxPhys": (0.1, 0.2)}
    found = {f"Softening{k}{word}{i}": x for k in lengths for i, x in enumerate(lengths[k])}
    return {"Parameters": found | {f"Softening{word}OfPartType{t}": int(t == 4) for t in (1, 4)}}


def swift(kind, comoving, physical):
    middle = f"{kind} softening length (Plummer equivalent)"
    return {
        f"Comoving {middle}  [internal units]": [comoving],
        f"Maximal physical {middle} [internal units]": [physical],
    }


GADGET3 = {"SofteningHalo": 0.5, "SofteningHaloMaxPhys": 0.1}
GADGET3 |= {"SofteningStars": 0.25, "SofteningStarsMaxPhys": 0.2}
REACHES = {"Fixed_ForceSoftening_Keplerian_Kernel_Extent": [1, 1.4, 1, 1, 0.7, 1]}
SWIFT = {"GravityScheme": swift("DM", 0.5, 0.1) | swift("baryon", 0.25, 0.2)}
# A code's groups; the lengths of types 1 and 4 in an isolated run; and those at a = 0.5.
PARAMETERS = {
    "GADGET-4": (classes("Class"), [0.5, 0.25], [0.2, 0.25]),
    "AREPO": (classes("Type"), [0.5, 0.25], [0.2, 0.25]),
    "GADGET-3": ({"Parameters": GADGET3}, [0.5, 0.25], [0.2, 0.25]),
    "GIZMO": ({"Header": REACHES}, [0.5, 0.25], [0.5, 0.25]),
    "SWIFT": (SWIFT, [0.1, 0.2], [0.2, 0.25]),
}


@pytest.mark.parametrize("code", PARAMETERS)
def test_the_softening_in_a_files_parameters(cpu, code):
    groups, isolated, comoving = PARAMETERS[code]
    with h5py.File(write_hdf5("in", galaxy((0, 4, 0, 0, 3))), "a") as file:
        for name, attributes in groups.items():
            file.require_group(name).attrs.update(attributes)
    assert physics(cpu, "in") == ("spline", pytest.approx(isolated))
    with h5py.File("in", "a") as file:
        file["Header"].attrs.update(Time=0.5, Redshift=1)
        if code == "SWIFT":
            file["Header"].attrs.update({"Time": 0.006, "Scale-factor": 0.5})
    assert physics(cpu, "in", ranks=3) == ("spline", pytest.approx(comoving))


def test_a_real_gadget4_snapshot_brings_its_softening(cpu, expected):
    assert physics(cpu, SHARED / "cosmology/snapshot_002.hdf5") == ("spline", [0.05])


def test_a_run_that_took_tipsys_lengths_for_plummers_goes_on(cpu):
    source = write_tipsy("in.tipsy", galaxy((0, 4, 0, 0, 3)))
    line = ("nbody", source, "--softening", "4=0.3", "--dt", 0.01, "--steps", 8)
    Path("run").mkdir()
    shutil.copy(FIXTURES / "checkpoint_tipsy_v1.hdf5", "run/checkpoint.hdf5")
    record = cpu.record(*line, "-o", "run", "--resume", ranks=2)
    assert record["checkpoints"]["resumed_step"] == 4
    assert record["physics"]["softening_kernel"] == "plummer"
    cpu.run(*line, "--softening-kernel", "plummer", "-o", "unbroken")
    found, wanted = read_hdf5("run/final.hdf5"), read_hdf5("unbroken/final.hdf5")
    np.testing.assert_allclose(found.rows(), wanted.rows(), rtol=0, atol=1e-14)


@pytest.mark.parametrize("options", [("--dt", 1e-3), ("--dt", 1e-3, "--method", "tree")])
def test_compute_sanitizer_is_clean(sanitized, options):
    source = write_text("in.txt", mixed(900))
    sanitized("nbody", source, *SPLINE, *options, "--steps", 1, "-o", "run")
