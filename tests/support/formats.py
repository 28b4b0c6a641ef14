"""Readers and writers of the particle formats that share no code with the product."""

import struct
import zlib
from pathlib import Path

import h5py
import numpy as np

from support.bodies import Bodies


def type_counts(bodies, types=6):
    return np.bincount(bodies.type, minlength=types)


def mass_table(bodies, types=6):
    masses = [np.unique(bodies.mass[bodies.type == kind]) for kind in range(types)]
    return [mass[0] if len(mass) == 1 else 0.0 for mass in masses]


def write_text(path, bodies):
    columns = {"id": bodies.id, "type": bodies.type, "softening": bodies.softening}
    columns |= dict(zip(["m", "x", "y", "z", "vx", "vy", "vz"], bodies.rows().T, strict=True))
    columns = {name: values.tolist() for name, values in columns.items() if values is not None}
    rows = [columns, *zip(*columns.values(), strict=True)]
    Path(path).write_text("".join(" ".join(map(str, row)) + "\n" for row in rows))
    return path


def read_text(path):
    lines = [line for line in Path(path).read_text().splitlines() if "distcompute" not in line]
    names, *rows = [line.strip("# ").replace(",", " ").split() for line in lines]
    column = dict(zip(names, np.array(rows).T, strict=True))

    def reals(*wanted):
        if wanted[0] in column:
            return np.column_stack([column[name].astype(float) for name in wanted])

    def real(name):
        return column[name].astype(float) if name in column else None

    return Bodies(
        real("m"),
        reals("x", "y", "z"),
        reals("vx", "vy", "vz"),
        column["id"].astype(np.uint64),
        column["type"].astype(int),
        real("softening"),
        acceleration=reals("ax", "ay", "az"),
        potential=real("potential"),
    )


def write_hdf5(path, bodies, types=6, real="f8", whole=None, files=1, **dataset_options):
    """`whole` is the snapshot that these bodies are a part of."""
    whole = bodies if whole is None else whole
    table = mass_table(whole, types)
    with h5py.File(path, "w") as file:
        file.create_group("Header").attrs.update(
            NumPart_ThisFile=type_counts(bodies, types),
            NumPart_Total=type_counts(whole, types),
            MassTable=table,
            Time=bodies.time,
            NumFilesPerSnapshot=files,
        )
        for kind in np.unique(bodies.type):
            part, group = bodies[bodies.type == kind], file.create_group(f"PartType{kind}")
            fields = {"Coordinates": part.position, "Velocities": part.velocity}
            fields |= {} if table[kind] else {"Masses": part.mass}
            for name, values in fields.items():
                group.create_dataset(name, data=values.astype(real), **dataset_options)
            group["ParticleIDs"] = part.id
    return path


def read_hdf5(path):
    with h5py.File(path) as file:
        kinds = [kind for kind in range(16) if f"PartType{kind}" in file]
        groups = [file[f"PartType{kind}"] for kind in kinds]
        counts = [len(group["Masses"]) for group in groups]
        assert list(file["Header"].attrs["NumPart_Total"][kinds]) == counts

        def joined(name):
            parts = [group.get(name, group.attrs.get(name)) for group in groups]
            if parts[0] is not None:
                pairs = zip(parts, counts, strict=True)
                return np.concatenate([p[...] if p.shape else np.full(n, p) for p, n in pairs])

        return Bodies(
            *map(joined, ["Masses", "Coordinates", "Velocities", "ParticleIDs"]),
            np.repeat(kinds, counts),
            joined("Softening"),
            file["Header"].attrs["Time"],
            joined("Acceleration"),
            joined("Potential"),
        )


GADGET_HEADER = "6i6d2d2i6I2id"


def write_gadget(
    path, bodies, order="<", real="f4", ids="u4", labels=False, whole=None, files=1, box=(0, 0)
):
    whole = bodies if whole is None else whole
    table, (redshift, size) = mass_table(whole), box
    totals = type_counts(whole) if files else [0] * 6
    values = [*type_counts(bodies), *table, bodies.time, redshift, 0, 0, *totals, 0, files, size]
    blocks = {
        "HEAD": struct.pack(order + GADGET_HEADER, *values).ljust(256, b"\0"),
        "POS ": bodies.position.astype(order + real).tobytes(),
        "VEL ": bodies.velocity.astype(order + real).tobytes(),
        "ID  ": bodies.id.astype(order + ids).tobytes(),
        "MASS": bodies.mass[np.take(table, bodies.type) == 0].astype(order + real).tobytes(),
        "U   ": np.ones(type_counts(bodies)[0], order + real).tobytes(),
    }

    def record(data):
        return struct.pack(order + "I", len(data)) + data + struct.pack(order + "I", len(data))

    with open(path, "wb") as file:
        for label, data in blocks.items():
            if data and labels:
                file.write(record(label.encode() + struct.pack(order + "I", len(data) + 8)))
            file.write(record(data) if data else b"")
    return path


def read_gadget(path):
    data, records = Path(path).read_bytes(), []
    while data:
        (size,) = struct.unpack_from("I", data)
        assert data[4 + size : 8 + size] == data[:4]
        records.append(data[4 : 4 + size])
        data = data[8 + size :]
    header = struct.unpack_from("<" + GADGET_HEADER, records[0])
    kinds = np.repeat(np.arange(6), header[:6])
    real, mass = f"f{len(records[1]) // (3 * len(kinds))}", np.take(header[6:12], kinds)
    if (mass == 0).any():
        mass[mass == 0] = np.frombuffer(records[4], real)
    position, velocity = (np.frombuffer(record, real).reshape(-1, 3) for record in records[1:3])
    ids = np.frombuffer(records[3], f"u{len(records[3]) // len(kinds)}")
    return Bodies(mass, position, velocity, ids, kinds, time=header[12])


def tipsy_records(order, wide):
    start = [("mass", "f4"), ("position", wide, 3), ("velocity", "f4", 3)]
    tails = {
        0: "rho temp softening metals phi",
        1: "softening phi",
        4: "metals tform softening phi",
    }
    return {
        kind: np.dtype(start + [(name, "f4") for name in tail.split()]).newbyteorder(order)
        for kind, tail in tails.items()
    }


def write_tipsy(path, bodies, order=">", pad=b"\0\0\0\0", wide="f4"):
    counts = type_counts(bodies)[[0, 1, 4]]
    with open(path, "wb") as file:
        file.write(struct.pack(order + "d5i", bodies.time, len(bodies.mass), 3, *counts) + pad)
        for kind, record in tipsy_records(order, wide).items():
            part = bodies[bodies.type == kind]
            rows = np.full(len(part.mass), 7, record)
            for name in ("mass", "position", "velocity", "softening"):
                rows[name] = getattr(part, name)
            file.write(rows.tobytes())
    return path


def read_tipsy(path):
    with open(path, "rb") as file:
        time, total, dimensions, *counts, _ = struct.unpack(">d6i", file.read(32))
        records = zip(tipsy_records(">", "f4").values(), counts, strict=True)
        parts = [np.fromfile(file, record, count) for record, count in records]
        assert (total, dimensions, file.read()) == (sum(counts), 3, b"")
    mass, position, velocity, softening = (
        np.concatenate([part[name] for part in parts])
        for name in ("mass", "position", "velocity", "softening")
    )
    return Bodies(mass, position, velocity, None, np.repeat([0, 1, 4], counts), softening, time)


def read_png(path):
    """A bare picture's palette indices and its palette; or else the colours, and None."""
    data, chunks = Path(path).read_bytes()[8:], {}
    while data:
        size, name = struct.unpack_from(">I4s", data)
        chunks[name] = chunks.get(name, b"") + data[8 : 8 + size]
        data = data[12 + size :]
    width, height = struct.unpack_from(">II", chunks[b"IHDR"])
    rows = np.frombuffer(zlib.decompress(chunks[b"IDAT"]), "u1").reshape(height, -1)
    assert not rows[:, 0].any()
    if b"PLTE" not in chunks:
        return rows[:, 1:].reshape(height, width, 3).astype(int), None
    return rows[:, 1:].astype(int), np.frombuffer(chunks[b"PLTE"], "u1").reshape(-1, 3)


def read_colours(path):
    pixels, palette = read_png(path)
    return pixels if palette is None else palette[pixels].astype(int)


def read_legend(path):
    """The scale bar's length in pixels, and the ticks' places as shares of the colour bar."""
    colours = read_colours(path)
    width = colours.shape[1]
    ink = (colours == [238, 238, 242]).all(axis=2)[-width // 12 :]
    left, count = int(0.56 * width), int(0.4 * width)
    ramp = colours[-width // 12 :, left : left + count]
    bar = [row for row in range(len(ramp)) if len(np.unique(ramp[row], axis=0)) > 200][-1]
    ticks = np.flatnonzero(ink[bar + 2, left : left + count]) / (count - 1)
    return ink[:, :left].sum(axis=1).max(), ticks
