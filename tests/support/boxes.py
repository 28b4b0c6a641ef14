"""Bodies in a periodic box."""

import h5py
import numpy as np
import pytest

from support.bodies import Bodies
from support.formats import write_hdf5
from support.program import SHARED


def clustered(count, side, seed=0):
    """Clumps of unequal masses, one of them on a corner, over a thin field."""
    random = np.random.default_rng(seed)
    centres = np.vstack([np.zeros(3), random.uniform(0, side, (11, 3))])
    clump = random.integers(0, len(centres), count)
    width = side * 10 ** random.uniform(-3, -1.5, len(centres))
    position = centres[clump] + random.normal(size=(count, 3)) * width[clump, None]
    position[::3] = random.uniform(0, side, position[::3].shape)
    return Bodies(random.uniform(0.5, 3, count), position, random.normal(0, 100, (count, 3)))


def write_box(path, bodies, side, **groups):
    """A comoving snapshot, as AREPO writes it unless `groups` has other attributes."""
    bodies.time = 0.25
    header = {"Redshift": 3, "Omega0": 0.3, "BoxSize": side}
    with h5py.File(write_hdf5(path, bodies), "a") as file:
        for name, attributes in ({"Header": {}} | groups).items():
            file.require_group(name).attrs.update(attributes)
            if name == "Header":
                file[name].attrs.update(header | attributes)
    return path


def read_csv(path):
    return np.genfromtxt(path, delimiter=",", names=True, ndmin=1)


def shared_snapshot(number):
    """Its path and its bodies. The box is 25."""
    path = SHARED / f"cosmology/snapshot_{number:03}.hdf5"
    if not path.exists():
        pytest.skip(f"the cosmological snapshots are not in {SHARED}")
    with h5py.File(path) as file:
        position, velocity = (
            file["PartType1"][name][:].astype(float) for name in ("Coordinates", "Velocities")
        )
        mass = np.full(len(position), file["Header"].attrs["MassTable"][1])
    return path, Bodies(mass, position, velocity)


def waves(size):
    """The integer wave vectors of NumPy's fftn, with the axis first."""
    return np.stack(np.meshgrid(*[np.rint(np.fft.fftfreq(size) * size)] * 3, indexing="ij"))


def binned(values, side):
    """k, the mean value and the number of modes, in the bins of `spectrum`."""
    size = len(values)
    norm = np.linalg.norm(waves(size), axis=0).ravel()
    modes, k, total = (
        np.bincount(np.rint(norm).astype(int), weights)[1 : (size + 1) // 2]
        for weights in (None, norm * 2 * np.pi / side, values.ravel())
    )
    return k / modes, total / modes, modes
