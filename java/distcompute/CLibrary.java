package distcompute;

import com.sun.jna.Library;
import com.sun.jna.Native;
import com.sun.jna.Pointer;
import com.sun.jna.Structure;
import com.sun.jna.ptr.PointerByReference;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import java.util.stream.Stream;

/** distcompute.h in JNA, for a machine with a size_t of 64 bits. */
interface CLibrary extends Library {
    /** The library's file. */
    String FILE = "libdistcompute.so.0";

    /** distcompute_options. */
    @Structure.FieldOrder({"size", "device", "threads", "memory", "gpuMemory", "hasCard", "card"})
    final class Options extends Structure {
        public long size;
        public int device, threads;
        public long memory, gpuMemory;
        public int hasCard, card;

        public Options() {
            size = size();
        }
    }

    /** distcompute_gravity_options. */
    @Structure.FieldOrder({"size", "method", "precision", "g", "theta", "softening", "softenings"})
    final class GravityOptions extends Structure {
        public long size;
        public int method, precision;
        public double g, theta, softening;
        public Pointer softenings;

        public GravityOptions() {
            size = size();
        }
    }

    /** distcompute_pca_options. */
    @Structure.FieldOrder({"size", "standardize"})
    final class PcaOptions extends Structure {
        public long size, standardize;

        public PcaOptions() {
            size = size();
        }
    }

    int distcompute_create(Options options, PointerByReference context);

    void distcompute_destroy(Pointer context);

    String distcompute_message(Pointer context);

    String distcompute_warnings(Pointer context);

    void distcompute_interrupt(Pointer context);

    int distcompute_run(Pointer context, int count, String[] arguments, PointerByReference record);

    int distcompute_gravity(Pointer context, GravityOptions options, long count, double[] mass,
            double[] position, double[] acceleration, double[] potential);

    int distcompute_matmul(Pointer context, long rows, long inner, long columns, double[] a,
            long bRows, double[] b, double[] c);

    int distcompute_pca(Pointer context, PcaOptions options, long rows, long columns,
            double[] table, long count, double[] components, double[] variances,
            double[] varianceRatios, double[] mean, double[] scale, double[] scores);

    /** From $DISTCOMPUTE_PREFIX if that is set, and else from the system's path. */
    static CLibrary load() {
        String prefix = System.getenv("DISTCOMPUTE_PREFIX");
        String path = FILE;
        if (prefix != null && !prefix.isEmpty()) {
            path = Stream.of("lib", "lib64", "")
                    .map(folder -> Path.of(prefix, folder, FILE).toAbsolutePath())
                    .filter(Files::exists).findFirst()
                    .orElse(Path.of(prefix, "lib", FILE).toAbsolutePath()).toString();
        }
        try {
            return Native.load(path, CLibrary.class, Map.of(OPTION_STRING_ENCODING, "UTF-8"));
        } catch (UnsatisfiedLinkError cause) {
            throw new IllegalStateException(path + " does not load; set DISTCOMPUTE_PREFIX to an"
                    + " installed tree or a build folder", cause);
        }
    }
}
