import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import distcompute.Distcompute;
import distcompute.Distcompute.Device;
import distcompute.Distcompute.Method;
import distcompute.Distcompute.Precision;
import java.io.File;
import java.io.IOException;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.logging.Logger;
import java.util.stream.IntStream;

/** Makes each call on the arrays of given.json, and writes what came of them to found.json. */
public final class JavaCaller {
    private static final ObjectMapper JSON = new ObjectMapper();
    private static final Map<String, Object> FOUND = new LinkedHashMap<>();

    private JavaCaller() {}

    public static void main(String[] arguments) throws IOException {
        List<String> warnings = new ArrayList<>();
        Logger logger = Logger.getLogger("distcompute");
        logger.setFilter(entry -> !warnings.add(entry.getMessage()));
        Distcompute engine = new Distcompute(Device.CPU, 3);
        rightCalls(engine, JSON.readTree(new File("given.json")));
        wrongCalls(engine);
        engine.close();
        engine.close();
        engine.interrupt();
        thrown("closed", () -> engine.run("reduce", "random:9"));
        logger.setFilter(null);
        FOUND.put("warnings", warnings);
        JSON.writeValue(new File("found.json"), FOUND);
    }

    private static void rightCalls(Distcompute engine, JsonNode given) {
        double[][] a = JSON.convertValue(given.get("a"), double[][].class);
        double[][] b = JSON.convertValue(given.get("b"), double[][].class);
        double[] x = JSON.convertValue(given.get("x"), double[].class);
        double[] y = JSON.convertValue(given.get("y"), double[].class);
        double[][] product = engine.matmul(a, b);
        FOUND.put("products", IntStream.range(0, 4).parallel()
                .mapToObj(i -> engine.matmul(a, b)).toList());
        FOUND.put("empty", engine.matmul(new double[0][], b));
        FOUND.put("double", engine.gravity(x, product, 0.1, 3, Method.DIRECT, 1, Precision.DOUBLE));
        FOUND.put("single", engine.gravity(x, product, 0.1, 3, Method.DIRECT, 1, Precision.SINGLE));
        FOUND.put("plain", engine.pca(a, 2, false));
        FOUND.put("standardized", engine.pca(a, 2, true));
        FOUND.put("fit", engine.fit("`y, \u00b5m` = s*exp(-k*x)", Map.of("x", x, "y, \u00b5m", y),
                Map.of("s", 1.0, "k", 1e-5)));
        FOUND.put("median", engine.fit("abs(y - m)", Map.of("y", y), Map.of("m", 1.0)));
        FOUND.put("run", engine.run("forces", "plummer:9", "--G=1e-9"));
        String nested = "abs(".repeat(190) + "y" + ")".repeat(190) + " = m";
        FOUND.put("nested", engine.fit(nested, Map.of("y", y), Map.of("m", 1.0)));
        engine.interrupt();
        thrown("interrupted", () -> engine.run("nbody", "plummer:9", "--softening=0.1", "--dt=0.01",
                "--steps=99", "-o", "run"));
    }

    private static void wrongCalls(Distcompute engine) {
        double[][] wide = {{1, 2}}, tall = new double[50_000][1];
        var line = Map.of("x", new double[] {1, 2, 3}, "y", new double[] {2, 4, 7});
        thrown("ragged", () -> engine.matmul(new double[][] {{1}, {1, 2}}, wide));
        thrown("null row", () -> engine.matmul(new double[][] {null}, wide));
        thrown("inner", () -> engine.matmul(wide, wide));
        thrown("huge", () -> engine.matmul(tall, new double[1][50_000]));
        thrown("position", () -> engine.gravity(new double[1], wide, 0));
        thrown("mass", () -> engine.gravity(new double[] {Double.NaN}, new double[1][3], 0));
        thrown("count", () -> engine.pca(tall, -1, false));
        thrown("no command", () -> engine.run());
        thrown("null word", () -> engine.run("reduce", null));
        thrown("cut word", () -> engine.run("reduce", "random:9\0x"));
        thrown("no file", () -> engine.run("reduce", "absent.csv"));
        thrown("lengths", () -> engine.fit("y = a*x",
                Map.of("x", new double[1], "y", new double[2]), Map.of("a", 1.0)));
        thrown("no answer", () -> engine.fit("y = a*b*x", line, Map.of("a", 1.0, "b", 1.0)));
        thrown("threads", () -> new Distcompute(Device.CPU, -1).close());
    }

    private static void thrown(String name, Runnable call) {
        try {
            call.run();
        } catch (RuntimeException error) {
            boolean stopped = error instanceof Distcompute.Failure failure && failure.stopped();
            FOUND.put(name, (stopped ? "stopped " : "") + error.getClass().getSimpleName() + ": "
                    + error.getMessage());
        }
    }
}
