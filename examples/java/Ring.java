// The potential energy of a ring of bodies, the plane of that ring, and a fit of the pull above it.
// With distcompute.jar, JNA and Jackson on CLASSPATH:
//
//     java Ring.java
import distcompute.Distcompute;
import java.util.Arrays;
import java.util.Locale;
import java.util.Map;

public final class Ring {
    private static final int COUNT = 500, PROBES = 20;

    private Ring() {}

    public static void main(String[] arguments) {
        Locale.setDefault(Locale.ROOT);
        double[] mass = new double[COUNT];
        Arrays.fill(mass, 1.0 / COUNT);
        double[][] ring = new double[COUNT][];
        for (int i = 0; i < COUNT; i++) {
            double angle = 2 * Math.PI * i / COUNT;
            ring[i] = new double[] {Math.cos(angle), Math.sin(angle), 0};
        }

        try (Distcompute engine = new Distcompute()) {
            double[] potential = engine.gravity(mass, ring, 0.1).potential();
            System.out.printf("energy %.15f%n", Arrays.stream(potential).sum() / COUNT / 2);

            // Tilted, the ring still has all its variance in two directions.
            double[][] tilt = {{1, 0, 0}, {0, 0.6, 0.8}, {0, -0.8, 0.6}};
            double[] ratios = engine.pca(engine.matmul(ring, tilt), 2, false).varianceRatios();
            System.out.printf("in a plane %.6f%n", ratios[0] + ratios[1]);

            // Bodies without mass feel the potential on the axis, which tells the ring's radius.
            double[] z = new double[PROBES];
            double[][] all = Arrays.copyOf(ring, COUNT + PROBES);
            for (int i = 0; i < PROBES; i++) {
                z[i] = 0.1 * (i + 1);
                all[COUNT + i] = new double[] {0, 0, z[i]};
            }
            double[] probed = engine.gravity(Arrays.copyOf(mass, all.length), all, 0).potential();
            var axis = Map.of("z", z, "potential", Arrays.copyOfRange(probed, COUNT, all.length));
            var start = Map.of("m", 2.0, "r", 2.0);
            var fit = engine.fit("potential = -m/sqrt(r^2 + z^2)", axis, start);
            System.out.printf("radius %.6f%n", Math.abs(fit.parameters().get("r")));

            var record = engine.run("forces", "plummer:1000", "--softening", "0.01");
            System.out.println("bodies " + record.at("/result/bodies"));
        }
    }
}
