"""The Lennard-Jones melt on one core, beside LAMMPS. Usage: bench/md.py [CELLS [STEPS]]

Both start from the same atoms. The time is CPU time, less that of a run of no steps, and the best
of three turns counts.
"""

import resource
import sys
from collections.abc import Sequence
from pathlib import Path

from runner import PROGRAM, output_of, print_header, print_row, scratch_folder

TURNS = 3
MAKE = """units lj
lattice fcc 0.8442
region box block 0 {cells} 0 {cells} 0 {cells}
create_box 1 box
create_atoms 1 box
mass 1 1
velocity all create 1.44 87287 loop geom
pair_style lj/cut 2.5
pair_coeff 1 1 1 1
write_data {folder}/melt.data
"""
RUN = """units lj
pair_style {style} 2.5
read_data {folder}/melt.data
neighbor {skin} bin
neigh_modify {lists}
fix 1 all nve
run ${{steps}}
"""
CHECKED, UNCHECKED = "delay 0 every 1 check yes", "delay 0 every 20 check no"
PEERS = [
    ("lj/cut", 0.3, CHECKED),
    ("lj/cut/opt", 0.3, CHECKED),
    ("lj/cut/opt", 0.5, CHECKED),
    ("lj/cut/opt", 0.3, UNCHECKED),
]


def cpu_seconds(command: Sequence[object]) -> float:
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    output_of(command)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def lammps(script: Path, text: str) -> list[object]:
    script.write_text(text)
    return ["lmp", "-in", script, "-log", "none", "-screen", "none"]


def main(cells: int = 20, steps: int = 500) -> None:
    with scratch_folder() as folder:
        output_of(lammps(folder / "make", MAKE.format(cells=cells, folder=folder)))
        ours = ["md", folder / "melt.data", "--dt", 0.005, "--device", "cpu", "--threads", 1]
        ours += ["--quiet", "--force"]
        commands = {"distcompute": [PROGRAM, *ours, "-o", folder / "run", "--steps"]}
        formula = ["--potential", "formula:s = r^-6; 4*s*(s - 1)", "--cutoff", 2.5]
        commands["distcompute, as a formula"] = [*commands["distcompute"][:-1], *formula, "--steps"]
        for index, (style, skin, lists) in enumerate(PEERS):
            text = RUN.format(style=style, skin=skin, lists=lists, folder=folder)
            name = f"LAMMPS {style}, skin {skin}, {lists}"
            commands[name] = [*lammps(folder / f"in{index}", text), "-var", "steps"]
        times: dict[tuple[str, int], list[float]] = {}
        for _ in range(TURNS):
            for name, command in commands.items():
                for count in (0, steps):
                    times.setdefault((name, count), []).append(cpu_seconds([*command, count]))
    seconds = {name: min(times[name, steps]) - min(times[name, 0]) for name in commands}
    atoms = 4 * cells**3
    print_header(f"{atoms} atoms, {steps} steps", "program", "10^6 atom-steps/s", "time over ours")
    for name, time in seconds.items():
        print_row(name, f"{atoms * steps / time / 1e6:.2f}", f"{time / seconds['distcompute']:.2f}")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
