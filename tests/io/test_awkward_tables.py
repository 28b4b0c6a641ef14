"""The one rule for a table's layout: what reads right, what is refused, and what settles it."""

import json
from pathlib import Path

import numpy as np
import pytest
from astropy.table import MaskedColumn, Table

from support.arrays import computed
from support.program import RANKS, SHARED

AWKWARD = SHARED / "awkward"
TEXT = (".csv", ".tsv", ".txt", ".ecsv", ".bods")
NAN = float("nan")


def text_cases():
    if not AWKWARD.exists():
        return [pytest.param(None, marks=pytest.mark.skip(f"the data files are not in {SHARED}"))]
    cases = json.loads((AWKWARD / "cases.json").read_text())
    return [pytest.param(c, id=c["kind"]) for c in cases if c["arguments"][1].endswith(TEXT)]


# For the ambiguous ones: what the refusal must advise, which must then give the right value.
SETTLED_BY = {
    "dot_thousands": ("--thousands", "."),
    "margin_row": ("--skip-footer", "1"),
    "one_column_comma": ("--decimal", ","),
    "several_times": ("--epoch", "1"),
    "year_header": ("--header",),
}


@pytest.mark.parametrize("ranks", [1, 3])
@pytest.mark.parametrize("case", text_cases())
def test_samples_of_users_files(cpu, case, ranks):
    # mpirun takes a lone colon for its own.
    command, name, *options = " ".join(case["arguments"]).replace(" :", "=:").split()
    if settling := SETTLED_BY.get(case["kind"], ()):
        assert " ".join(settling) in cpu.refusal(command, AWKWARD / name, *options, ranks=ranks)
    result = cpu.result(command, AWKWARD / name, *options, *settling, ranks=ranks)
    assert result[case["key"]] == pytest.approx(case["right"], case.get("tolerance", 1e-6))


def save(content):
    Path("in.csv").write_text(content, newline="")
    return "in.csv"


def as_read(program, content, options="", **how):
    return computed(program, "convert", save(content), *options.split(), **how)


PQ = [[1.5, 2], [3, 4.25]]
LABELLED = "--exclude-columns 0"

READ = {
    "tabs and an empty cell": ("1\t\t3\t4\n5\t\t7\t8\n", "", [[1, NAN, 3, 4], [5, NAN, 7, 8]]),
    "tabs and spaced labels": ("plot 1\t1.5\t2\nplot 2\t3\t4.25\n", LABELLED, PQ),
    "tabs that align": ("name\tp\tq\nlong_label\t1.5\t2\na\t\t3\t4.25\n", LABELLED, PQ),
    "tabs that indent": ("\t1.5\t2\n\t3\t4.25\n", "", PQ),
    "tabs and spaces": ("1.5 2\t7\n3 4.25\t8\n", "--columns 0-1", PQ),
    "printed by pandas": ("     p     q\n0  1.5  2.00\n1  3.0  4.25\n", "", PQ),
    "two levels of pandas": (",x,x\n,mean,sum\ng,,\na,1.5,2\nb,3,4.25\n", "", PQ),
    "a state last": ("k,p,q\nND,1.5,2\nSD,3,4.25\n", LABELLED, PQ),
    "nothing but statistics": ("k,p,q\nmean,1.5,2\nmedian,3,4.25\n", LABELLED, PQ),
    "german": ("p;q\n1.480,75;12.480\n-2,5;7\n", "", [[1480.75, 12480], [-2.5, 7]]),
    "quoted thousands": ('p,q\n"586,067.25","1,234"\n2,3\n', "", [[586067.25, 1234], [2, 3]]),
    "whole thousands": ('p,q\n"1,250",1\n950,2\n', "", [[1250, 1], [950, 2]]),
    "indian groups": ('p\n"12,34,567.5"\n3\n', "", [[1234567.5], [3]]),
    "spaces for thousands": ("p;q\n1 480,5;2\n3;4 000\n", "", [[1480.5, 2], [3, 4000]]),
    "one french column": ("1\u00a0480,5\n2\u00a0000,25\n", "", [[1480.5], [2000.25]]),
    "percent and truth": ("p,q\n12.5%,True\n-7 %,FALSE\n", "", [[0.125, 1], [-0.07, 0]]),
    "a header of truths": ("k,False,True\na,1.5,2\nb,3,4.25\n", LABELLED, PQ),
    "a header of percents": ("k,2.5%,97.5%\na,1.5,2\nb,3,4.25\n", LABELLED, PQ),
    "a header of dates": ("k,1/22/20,1/23/20\na,1.5,2\nb,3,4.25\n", "--columns 1/22/20,2", PQ),
    "quoted numbers as names": ('"7","3"\n1.5,2\n3,4.25\n', "", PQ),
    "r's row numbers": ("p q\n1 1.5 2\n2 3 4.25\n", "", PQ),
    "some of r's rows": ("p\tq\n17\t1.5\t2\n4\t3\t4.25\n", "", PQ),
    "r's row names": ("p q\nfir 1.5 2\noak 3 4.25\n", "", PQ),
    "two index columns": (",,p,q\na,1,1.5,2\na,2,3,4.25\n", "", PQ),
    "numbered beside a named index": (
        "k,0,1,2\na,.5,.1,.7\n",
        "--exclude-columns k",
        [[0.5, 0.1, 0.7]],
    ),
    "a cross table": (",4,6\na,1.5,2\nb,3,4.25\n", "", PQ),
    "years below a title": (
        "GDP,,\nland,2015,2020\na,1.5,2\nb,3,4.25\n",
        "--columns 2015-2020",
        PQ,
    ),
    "years below groups": (",GDP,GDP\nland,2015,2016\na,1.5,2\nb,3,4.25\n", LABELLED, PQ),
    "years in every row": ("a,1990,1999\nb,1985,2015\n", LABELLED, [[1990, 1999], [1985, 2015]]),
    "a counting matrix": ("0,1,2\n3,4,5\n", "", [[0, 1, 2], [3, 4, 5]]),
    "a curve from 0": ("0\n0.5\n0.75\n1.5\n", "", [[0], [0.5], [0.75], [1.5]]),
    "percent labels alone": ("k,p,q\n%fat,1.5,2\n%salt,3,4.25\n", LABELLED, PQ),
    "a row commented out": ("p,q\n1.5,2\n#9,9\n%8,8\n3,4.25\n", "", PQ),
    "a number sign in a label": ("k,p,q\nplot # 1,1.5,2\nplot # 2,3,4.25\n", LABELLED, PQ),
    "first rows of NA": ("NA NA\n1.5 2\n", "", [[NAN, NAN], [1.5, 2]]),
    "last rows of NA": ("k,p\na,1\nb,\nc,NA\n", LABELLED, [[1], [NAN], [NAN]]),
    "a row of empty cells": ("p,q\n1.5,2\n,\n3,4.25\n,\n,\n", "", [PQ[0], [NAN, NAN], PQ[1]]),
    "a lone empty cell": ('x\n1\n""\n4\n', "", [[1], [NAN], [4]]),
    "sodium": ("k,Na\na,1.5\n", "--columns Na", [[1.5]]),
    "broken names": ('"p\n(m)","say ""q"""\n1.5,2\n3,4.25\n', "", PQ),
    "a last cell of two lines": ('p,q,k\n1.5,2,a\n3,4.25,"b\n\nc, d"\n', "--columns p,q", PQ),
    "units": ("time,temp\ns,degC\n1.5,2\n3,4.25\n", "--columns time,temp", PQ),
    "a data logger": (
        '"TOA5","CR1000"\n"TIME","N","T","H"\n"TS","","degC","%"\n"","","Avg","Smp"\n'
        '"2020-01-01 00:00",1,1.5,2\n"2020-01-01 00:10",2,3,4.25\n',
        "--columns T,H",
        PQ,
    ),
    "a title as wide as the header": ("Results, final\nk,p\nfir,1\n", "--columns p", [[1]]),
    "a first row in another form": ('p,q\n50%,"2"\n3,4\n5,6\n', "", [[0.5, 2], [3, 4], [5, 6]]),
    "notes": ("p,q\n1.5,2\n3,4.25\nSource: us, 2020\n\nAll rights reserved\n", "", PQ),
    "a rule and a count": (" p | q\n---+---\n1.5 | 2\n3 | 4.25\n(2 rows)\n", "", PQ),
    "rows and columns first": ("1 3\n1 5 2\n", "", [[1, 5, 2]]),
    "fortran": ("0.31-102 -0.25+101\n", "", [[0.31e-102, -0.25e101]]),
    "marks": ("p,q\n-999.0,n.d.\n1.5,2\n", "--missing -999,n.d.", [[NAN, NAN], [1.5, 2]]),
    "ipac": (
        "\\fixlen = T\n|  p |  q |\n| real| int|\n| m | s |\n| -9 | null |\n  -9  -9\n 1.5 null\n",
        "--columns p,q",
        [[NAN, -9], [1.5, NAN]],
    ),
    "a name and a place": (",0,1\n0,2,1.5\n1,4.25,3\n", "--columns name:1,at:1", PQ),
    "another comment mark": ("! by hand\n1.5 2 ! 7\n!9 9\n3 4.25\n", "--comment !", PQ),
}


@pytest.mark.parametrize("name", READ)
def test_reads_right(cpu, name):
    content, options, wanted = READ[name]
    np.testing.assert_array_equal(
        as_read(cpu, content, options), np.array(wanted, float), strict=True
    )


BODY = "1.5,2.5\n3.5,4.25\n"
FLOATS = [[1.5, 2.5], [3.5, 4.25]]

# Each has its other options, and what it reads as with each option that its refusal must name.
AMBIGUOUS = {
    "years": (
        "2015,2016\n" + BODY,
        "",
        {"--header": FLOATS, "--no-header": [[2015, 2016], *FLOATS]},
    ),
    "numbered": ("0,1\n" + BODY, "", {"--header": FLOATS}),
    "wavelengths": (
        "k,430,420,410\na,1,5,2\nb,2,1,3\n",
        LABELLED,
        {"--header": [[1, 5, 2], [2, 1, 3]]},
    ),
    "a total": (
        "k,p\na,0.33\nb,0.33\nc,0.33\n,1\n\nSource: us\n",
        LABELLED,
        {"--skip-footer 3": [[0.33]] * 3, "--skip-footer 0": [[0.33]] * 3 + [[1]]},
    ),
    "a total below numbered rows": (
        "k,p\n1,4\n2,5\nAll,9\n",
        LABELLED,
        {"--skip-footer 1": [[4], [5]]},
    ),
    "a total and a mean": (
        "k,p\na,4\nb,5\nTotal,9\nMean,4.5\n",
        LABELLED,
        {"--skip-footer 2": [[4], [5]]},
    ),
    "a mean and its spread": (
        "k,p\na,4\nb,6\n\nMean:,5\nSD,1.41\nn,2\n",
        LABELLED,
        {"--skip-footer 3": [[4], [6]]},
    ),
    "a total of one column": (
        "k;p;q\na;4;1\nb;5;2\nGesamt;9;\n",
        LABELLED,
        {"--skip-footer 1": [[4, 1], [5, 2]]},
    ),
    "a margin of means": ("k,p\na,4\nb,6\nAll,4.7\n", LABELLED, {"--skip-footer 1": [[4], [6]]}),
    "doses above counts": (
        "sample,0.1,0.5,5\na,3,1,4\nb,1,5,9\nc,2,6,5\n",
        LABELLED,
        {"--header": [[3, 1, 4], [1, 5, 9], [2, 6, 5]]},
    ),
    "wavelengths with decimals": (
        "sample,400.5,410.2,420.7\n" + "a,0.3,0.1,0.4\n" * 3,
        LABELLED,
        {"--header": [[0.3, 0.1, 0.4]] * 3},
    ),
    "a title or an index": ("p q\n0 1.5 2\n1 3 4.25\n", "", {"--header": PQ}),
    "a hidden row": ("k,p\n#1,5\nb,7\n", LABELLED, {"--comment none": [[5], [7]]}),
    "colours": ("k,p\n#fff,5\n#a0f,7\n", LABELLED, {"--comment none": [[5], [7]]}),
    "points": ("p;q\n12.480;3\n", "", {"--thousands .": [[12480, 3]], "--decimal .": [[12.48, 3]]}),
    "points and tabs": ("12.480\t3\n950\t4\n", "", {"--thousands .": [[12480, 3], [950, 4]]}),
    "commas": ('p,q\n"1,234",3\n', "", {"--thousands ,": [[1234, 3]], "--decimal ,": [[1.234, 3]]}),
    "one column or two": (
        "3,05\n2,5\n",
        "",
        {"--decimal ,": [[3.05], [2.5]], "--delimiter ,": [[3, 5], [2, 5]]},
    ),
    "a comma in the one name": ("rate, %\n1,5\n2\n3,5\n", "", {"--decimal ,": [[1.5], [2], [3.5]]}),
    "one name or two": (
        "rate, %\n1,5\n3,5\n",
        "",
        {"--decimal ,": [[1.5], [3.5]], "--delimiter ,": [[1, 5], [3, 5]]},
    ),
    "spaces or commas": ("a 1,5\nb 2,5\n", LABELLED, {"--delimiter space": [[1.5], [2.5]]}),
    "a title or row names": ("p q\n17 1.5 2\n4 3 4.25\n", "", {"--header": PQ}),
    "too many names": ("a,b,c\n" + BODY, "", {"--no-header": FLOATS}),
    "a wrong count": ("4\n1 5 2\n", "", {"--skip-rows 1": [[1, 5, 2]]}),
}


@pytest.mark.parametrize("name", AMBIGUOUS)
def test_is_refused_until_an_option_settles_it(cpu, name):
    content, options, readings = AMBIGUOUS[name]
    message = cpu.refusal("reduce", save(content), *options.split(), "--quiet")
    for option, wanted in readings.items():
        assert option in message
        assert as_read(cpu, content, f"{options} {option}").tolist() == wanted


NEVER_DROPPED = {
    "unknown marks first": ("k,p,q\na,:,:\nb,1,2\n", LABELLED, "line 2, column 1 (p): ':'"),
    "words first": ("k,p,q\na,n.d.,n.d.\nb,1,2\n", LABELLED, "line 2, column 1 (p): 'n.d.'"),
    "flags first": ("k,p,q\nfir,c,c\nb,1,2\n", LABELLED, "line 2, column 1 (p): 'c'"),
    "words without a label": ("p,q\nerr,fail\n1,2\n", "", "line 2, column 0 (p): 'err'"),
    "unknown marks last": ("k,p,q\nb,1,2\na,:,:\n", LABELLED, "line 3, column 1 (p): ':'"),
    "a word last": ("1\n2\nabc\n", "", "line 3, column 0"),
    "cut within a label": ("k,p,q\na,1,2\nb,1,2\nZimb", LABELLED, "line 4: 'Zimb' has 1 cell"),
    "cut within a row": ("1,2\n3,4\n5", "", "line"),
    "a short first row": ("k,p,q\na,1\nb,1,2\nc,3,5\n", LABELLED, "line 2: 'a,1' has 2 cells"),
    "a second table": ("p,q\n1,2\n\nr,s\n3,4\n", "", "line 4, column 0 (p): 'r'"),
    "ditto marks": ('p,k\n1,a\n2,"\n3,"\n4,b\n', "--columns p", "line 3: a quote is not closed"),
    "stray quotes": ('p,k\n1,"a\n2,"b\n4,c\n', "--columns p", "line 2: a quote is not closed"),
    "a name and a place": (",0,1\n0,2,1.5\n1,4,3\n", "--columns 1", "name:1 or at:1"),
    "one name twice": ("p,p\n1,2\n", "--columns p", "several columns called 'p'"),
    "both header options": ("1,2\n", "--header --no-header", "contradict"),
    "a long mark": ("1,2\n", "--comment //", "--comment must be"),
    "all a footer": ("1,2\n", "--skip-footer 1", "no row just above"),
}


@pytest.mark.parametrize("name", NEVER_DROPPED)
def test_is_refused_with_its_place(cpu, name):
    content, options, cause = NEVER_DROPPED[name]
    assert cause in cpu.refusal("reduce", save(content), *options.split(), "--quiet")


@pytest.mark.parametrize("ranks", RANKS)
def test_quoted_line_breaks_across_blocks(cpu, ranks):
    """One cell is longer than two blocks, and the lines within cells look like rows or comments."""
    notes = ['"a\n7,8\n# ""b""\n"', "plain", '5" pipe', '"x,\r\n\r\ny"']
    rows = [f"{i},{notes[i % 4]},{i / 4}\n" for i in range(30000)]
    rows[20000] = '20000,"' + "9,9\n" * 70000 + '",5000\n'
    content = "p,note,q\n" + "".join(rows)
    found = as_read(cpu, content, "--columns p,q --threads 2", ranks=ranks)
    np.testing.assert_array_equal(found, np.c_[np.arange(30000), np.arange(30000) / 4])
    if ranks == 3:
        line = content.count("\n") + 1
        broken = save(content + "x,y,1\n1,z,1\n")
        assert f"line {line}," in cpu.refusal("reduce", broken, "--columns", "p,q", ranks=ranks)


@pytest.mark.parametrize("low", [0, -1000])
def test_a_total_below_many_blocks(cpu, low):
    values = np.random.default_rng(5).integers(low, 1000, (40000, 2))
    rows = "k,p,q\n" + "".join(f"r{i},{p},{q}\n" for i, (p, q) in enumerate(values))
    p, q = values.sum(axis=0)
    line = ("reduce", "in.csv", "--columns", "p,q")
    save(f"{rows}World,{p},{q}\n")
    assert "line 40002: the last row looks like a total" in cpu.refusal(*line, ranks=3)
    save(f"{rows}World,{p},{q + 1}\n")
    assert cpu.result(*line, ranks=3)["count"] == 80002


def test_a_subtotal_among_the_rows_is_pointed_out(cpu):
    record = cpu.record("reduce", save("k,p\na,4\nNorth Total,4\nb,5\n"), "--columns", "p")
    assert "line 3: this row is called a total" in record["warnings"][0]


def test_stacked_text_has_the_same_units(cpu):
    for name, unit in [("a.csv", "kg"), ("b.csv", "g"), ("c.csv", "kg")]:
        Path(name).write_text(f"mass,length\n{unit},cm\n1,2\n")
    assert "different units" in cpu.refusal("reduce", "[ab].csv")
    assert cpu.result("reduce", "[ac].csv")["sum"] == 6


def test_ecsv_of_one_column_and_with_masks(cpu):
    Table({"m": [1.5, 2]}).write("one.ecsv")
    assert cpu.result("reduce", "one.ecsv", "--columns", "m")["sum"] == 3.5
    Table({"m": MaskedColumn([1, 2], mask=[0, 1])}).write("two.ecsv", serialize_method="data_mask")
    assert "keeps its masks in columns" in cpu.refusal("reduce", "two.ecsv")


def test_a_point_far_below_whole_numbers(cpu):
    content = "p;q\n" + "950;21\n" * 60000 + "12.480;3\n"
    assert "line 60002, column 0 (p): the mark in '12.480'" in cpu.refusal("reduce", save(content))
    assert cpu.result("reduce", "in.csv", "--thousands", ".")["max"] == 12480


def test_names_in_utf_16(cpu):
    Path("in.txt").write_bytes("Größe\t\N{GRINNING FACE}\n1\t2\n".encode("utf-16"))
    assert cpu.result("reduce", "in.txt", "--columns", "Größe")["sum"] == 1
    Path("in.txt").write_bytes(Path("in.txt").read_bytes()[:-1])
    assert "damaged or cut short" in cpu.refusal("reduce", "in.txt")
