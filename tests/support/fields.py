"""Heat and waves in plain NumPy: the tests' oracle. `faces` has a pair of kinds for each axis."""

import numpy as np


def boundary(faces):
    sides = (
        f"{a}{side}={kind}"
        for a, pair in enumerate(faces)
        for side, kind in zip("-+", pair, strict=True)
    )
    return ",".join(sides)


def neighbours(u, axis, faces):
    widths = [(1, 1) if a == axis else (0, 0) for a in range(u.ndim)]
    padded = np.pad(u, widths, mode="wrap" if faces[axis][0] == "periodic" else "edge")
    return [padded.take(range(start, start + u.shape[axis]), axis) for start in (0, 2)]


def moving(shape, faces):
    mask = np.ones(shape, bool)
    for axis, pair in enumerate(faces):
        for end, kind in zip((0, -1), pair, strict=True):
            if kind in ("fixed", "absorbing"):
                np.moveaxis(mask, axis, 0)[end] = False
    return mask


def divergence(u, faces, dx, k=1.0):
    """Of k grad u, with harmonic means on the faces."""
    k, dx, total = np.broadcast_to(k, u.shape), np.broadcast_to(dx, u.ndim), np.zeros(u.shape)
    for axis in range(u.ndim):
        for other, theirs in zip(
            neighbours(u, axis, faces), neighbours(k, axis, faces), strict=True
        ):
            total += 2 * k * theirs / np.maximum(k + theirs, 1e-300) * (other - u) / dx[axis] ** 2
    return total * moving(u.shape, faces)


def heat(u, steps, faces, dx=1.0, k=1.0, capacity=1.0, source=0.0):
    """Forward Euler through the given step sizes."""
    for dt in steps:
        u = u + dt * (divergence(u, faces, dx, k) + source * moving(u.shape, faces)) / capacity
    return u


WEIGHTS = {2: [1], 4: [4 / 3, -1 / 12], 8: [8 / 5, -1 / 5, 8 / 315, -1 / 560]}


def second_derivative(count, pair, order):
    """As a matrix. A line goes on upside down beyond a fixed end, and upright beyond another."""

    def cell(i):
        if pair[0] == "periodic" or 0 <= i < count:
            return np.arange(count) == i % count
        end = 0 if i < 0 else count - 1
        if pair[i > 0] == "fixed":
            return 2 * cell(end) - cell(2 * end - i)
        return cell(-1 - i if i < 0 else 2 * count - 1 - i)

    if count == 1:
        return np.zeros((1, 1))
    weights = list(enumerate(WEIGHTS[order], 1))
    return np.array(
        [
            sum(w * (-2 * cell(i) + cell(i - j) + cell(i + j)) for j, w in weights)
            for i in range(count)
        ]
    )


def wave(u, dt, steps, faces, dx=1.0, speed=1.0, rate=0.0, force=lambda time: 0.0, order=8):
    """Velocity Verlet. Returns the field after each step, the start included."""
    free, dx = moving(u.shape, faces), np.broadcast_to(dx, u.ndim)
    matrices = [second_derivative(u.shape[a], faces[a], order) / dx[a] ** 2 for a in range(u.ndim)]
    history, rate = [u], rate * free
    for step in range(steps):
        laplacian = sum(
            np.moveaxis(np.tensordot(m, u, (1, a)), 0, a) for a, m in enumerate(matrices)
        )
        rate = rate + (dt if step else dt / 2) * (speed**2 * laplacian * free + force(step * dt))
        u = u + dt * rate
        history.append(u)
    return np.array(history)


def ricker(time, f, delay=None):
    phase = np.pi * f * (time - (1 / f if delay is None else delay))
    return (1 - 2 * phase**2) * np.exp(-(phase**2))


def mode(count, pair, waves=1):
    """A spacing, an eigenfunction on the unit interval for these faces, and its wave number."""
    fixed = [kind == "fixed" for kind in pair]
    if pair[0] == "periodic":
        return 1 / count, np.sin(2 * np.pi * np.arange(count) / count + 1), 2 * np.pi
    dx = 1 / (count - sum(fixed) / 2)
    x = (np.arange(count) + (0 if fixed[0] else 0.5)) * dx
    number = np.pi * (waves + (0.5 if fixed[0] != fixed[1] else 0))
    return dx, (np.sin if fixed[0] else np.cos)(number * x), number


def saved(name, array):
    np.save(name, array)
    return f"{name}.npy"


def listed(numbers):
    return ",".join(repr(float(number)) for number in numbers)
