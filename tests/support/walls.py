"""Conduction with every kind of boundary, as a sparse matrix that is filled in face by face."""

import itertools

import numpy as np
import scipy.sparse as sparse
from scipy.linalg import expm
from scipy.sparse.linalg import spsolve

from support.fields import boundary, listed, moving, saved

KINDS = ("fixed", "insulated", "convective", "flux")


class Body:
    """`given` has the options by name, with underscores: numbers or fields."""

    def __init__(self, shape, faces, dx, **given):
        self.shape, self.faces, self.given = shape, faces, given
        self.dx = np.broadcast_to(dx, len(shape))
        self.on_faces = ~moving(shape, faces)
        self.free = ~self.on_faces & (self.field("fixed") == 0)

    def field(self, name, default=0.0):
        return np.broadcast_to(self.given.get(name, default), self.shape)

    def options(self):
        options = ("--dx", listed(self.dx), "--boundary", boundary(self.faces))
        for name, value in self.given.items():
            options += (
                "--" + name.replace("_", "-"),
                saved(name, value) if np.ndim(value) else value,
            )
        return options

    def sides(self):
        """For each side of each free cell: the cell, the axis, the way, the cell beyond or None,
        and the flow for each area as (conductance, level, supply)."""
        for axis, way in itertools.product(range(len(self.shape)), (-1, 1)):
            k = self.field(f"conductivity_{axis}", self.given.get("conductivity", 1.0))
            kind, half = self.faces[axis][way > 0], self.dx[axis] / 2
            for cell in map(tuple, np.argwhere(self.free)):
                place = cell[axis] + way
                if kind == "periodic" or 0 <= place < self.shape[axis]:
                    other = (*cell[:axis], place % self.shape[axis], *cell[axis + 1 :])
                    both = k[cell] * k[other]
                    yield (
                        cell,
                        axis,
                        way,
                        other,
                        (both and both / (k[cell] + k[other]) / half, 0, 0),
                    )
                elif kind == "convective":
                    h = self.field("transfer_coefficient")[cell]
                    series = h * k[cell] / (k[cell] + h * half)
                    yield cell, axis, way, None, (series, self.field("ambient")[cell], 0)
                elif kind == "flux":
                    yield cell, axis, way, None, (0, 0, self.field("flux")[cell])

    def system(self):
        """A and b, so that A u + b enters each volume."""
        index = np.arange(self.free.size).reshape(self.shape)
        matrix, side = sparse.dok_array((index.size, index.size)), np.zeros(index.size)
        for cell, axis, _, other, terms in self.sides():
            conductance, level, supply = terms
            matrix[index[cell], index[cell]] -= conductance / self.dx[axis]
            if other:
                matrix[index[cell], index[other]] += conductance / self.dx[axis]
            side[index[cell]] += (conductance * level + supply) / self.dx[axis]
        return matrix.tocsr(), side

    def inflows(self, u):
        for cell, axis, way, other, (conductance, level, supply) in self.sides():
            beyond = u[other] if other else level
            yield cell, axis, way, other, conductance * (beyond - u[cell]) + supply

    def flows(self, u):
        """What enters the free cells, by the names in totals.csv."""
        names = {
            (axis, way): f"{axis}{'-+'[way > 0]}"
            for axis in range(u.ndim)
            for way in (-1, 1)
            if self.faces[axis][0] != "periodic"
        }
        flows = dict.fromkeys([*names.values(), *["fixed"] * ("fixed" in self.given)], 0.0)
        for _, axis, way, other, inflow in self.inflows(u):
            if not other or not self.free[other]:
                name = names[axis, way] if not other or self.on_faces[other] else "fixed"
                flows[name] += inflow * self.dx.prod() / self.dx[axis]
        return flows

    def flux(self, u):
        flux = np.zeros((u.ndim, *u.shape))
        for cell, axis, way, _, inflow in self.inflows(u):
            flux[axis][cell] -= way * inflow / 2
        return flux

    def held(self, u):
        return np.where(self.free, u, self.field("boundary_values", u))

    def steady(self, f):
        (matrix, side), free = self.system(), self.free.ravel()
        u = self.held(np.zeros(self.shape)).ravel()
        u[free] = spsolve(matrix[free][:, free].tocsc(), (f.ravel() - side - matrix @ u)[free])
        return u.reshape(self.shape)

    def rates(self):
        """A dense matrix that takes (u, 1) to its derivative in time."""
        matrix, side = self.system()
        side = side + (self.field("source") * self.free).ravel()
        rows = np.c_[matrix.toarray(), side] / self.field("heat_capacity", 1.0).reshape(-1, 1)
        return np.r_[rows, np.zeros((1, rows.shape[1]))]

    def stepped(self, u, dt, steps):
        step = np.eye(u.size + 1) + dt * self.rates()
        return (np.linalg.matrix_power(step, steps) @ [*self.held(u).flat, 1])[:-1].reshape(u.shape)

    def later(self, u, time):
        return (expm(time * self.rates()) @ [*self.held(u).flat, 1])[:-1].reshape(u.shape)


def random_body(seed, *more):
    """Each option is a number or a field by chance. `more` names further ones, above 0."""
    random = np.random.default_rng(seed)
    shape = tuple(random.integers(5, 9, 3) if seed % 3 == 2 else random.integers(7, 24, 2))
    faces = [tuple(random.choice(KINDS, 2)) for _ in shape]
    faces[seed % 2] = (random.choice(KINDS), "convective")[:: random.choice((-1, 1))]
    if seed % 5 == 0:
        faces[1 - seed % 2] = ("periodic", "periodic")
    names = ["conductivity", "transfer_coefficient", "ambient", *more]
    names += ["flux"] * any("flux" in pair for pair in faces)
    given = {"fixed": random.random(shape) < 0.1} if seed % 4 < 2 else {}
    names += ["boundary_values"] * (bool(given) or any("fixed" in pair for pair in faces))
    for name in names:
        given[name] = random.uniform(0.3, 3, shape if random.random() < 0.6 else None)
    return Body(shape, faces, random.uniform(0.5, 2, len(shape)), **given), random
