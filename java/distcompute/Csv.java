package distcompute;

import java.io.IOException;
import java.io.Writer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import java.util.Objects;
import java.util.StringJoiner;

/** Named columns as a file that a command reads, with all their digits. */
final class Csv {
    private Csv() {}

    static void write(Path path, Map<String, double[]> columns) throws IOException {
        StringJoiner header = new StringJoiner(",", "", "\n");
        Objects.requireNonNull(columns, "columns is null").forEach((name, values) -> {
            Objects.requireNonNull(values, "the column " + name + " is null");
            header.add('"' + name.replace("\"", "\"\"") + '"');
        });
        int[] lengths = columns.values().stream().mapToInt(v -> v.length).distinct().toArray();
        if (lengths.length != 1) {
            throw new IllegalArgumentException("there must be columns, all of one length");
        }
        try (Writer file = Files.newBufferedWriter(path)) {
            file.write(header.toString());
            for (int row = 0; row < lengths[0]; row++) {
                StringJoiner line = new StringJoiner(",", "", "\n");
                for (double[] values : columns.values()) {
                    line.add(Double.toString(values[row]));
                }
                file.write(line.toString());
            }
        }
    }
}
