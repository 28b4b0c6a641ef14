#include "diagnosis/rates.h"

#include "base/sizes.h"
#include "host/arrays/arrays.h"

#include <math.h>
#include <string.h>

/* The arrays are far larger than the caches, and the products reach the peak rate. */
static const dc_test_sizes card_sizes = {4096, 1 << 25}, cpu_sizes = {1024, 1 << 23};
static const dc_test_sizes least_sizes = {64, 1 << 12};

/* A test needs three arrays on the device, and one in pinned memory. */
enum { BUFFERS = 4 };

/* Work is repeated for this long, so that an idle card has raised its clock. The best run counts.
 */
#define MEASURE_SECONDS 0.05
enum { FEWEST_RUNS = 3 };

typedef struct bench {
    dc_device *device;
    dc_test_sizes sizes;
    dc_reading *reading;
    double *pinned, *a, *b, *out;
} bench;

dc_test_sizes dc_test_sizes_for(bool card, int64_t room) {
    dc_test_sizes sizes = card ? card_sizes : cpu_sizes;
    while (sizes.values > least_sizes.values &&
           BUFFERS * sizes.values * (int64_t)sizeof(double) > room)
        sizes.values /= 2;
    while (sizes.side * sizes.side > sizes.values)
        sizes.side /= 2;
    return sizes;
}

/* A whole number from 1 to 2^bits, so that every sum here is exact in any order. */
static double pattern(int64_t index, int which, int bits) {
    uint64_t mixed = ((uint64_t)index * 8 + (uint64_t)which + 1) * UINT64_C(0x9e3779b97f4a7c15);
    mixed = (mixed ^ mixed >> 32) * UINT64_C(0xd6e8feb86659fd93);
    return (double)((int64_t)(mixed >> (64 - bits)) + 1);
}

static void send(const bench *bench, double *to, int64_t values) {
    dc_upload(bench->device, DC_STREAM_UPLOAD, to, bench->pinned, values * (int64_t)sizeof *to);
    dc_device_drain(bench->device);
}

static void fetch(const bench *bench, const double *from, int64_t values) {
    dc_download(bench->device, DC_STREAM_DOWNLOAD, bench->pinned, from,
                values * (int64_t)sizeof *from);
    dc_device_drain(bench->device);
}

static void fill(const bench *bench, int which) {
#pragma omp parallel for
    for (int64_t i = 0; i < bench->sizes.values; i++)
        bench->pinned[i] = pattern(i, which, 52);
}

/* A card's kernel takes the whole array, and the CPU's takes one thread's part. */
static void add(const bench *bench) {
    dc_array_job job = {DC_DOUBLE, 1, bench->sizes.values, bench->a, bench->b, bench->out};
    if (bench->reading->card) {
        DC_LAUNCH(bench->device, DC_STREAM_COMPUTE, array_add, &job);
        return;
    }
#pragma omp parallel for firstprivate(job)
    for (int thread = 0; thread < bench->reading->threads; thread++) {
        dc_range part = dc_split(bench->sizes.values, bench->reading->threads, thread);
        job.columns = part.count;
        job.a = bench->a + part.first;
        job.b = bench->b + part.first;
        job.out = bench->out + part.first;
        dc_host_add(bench->device->isa, &job);
    }
}

static void multiply(const bench *bench) {
    int64_t side = bench->sizes.side;
    dc_array_job job = {DC_DOUBLE, side, side, bench->a, bench->b, bench->out, .depth = side};
    DC_LAUNCH(bench->device, DC_STREAM_COMPUTE, array_multiply, &job);
}

static void upload(const bench *bench) {
    send(bench, bench->a, bench->sizes.values);
}

static void download(const bench *bench) {
    fetch(bench, bench->a, bench->sizes.values);
}

static void time_runs(const bench *bench, dc_measure measure, double amount,
                      void (*run)(const struct bench *)) {
    dc_device *device = bench->device;
    double *best = &bench->reading->value[measure], started = dc_now();
    for (int runs = 0;
         !device->error.status && (runs < FEWEST_RUNS || dc_now() - started < MEASURE_SECONDS);
         runs++) {
        double before = dc_now();
        run(bench);
        dc_device_drain(device);
        if (!device->error.status)
            *best = fmax(*best, amount / fmax(dc_now() - before, 1e-9));
    }
}

static void note_check(const bench *bench, dc_measure measure, int64_t mistakes) {
    bench->reading->wrong[measure] |= mistakes && !bench->device->error.status;
}

/* Only the round trip can be checked, so a mistake counts against both directions. */
static void test_copies(const bench *bench) {
    const int64_t values = bench->sizes.values;
    int64_t mistakes = 0;
    fill(bench, 0);
    time_runs(bench, DC_UPLOAD_RATE, (double)values * sizeof(double), upload);
    memset(bench->pinned, 0, (size_t)values * sizeof(double));
    time_runs(bench, DC_DOWNLOAD_RATE, (double)values * sizeof(double), download);
#pragma omp parallel for reduction(+ : mistakes)
    for (int64_t i = 0; i < values; i++)
        mistakes += bench->pinned[i] != pattern(i, 0, 52);
    note_check(bench, DC_UPLOAD_RATE, mistakes);
    note_check(bench, DC_DOWNLOAD_RATE, mistakes);
}

static void test_memory(const bench *bench) {
    const int64_t values = bench->sizes.values;
    int64_t mistakes = 0;
    fill(bench, 1);
    send(bench, bench->a, values);
    fill(bench, 2);
    send(bench, bench->b, values);
    time_runs(bench, DC_MEMORY_RATE, 3 * (double)values * sizeof(double), add);
    fetch(bench, bench->out, values);
#pragma omp parallel for reduction(+ : mistakes)
    for (int64_t i = 0; i < values; i++)
        mistakes += bench->pinned[i] != pattern(i, 1, 52) + pattern(i, 2, 52);
    note_check(bench, DC_MEMORY_RATE, mistakes);
}

/* With A = u v' and B = w x', the product is (v . w) u x': every value is checked in N^2 steps.
 * Four factors of 10 bits, and 12 bits for the sum, fill a double. */
enum { U = 3, V, W, X, FACTOR_BITS = 10 };

static void send_outer_product(const bench *bench, double *to, int down, int across) {
    const int64_t side = bench->sizes.side;
#pragma omp parallel for
    for (int64_t row = 0; row < side; row++)
        for (int64_t column = 0; column < side; column++)
            bench->pinned[row * side + column] =
                pattern(row, down, FACTOR_BITS) * pattern(column, across, FACTOR_BITS);
    send(bench, to, side * side);
}

static void test_arithmetic(const bench *bench) {
    const int64_t side = bench->sizes.side;
    int64_t mistakes = 0;
    double inner = 0;
    send_outer_product(bench, bench->a, U, V);
    send_outer_product(bench, bench->b, W, X);
    time_runs(bench, DC_ARITHMETIC, 2 * (double)(side * side * side), multiply);
    fetch(bench, bench->out, side * side);
    for (int64_t i = 0; i < side; i++)
        inner += pattern(i, V, FACTOR_BITS) * pattern(i, W, FACTOR_BITS);
#pragma omp parallel for reduction(+ : mistakes)
    for (int64_t row = 0; row < side; row++)
        for (int64_t column = 0; column < side; column++)
            mistakes += bench->pinned[row * side + column] !=
                        inner * pattern(row, U, FACTOR_BITS) * pattern(column, X, FACTOR_BITS);
    note_check(bench, DC_ARITHMETIC, mistakes);
}

void dc_measure_device(dc_device *device, dc_test_sizes sizes, dc_reading *reading) {
    const int64_t bytes = sizes.values * (int64_t)sizeof(double);
    dc_device_mark mark = dc_device_now(device);
    bench bench = {device, sizes, reading, dc_device_alloc(device, DC_PINNED_MEMORY, bytes)};
    bench.a = dc_device_alloc(device, DC_DEVICE_MEMORY, bytes);
    bench.b = dc_device_alloc(device, DC_DEVICE_MEMORY, bytes);
    bench.out = dc_device_alloc(device, DC_DEVICE_MEMORY, bytes);
    if (!device->error.status) {
        if (reading->card)
            test_copies(&bench);
        test_memory(&bench);
        test_arithmetic(&bench);
    }
    dc_device_release(device, mark);
}
