/* What a file cannot show: the array kernels against the card's own copy, and products from host
 * memory to host memory against cuBLASXt and cuBLAS. docs/performance.md has the method. */
#include "backend/arrays.h"
#include "backend/choice.h"
#include "base/quantile.h"
#include "io/random.h"
#include "mpi/world.h"
#include "workloads/matrix/verify.h"

#include <cublasXt.h>
#include <omp.h>
#include <stdio.h>
#include <stdlib.h>

enum { SIDE = 16384, REPEATS = 9 };

static dc_team team;
static dc_device card;

static void check(void) {
    if (!dc_error_adopt(&team.error, &card.error))
        return;
    fprintf(stderr, "bench_card: %s\n", team.error.message);
    exit(1);
}

static void fill(void *values, dc_precision precision, int64_t count, uint64_t seed) {
#pragma omp parallel for
    for (int64_t i = 0; i < count; i++)
        dc_real_set(values, precision, i,
                    dc_random_uniform(&(dc_random){seed, (uint64_t)i}) / 3 - 0.1);
}

static double median_seconds(dc_array_kernel kernel, const dc_array_job *job, int repeats) {
    dc_event *began = dc_timer_create(&card, "began"), *ended = dc_timer_create(&card, "ended");
    double seconds[REPEATS];
    for (int i = 0; i < repeats; i++) {
        dc_event_record(&card, DC_STREAM_COMPUTE, began);
        kernel(&card, DC_STREAM_COMPUTE, job);
        dc_event_record(&card, DC_STREAM_COMPUTE, ended);
        dc_host_wait(&card, ended);
        seconds[i] = dc_seconds_between(&card, began, ended);
    }
    check();
    return dc_quantile(seconds, repeats, 0.5);
}

/* A square job on the card, whose inputs are both `host`. */
static dc_array_job upload_square(const void *host, dc_precision precision, int64_t side) {
    int64_t bytes = side * side * dc_real_bytes(precision);
    void *a = dc_device_alloc(&card, DC_DEVICE_MEMORY, bytes),
         *b = dc_device_alloc(&card, DC_DEVICE_MEMORY, bytes);
    dc_upload(&card, DC_STREAM_COMPUTE, a, host, bytes);
    dc_upload(&card, DC_STREAM_COMPUTE, b, host, bytes);
    return (dc_array_job){
        precision,    side, side, a, b, dc_device_alloc(&card, DC_DEVICE_MEMORY, bytes),
        .depth = side};
}

static void time_kernels(void *host, dc_precision precision) {
    const dc_array_kernels *kernels = card.backend->arrays;
    const struct {
        const char *name;
        dc_array_kernel kernel;
        int passes;
    } cases[] = {{"copy", kernels->copy, 2},
                 {"add", kernels->add, 3},
                 {"transpose", kernels->transpose, 2},
                 {"exact sum", kernels->moments, 1}};
    dc_device_mark mark = dc_device_now(&card);
    fill(host, precision, (int64_t)SIDE * SIDE, 0);
    dc_array_job job = upload_square(host, precision, SIDE);
    double bytes = (double)SIDE * SIDE * (double)dc_real_bytes(precision), copy_rate = 0;
    for (int i = 0; i < DC_COUNT(cases); i++) {
        double rate = cases[i].passes * bytes / median_seconds(cases[i].kernel, &job, REPEATS);
        copy_rate = i ? copy_rate : rate;
        printf("| %s | %s | %.0f | %.1f%% |\n", cases[i].name,
               precision == DC_SINGLE ? "single" : "double", rate / 1e9, 100 * rate / copy_rate);
    }
    dc_device_release(&card, mark);
}

static double teraflops(int64_t side, double seconds) {
    return 2e-12 * (double)side * (double)side * (double)side / seconds;
}

/* The best of two runs, with and without the time to pin and free its buffers. */
static void time_product(double *const host[3], int64_t side, int64_t card_bytes, const char *peer,
                         double peer_rate) {
    const dc_shape shape = {2, {side, side}};
    dc_array arrays[3];
    dc_rows rows[3];
    for (int i = 0; i < 3; i++) {
        rows[i] = (dc_rows){host[i], side, DC_DOUBLE};
        dc_array_in_memory(&arrays[i], rows[i], shape, &team.error);
    }
    dc_product product = {{&arrays[0]}, {&arrays[1]}, DC_DOUBLE, rows};
    dc_array_sink sink = {.shape = shape, .precision = DC_DOUBLE, .memory = host[2]};
    dc_product_plan plan = dc_plan_product(
        &product, (dc_means){1, omp_get_max_threads(), true, .room = {16 * DC_GIB, card_bytes}});
    double whole = INFINITY, streaming = INFINITY;
    dc_pipeline_tally tally;
    for (int run = 0; run < 2; run++) {
        fill(host[2], DC_DOUBLE, side * side, 2);
        tally = (dc_pipeline_tally){0};
        double started = dc_now();
        dc_product_run(&team, &card, &product, &plan, &sink, &tally);
        whole = fmin(whole, dc_now() - started);
        streaming = fmin(streaming, tally.streaming_seconds);
    }
    dc_array_check verdict;
    dc_verify_product(&team, &product, &arrays[2], &verdict);
    if (!(verdict.largest <= verdict.limit))
        dc_error_set(&team.error, DC_FAILED, "the product is wrong by %g", verdict.largest);
    check();
    printf("| %lld | %.1f | %.1f | %.1f | %.0f%% | %s | %.1f | %.2f |\n", (long long)side,
           teraflops(side, whole), teraflops(side, streaming),
           teraflops(side, tally.kernel_seconds), 100 * tally.hidden_seconds / tally.copy_seconds,
           peer, peer_rate, teraflops(side, whole) / peer_rate);
    for (int i = 0; i < 3; i++)
        dc_array_close(&team, &arrays[i]);
}

static double best_of_cublas_xt(double *const host[3]) {
    cublasXtHandle_t handle;
    double best = INFINITY;
    bool failed = cublasXtCreate(&handle) || cublasXtDeviceSelect(handle, 1, &card.card);
    for (int run = 0; run < 6 && !failed; run++) {
        double started = dc_now();
        failed = cublasXtSetBlockDim(handle, 2048 << run / 2) ||
                 cublasXtDgemm(handle, CUBLAS_OP_N, CUBLAS_OP_N, SIDE, SIDE, SIDE, &(double){1},
                               host[1], SIDE, host[0], SIDE, &(double){0}, host[2], SIDE);
        best = fmin(best, dc_now() - started);
    }
    if (failed || cublasXtDestroy(handle))
        dc_error_set(&team.error, DC_FAILED, "cuBLASXt failed");
    check();
    return teraflops(SIDE, best);
}

static void pin_squares(double *host[3], int64_t side) {
    for (int i = 0; i < 3; i++)
        host[i] = dc_device_alloc(&card, DC_PINNED_MEMORY, side * side * (int64_t)sizeof(double));
    check();
}

static void time_large_product(void) {
    const int64_t side = INT64_C(2) * SIDE;
    double *host[3];
    pin_squares(host, side);
    for (int i = 0; i < 2; i++)
        fill(host[i], DC_DOUBLE, side * side, (uint64_t)i);
    dc_device_mark mark = dc_device_now(&card);
    dc_array_job job = upload_square(host[0], DC_DOUBLE, side);
    double on_card = teraflops(side, median_seconds(card.backend->arrays->multiply, &job, 1));
    dc_device_release(&card, mark);
    time_product(host, side, 8 * DC_GIB, "cuBLAS on the card", on_card);
}

int main(void) {
    dc_world_start(&team, true);
    const dc_backend *gpu = dc_load_gpu_backend(&team.error);
    dc_card first;
    if (!gpu || !gpu->list_cards(&first, 1, &team.error) ||
        dc_device_open(&card, gpu, first.index, DC_ISA_PORTABLE)) {
        check();
        return 1;
    }
    gpu->arrays->start_blas(&card, 1);
    double *host[3];
    pin_squares(host, SIDE);
    printf("\nKernels on one %s, %d x %d\n\n| kernel | precision | GB/s | of the copy "
           "|\n|---|---|---|---|\n",
           first.name, SIDE, SIDE);
    time_kernels(host[0], DC_SINGLE);
    time_kernels(host[0], DC_DOUBLE);
    fill(host[1], DC_DOUBLE, (int64_t)SIDE * SIDE, 1);
    printf("\nProducts in double, host memory to host memory, in TFLOP/s\n\n"
           "| side | with buffers | streaming | kernels alone | copies hidden | peer | its rate | "
           "ratio |\n|---|---|---|---|---|---|---|---|\n");
    time_product(host, SIDE, gpu->free_memory(&card) / 2, "cuBLASXt", best_of_cublas_xt(host));
    time_large_product();
    dc_device_close(&card);
    dc_world_end(&team);
    return 0;
}
