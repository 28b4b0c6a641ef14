/* Calls the library wrongly on the last rank, and checks what the calls leave of the process. */
#include <distcompute.h>
#include <fenv.h>
#include <locale.h>
#include <math.h>
#include <mpi.h>
#include <omp.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static distcompute_context *context;
static int rank, ranks;
static bool odd;
static double mass[2] = {1, 2}, position[6], out[6], value;

static void require(bool holds, int line) {
    if (holds)
        return;
    fprintf(stderr, "line %d fails on rank %d: %s\n", line, rank, distcompute_message(context));
    _Exit(1);
}

#define REQUIRE(holds) require((holds), __LINE__)
#define ENDS(status, words, call)                                                                  \
    REQUIRE((call) == (status) && strstr(distcompute_message(context), (words)))
#define REFUSED(words, call) ENDS(DISTCOMPUTE_REFUSED, words, call)
#define ODD(wrong, right) (odd ? (wrong) : (right))
#define RUN(record, ...)                                                                           \
    distcompute_run(context, sizeof((const char *[]){__VA_ARGS__}) / sizeof(char *),               \
                    (const char *[]){__VA_ARGS__}, (record))

static distcompute_status remake(distcompute_options options, distcompute_context **place) {
    distcompute_destroy(context);
    context = NULL;
    return distcompute_create_mpi(MPI_Comm_c2f(MPI_COMM_WORLD), &options, place);
}

static void wrong_contexts(distcompute_options good) {
    const size_t size = sizeof good;
    REFUSED("options.size", remake((distcompute_options){ODD(0, size)}, &context));
    REFUSED("options.size", distcompute_sum(context, 0, NULL, &value));
    REFUSED("device", remake((distcompute_options){size, ODD(3, 0)}, &context));
    REFUSED("threads", remake((distcompute_options){size, .threads = ODD(-1, 0)}, &context));
    REFUSED("set both", remake((distcompute_options){size, .card = ODD(1, 0)}, &context));
    distcompute_options absent = {size, .has_card = ODD(1, 0), .card = ODD(77, 0)};
    REFUSED("has no card 77", remake(absent, &context));
    /* A caller of the first release has other things behind its shorter struct. */
    absent.size = sizeof(size_t) + 2 * sizeof(int32_t) + 2 * sizeof(int64_t);
    REQUIRE(!remake(absent, &context));
    absent.size += sizeof(int32_t);
    REFUSED("options.size", remake(absent, &context));
    REFUSED("NULL", remake(good, ODD(NULL, &context)));
    if (ranks > 1)
        REFUSED("same on all", remake((distcompute_options){size, ODD(1, 0)}, &context));
    const int handles[] = {MPI_Comm_c2f(MPI_COMM_NULL), -7};
    for (int i = 0; i < 2; i++) {
        distcompute_destroy(context);
        REFUSED("communicator", distcompute_create_mpi(handles[i], NULL, &context));
    }
    REQUIRE(distcompute_sum(NULL, 0, NULL, &value) == DISTCOMPUTE_REFUSED);
    REQUIRE(!remake(good, &context));
}

static distcompute_status pull(distcompute_gravity_options options) {
    options.size = sizeof options;
    return distcompute_gravity(context, &options, 2, mass, position, out, NULL);
}

static void wrong_gravity(void) {
    REFUSED("mass is NULL",
            distcompute_gravity(context, NULL, 2, ODD(NULL, mass), position, out, NULL));
    REFUSED("position is NULL",
            distcompute_gravity(context, NULL, 2, mass, ODD(NULL, position), out, NULL));
    REFUSED("wrong size", distcompute_gravity(context, NULL, ODD(-1, 2), mass, position, out, out));
    REFUSED("wrong size",
            distcompute_gravity(context, NULL, ODD(INT64_MAX, 2), mass, position, out, out));
    REFUSED("mass[1] is -1",
            distcompute_gravity(context, NULL, 2, (double[]){1, ODD(-1, 1)}, position, out, NULL));
    REFUSED("position[1][2] is nan",
            distcompute_gravity(context, NULL, 2, mass, (double[6]){[5] = ODD(NAN, 1)}, out, NULL));
    for (int32_t method = 1; method <= 2; method++)
        REFUSED("at one point",
                distcompute_gravity(
                    context,
                    &(distcompute_gravity_options){sizeof(distcompute_gravity_options), method}, 2,
                    mass, (double[6]){rank, 0, 0, rank, ODD(0, 1)}, out, NULL));
    REFUSED("method", pull((distcompute_gravity_options){.method = ODD(9, 0)}));
    REFUSED("theta", pull((distcompute_gravity_options){.theta = ODD(NAN, 0)}));
    REFUSED("G", pull((distcompute_gravity_options){.G = ODD(-1, 0)}));
    if (ranks > 1)
        REFUSED("softening must be the same",
                pull((distcompute_gravity_options){.softening = ODD(1, 2)}));
    struct {
        distcompute_gravity_options known;
        double newer;
    } later = {{sizeof later}, ODD(1, 0)};
    REFUSED("later release",
            distcompute_gravity(context, &later.known, 2, mass, position, out, NULL));
    later.newer = 0;
    REQUIRE(!distcompute_gravity(context, &later.known, 2, mass, position, ODD(NULL, out), NULL));
    REQUIRE(!distcompute_gravity(context, NULL, 0, NULL, NULL, NULL, NULL));
    REQUIRE(!distcompute_gravity(context, NULL, ODD(2, 0), ODD(mass, NULL), ODD(position, NULL),
                                 NULL, ODD(out, NULL)));
    REQUIRE(!odd || (out[0] == -1 && out[1] == -0.5));
}

/* Three bodies on a line, of which one is massless; the results replace them. */
static void gravity_in_place(void) {
    for (int32_t method = 1; method <= 2; method++) {
        const distcompute_gravity_options options = {sizeof options, method};
        double m[] = {4, 0, 8}, x[9] = {0, 0, 0, 1, 0, 0, 2};
        REQUIRE(!distcompute_gravity(context, &options, ODD(3, 0), m, x, x, m));
        const double found[] = {x[0], x[3], x[6], m[0], m[1], m[2]},
                     wanted[] = {2, 4, -1, -4, -12, -2};
        for (int i = 0; odd && i < 6; i++)
            REQUIRE(fabs(found[i] - wanted[i]) < 1e-5);
    }
}

/* A lone body drifts. A call that fails leaves it where it was. */
static void evolve_in_place(void) {
    const char *options[] = {"--dt", "0.25", "--until", "0.625", "--softening", "0"};
    double x[3] = {1, 2, 3}, v[3] = {8, 0, 0};
    REFUSED("overlap", distcompute_evolve(context, 1, mass, NULL, x, ODD(x, v), 6, options, NULL));
    REFUSED("is NULL",
            distcompute_evolve(context, 1, mass, NULL, x, v, 6, ODD(NULL, options), NULL));
    REFUSED("one end", distcompute_evolve(context, 1, mass, NULL, x, v, 2, options, NULL));
    REQUIRE(!distcompute_evolve(context, ODD(1, 0), ODD(mass, NULL), NULL, ODD(x, NULL),
                                ODD(v, NULL), 6, options, NULL));
    REQUIRE(x[0] == ODD(6, 1) && x[1] == 2 && v[0] == 8);
}

/* Enough bodies for threads, which the caller has started under its own rounding. */
static void gravity_on_the_caller_s_threads(distcompute_options options) {
    enum { BODIES = 17001 };
    static double m[BODIES], x[3 * BODIES], found[2][BODIES];
    for (int i = 0; i < 3 * BODIES; i++)
        m[i / 3] = 2 + (x[i] = sin((double)i * i));
    const distcompute_gravity_options tree = {sizeof tree, DISTCOMPUTE_METHOD_TREE};
    distcompute_context *threaded;
    options.threads = 5;
    REQUIRE(!distcompute_create(&options, &threaded));
    /* For the main thread, and for the others. */
    const int modes[][2] = {
        {FE_TONEAREST, FE_TONEAREST}, {FE_UPWARD, FE_DOWNWARD}, {FE_UPWARD, FE_TONEAREST}};
    for (int pass = 0; pass < 3; pass++) {
        int changed = 0;
#pragma omp parallel num_threads(options.threads)
        fesetround(modes[pass][omp_get_thread_num() > 0]);
        REQUIRE(!distcompute_gravity(threaded, &tree, BODIES, m, x, NULL, found[pass > 0]));
#pragma omp parallel num_threads(options.threads) reduction(+ : changed)
        changed += fegetround() != modes[pass][omp_get_thread_num() > 0];
        REQUIRE(!changed);
        for (int body = 0; pass && body < BODIES; body++)
            REQUIRE(found[0][body] == found[1][body] && found[0][body] < 0);
    }
    distcompute_destroy(threaded);
}

static distcompute_status fit(int64_t rows, int64_t columns, const double *table, int64_t count) {
    return distcompute_pca(context, NULL, rows, columns, table, count, NULL, out, NULL, NULL, NULL,
                           NULL);
}

static void wrong_arrays(void) {
    REFUSED("values is NULL", distcompute_sum(context, 2, ODD(NULL, mass), &value));
    REFUSED("sum is NULL", distcompute_sum(context, 2, mass, ODD(NULL, &value)));
    const int64_t own = ODD(2, 0);
    REFUSED("c is NULL", distcompute_matmul(context, 1, 2, 3, mass, own, position, ODD(NULL, out)));
    REFUSED("overlaps", distcompute_matmul(context, 1, 2, 3, mass, own, position, position + 2));
    REFUSED("must match", distcompute_matmul(context, 1, 2, 3, mass, ODD(1, 0), position, out));
    REQUIRE(!distcompute_matmul(context, 1, 2, 3, mass, own, ODD(position, NULL), out));
    REQUIRE(out[0] == 3 * (ranks - 1) && out[1] == 4);
    REFUSED("table is NULL", fit(2, 3, ODD(NULL, position), 1));
    REFUSED("two rows", fit(ODD(1, 0), 3, position, 1));
    REFUSED("components", fit(2, 3, position, 4));
    REQUIRE(!fit(own, 3, ODD(position, NULL), 1) && fabs(out[0] - 2) < 1e-14);
    REQUIRE(!fit(ODD(3, 0), 2, ODD(position, NULL), 2));
    if (ranks == 1)
        return;
    REFUSED("columns must", distcompute_matmul(context, 1, 2, ODD(2, 3), mass, own, position, out));
    REFUSED("count must", fit(2, 3, position, ODD(2, 1)));
    REFUSED("function must",
            ODD(distcompute_sum(context, 2, mass, &value), fit(2, 3, position, 1)));
}

static bool keeps_locale(void) {
    const char *mark = getenv("DECIMAL_MARK");
    return mark && *localeconv()->decimal_point == *mark;
}

static int bowl(void *data, int64_t count, const double *point, double *share, double *gradient) {
    REQUIRE(fegetround() == FE_UPWARD && keeps_locale());
    REFUSED("context of its own", distcompute_sum(context, 0, NULL, share));
    *share = (*point - 3) * (*point - 3) + 1;
    *gradient = 2 * (*point - 3);
    return data ? *(int *)data : 0;
}

static distcompute_status descend(distcompute_objective objective, int code, double start) {
    value = start;
    return distcompute_minimize(context, NULL, objective, &code, 1, &value, NULL, NULL);
}

static void wrong_searches(void) {
    REFUSED("objective is NULL", descend(ODD(NULL, bowl), 0, 0));
    REFUSED("parameters", distcompute_minimize(context, NULL, bowl, NULL, -1, out, NULL, NULL));
    ENDS(DISTCOMPUTE_FAILED, "code 7", descend(bowl, ODD(7, 0), 0));
    if (ranks > 1)
        REFUSED("starting point", descend(bowl, 0, ODD(1, 0)));
    distcompute_interrupt(ODD(context, NULL));
    ENDS(DISTCOMPUTE_STOPPED, "interrupted", descend(bowl, 0, 0));
    REQUIRE(!descend(bowl, 0, 0) && fabs(value - 3) < 1e-6 && !*distcompute_message(context));
}

static void wrong_commands(void) {
    const char *record = "";
    REFUSED("NULL", distcompute_run(context, 1, ODD(NULL, (const char *[]){"devices"}), &record));
    REQUIRE(!record);
    REFUSED("NULL", RUN(NULL, "reduce", ODD(NULL, "random:9")));
    REFUSED("number of arguments", distcompute_run(context, 0, NULL, NULL));
    if (ranks > 1)
        REFUSED("command line must", RUN(NULL, "reduce", ODD("random:8", "random:9")));
    REFUSED("did you mean reduce", RUN(&record, "reduc", "random:9"));
    REQUIRE(record && strstr(record, "\"refused\""));
    REFUSED("must be a command", RUN(NULL, "--json"));
    REFUSED("--help", RUN(NULL, "reduce", "--help"));
    REFUSED("not in the library", RUN(NULL, "scale", "-o", "study", "--", "reduce", "random:9"));
    REFUSED("not in the library", RUN(NULL, "serve", "queue"));
}

/* The text is long enough for several threads, and its digits too many for the quick parser. */
static void numbers_as_text(void) {
    const char *record = NULL;
    REQUIRE(!RUN(&record, "add", "long.csv", "0.25", "-o", "sum.csv", "--threads", "3"));
    REQUIRE(!RUN(&record, "nbody", "plummer:9", "--softening", "0.5", "--dt", "0.125", "--steps",
                 "2", "--snapshot-every", "0.125", "-o", "run"));
    REQUIRE(record && strstr(record, "\"time\": 0.25"));
}

int main(int argc, char **argv) {
    int provided;
    REFUSED("MPI is not running", distcompute_create_mpi(0, NULL, &context));
    MPI_Init_thread(NULL, NULL, MPI_THREAD_FUNNELED, &provided);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    odd = rank == ranks - 1;
    memcpy(position, (double[]){rank, 0, 0, rank, 2, 0}, sizeof position);
    setlocale(LC_ALL, "");
    fesetround(FE_UPWARD);
    omp_set_num_threads(5);
    struct sigaction before[SIGSYS] = {0}, after;
    for (int number = 1; number < SIGSYS; number++)
        sigaction(number, NULL, &before[number]);

    const bool gpu = argc > 1 && !strcmp(argv[1], "gpu");
    const distcompute_options options = {sizeof options,
                                         gpu ? DISTCOMPUTE_DEVICE_GPU : DISTCOMPUTE_DEVICE_CPU};
    if (ranks == 1)
        gravity_on_the_caller_s_threads(options);
    wrong_contexts(options);
    wrong_gravity();
    gravity_in_place();
    evolve_in_place();
    wrong_arrays();
    wrong_searches();
    wrong_commands();
    numbers_as_text();

    REQUIRE(omp_get_max_threads() == 5 && fegetround() == FE_UPWARD);
    REQUIRE(keeps_locale());
    for (int number = 1; number < SIGSYS; number++)
        REQUIRE(!sigaction(number, NULL, &after) && after.sa_handler == before[number].sa_handler);
    MPI_Finalize();
    if (ranks > 1)
        REFUSED("MPI has ended", distcompute_sum(context, 0, NULL, &value));
    distcompute_destroy(context);
    if (!rank)
        printf("done\n");
    return 0;
}
