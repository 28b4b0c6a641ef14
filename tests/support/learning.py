"""Tables for the tests of learning."""

import numpy as np

from support.program import SHARED

# Each has its classes in the last column. The numbers are their lines above the rows.
LABELLED = {"iris.csv": 1, "wine_data.csv": 1, "digits.csv": 0}


def labelled_table(name):
    table = np.loadtxt(SHARED / "tables" / name, delimiter=",", skiprows=LABELLED[name])
    return table[:, :-1], table[:, -1].astype(int)


def saved(array, path="x.npy"):
    np.save(path, array)
    return path
