"""Atoms in a periodic box: their files, and their forces and steps in NumPy."""

import re
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from scipy.special import erfc

EPSILON, SIGMA, MASS = np.array([1, 0.5, 0.8]), np.array([1, 0.88, 0.94]), np.array([1, 2.5, 0.7])


@dataclass
class Atoms:
    box: np.ndarray
    position: np.ndarray
    velocity: np.ndarray
    kind: np.ndarray  # from 0
    ids: np.ndarray
    charge: np.ndarray | None = None


def mixture(cells=(5, 6, 7), count=197, kinds=3, box=None):
    """A jittered lattice with gaps, and with ids that have gaps too."""
    random = np.random.default_rng(1)
    sites = random.permutation(np.argwhere(np.ones(cells)))[:count]
    return Atoms(
        np.array(box or np.array(cells) * 1.13, float),
        sites * 1.13 + random.uniform(-0.08, 0.08, (count, 3)),
        random.normal(size=(count, 3)),
        np.arange(count) % kinds,
        np.arange(count) * 3 + 2,
    )


def ions(*shape):
    """A neutral mixture, in which every atom has a charge of its own, and some have none."""
    atoms = mixture(*shape)
    atoms.charge = np.random.default_rng(3).normal(size=len(atoms.ids))
    atoms.charge[::7] = 0
    atoms.charge[1] -= atoms.charge.sum()
    return atoms


def words(*values):
    return " ".join(str(value) for value in np.concatenate(values, axis=None, dtype=object))


def data_text(atoms, epsilon=EPSILON, sigma=SIGMA, mass=MASS):
    """A LAMMPS data file, with its atoms in no order."""
    kinds = range(atoms.kind.max() + 1)
    order = np.random.default_rng(2).permutation(len(atoms.ids))
    lines = ["A mixture", "", f"{len(order)} atoms", f"{len(kinds)} atom types", ""]
    lines += [f"0 {length} {x}lo {x}hi" for length, x in zip(atoms.box, "xyz", strict=True)]
    lines += ["", "Masses", "", *(f"{k + 1} {mass[k]}" for k in kinds)]
    lines += ["", "Pair Coeffs # lj/cut", "", *(f"{k + 1} {epsilon[k]} {sigma[k]}" for k in kinds)]
    charges = [] if atoms.charge is None else [atoms.charge]
    columns = [atoms.ids, atoms.kind + 1, *charges, atoms.position]
    lines += ["", f"Atoms # {'charge' if charges else 'atomic'}", ""]
    lines += [words(*(column[i] for column in columns)) for i in order]
    lines += ["", "Velocities", "", *(words(atoms.ids[i], atoms.velocity[i]) for i in order[::-1])]
    return "\n".join(lines) + "\n"


def write_data(atoms, path="in.data", **coefficients):
    Path(path).write_text(data_text(atoms, **coefficients))
    return path


def read_xyz(path):
    """One that md wrote, with numbers as types."""
    lattice = re.findall('Lattice="(.*?)"', Path(path).read_text())[0]
    rows = np.loadtxt(path, skiprows=2, usecols=range(1, 10), ndmin=2)
    box = np.array(lattice.split(), float)[::4]
    return Atoms(box, rows[:, :3], rows[:, 3:6], rows[:, 7].astype(int) - 1, rows[:, 8].astype(int))


def nearest(apart, box):
    return apart - box * np.round(apart / box)


def separations(atoms):
    apart = nearest(atoms.position[:, None] - atoms.position, atoms.box)
    return apart, np.sqrt((apart**2).sum(2)) + np.diag(np.full(len(apart), 1e9))


def lennard_jones(atoms, arithmetic=False, epsilon=EPSILON, sigma=SIGMA):
    """A function of the matrix of distances, which gives V and -r V'."""
    e, s = epsilon[atoms.kind], sigma[atoms.kind]
    depth = np.sqrt(np.outer(e, e))
    size = np.add.outer(s, s) / 2 if arithmetic else np.sqrt(np.outer(s, s))

    def potential(r):
        six = ((size / r) ** 2) ** 3
        return 4 * depth * six * (six - 1), 24 * depth * six * (2 * six - 1)

    return potential


def ewald(atoms, decay=5.5):
    """The charges' forces and energy, with Coulomb's constant 1."""
    q, alpha = atoms.charge, 2 * decay / atoms.box.min()
    apart, r = separations(atoms)
    pair = np.outer(q, q) * erfc(alpha * r) / r
    slope = pair + np.outer(q, q) * 2 * alpha / np.pi**0.5 * np.exp(-((alpha * r) ** 2))
    most = (decay * alpha * atoms.box / np.pi).astype(int)
    k = (np.argwhere(np.ones(2 * most + 1)) - most) * 2 * np.pi / atoms.box
    k = k[len(k) // 2 + 1 :]
    k = k[(k**2).sum(1) < (2 * alpha * decay) ** 2]
    weight = 4 * np.pi / atoms.box.prod() * np.exp(-(k**2).sum(1) / (4 * alpha**2)) / (k**2).sum(1)
    waves = q[:, None] * np.exp(1j * atoms.position @ k.T)
    total = waves.sum(0)
    force = np.einsum("ij,ijk->ik", slope / r**2, apart)
    force += 2 * ((waves * total.conj()).imag * weight) @ k
    return force, pair.sum() / 2 + weight @ abs(total) ** 2 - alpha / np.pi**0.5 * q @ q


def evaluate(atoms, potential, cutoff):
    """The forces, the energy and the virial. The virial of charges equals their energy."""
    apart, r = separations(atoms)
    energy, virial = (np.where(r < cutoff, term, 0) for term in potential(r))
    field, electric = (0, 0) if atoms.charge is None else ewald(atoms)
    force = np.einsum("ij,ijk->ik", virial / r**2, apart) + field
    return force, energy.sum() / 2 + electric, virial.sum() / 2 + electric


def integrate(atoms, potential, cutoff, dt, steps):
    kick = dt / 2 / MASS[atoms.kind, None]
    force = evaluate(atoms, potential, cutoff)[0]
    for _ in range(steps):
        half = atoms.velocity + kick * force
        atoms = replace(atoms, position=atoms.position + dt * half)
        force = evaluate(atoms, potential, cutoff)[0]
        atoms = replace(atoms, velocity=half + kick * force)
    return atoms


def assert_close(got, wanted, tolerance):
    assert (got.ids == wanted.ids).all() and (got.kind == wanted.kind).all()
    assert abs(nearest(got.position - wanted.position, wanted.box)).max() < tolerance
    assert abs(got.velocity - wanted.velocity).max() < 20 * tolerance


def results_in(folder):
    paths = [*Path(folder).glob("*.xyz"), *Path(folder).glob("*.csv")]
    return {path.name: path.read_bytes() for path in paths}


def table(path):
    return np.genfromtxt(path, delimiter=",", names=True, ndmin=1)
