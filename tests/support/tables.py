"""Random tables, saved as pandas, R and spreadsheets in several locales save them."""

import csv
import io
import math
import random
from dataclasses import dataclass

import numpy as np
import pandas as pd

LABELS = [
    *("Aland", "plot 7", "New South Wales", "Smith, J.", "% protein", 'pipe 5"', "a;b", "Zürich"),
    *("2020-03-01", "x_1", "St. John's", "dry\nand cold", "A|B", "Côte d'Ivoire", "n", "07:30"),
]
NAMES = ["p", "dose", "Weight (kg)", "x1", "mean value", "Größe", "rate, %", "t", "Na", "y.2", "m"]


@dataclass
class Table:
    values: np.ndarray
    """NaN where a value is missing."""
    kinds: list[str]
    names: list[str] | None
    labels: list[str] | None


def column(chance, kind, rows):
    scale = 10 ** chance.randint(0, 7)
    decimals = chance.randint(1, 4)
    low = chance.choice([0, -1])
    draw = {
        "real": lambda: chance.gauss(0, 1) * scale / 1000,
        "rounded": lambda: round(chance.uniform(low, 1) * scale, decimals),
        "money": lambda: round(chance.uniform(low, 1) * scale, 2),
        "whole": lambda: chance.randint(low * scale * 10, scale * 10),
        "share": lambda: float(f"{chance.randint(0, 1000)}e-3"),
        "truth": lambda: chance.randint(0, 1),
    }[kind]
    return [float(draw()) + 0.0 for _ in range(rows)]


def random_table(chance):
    rows, columns = chance.choice([2, 3, 5, 8, 20, 60]), chance.choice([1, 2, 3, 3, 4, 5, 7, 11])
    kinds = chance.choices(
        ["real", "rounded", "money", "whole", "share", "truth"], [4, 4, 2, 3, 1, 1], k=columns
    )
    values = np.array([column(chance, kind, rows) for kind in kinds]).T
    if columns > 1 and chance.random() < 0.35:
        gaps = np.array([[chance.random() < 0.15 for _ in kinds] for _ in range(rows)])
        gaps[-1, 0] = gaps[0, -1] = False
        gaps[gaps.all(axis=1) & (chance.random() < 0.5), 0] = False
        values[gaps] = np.nan
    labels = None
    if chance.random() < 0.45:
        labels = [
            f"{chance.choice(LABELS)}{chance.choice(['', f' {i}', f'-{i}'])}" for i in range(rows)
        ]
    names = chance.sample(NAMES, columns)
    if labels and columns > 1 and chance.random() < 0.25:
        names = [str(2001 + i) for i in range(columns)]
    return Table(values, kinds, names, labels)


def by_pandas(chance, table):
    frame = pd.DataFrame(table.values, columns=table.names)
    for name, kind in zip(table.names, table.kinds, strict=True):
        if kind in ("whole", "truth") and not frame[name].isna().any():
            frame[name] = frame[name].astype(int if kind == "whole" else bool)
    index = chance.random() < 0.5
    if chance.random() < 0.15 and index and not table.labels:
        frame.columns = range(len(table.names))
    if table.labels and index:
        frame.index = table.labels
    elif table.labels:
        frame.insert(0, "sample", table.labels)
    delimiter, decimal = chance.choice([",.", ",.", "\t.", ";,", ";.", "\t,", "|."])
    # Without a header, one column of decimal commas is the same text as two of whole numbers.
    header = index or chance.random() < 0.8 or len(table.names) == 1
    text = frame.to_csv(
        sep=delimiter,
        decimal=decimal,
        index=index,
        header=header,
        na_rep=chance.choice(["", "", "NA"]),
        quoting=chance.choice([csv.QUOTE_MINIMAL] * 4 + [csv.QUOTE_NONNUMERIC]),
    )
    return text.encode(), bool(table.labels) and not index


def by_r(chance, table):
    """write.csv, write.csv2 and write.table."""
    delimiter, decimal, is_csv = chance.choice(
        [(",", ".", True), (";", ",", True), (" ", ".", False), ("\t", ".", False)]
    )
    plain = not any(set(delimiter + '"\n') & set(t) for t in table.names + (table.labels or []))
    quotes, row_names = not plain or chance.random() < 0.7, chance.random() < 0.6

    def text(cell):
        return '"' + cell.replace('"', '""' if is_csv else '\\"') + '"' if quotes else cell

    def number(value, kind):
        if math.isnan(value):
            return "NA"
        spelt = repr(value).removesuffix(".0").replace(".", decimal)
        return ("TRUE" if value else "FALSE") if kind == "truth" else spelt

    header = [text(name) for name in ["sample"] * bool(table.labels) + table.names]
    lines = [[text("")] * (row_names and is_csv) + header]
    for i, row in enumerate(table.values.tolist()):
        start = [text(str(i + 1))] * row_names + [text(t) for t in (table.labels or [])[i : i + 1]]
        lines.append(start + [number(*cell) for cell in zip(row, table.kinds, strict=True)])
    return "".join(delimiter.join(line) + "\n" for line in lines).encode(), bool(table.labels)


# The delimiter, the decimal mark, the mark for thousands, and what comes before a percent sign.
LOCALES = {
    "en_US": (",", ".", ",", ""),
    "de_DE": (";", ",", ".", ""),
    "de_DE, with commas": (",", ",", ".", ""),
    "fr_FR": (";", ",", "\N{NARROW NO-BREAK SPACE}", "\N{NO-BREAK SPACE}"),
    "sv_SE": (";", ",", "\N{NO-BREAK SPACE}", " "),
    "de_CH": (";", ".", "'", ""),
}


def by_spreadsheet(chance, table):
    delimiter, decimal, thousands, space = LOCALES[chance.choice(list(LOCALES))]
    encoding = chance.choice(["utf-8", "utf-8-sig", "utf-8-sig", "utf-16"])
    delimiter = "\t" if encoding == "utf-16" else delimiter
    # Between tabs, a column of nothing but 12.480 and the like is the same text as one of decimals.
    groups = "," * (chance.random() < 0.6 and (thousands, delimiter) != (".", "\t"))
    marks = str.maketrans({".": decimal, ",": thousands})

    def number(value, kind):
        if math.isnan(value):
            return ""
        if kind == "truth":
            return "TRUE" if value else "FALSE"
        if kind == "share":
            return f"{100 * value:.1f}".translate(marks) + space + "%"
        if kind in ("money", "whole"):
            return f"{value:{groups}.{2 * (kind == 'money')}f}".translate(marks)
        return repr(value).removesuffix(".0").upper().translate(marks)

    lines = [["sample"] * bool(table.labels) + table.names]
    for i, row in enumerate(table.values.tolist()):
        cells = [number(*cell) for cell in zip(row, table.kinds, strict=True)]
        lines.append((table.labels or [])[i : i + 1] + cells)
    padding = [""] * (len(lines[0]) - 1)
    if padding and chance.random() < 0.25:
        title = chance.choice(["Field survey", "Table 3: results, by site", "Umsatz 2024"])
        lines = [[title, *padding], *[["", *padding]] * chance.randint(0, 1), *lines]
    if padding and chance.random() < 0.25:
        note = chance.choice(["Source: the county office, 2020", "All values are provisional"])
        lines += [["", *padding], [note, *padding]]
    text = io.StringIO()
    csv.writer(text, delimiter=delimiter).writerows(lines)
    return text.getvalue().encode(encoding), bool(table.labels)


def saved_table(seed):
    """A file's bytes, the options that leave out its labels, and its values."""
    chance = random.Random(seed)
    table = random_table(chance)
    content, labelled = chance.choice([by_pandas, by_r, by_spreadsheet])(chance, table)
    named = b"sample" in content.replace(b"\0", b"")
    options = ("--exclude-columns", "sample" if named else "0") if labelled else ()
    return content, options, table.values
