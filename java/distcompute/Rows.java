package distcompute;

import java.util.Arrays;
import java.util.Objects;

/** A matrix in C's order, to and from Java's arrays of rows. */
record Rows(int count, int columns, double[] values) {
    /** Zeros. */
    static Rows of(String name, int count, int columns) {
        if ((long) count * columns > Integer.MAX_VALUE - 8) {
            throw new IllegalArgumentException(name + " is " + count + " x " + columns
                    + ", which is too large for a Java array; run a command on files");
        }
        return new Rows(count, columns, new double[count * columns]);
    }

    /** A copy of rows, which must be of one length. */
    static Rows of(String name, double[][] rows) {
        for (double[] row : Objects.requireNonNull(rows, name + " is null")) {
            if (Objects.requireNonNull(row, () -> "a row of " + name + " is null").length
                    != rows[0].length) {
                throw new IllegalArgumentException("the rows of " + name + " differ in length");
            }
        }
        Rows copy = of(name, rows.length, rows.length == 0 ? 0 : rows[0].length);
        for (int i = 0; i < copy.count; i++) {
            System.arraycopy(rows[i], 0, copy.values, i * copy.columns, copy.columns);
        }
        return copy;
    }

    double[][] nested() {
        double[][] rows = new double[count][];
        Arrays.setAll(rows, i -> Arrays.copyOfRange(values, i * columns, (i + 1) * columns));
        return rows;
    }
}
