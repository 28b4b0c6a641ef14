"""The potential energy of a ring of bodies, of which each rank makes an arc.

mpirun -np 4 python ring.py
"""

import numpy as np
from mpi4py import MPI

import distcompute

OWN = 500
world = MPI.COMM_WORLD

mass = 1 / (world.size * OWN)
angle = 2 * np.pi * (world.rank * OWN + np.arange(OWN)) / (world.size * OWN)
position = np.column_stack([np.cos(angle), np.sin(angle), np.zeros(OWN)])

with distcompute.Context(world) as context:
    forces = context.gravity(mass, position, softening=0.1)
    energy = context.sum(mass * forces.potential / 2)
if world.rank == 0:
    print(f"energy {energy:.15f}")
