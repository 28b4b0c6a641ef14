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


def wave(u, dt, steps, faces, dx=1.0, speed=1.0, rate=0.0, force=lambda time: 0.0):
    """Velocity Verlet. Returns the field after each step, the start included."""
    history, rate = [u], rate * moving(u.shape, faces)
    for step in range(steps):
        acceleration = speed**2 * divergence(u, faces, dx) + force(step * dt)
        rate = rate + (dt if step else dt / 2) * acceleration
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
