"""Energies and trajectories, against NIST and NumPy."""

from pathlib import Path

import numpy as np
import pytest

from support import atoms as md
from support.program import BUILD, RANKS, SHARED

MELT = ("md", "fcc:500", "--density", 0.8442)


@pytest.mark.parametrize("row", range(6))
def test_nist(kernels, row):
    folder = SHARED / "lennard-jones"
    if not folder.exists():
        pytest.skip(f"the real data files are not in {SHARED}")
    number, atoms, _, cutoff, energy, virial, _ = np.loadtxt(folder / "reference.txt")[row]
    line = ("md", folder / f"lj-{number:.0f}.xyz", "--cutoff", cutoff, "--steps", 0, "-o", "run")
    ranks = [1, 2, 1, 3, 1, 8][row] if kernels.backend == "cpu" else 1
    result = kernels.result(*line, "--verify", ranks=ranks)
    assert result["atoms"] == atoms
    assert [result["potential"], result["virial"]] == pytest.approx([energy, virial], rel=1e-10)


def test_the_lattice_and_its_first_velocities(cpu):
    result = cpu.result(*MELT, "--temperature", 1.44, "--steps", 0, "-o", "run")
    assert result["potential"] / 500 == pytest.approx(-6.7733681, abs=1e-7)
    velocity = md.read_xyz("run/final.xyz").velocity
    assert abs(velocity.sum(0)).max() < 1e-12
    assert [result["temperature"], (velocity**2).sum() / 1497] == pytest.approx([1.44, 1.44])
    assert (velocity**4).mean() / 1.44**2 == pytest.approx(3, abs=0.4)


def test_a_mixture_moves_as_in_numpy_with_the_same_bits_anywhere(device):
    """On 3 and 8 ranks, domains are thinner than the reach of the lists."""
    start = md.mixture()
    potential = md.lennard_jones(start)
    line = ("md", md.write_data(start), "--cutoff", 2.8, "--dt", 0.004, "--steps", 60, "--verify")
    for ranks, skin in zip(RANKS, (0.3, 0.01, 1.4, 0.2), strict=True):
        result = device.result(*line, "--skin", skin, "-o", ranks, ranks=ranks)
        assert md.results_in(str(ranks)) == md.results_in("1")
    end = md.integrate(start, potential, 2.8, 0.004, 60)
    md.assert_close(md.read_xyz("1/final.xyz"), end, 1e-9)
    _, energy, virial = md.evaluate(end, potential, 2.8)
    kinetic = (md.MASS[end.kind, None] * end.velocity**2).sum() / 2
    wanted = {
        "potential": energy,
        "virial": virial,
        "kinetic": kinetic,
        "temperature": 2 * kinetic / (3 * 196),
        "pressure": (2 * kinetic + virial) / (3 * end.box.prod()),
    }
    row = md.table("1/thermo.csv")[-1]
    assert {key: result[key] for key in wanted} == pytest.approx(wanted, rel=1e-8)
    assert all(row[key] == result[key] for key in wanted)

    counts, edges = np.histogram(md.separations(end)[1], 200, (0, 2.8))
    rdf = md.table("1/rdf.csv")
    ideal = 197 * 196 / end.box.prod() * 4 * np.pi / 3 * np.diff(edges**3)
    assert rdf["g"] == pytest.approx(counts / ideal)
    assert rdf["coordination"] == pytest.approx(counts.cumsum() / 197)


def test_a_droplet_crosses_empty_domains(kernels):
    """Its lists are far longer than the mean density suggests."""
    start = md.mixture((4, 4, 4), 61, box=(9, 40, 11))
    start.velocity += [3, -14, 2]
    line = ("md", md.write_data(start), "--cutoff", 3, "--dt", 0.002, "--steps", 250)
    line += ("--mixing", "arithmetic")
    kernels.run(*line, "-o", "one")
    kernels.run(*line, "-o", "many", ranks=8 if kernels.backend == "cpu" else 3)
    assert md.results_in("one") == md.results_in("many")
    end = md.integrate(start, md.lennard_jones(start, arithmetic=True), 3, 0.002, 250)
    md.assert_close(md.read_xyz("many/final.xyz"), end, 1e-8)


@pytest.mark.parametrize("isa", ["portable", "avx2", "avx512"])
@pytest.mark.parametrize("kinds", [1, 11])
def test_each_instruction_set(cpu, isa, kinds):
    if isa != "portable" and isa not in Path("/proc/cpuinfo").read_text():
        pytest.skip(f"this CPU has no {isa}")
    many = {name: np.linspace(1, 0.8, 11) for name in ("epsilon", "sigma", "mass")}
    path = md.write_data(md.mixture(kinds=kinds), **many)
    cpu.run("md", path, "--steps", 30, "--verify", "-o", "run", env={"DISTCOMPUTE_CPU_ISA": isa})


def test_threads_and_ghosts_that_travel_change_no_bit(device):
    """These domains have an interior."""
    line = ("md", "fcc:13x6x6", "--density", 0.8, "--temperature", 2, "--steps", 30, "--verify")
    line += ("--thermostat", "langevin")
    device.run(*line, "--threads", 3, "-o", "threads")
    device.run(*line, "--threads", 1, "-o", "ranks", ranks=2)
    assert md.results_in("threads") == md.results_in("ranks")


@pytest.mark.parametrize("skip, ranks", [("alarms reported>host", 1), ("ghosts arrived>0", 2)])
def test_each_wait_is_needed(lazy, skip, ranks):
    line = ("md", "fcc:13x4x4", "--density", 0.8, "--temperature", 2, "--steps", 30)
    lazy.run(*line, "-o", "right", ranks=2, env={"LAZY_SEED": 3})
    lazy.run(*line, "-o", "alone")
    assert md.results_in("right") == md.results_in("alone")
    env = {"LAZY_SKIP": skip, "LAZY_SKIP_AFTER": 3}
    lazy.run(*line, "--skin", 0.1, "-o", "wrong", ranks=ranks, env=env, code=None)
    assert md.results_in("wrong") != md.results_in("right")


def test_lists_that_turn_stale_without_warning_are_not_used(device):
    """With this skin, the first move of an atom at rest is short and its second is too long."""
    start = md.mixture()
    start.velocity[:] = 0
    line = ("md", md.write_data(start), "--cutoff", 2.8, "--dt", 0.004, "--steps", 40)
    device.run(*line, "--skin", 0.005, "-o", "run", ranks=2)
    end = md.integrate(start, md.lennard_jones(start), 2.8, 0.004, 40)
    md.assert_close(md.read_xyz("run/final.xyz"), end, 1e-9)


@pytest.mark.gpu
@pytest.mark.parametrize("kinds", [1, 3])
def test_single_precision_has_the_same_bits_anywhere(gpu, kinds):
    """The cutoff is nearly half the box, so a list holds two images of some atoms."""
    start = md.mixture(kinds=kinds)
    line = ("md", md.write_data(start), "--cutoff", 2.8, "--dt", 0.004, "--steps", 40, "--verify")
    for ranks, skin in ((1, 1.4), (3, 0.1)):
        gpu.run(*line, "--precision", "single", "--skin", skin, "-o", ranks, ranks=ranks)
    assert md.results_in("1") == md.results_in("3")
    end, got = (
        md.integrate(start, md.lennard_jones(start), 2.8, 0.004, 40),
        md.read_xyz("1/final.xyz"),
    )
    md.assert_close(got, end, 1e-5)
    assert abs(got.velocity - end.velocity).max() > 1e-8


@pytest.mark.gpu
@pytest.mark.parametrize("precision", ["single", "double"])
def test_a_large_melt_on_the_card(gpu, cpu, precision):
    line = ("md", "fcc:21x18x19", "--density", 0.8442, "--temperature", 1.44, "--steps", 60)
    wanted = cpu.result(*line, "-o", "cpu")
    for ranks in (1, 2):
        got = gpu.result(*line, "--precision", precision, "--verify", "-o", ranks, ranks=ranks)
    assert md.results_in("1") == md.results_in("2")
    assert got == pytest.approx(wanted, rel=1e-10, abs=1e-10) or precision == "single"
    assert got["potential"] == pytest.approx(wanted["potential"], rel=1e-6)


def test_the_card_under_the_sanitizers(sanitized):
    line = ("md", md.write_data(md.mixture()), "--steps", 12, "--skin", 0.1, "-o", "run")
    sanitized(*line, "--precision", "single")


def test_the_thermostat_gives_each_mass_the_temperature(kernels):
    start = md.mixture()
    line = ("md", md.write_data(start), "--thermostat", "langevin", "--temperature", 3)
    kernels.run(*line, "--damping", 0.1, "--until", 11, "--snapshot-every", 0.25, "-o", "run")
    frames = [md.read_xyz(path).velocity for path in sorted(Path("run").glob("snapshot*"))[4:]]
    heat = md.MASS[start.kind] * (np.array(frames) ** 2).mean((0, 2))
    assert [heat[start.kind == kind].mean() for kind in range(3)] == pytest.approx([3] * 3, 0.05)


def test_the_damping_is_the_time_in_which_speeds_decay(cpu):
    start = md.mixture(count=5)
    line = ("md", md.write_data(start), "--pair", "0,1", "--thermostat", "langevin", "--dt", 0.01)
    cpu.run(*line, "--temperature", 0, "--damping", 2, "--until", 1, "-o", "run")
    assert md.read_xyz("run/final.xyz").velocity == pytest.approx(start.velocity * np.exp(-0.5))


@pytest.mark.parametrize("temperature", [1, 200])
def test_the_default_step_keeps_the_energy(cpu, temperature):
    result = cpu.result(*MELT, "--temperature", temperature, "--steps", 500, "-o", "run")
    assert abs(result["energy_drift"]) < 1e-3


def test_the_default_step_suits_a_compressed_solid(cpu):
    line = ("md", "fcc:500", "--density", 2, "--temperature", 1)
    assert abs(cpu.result(*line, "--steps", 200, "-o", "alone")["energy_drift"]) < 0.005
    line += ("--thermostat", "langevin", "--damping", 0.01, "--thermo-every", 0.01)
    cpu.run(*line, "--steps", 1000, "-o", "bath")
    assert md.table("bath/thermo.csv")["temperature"].mean() == pytest.approx(1, abs=0.02)


@pytest.mark.parametrize(
    "units, epsilon, time, pressure",
    [("real", 0.238, 1e-15, 101325), ("metal", 0.238 * 4184 / 96485.332, 1e-12, 1e5)],
)
def test_argon_is_the_reduced_fluid_in_other_units(cpu, units, epsilon, time, pressure):
    joules, metres, kilograms = 0.238 * 4184 / 6.02214076e23, 3.405e-10, 39.948 * 1.66053907e-27
    period, kelvins = metres * (kilograms / joules) ** 0.5 / time, joules / 1.380649e-23
    reduced = cpu.result(*MELT, "--temperature", 1, "--dt", 0.005, "--steps", 20, "-o", "lj")
    line = ("md", "fcc:500", "--density", 0.8442 / 3.405**3, "--units", units, "--mass", 39.948)
    line += ("--pair", f"{epsilon},3.405", "--temperature", kelvins, "--steps", 20)
    argon = cpu.result(*line, "--dt", 0.005 * period, "-o", "argon")
    scales = {
        "potential": epsilon,
        "temperature": kelvins,
        "pressure": joules / metres**3 / pressure,
    }
    for key, scale in scales.items():
        assert argon[key] == pytest.approx(reduced[key] * scale, rel=2e-5)
    plan = cpu.record(*line, "--thermostat", "langevin", "--dry-run", "-o", "plan")["options"]
    assert [plan["dt"] * time, plan["damping"]] == pytest.approx([1e-14, period], 1e-5, 0)


def test_a_formula(kernels):
    def morse(r):
        decay = np.exp(-4 * (r - 1.1))
        return decay * (decay - 2), 8 * r * decay * (decay - 1)

    start = md.mixture()
    line = ("md", md.write_data(start), "--potential", "formula:d=exp(-4*(r-1.1)); d*(d-2)")
    line += ("--cutoff", 2.4, "--dt", 0.005, "--steps", 25, "--verify")
    result = kernels.result(*line, "-o", "one")
    kernels.run(*line, "-o", "three", "--evaluator", "compiler", ranks=3)
    assert md.results_in("one") == md.results_in("three")
    end = md.integrate(start, morse, 2.4, 0.005, 25)
    md.assert_close(md.read_xyz("one/final.xyz"), end, 1e-11)
    assert result["potential"] == pytest.approx(md.evaluate(end, morse, 2.4)[1], rel=1e-11)
    if kernels.backend == "gpu":
        assert kernels.record(*line, "-o", "single", "--precision", "single")["device"] == "gpu"
        md.assert_close(md.read_xyz("single/final.xyz"), end, 1e-5)
    assert "another potential" in kernels.refusal("md", "one/final.xyz", "--steps", 1, "-o", "next")


def test_a_formula_compiles_for_a_card_or_stays_on_the_cpu(lazy):
    line = ("md", "fcc:108", "--density", 0.8, "--potential", "formula:exp(-r)/r", "--cutoff", 2)
    line += ("--dt", 0.01, "--temperature", 1, "--steps", 5)
    record = lazy.record(*line, "-o", "cpu", ranks=2, env={"LAZY_COMPILER": "nothing"})
    assert "the formula has no kernel for the card" in " ".join(record["notes"])
    assert record["device"] == "cpu" and "routes" not in record
    module = BUILD / "libdistcompute_gpu.so"
    if not module.exists():
        pytest.skip("the GPU module is not built")
    for precision in ("single", "double"):
        how = ("--precision", precision, "--evaluator", "compiler", "-o", precision)
        lazy.run(*line, *how, env={"LAZY_COMPILER": module})
    assert md.results_in("double") == md.results_in("cpu")
