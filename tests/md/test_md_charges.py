"""Charges, against Madelung's constant and an Ewald sum in NumPy."""

import json
from pathlib import Path

import numpy as np
import pytest

from support import atoms as md

MADELUNG = 1.7475645946


@pytest.mark.sweep
@pytest.mark.parametrize(
    "cells, cutoff, shift, units, coulomb",
    [
        ((4, 4, 4), 5.6, 0, "metal", 14.399645),
        ((8, 10, 12), 8.5, 0.37, "real", 332.06371),
        ((8, 8, 8), 11, 1, "lj", 1),
    ],
)
def test_the_madelung_constant_of_rock_salt(kernels, cells, cutoff, shift, units, coulomb):
    sites, spacing = np.argwhere(np.ones(cells)), 2.82
    rows = [
        md.words(*[["Na", 1], ["Cl", -1]][site.sum() % 2], site * spacing + shift) for site in sites
    ]
    head = f'Lattice="{md.words(np.diag(cells) * spacing)}" Properties=species:S:1:q:R:1:pos:R:3'
    Path("in").write_text("\n".join([str(len(rows)), head, *rows]))
    line = ("md", "in", "--units", units, "--mass", 30, "--pair", "0,1", "--cutoff", cutoff)
    record = kernels.record(*line, "--steps", 0, "--verify", "-o", "run")
    result = record["result"]
    assert record["verify"]["coulomb"]["error_relative"] == "nan"  # since the forces cancel
    scale = -len(rows) / 2 * coulomb / spacing
    assert result["potential"] / scale == pytest.approx(MADELUNG, abs=1e-5)
    assert result["virial"] / scale == pytest.approx(MADELUNG, abs=3e-4)


@pytest.mark.parametrize("accuracy", [1e-3, None, 1e-8])
def test_the_error_of_the_forces_is_about_the_accuracy(kernels, accuracy):
    """One very short step from rest shows the forces as velocities."""
    start = md.ions()
    start.velocity[:] = 0
    line = ("md", md.write_data(start), "--pair", "0,1", "--cutoff", 2.6, "--dt", 1e-9, "--verify")
    result = kernels.result(
        *line, *["--accuracy", accuracy] * bool(accuracy), "--steps", 1, "-o", "run"
    )
    force, energy = md.ewald(start)
    got = md.read_xyz("run/final.xyz").velocity * md.MASS[start.kind, None] / 1e-9
    charged = start.charge[start.charge != 0]
    typical = (charged**2).mean() / (start.box.prod() / len(charged)) ** (2 / 3)
    error = np.sqrt(((got - force) ** 2).sum() / len(charged)) / typical
    assert 0.05 < error / (accuracy or 1e-5) < 1.3
    assert result["potential"] == pytest.approx(energy, rel=3 * (accuracy or 1e-5))


def test_ions_move_as_in_numpy_with_the_same_bits_anywhere(device):
    start = md.ions((4, 5, 6), 113)
    line = ("md", md.write_data(start), "--cutoff", 2.2, "--dt", 0.004, "--steps", 12, "--verify")
    for ranks in {"cpu": (1, 2, 3, 8)}.get(device.backend, (1, 3)):
        result = device.result(*line, "--skin", 0.3 / ranks, "-o", ranks, ranks=ranks)
        assert md.results_in(str(ranks)) == md.results_in("1")
    potential = md.lennard_jones(start)
    end = md.integrate(start, potential, 2.2, 0.004, 12)
    md.assert_close(md.read_xyz("1/final.xyz"), end, 1e-6)
    wanted = md.evaluate(end, potential, 2.2)[1:]
    assert [result["potential"], result["virial"]] == pytest.approx(wanted, abs=0.02)
    if device.backend == "gpu":
        device.run(*line, "--precision", "single", "-o", "single", ranks=2)
        md.assert_close(md.read_xyz("single/final.xyz"), end, 2e-6)


def test_verify_finds_wrong_forces_of_charges(lazy):
    line = ("md", md.write_data(md.ions()), "--steps", 0, "--verify", "-o", "run")
    assert "against an Ewald sum" in lazy.run(*line, env={"LAZY_SCALE": 1.002}, code=1).stderr


def test_verify_finds_the_few_charges_among_neutral_atoms(lazy):
    start = md.mixture()
    start.charge = np.zeros(197)
    start.charge[[2, md.separations(start)[1][2].argmin()]] = 1, -1
    line = ("md", md.write_data(start), "--steps", 0, "--verify", "-o", "run")
    assert "against an Ewald sum" in lazy.run(*line, env={"LAZY_SCALE": 1.1}, code=1).stderr


def test_verify_reports_the_error_of_the_forces(kernels):
    """All of these charges are in its sample. One very short step shows the forces."""
    start, coulomb = md.ions((4, 4, 5), 70), 14.399645
    start.velocity[:] = 0
    line = ("md", md.write_data(start), "--units", "metal", "--pair", "0,1", "--cutoff", 2.2)
    line += ("--accuracy", 1e-4, "--dt", 1e-11, "--steps", 1, "--verify", "-o", "run")
    summary = kernels.run(*line, ranks=3).stdout
    got = md.read_xyz("run/final.xyz").velocity * md.MASS[start.kind, None] * 1.0364269e-4 / 1e-11
    force = coulomb * md.ewald(start)[0]
    error = np.linalg.norm(got - force) / 60**0.5
    wanted = {
        "samples": 60,
        "error_rms": error,
        "error_relative": np.linalg.norm(got - force) / np.linalg.norm(force),
        "lammps_accuracy": error / coulomb,
    }
    check = json.loads(Path("run/record.json").read_text())["verify"]
    assert check["coulomb"].pop("unit") == "eV/A"
    assert check["coulomb"] == pytest.approx(wanted, rel=1e-3) and check["error_max"] < 1e-12
    assert f"{error:.2g} eV/A rms" in summary and f"accuracy of {error / coulomb:.2g}" in summary


def test_a_longer_coulomb_cutoff_changes_only_the_mesh(kernels):
    start = md.ions()
    line = ("md", md.write_data(start), "--cutoff", 1.1, "--steps", 0, "--verify", "-o", "run")
    wanted = md.evaluate(start, md.lennard_jones(start), 1.1)[1]
    near = kernels.record(*line)
    far = kernels.record(
        *line, "--coulomb-cutoff", 2.8, "--precision", "single", "--force", ranks=2
    )
    assert [run["result"]["potential"] for run in (near, far)] == pytest.approx([wanted] * 2, 1e-4)
    assert 2 * far["pme"]["mesh"][0] < near["pme"]["mesh"][0]
    assert "--coulomb-cutoff was 2.8" in kernels.refusal(*line, "--resume")


def test_charges_go_with_a_formula(kernels):
    start = md.ions()
    line = ("md", md.write_data(start), "--potential", "formula:r^-9", "--cutoff", 2.5)
    result = kernels.result(*line, "--dt", 0.002, "--steps", 0, "--verify", "-o", "run")
    wanted = md.evaluate(start, lambda r: (r**-9, 9 * r**-9), 2.5)[1]
    assert result["potential"] == pytest.approx(wanted, abs=0.005)


def test_charges_outlast_a_resume_and_a_final_state(cpu):
    first = ("md", md.write_data(md.ions()), "--cutoff", 2.7, "--dt", 2**-8)
    assert "has no Ewald sum" in cpu.run(*first, "--steps", 9, "-o", "whole").stderr
    cpu.run(*first, "--steps", 4, "-o", "half")
    cpu.run("md", "half/final.xyz", "--dt", 2**-8, "--steps", 5, "-o", "rest")
    again = (*first, "--steps", 9, "--resume", "-o", "half")
    assert "--accuracy was" in cpu.refusal(*again, "--accuracy", 1e-4)
    cpu.run(*again, ranks=2)
    assert len({Path(name, "final.xyz").read_text() for name in ("whole", "half", "rest")}) == 1


def test_the_default_step_keeps_the_energy_of_strong_charges(cpu):
    start = md.mixture((4, 4, 4), 64, 1, box=(5, 5, 5))
    start.charge = np.resize([12.0, -12.0], 64)
    line = ("md", md.write_data(start), "--cutoff", 2.4, "--accuracy", 1e-4, "--steps", 200)
    assert abs(cpu.result(*line, "-o", "run")["energy_drift"]) < 5e-3
    assert "a smaller --dt" in cpu.run(*line, "--dt", 0.005, "-o", "neutral", code=None).stderr
