"""`submit` judges a line's options as the command itself does, and opens no input."""

import random
from pathlib import Path

import numpy as np
import pytest

NBODY = "nbody plummer:50 --softening 0.1 -o run"
LEAPFROG = f"{NBODY} --dt 0.1 --steps 2"
HERMITE = f"{NBODY} --integrator hermite"
HEAT, WAVE = (f"{name} zeros:9x9 --steps 2 -o run" for name in ("heat", "wave"))
POISSON = "poisson zeros:9x9 -o u.npy"

WRONG = [
    (f"{NBODY} --dt 0.1", "needs one end"),
    (f"{NBODY} --steps 2", "leapfrog needs --dt"),
    (f"{LEAPFROG} --eta 0.1", "--eta does nothing"),
    (f"{LEAPFROG} --pictures --types 1,x", "--types must"),
    (f"{LEAPFROG} --theta 5", "--theta must"),
    (f"{LEAPFROG} --trace run/record.json", "could clash"),
    (f"{LEAPFROG} --record run/all.jsonl", "belongs to the output"),
    (f"{LEAPFROG} --record ./run/all.jsonl", "belongs to the output"),
    (f"{LEAPFROG} --snapshot-every 1e-9", "would write 2e+08 snapshots"),
    (f"{NBODY} --dt 0.1 --steps {9 * 10**17}", "would take 9e+17 steps"),
    (f"{HERMITE} --steps 2", "hermite needs --until"),
    (f"{HERMITE} --until 1 --method tree", "needs exact forces"),
    ("forces plummer:50 --method direct --theta 0.5", "--theta is for the tree"),
    ("forces plummer:50 --softening 1=x", "--softening must"),
    ("forces plummer:50 --external halo", "no known potential"),
    ("forces plummer:50 --shift 1,2", "three numbers"),
    ("forces plummer:50 -o b.png", "b.png: the extension"),
    ("forces plummer:50 -o b.h5 --trace ./b.h5", "also named by -o"),
    ("forces plummer:50 -o new/../b.h5 --trace b.h5", "also named by -o"),
    ("heat zeros:9x9 --until -1 -o run", "lies before"),
    (f"{HEAT} --dt 0.1 --snapshot-every 1e-9", "would write 2e+08 snapshots"),
    (f"{HEAT} --dx 0", "--dx must"),
    (f"{HEAT} --boundary absorbing", "--boundary must"),
    (f"{HEAT} --dx 1,1 --boundary 2=fixed", "axes from 0 to 1"),
    (f"{HEAT} --heat-capacity 0", "--heat-capacity must"),
    (f"{HEAT} --pictures --range 2,1", "--range must"),
    (f"{WAVE} --speed -1", "--speed must"),
    (f"{WAVE} --absorbing-width 3", "without an absorbing face"),
    (f"{WAVE} --source-at 4,4", "a shot needs both"),
    (f"{WAVE} --source-at 4 --wavelet ricker:f=1", "--source-at needs"),
    (f"{WAVE} --source-at 4,4 --wavelet ricker:g=1", "--wavelet"),
    (f"{POISSON} --rtol 2", "--rtol must"),
    (f"{POISSON} --conductivity -1", "--conductivity must"),
    (f"{POISSON} --boundary periodic --boundary-values 1", "are for fixed faces"),
    ("poisson zeros:9x9 -o u.np", "names no array format"),
    ("reduce a.npy -o b.npy", "go together"),
    ("reduce a.npy --axis 0 --stat mode -o b.npy", "--stat must"),
    ("add a.npy 1 -o b.np", "names no array format"),
    ("transpose a.npy -o ./a.npy --force", "is also an input"),
    ("pca a.npy --variance 2 -o model", "--variance is a share"),
    ("pca a.npy --variance 0.5 --components 1 -o model", "give only one"),
    ("nlpca a.npy --layers 3,3 -o model", "--layers must"),
    ("convert a.npy -o b.np", "b.np: the extension"),
    ("convert plummer:50 --particles -o b.npy", "b.npy: the extension"),
    ("render a.npy -o b.jpg", "must end in .png"),
    ("render a.npy --range 0,1 --width 3 -o b.png", "--width does not apply"),
]


@pytest.mark.parametrize("line, cause", WRONG)
def test_a_wrong_line_is_refused_at_once(cpu, line, cause):
    np.save("a.npy", np.eye(4))
    assert cause in cpu.refusal("submit", "Q", "--", *line.split())
    assert not Path("Q").exists()
    assert cause in cpu.refusal(*line.split(), "--dry-run")


def test_inputs_are_not_opened(cpu):
    Path("model").mkdir()
    for name in ("later.hdf5", "later.npy", "later.csv", "k.npy", "w.csv", "r.csv", "b.npy"):
        Path(name).touch()
    lines = [
        "nbody later.hdf5 --dt 0.1 --until -1 --theta 0.5 -o 1",
        "heat later.npy --steps 2 --conductivity k.npy --dx 1,2 -o 2",
        "wave later.npy --steps 2 --source-at 1,2,3 --wavelet w.csv --receivers r.csv -o 3",
        "poisson later.npy --boundary 0=insulated,1=periodic --boundary-values b.npy -o 4.npy",
        "render later.npy --view xz --range 0,1 -o 5.png",
        "project model later.csv -o 6.csv",
        "forces later.hdf5 --units gadget --external point:M=1e-310",
    ]
    Path("lines.txt").write_text("\n".join(lines))
    assert cpu.run("submit", "Q", "--from", "lines.txt").stdout.split() == list("1234567")


GRID = ["--dx 2", "--dx 1,2", "--dx 1,2,3", "--boundary periodic", "--boundary 2=insulated"]
SHOT = ["--source-at 4,4 --wavelet ricker:f=0.01", "--source-at 4,4,4 --wavelet ricker:f=0.01"]
GRAVITY = ["--method tree", "--method direct", "--theta 0.4", "--external plummer:M=1,a=1", "--G 2"]
CHOICES = {
    "forces plummer:50": GRAVITY,
    f"{NBODY} --until 1": [*GRAVITY, "--dt 0.1", "--integrator hermite", "--precision single"],
    "heat zeros:{} --steps 2 -o run": [*GRID, "--pictures", "--view xz", "--source -1"],
    "wave zeros:{} --until 2 -o run": [*GRID, *SHOT, "--boundary absorbing --absorbing-width 2"],
    "poisson zeros:{} -o u.npy": [*GRID, "--boundary-values 1", "--conductivity 2"],
}


@pytest.mark.parametrize("start", CHOICES)
def test_it_takes_just_the_lines_that_suit_some_input(cpu, start):
    chance = random.Random(start)
    for number in range(6):
        line = " ".join([start, *chance.sample(CHOICES[start], 2)])
        lines = sorted({line.format(shape) for shape in ("12x12", "12x12x12")})
        runs = any(cpu.run(*each.split(), "--dry-run", code=None).returncode == 0 for each in lines)
        cpu.run("submit", f"Q{number}", "--", *lines[0].split(), code=0 if runs else 2)
