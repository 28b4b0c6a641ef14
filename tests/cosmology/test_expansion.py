"""Comoving runs."""

from dataclasses import replace

import h5py
import numpy as np
import pytest
from scipy.integrate import quad, trapezoid

from support.bodies import Bodies
from support.boxes import read_csv, shared_snapshot
from support.formats import read_hdf5, write_hdf5, write_tipsy
from support.runs import assert_same_results

G, SIDE, H = 43.0219313, 40.0, 0.7
UNITS = {
    "UnitLength_in_cm": 3.085678e24,
    "UnitMass_in_g": 1.989e43,
    "UnitVelocity_in_cm_per_s": 1e5,
}
LCDM = ("lcdm:343", "--box", 30, "--redshift", 19)


def rate(a, matter, vacuum):
    return np.sqrt(matter / a**3 + (1 - matter - vacuum) / a**2 + vacuum)


def growth(a, matter, vacuum):
    """Heath's integral."""
    return rate(a, matter, vacuum) * quad(lambda b: (b * rate(b, matter, vacuum)) ** -3, 0, a)[0]


def pancake(a, n=8, matter=0.3, vacuum=0.7, crossing=1.0, across=None):
    """Zel'dovich's plane wave along x, which is exact until the scale factor `crossing`."""
    lines = [(np.arange(m) + 0.5) * SIDE / m for m in (n, across or n, across or n)]
    lattice = np.stack(np.meshgrid(*lines, indexing="ij"), axis=-1).reshape(-1, 3)
    wave = np.sin(2 * np.pi * lattice / SIDE) * [SIDE / (2 * np.pi), 0, 0]
    wave /= growth(crossing, matter, vacuum)
    early, now, late = (growth(a * factor, matter, vacuum) for factor in (0.9999, 1, 1.0001))
    peculiar = a * 100 * rate(a, matter, vacuum) * (late - early) / 0.0002 * wave
    mass = np.full(len(lattice), matter * 3e4 / (8 * np.pi * G) * SIDE**3 / len(lattice))
    return Bodies(mass, lattice + now * wave, peculiar / np.sqrt(a), time=a), lattice


def write(bodies, **groups):
    with h5py.File(write_hdf5("in.hdf5", bodies), "a") as file:
        for name, attributes in groups.items():
            file.require_group(name).attrs.update(attributes)
    return "in.hdf5"


def arepo(bodies, matter=0.3, vacuum=0.7, units=UNITS, **changes):
    header = {"Redshift": 1 / bodies.time - 1, "BoxSize": SIDE, "HubbleParam": H}
    return write(
        bodies, Header=header | {"Omega0": matter, "OmegaLambda": vacuum} | units | changes
    )


def swift(bodies, **changes):
    a = bodies.time
    own = Bodies(bodies.mass / H, bodies.position / H, bodies.velocity * np.sqrt(a), time=1e-4)
    cosmology = {"Cosmological run": 1, "Omega_m": 0.3, "Omega_lambda": 0.7, "h": H, "w_0": -1}
    units = {"Unit length in cgs (U_L)": 3.085678e24, "Unit mass in cgs (U_M)": 1.989e43}
    return write(
        own,
        Header={"Scale-factor": a, "Redshift": 1 / a - 1, "BoxSize": [SIDE / H] * 3},
        Cosmology=cosmology | changes,
        Units=units | {"Unit time in cgs (U_t)": 3.085678e19},
    )


def tipsy(bodies):
    velocity = bodies.velocity / np.sqrt(bodies.time) * np.sqrt(8 * np.pi / 3) / (100 * SIDE)
    mass, position = 0.3 * bodies.mass / bodies.mass.sum(), (bodies.position / SIDE + 0.5) % 1 - 0.5
    own = Bodies(mass, position, velocity, softening=0 * mass + 1.4 * 0.2 / SIDE, time=bodies.time)
    return write_tipsy("in.tipsy", own)


def rms(values):
    return np.sqrt((values**2).mean())


@pytest.mark.parametrize(
    "matter, vacuum, steps",
    [(1, 0, ()), (0.3, 0.7, ("--dt", 0.004)), pytest.param(0.4, 0.2, (), marks=pytest.mark.long)],
)
def test_the_pancake_before_it_crosses(kernels, matter, vacuum, steps):
    """A sheet of bodies is smooth only from a spacing away, so the sheets are few and fine."""
    (start, lattice), (wanted, _) = (pancake(a, 8, matter, vacuum, across=24) for a in (0.1, 0.5))
    kernels.run("nbody", arepo(start, matter, vacuum), "--until", 0.5, *steps, "-o", "run")
    found = read_hdf5("run/final.hdf5")
    assert (
        abs(found.position - wanted.position).max() < 0.002 * abs(wanted.position - lattice).max()
    )
    assert abs(found.velocity - wanted.velocity).max() < 0.005 * abs(wanted.velocity).max()


@pytest.mark.long
def test_the_pancake_on_a_cubic_lattice(kernels):
    start, lattice = pancake(0.02, 32)
    kernels.run("nbody", arepo(start), "--until", 0.75, "--snapshot-at", 0.5, "-o", "run")
    for name, a, share in ("snapshot_0000", 0.5, 0.004), ("final", 0.75, 0.01):
        wanted = pancake(a, 32)[0].position
        miss = abs(read_hdf5(f"run/{name}.hdf5").position - wanted).max()
        assert miss < share * abs(wanted - lattice).max()


@pytest.mark.long
def test_linear_growth(kernels):
    """On a lattice a wave along an axis grows a little faster, by a share that falls as 1 / n²."""
    (start, lattice), (wanted, _) = (pancake(a, 32, crossing=0.02) for a in (0.02, 1))
    start.position, start.velocity = (
        lattice + (start.position - lattice) / 1e3,
        start.velocity / 1e3,
    )
    kernels.run("nbody", arepo(start), "--until", 1, "-o", "run")
    grown = rms(read_hdf5("run/final.hdf5").position - lattice) / rms(wanted.position - lattice)
    assert grown * 1e3 == pytest.approx(1, abs=0.005)


def test_every_code_s_snapshot_gives_one_run(cpu):
    start, _ = pancake(0.1, crossing=0.4)
    start.position += np.random.default_rng(0).normal(0, 0.3, start.position.shape)
    universe = ("--omega-matter", 0.3, "--hubble", H)

    def end(source, *options):
        line = ("nbody", source, "--dt", 0.02, "--until", 0.2, *options, "-o", "run", "--force")
        cpu.run(*line)
        with h5py.File("run/final.hdf5") as file:
            names = ("Time", "Redshift", "BoxSize", "Omega0", "OmegaLambda", "HubbleParam")
            header = [file["Header"].attrs[name] for name in names]
        assert header == pytest.approx([0.2, 4, SIDE, 0.3, 0.7, H])
        return read_hdf5("run/final.hdf5").rows()

    soft = ("--softening", 0.2)
    wanted = pytest.approx(end(arepo(start), *soft), rel=1e-4, abs=0.01)
    assert end(swift(start), "--softening", 0.2 / H) == wanted
    assert end(tipsy(start), "--box", SIDE, *universe) == wanted
    assert end(arepo(start, units={}), *soft) == wanted
    assert end(write(start), *soft, "--G", G, "--box", SIDE, *universe) == wanted
    columns = np.c_[start.mass, start.position, start.velocity]
    np.savetxt("in.csv", columns, delimiter=",", header="m,x,y,z,vx,vy,vz", comments="")
    table = ("in.csv", *soft, "--box", SIDE, *universe, "--redshift", 9)
    assert "add --G 43.0219 " in cpu.refusal("nbody", *table, "--until", 1, "--quiet", "-o", "no")
    assert end(*table, "--G", 43.0219) == wanted
    with h5py.File("run/final.hdf5") as file:
        assert file["Parameters"].attrs["UnitLength_in_cm"] == UNITS["UnitLength_in_cm"]


@pytest.mark.parametrize("ranks", [1, 3])
def test_layzer_irvine_and_a_resume(device, ranks):
    line = ("nbody", *LCDM, "--softening", 0.4, "--eta", 0.02, "--energy-every", 0.025)
    whole = ("--until", 0.4, "--snapshot-at", "0.05,0.15,0.3")
    device.run(*line, *whole, "--verify", "-o", "whole", ranks=ranks)
    table = read_csv("whole/energy.csv")
    a, energy = table["time"], table["kinetic"] + table["potential"]
    assert table["expansion_loss"][-1] == pytest.approx(trapezoid(table["kinetic"], a), 0.01)
    assert np.ptp(a * energy + table["expansion_loss"]) < 0.005 * np.ptp(a * energy)
    assert 0 < abs(table["energy_error"]).max() < 1e-3
    middle = read_hdf5("whole/snapshot_0001.hdf5")
    assert middle.time == 0.15
    kinetic = 0.15 * middle.mass @ (middle.velocity**2).sum(axis=1) / 2
    assert table["kinetic"][a == 0.15] == pytest.approx(kinetic)

    parts = (*line, "--resume", "-o", "parts")
    device.run(*parts, *whole, "--time-limit", "1ms", ranks=ranks, code=75)
    device.run(*parts, "--until", 0.3, *whole[2:], ranks=ranks)
    device.run(*parts, *whole, ranks=ranks)
    assert_same_results("parts", "whole")


def test_a_resume_keeps_the_universe(cpu):
    line = ("nbody", *LCDM, "--dt", 0.01, "--resume", "--quiet", "-o", "run")
    cpu.run(*line, "--steps", 2)
    for change in ("--omega-lambda", 0.6), ("--hubble", 0.5), ("--sigma8", 0.7):
        assert change[0] in cpu.refusal(*line, "--steps", 4, *change)
    cpu.run(*line, "--steps", 4)
    cpu.run(*line[:-1], "whole", "--steps", 4)
    assert (
        read_hdf5("run/final.hdf5").rows().tolist() == read_hdf5("whole/final.hdf5").rows().tolist()
    )


def test_steps_that_are_too_long_stop_the_run(cpu):
    done = cpu.run("nbody", "lcdm:343", "--box", 5, "--dt", 0.2, "--until", 1, "-o", "run", code=1)
    assert "the energy was off" in done.stderr and "start anew with --dt" in done.stderr


@pytest.mark.long
def test_gadget_s_run(kernels):
    (path, _), (end, _) = shared_snapshot(0), shared_snapshot(2)
    result = kernels.result("nbody", path, "--until", 1, "-o", "run")
    found = read_hdf5("run/final.hdf5")
    with h5py.File(end) as file:
        wanted = file["PartType1/Coordinates"][:][np.argsort(file["PartType1/ParticleIDs"])]
    gap = (found.position[np.argsort(found.id)] - wanted + 12.5) % 25 - 12.5
    assert np.median(np.linalg.norm(gap, axis=1)) < 0.015 and result["energy_error_max"] < 1e-3


@pytest.mark.filterwarnings("error:.*(units|cosmological)")
@pytest.mark.parametrize(
    "options, kpc",
    [
        ((), 1000),
        pytest.param(("--units", "gadget"), 1, marks=pytest.mark.long),
        (("--omega-matter", 1), 1000),
    ],
)
def test_yt_and_pynbody_read_a_snapshot(cpu, options, kpc):
    yt, pynbody = pytest.importorskip("yt"), pytest.importorskip("pynbody")
    cpu.run("nbody", *LCDM, *options, "--until", 0.08, "--snapshot-potentials", "-o", "run")
    name = "run/final.hdf5"
    found, a, h = read_hdf5(name), 0.08, 0.6766
    wanted = [11.5, found.position.max() * kpc * a / h, 1e10 * found.mass.sum() / h]
    wanted = pytest.approx([*wanted, found.velocity.max() * np.sqrt(a)], 1e-3)
    snapshot = pynbody.load(name)
    assert wanted == [
        snapshot.properties["z"],
        float(snapshot["pos"].in_units("kpc").max()),
        float(snapshot["mass"].in_units("Msol").sum()),
        float(snapshot["vel"].in_units("km s^-1").max()),
    ]
    np.testing.assert_allclose(snapshot["phi"].in_units("km^2 s^-2"), found.potential / a)
    np.testing.assert_array_equal(snapshot["iord"], found.id)
    data = yt.load(name).all_data()
    assert wanted == [
        data.ds.current_redshift,
        float(data["all", "particle_position"].to("kpc").max()),
        float(data["all", "particle_mass"].to("Msun").sum()),
        float(data["all", "particle_velocity"].to("km/s").max()),
    ]
    assert float(data.ds.domain_width[0].to("Mpccm/h")) == pytest.approx(30)


BAD = {
    "gives no periodic box": lambda b: (arepo(b, BoxSize=0),),
    "add its side with --box in Mpc/h": lambda b: (tipsy(b),),
    "its cosmology is missing": lambda b: (tipsy(b), "--box", SIDE),
    "have an Omega of 0.3 in their box": lambda b: (arepo(b, matter=0.25),),
    "does not give its units, and its density fits": lambda b: (arepo(b, matter=0.1, units={}),),
    "neither its units nor its cosmology": lambda b: (arepo(b, matter=0, units={}),),
    "a dark energy": lambda b: (arepo(b, DarkEnergyParam=-0.9),),
    "--omega-matter 0.3 and its --redshift": lambda b: (arepo(b, units={}, Time=0.0),),
    "unless --redshift sets it": lambda b: (arepo(b), "--redshift", -1),
    "reach to 3": lambda b: (arepo(replace(b, position=b.position * 1000)),),
    "the expansion halts": lambda b: (arepo(b, vacuum=2.5),),
    "w is not -1": lambda b: (swift(b, w_0=-0.9),),
    "massive neutrinos": lambda b: (swift(b, Omega_nu_0=0.001),),
    "has radiation": lambda b: (swift(b, Omega_r=9e-5),),
    "lacks h": lambda b: (swift(b, h=0),),
    "not a cube": lambda b: (arepo(b, BoxSize=[SIDE, SIDE, 1]),),
    "--gas collisionless": lambda b: (arepo(replace(b, type=0 * b.type)),),
    "the time is the scale factor": lambda b: (arepo(b), "--until", 1000),
    "add --box 40 --omega-matter 0.3": lambda b: (arepo(b, Redshift=0),),
    "in a box of 40; give both": lambda b: (arepo(replace(b, position=b.position / 1000)),),
    "both are scale factors": lambda b: (arepo(b), "--until", 0),
    "beside --isolated": lambda b: (arepo(b), "--isolated", "--omega-matter", 0.3),
}


@pytest.mark.parametrize("cause", BAD)
def test_bad_universes(cpu, cause):
    line = BAD[cause](pancake(0.1)[0])
    until = () if "--until" in line else ("--until", 1)
    assert cause in cpu.refusal("nbody", *line, *until, "--softening", 0.1, "-o", "run")


@pytest.mark.parametrize("command", ["spectrum", "groups"])
@pytest.mark.parametrize("slip", [1e-3, 1e3])
def test_positions_in_another_unit_than_the_box_are_not_measured(cpu, command, slip):
    bodies = pancake(0.1)[0]
    bodies.position *= slip
    said = cpu.refusal(command, arepo(bodies), "--quiet", "-o", "out.csv", ranks=3)
    assert "in a box of 40; give both" in said


def test_a_stale_time_or_redshift_is_mended_as_advised(cpu):
    bodies, line = pancake(0.1)[0], ("--until", 0.11, "--force", "-o", "run")
    right = cpu.result("nbody", arepo(bodies), *line)
    stale = (arepo(bodies, Redshift=0), "--box", 40, "--omega-matter", 0.3)
    assert cpu.result("nbody", *stale, *line) == right
    stale = (arepo(bodies, Time=0.0), *stale[1:], *line[:2], "--resume", "--quiet", "-o", "again")
    assert cpu.result("nbody", *stale, "--redshift", 9) == right
    assert "resume" in cpu.refusal("nbody", *stale, "--redshift", 9.00000001)


@pytest.mark.parametrize("units", [(), ("--units", "gadget")])
def test_a_binary_snapshot_needs_no_word_on_its_units(cpu, units):
    assert "--G" not in cpu.run("convert", *LCDM, *units, "-o", "in.gadget").stderr
    wanted = cpu.result("forces", *LCDM, *units)["potential"]
    assert cpu.result("forces", "in.gadget")["potential"] == pytest.approx(wanted, rel=1e-5)


def test_a_redshift_as_the_end_and_a_wrong_density_are_warned_of(cpu):
    bodies = pancake(0.1)[0]
    said = cpu.run("nbody", arepo(bodies), "--until", 3, "--dry-run", "-o", "run").stderr
    assert "a redshift of 3 is --until 0.25" in said
    assert "have an Omega" not in cpu.run("forces", arepo(bodies)).stderr
    assert "have an Omega of 0.3," in cpu.run("forces", arepo(bodies, matter=0.2)).stderr


@pytest.mark.parametrize("code", [arepo, swift, tipsy])
def test_a_redshift_that_replaces_the_input_s_is_warned_of(cpu, code):
    line = ("nbody", code(pancake(0.1)[0]), "--omega-matter", 0.3, "--until", 1, "--dry-run")
    line += ("--box", SIDE / H if code is swift else SIDE, "-o", "run")
    assert "has 9 where --redshift 4 replaces it" in cpu.run(*line, "--redshift", 4).stderr
    assert "replaces it" not in cpu.run(*line, "--redshift", 9).stderr


def test_a_tipsy_box_may_keep_its_units(cpu):
    (start, lattice), (wanted, _) = pancake(0.1), pancake(0.2)
    cpu.run("nbody", tipsy(start), "--box", 1, "--omega-matter", 0.3, "--until", 0.2, "-o", "run")
    found = read_hdf5("run/final.hdf5")
    assert found.mass.sum() == pytest.approx(0.3)
    assert rms(SIDE * found.position - wanted.position) < 0.02 * rms(wanted.position - lattice)


def test_a_header_without_lambda_is_flat(cpu):
    line = ("nbody", arepo(pancake(0.1)[0]), "--until", 1, "--dry-run", "-o", "run")
    with h5py.File("in.hdf5", "a") as file:
        del file["Header"].attrs["OmegaLambda"]
    assert cpu.result(*line)["omega_lambda"] == 0.7
    arepo(pancake(0.1)[0], vacuum=0)
    assert cpu.result(*line)["omega_lambda"] == 0


@pytest.mark.parametrize("command, name", [("forces", "out.hdf5"), ("convert", "out.txt")])
def test_our_files_remember_a_universe_that_is_not_modelled(cpu, command, name):
    cpu.run(command, swift(pancake(0.1)[0], w_0=-0.9), "-o", name)
    assert "w is not -1" in cpu.refusal("nbody", name, "--until", 0.11, "--quiet", "-o", "run")


def test_the_mesh_follows_the_dark_matter_s_lattice(cpu):
    """Gas lies between its points, and has the same wave."""
    a = 0.002
    dark, lattice = pancake(a, 16)
    amplitude = SIDE / (2 * np.pi) * growth(a, 0.3, 0.7) / growth(1, 0.3, 0.7)
    lattice = np.r_[lattice + SIDE / 32, lattice]
    shift = amplitude * np.sin(2 * np.pi * lattice / SIDE) * [1, 0, 0]
    mass, kinds = np.r_[0.16 * dark.mass, 0.84 * dark.mass], np.repeat([0, 1], 16**3)
    both = Bodies(mass, lattice + shift, 0 * shift, type=kinds, time=a)
    cpu.run("forces", arepo(both), "-o", "out.hdf5")
    wanted = 1.5 * 0.3 * 1e4 * shift / a**2
    assert rms(read_hdf5("out.hdf5").acceleration - wanted) < 0.01 * rms(wanted)


def test_the_steps_follow_a_softening_that_shrinks(cpu):
    """No two bodies come near enough to feel it, so only the criterion sees it fall to a third."""
    limit = {"SofteningHalo": 0.003, "SofteningHaloMaxPhys": 0.0003}
    with h5py.File(arepo(pancake(0.1, 4)[0]), "a") as file:
        file.create_group("Parameters").attrs.update(limit)
    line = ("nbody", "in.hdf5", "--eta", 0.02, "--until", 0.3, "-o", "run", "--force")
    fixed = cpu.result(*line, "--softening", 0.003)["body_steps"]
    assert 1.2 < cpu.result(*line)["body_steps"] / fixed < 2


def test_wide_ids_survive_a_run_and_its_groups(cpu):
    bodies = pancake(0.1, 5)[0]
    bodies.id = np.uint64(2**62) + np.uint64(2**33 + 1) * bodies.id[::-1]
    cpu.run("nbody", arepo(bodies), "--until", 0.11, "-o", "run", ranks=3)
    np.testing.assert_array_equal(read_hdf5("run/final.hdf5").id, bodies.id)
    cpu.run("groups", "run/final.hdf5", "--membership", "in.npy", "-o", "groups.csv", ranks=2)
    assert np.load("in.npy")[:, 0].tolist() == bodies.id.tolist()
