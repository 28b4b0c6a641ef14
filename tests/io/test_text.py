"""Text as people really save it reads like a clean file, or is refused with the cause."""

from pathlib import Path

import numpy as np
import pytest

from support.bodies import cluster
from support.formats import read_hdf5
from support.program import RANKS

ROWS = [[1, 0.5, -2, 3.25, 0.125, 0, -1], [2.5, 1, 1, 1, 0, 0.75, 0], [0.25, -3, 0, 1e-3, 2, 2, 2]]
PLAIN = "".join(" ".join(map(str, row)) + "\n" for row in ROWS)
BACKWARDS = "".join(" ".join(map(str, row[::-1])) + "\n" for row in ROWS)
HEADER = "m x y z vx vy vz\n"
CSV = (HEADER + PLAIN).replace(" ", ",")


def each_line(text, change):
    return "".join(change(line) + "\n" for line in text.splitlines())


def with_first_column(values, text=PLAIN):
    return "".join(f"{v} {line}\n" for v, line in zip(values, text.splitlines(), strict=True))


def save(content):
    Path("in.txt").write_bytes(content if isinstance(content, bytes) else content.encode())
    return "in.txt"


def as_read(program, content, *options, **how):
    program.run("convert", save(content), "--particles", "-o", "out.h5", "--force", *options, **how)
    return read_hdf5("out.h5")


SAME = {
    "plain": PLAIN,
    "no last line end": PLAIN.rstrip(),
    "crlf": CSV.replace("\n", "\r\n"),
    "cr": CSV.replace("\n", "\r"),
    "bom": "\ufeff" + PLAIN,
    "utf-16": CSV.replace(",", "\t").encode("utf-16"),
    "utf-16 big-endian": ("\ufeff" + CSV).encode("utf-16-be"),
    "latin-1 title": "Amas d'étoiles\n".encode("latin-1") + CSV.encode(),
    "dos end mark": CSV + "\x1a",
    "semicolons": CSV.replace(",", ";"),
    "pipes": CSV.replace(",", " | "),
    "double tabs": PLAIN.replace(" ", "\t\t"),
    "decimal commas": CSV.replace(",", ";").replace(".", ","),
    "decimal commas and spaces": PLAIN.replace(".", ","),
    "quoted": each_line(CSV, lambda line: '"' + line.replace(",", '","') + '"'),
    "quoted decimal commas": each_line(
        PLAIN, lambda line: '"' + line.replace(".", ",").replace(" ", '","') + '"'
    ),
    "trailing delimiters": each_line(CSV, lambda line: line + ",,"),
    "empty rows": "\n \n" + CSV.replace("\n", "\n,,,,,,\n\n"),
    "comments": "# made by hand\n% too\n" + each_line(PLAIN, lambda line: line + " # a body\n// x"),
    "titles": "Run 7, 2026\n\nthree bodies\n" + CSV,
    "title of seven words": "A small test of just three bodies\n" + PLAIN,
    "count and time": "3\n0.0\n" + PLAIN,
    "excel's separator line": "sep=;\n" + CSV.replace(",", ";"),
    "upper case": CSV.upper(),
    "fortran": each_line(
        PLAIN, lambda line: " ".join(f"{float(v):E}" for v in line.split())
    ).replace("E", "D"),
    "no-break spaces": (HEADER + PLAIN).replace(" ", "\u00a0"),
    "typographic minus": PLAIN.replace("-", "\u2212"),
    "units in the header": "Mass [Msun] X [pc] Y [pc] Z [pc] V_x (km/s) V_y (km/s) V_z (km/s)\n"
    + PLAIN,
    "a row of units": HEADER + "kg m m m m/s m/s m/s\n" + PLAIN,
    "another order": each_line(HEADER + PLAIN, lambda line: " ".join(line.split()[::-1])),
    "savetxt's header": "# vz vy vx z y x m\n"
    + each_line(PLAIN, lambda line: ",".join(line.split()[::-1])),
    "names": with_first_column(["name", '"The Sun"', "b", "c"], HEADER + PLAIN),
    "pandas' index": with_first_column(["", 0, 1, 2], HEADER + PLAIN).replace(" ", ","),
    "numbered names": "# 1:vz 2:vy 3:vx 4:z 5:y 6:x 7:m\n" + BACKWARDS,
    "a comment below the header": "# vz vy vx z y x m\n# one two three four five six seven\n"
    + BACKWARDS,
    "names and no header": with_first_column(["Sun", "Earth", "Mars"]),
    "types in words": with_first_column(["type", "star", "planet", "planet"], HEADER + PLAIN),
    "ids first": with_first_column([30, 1, "2.0e1"]),
}


@pytest.mark.parametrize("name", SAME)
def test_reads_like_a_clean_file(cpu, name):
    assert as_read(cpu, SAME[name]).rows().tolist() == ROWS


@pytest.mark.parametrize(
    "content, options",
    [
        (with_first_column("abc"), ("--columns=-,m,x,y,z,vx,vy,vz",)),
        (with_first_column("abc"), ("--columns", "1-7")),
        (
            each_line(PLAIN, lambda line: " ".join(line.split()[::-1])),
            ("--columns", "6,5,4,3,2,1,0"),
        ),
        ("n a b c d e f g\n" + with_first_column("999"), ("--columns", "a,b,c,d,e,f,g")),
        ("1 2 3\n" + PLAIN, ("--skip-rows", 1)),
        ("vz vy vx z y x m\n" + BACKWARDS, ("--columns", "m,x,y,z,vx,vy,vz")),
        (
            "n vz vy vx z y x m\n" + with_first_column("abc", BACKWARDS),
            ("--columns", "x,y,z,vx,vy,vz,m"),
        ),
        ("a b c d e f g\n" + BACKWARDS, ("--columns", "vz,vy,vx,z,y,x,m")),
        (PLAIN.replace(" ", ":"), ("--delimiter", ":")),
    ],
)
def test_options_say_how_to_read(cpu, content, options):
    assert as_read(cpu, content, *options).rows().tolist() == ROWS


REFUSED = {
    "word": (PLAIN.replace("0.75", "abc"), "line 2, column 5 (counting from 0): 'abc' is not"),
    "word in the first row": (PLAIN.replace("0.125", "n/a"), "line 1, column 4"),
    "spreadsheet error": (CSV.replace("2.5", "#N/A"), "line 3, column 0 (m): '#N/A'"),
    "empty cell": (CSV.replace("0.75", ""), "line 3, column 5 (vy): the cell is empty"),
    "short row": (PLAIN + "1 2 3\n", "line 4: '1 2 3' has 3 cells"),
    "short first row": ("1 2 3\n" + PLAIN, "line 1: '1 2 3' has 3 cells"),
    "long row": (PLAIN + "1 2 3 4 5 6 7 8\n", "line 4"),
    "footer": (CSV + "Total,3.75\n", "line 5"),
    "open quote": (CSV + '1,2,3,4,5,6,"7\n', "line 5: a quote is not closed"),
    "nan": ("#\n" + PLAIN.replace("0.75", "NaN"), "line 3: the velocity is not finite (nan)"),
    "overflow": (PLAIN.replace("3.25", "1e999"), "line 1: the position is not finite (inf)"),
    "negative mass": (PLAIN.replace("2.5", "-2.5"), "line 2: the mass is negative (-2.5)"),
    "thousands": ("1,500;2;3;4;5;6;7\n2;1;1;1;1;1;1\n", "could mark decimals or thousands"),
    "five columns": ("1 2 3 4 5\n", "has 5 columns"),
    "repeated ids": (with_first_column([5, 6, 5]), "unique whole-number ids"),
    "fractional ids": (with_first_column([0.5, 6, 7]), "unique whole-number ids"),
    "no mass": ((HEADER + PLAIN).replace("m ", "weight "), "no column for m"),
    "misnamed velocities": ("m x y z u v w\n" + PLAIN, "no column for vx"),
    "twice": ("m x y z vx vy x\n" + PLAIN, "columns 1 and 6 both hold x"),
    "header that does not fit": ("# the x y z vx vy vz and m\n" + PLAIN, "suggests another order"),
    "numbered axes": ("x1 x2 x3 v1 v2 v3 mass\n" + PLAIN, "suggests another order"),
    "names with units": ("x_pc y_pc z_pc vx_a vy_a vz_a m_sun\n" + PLAIN, "suggests another order"),
    "a legend": ("# Column 1: x\n# Column 7: mass\n" + PLAIN, "suggests another order"),
    "a sun with empty cells": (CSV.replace("vz\n", "vz\n1,,,,,,\n"), "line 2, column 1 (x)"),
    "a sun with dashes": ("Sun 1 - - - - - -\n" + with_first_column("abc"), "line 1, column 2"),
    "a name with spaces": ("Proxima Cen b 1 0 0 0 0 0 0\n" + with_first_column("abc"), "line 1"),
    "bad type": (with_first_column(["type", 1, 99, 1], HEADER + PLAIN), "line 3: the type is 99"),
    "only a header": (HEADER, "no rows of numbers"),
    "newer version": ("# distcompute particles 4\n" + PLAIN, "newer distcompute"),
}


@pytest.mark.parametrize("name", REFUSED)
def test_is_refused_with_the_cause(cpu, name):
    content, cause = REFUSED[name]
    assert cause in cpu.refusal("forces", save(content), ranks=3 if len(name) % 3 == 0 else 1)


def test_assumptions_are_said(cpu):
    stderr = cpu.run("forces", save("Title\nm;x;y\n1,5;0;0\n1;2;0\n")).stderr
    for said in ("skipped 1 line", "commas mark decimals", "z = 0", "at rest"):
        assert said in stderr
    found = as_read(cpu, "1,500;2;3;4;5;6;7\n", "--decimal", ",")
    assert found.mass.tolist() == [1.5]


def test_picked_columns_must_agree_with_the_header(cpu):
    source = save("vz vy vx z y x m\n" + BACKWARDS)
    assert "takes the header's vz for m" in cpu.refusal("forces", source, "--columns", "0-6")


def test_our_own_text_cut_at_a_line_end(cpu):
    cpu.run("convert", "plummer:20", "-o", "whole.txt")
    cut = "".join(Path("whole.txt").read_text().splitlines(keepends=True)[:12])
    assert "has 10 rows, and its first line says bodies=20" in cpu.refusal("forces", save(cut))


def test_convert_takes_text_as_an_array_unless_told(cpu):
    assert cpu.result("convert", save(PLAIN), "-o", "out.hdf5") == {"shape": [3, 7]}
    assert cpu.result("convert", "in.txt", "-o", "out.tipsy")["bodies"] == 3


@pytest.mark.parametrize("ranks", RANKS)
def test_a_file_of_several_blocks(cpu, ranks):
    rows = cluster(25000).rows()
    lines = [",".join(map(repr, row)) + "\r\n" * (1 + i % 3) for i, row in enumerate(rows.tolist())]
    found = as_read(cpu, "".join(lines), "--threads", 3, ranks=ranks)
    np.testing.assert_array_equal(found.rows(), rows)
    lines[24000], lines[9000] = "x" + lines[24000], "y" + lines[9000]
    assert "line 18001," in cpu.refusal("forces", save("".join(lines)), "--threads", 3, ranks=ranks)
