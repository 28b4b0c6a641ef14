package distcompute;

import com.fasterxml.jackson.core.JsonProcessingException;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.sun.jna.Pointer;
import com.sun.jna.ptr.PointerByReference;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.function.IntSupplier;
import java.util.stream.Stream;

/**
 * distcompute's engine in this process, on its cores or a GPU. Close it after use.
 *
 * <p>A matrix is an array of rows. A wrong argument or input throws IllegalArgumentException, and
 * work that fails or stops throws {@link Failure}. Warnings go to the System.Logger "distcompute".
 * Any thread may call, and the calls take turns.
 */
public final class Distcompute implements AutoCloseable {
    /** Where to compute. AUTO takes a card for a large call. */
    public enum Device { AUTO, CPU, GPU }

    /** How gravity is summed. */
    public enum Method { AUTO, DIRECT, TREE }

    /** Of gravity's pairs. AUTO is single for the tree, and else double. */
    public enum Precision { AUTO, SINGLE, DOUBLE }

    /** The potential is per unit mass. */
    public record Forces(double[][] acceleration, double[] potential) {}

    /** Each component is a row, and the scores have a row for each of the table's. */
    public record Pca(double[][] components, double[] variances, double[] varianceRatios,
            double[] mean, double[] scale, double[][] scores) {}

    /** An error that does not exist is NaN. The record's "result" has the other figures. */
    public record Fit(Map<String, Double> parameters, Map<String, Double> errors,
            JsonNode record) {}

    /** The work went wrong, or a long run stopped with a checkpoint. */
    public static final class Failure extends RuntimeException {
        private static final long serialVersionUID = 1;
        private final boolean stopped;

        private Failure(String message, boolean stopped) {
            super(message);
            this.stopped = stopped;
        }

        /** Whether it ended early, so that --resume goes on. */
        public boolean stopped() {
            return stopped;
        }
    }

    private static final int REFUSED = 2, STOPPED = 75;
    private static final long STACK_BYTES = 16 << 20;

    private final CLibrary c = CLibrary.load();
    // A context belongs to one thread, and native code needs more stack than Java's threads have.
    private final ExecutorService worker = Executors.newSingleThreadExecutor(task -> {
        Thread thread = new Thread(null, task, "distcompute", STACK_BYTES);
        thread.setDaemon(true);
        return thread;
    });
    private final Object closing = new Object();
    private Pointer context;

    /** With all cores, and a card for large calls. */
    public Distcompute() {
        this(Device.AUTO, 0);
    }

    /** With 0 threads, it takes all cores. */
    public Distcompute(Device device, int threads) {
        CLibrary.Options options = new CLibrary.Options();
        options.device = Objects.requireNonNull(device, "device is null").ordinal();
        options.threads = threads;
        PointerByReference made = new PointerByReference();
        int status = onWorker(() -> c.distcompute_create(options, made));
        context = made.getValue();
        try {
            check(status);
        } catch (RuntimeException error) {
            close();
            throw error;
        }
    }

    /** Runs a command, as in run("reduce", "data.csv"), and returns its record. */
    public synchronized JsonNode run(String... arguments) {
        String[] words = Objects.requireNonNull(arguments, "arguments is null").clone();
        require(words.length > 0, "the first argument must be a command");
        for (String word : words) {
            require(Objects.requireNonNull(word, "an argument is null").indexOf(0) < 0,
                    "an argument holds the character 0");
        }
        PointerByReference record = new PointerByReference();
        call(() -> c.distcompute_run(context, words.length, words, record));
        try {
            return new ObjectMapper().readTree(record.getValue().getString(0, "UTF-8"));
        } catch (JsonProcessingException cause) {
            throw new UncheckedIOException(cause);
        }
    }

    /** The pull of all bodies on each, with G = 1 and Plummer's softening length. */
    public Forces gravity(double[] mass, double[][] position, double softening) {
        return gravity(mass, position, softening, 1, Method.AUTO, 0.5, Precision.AUTO);
    }

    /** The same with the constant of gravity g, and the tree's opening angle theta. */
    public Forces gravity(double[] mass, double[][] position, double softening, double g,
            Method method, double theta, Precision precision) {
        Rows x = Rows.of("position", position);
        int count = Objects.requireNonNull(mass, "mass is null").length;
        require(x.count() == count && (count == 0 || x.columns() == 3),
                "position must be " + count + " x 3, not " + x.count() + " x " + x.columns());
        require(g > 0 && theta > 0, "g and theta must be above 0");
        CLibrary.GravityOptions options = new CLibrary.GravityOptions();
        options.method = Objects.requireNonNull(method, "method is null").ordinal();
        options.precision = Objects.requireNonNull(precision, "precision is null").ordinal();
        options.g = g;
        options.theta = theta;
        options.softening = softening;
        Rows pull = Rows.of("the acceleration", count, 3);
        double[] potential = new double[count];
        call(() -> c.distcompute_gravity(context, options, count, mass, x.values(), pull.values(),
                potential));
        return new Forces(pull.nested(), potential);
    }

    /** The product of two matrices. */
    public double[][] matmul(double[][] a, double[][] b) {
        Rows left = Rows.of("a", a), right = Rows.of("b", b);
        require(left.count() == 0 || left.columns() == right.count(), "a has " + left.columns()
                + " columns, and b " + right.count() + " rows; they must match");
        Rows product = Rows.of("the product", left.count(), right.columns());
        call(() -> c.distcompute_matmul(context, left.count(), right.count(), right.columns(),
                left.values(), right.count(), right.values(), product.values()));
        return product.nested();
    }

    /** The first principal components of a table, which has a row for each sample. */
    public Pca pca(double[][] table, int count, boolean standardize) {
        Rows x = Rows.of("table", table);
        int most = Math.min(x.count(), x.columns());
        require(most > 0, "table is empty");
        require(count >= 1 && count <= most, "count must be from 1 to " + most + ", not " + count);
        CLibrary.PcaOptions options = new CLibrary.PcaOptions();
        options.standardize = standardize ? 1 : 0;
        Rows components = Rows.of("the components", count, x.columns());
        Rows scores = Rows.of("the scores", x.count(), count);
        double[] variances = new double[count], ratios = new double[count];
        double[] mean = new double[x.columns()], scale = new double[x.columns()];
        call(() -> c.distcompute_pca(context, options, x.count(), x.columns(), x.values(), count,
                components.values(), variances, ratios, mean, scale, scores.values()));
        return new Pca(components.nested(), variances, ratios, mean, scale, scores.nested());
    }

    /** Runs the fit command on a file. More of its arguments may follow, as "--sigma", "error". */
    public Fit fit(String formula, Path table, Map<String, Double> start, String... more) {
        List<String> values = new ArrayList<>();
        Objects.requireNonNull(start, "start is null")
                .forEach((name, value) -> values.add(name + "=" + value));
        String path = Objects.requireNonNull(table, "table is null").toAbsolutePath().toString();
        JsonNode record = run(Stream.concat(
                Stream.of("fit", formula, path, "--start=" + String.join(",", values)),
                Arrays.stream(more)).toArray(String[]::new));
        JsonNode result = record.path("result");
        return new Fit(numbers(result.path("parameters")), numbers(result.path("errors")), record);
    }

    /** The same on named columns, which go through a temporary file. */
    public Fit fit(String formula, Map<String, double[]> columns, Map<String, Double> start,
            String... more) {
        try {
            Path table = Files.createTempFile("distcompute", ".csv");
            try {
                Csv.write(table, columns);
                return fit(formula, table, start, Stream.concat(Stream.of("--header"),
                        Arrays.stream(more)).toArray(String[]::new));
            } finally {
                Files.deleteIfExists(table);
            }
        } catch (IOException cause) {
            throw new UncheckedIOException(cause);
        }
    }

    /** Makes the current or the next long run checkpoint and stop. It does not wait for that. */
    public void interrupt() {
        synchronized (closing) {
            c.distcompute_interrupt(context);
        }
    }

    /** Frees the context and the device's memory, once the current call has ended. */
    @Override
    public synchronized void close() {
        synchronized (closing) {
            if (context != null) {
                CompletableFuture.runAsync(() -> c.distcompute_destroy(context), worker).join();
            }
            context = null;
        }
        worker.shutdown();
    }

    private int onWorker(IntSupplier function) {
        return CompletableFuture.supplyAsync(function::getAsInt, worker).join();
    }

    private synchronized void call(IntSupplier function) {
        if (context == null) {
            throw new IllegalStateException("the context is closed");
        }
        check(onWorker(function));
    }

    private void check(int status) {
        String message = c.distcompute_message(context);
        require(status != REFUSED, message);
        if (status != 0) {
            throw new Failure(message, status == STOPPED);
        }
        c.distcompute_warnings(context).lines().forEach(
                line -> System.getLogger("distcompute").log(System.Logger.Level.WARNING, line));
    }

    private static void require(boolean condition, String message) {
        if (!condition) {
            throw new IllegalArgumentException(message);
        }
    }

    private static Map<String, Double> numbers(JsonNode object) {
        Map<String, Double> numbers = new LinkedHashMap<>();
        object.fieldNames().forEachRemaining(
                name -> numbers.put(name, object.get(name).asDouble(Double.NaN)));
        return numbers;
    }
}
