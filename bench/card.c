/* The array kernels against the card's own copy. docs/performance.md has the method. */
#include "formula/card.h"
#include "base/quantile.h"
#include "device/device.h"
#include "device/modules.h"
#include "formula/names.h"
#include "formula/program.h"
#include "io/random.h"
#include "kernels/arrays/arrays.h"
#include "kernels/map/map.h"
#include "mpi/embedded.h"

#include <stdio.h>
#include <stdlib.h>

enum { SIDE = 16384, REPEATS = 9 };

static dc_device card;

static void check(const dc_error *error) {
    if (!error->status)
        return;
    fprintf(stderr, "bench_card: %s\n", error->message);
    exit(1);
}

static void fill(void *values, dc_precision precision, int64_t count) {
#pragma omp parallel for
    for (int64_t i = 0; i < count; i++)
        dc_real_set(values, precision, i,
                    dc_random_uniform(&(dc_random){.index = (uint64_t)i}) / 3 - 0.1);
}

static double median_seconds(const char *kernel, const void *job) {
    dc_event *began = dc_timer_create(&card, "began"), *ended = dc_timer_create(&card, "ended");
    double seconds[REPEATS];
    for (int i = 0; i < REPEATS; i++) {
        dc_event_record(&card, DC_STREAM_COMPUTE, began);
        dc_launch(&card, DC_STREAM_COMPUTE, dc_find_kernel(&card, kernel), job);
        dc_event_record(&card, DC_STREAM_COMPUTE, ended);
        dc_host_wait(&card, ended);
        seconds[i] = dc_seconds_between(&card, began, ended);
    }
    check(&card.error);
    return dc_quantile(seconds, REPEATS, 0.5);
}

/* A square job on the card, whose inputs are both `host`. */
static dc_array_job upload_square(const void *host, dc_precision precision, int64_t side) {
    int64_t bytes = side * side * dc_real_bytes(precision);
    void *a = dc_device_alloc(&card, DC_DEVICE_MEMORY, bytes),
         *b = dc_device_alloc(&card, DC_DEVICE_MEMORY, bytes);
    dc_upload(&card, DC_STREAM_COMPUTE, a, host, bytes);
    dc_upload(&card, DC_STREAM_COMPUTE, b, host, bytes);
    return (dc_array_job){precision, side, side,
                          a,         b,    dc_device_alloc(&card, DC_DEVICE_MEMORY, bytes)};
}

static void time_kernels(void *host, dc_precision precision) {
    const struct {
        const char *name, *kernel;
        int passes;
    } cases[] = {{"copy", "array_copy", 2},
                 {"add", "array_add", 3},
                 {"transpose", "array_transpose", 2},
                 {"exact sum", "array_moments", 1}};
    dc_device_mark mark = dc_device_now(&card);
    fill(host, precision, (int64_t)SIDE * SIDE);
    dc_array_job job = upload_square(host, precision, SIDE);
    double bytes = (double)SIDE * SIDE * (double)dc_real_bytes(precision), copy_rate = 0;
    for (int i = 0; i < DC_COUNT(cases); i++) {
        double rate = cases[i].passes * bytes / median_seconds(cases[i].kernel, &job);
        copy_rate = i ? copy_rate : rate;
        printf("| %s | %s | %.0f | %.1f%% |\n", cases[i].name,
               precision == DC_SINGLE ? "single" : "double", rate / 1e9, 100 * rate / copy_rate);
    }
    dc_device_release(&card, mark);
}

/* Of a, b and c, which are all `host`. */
static void time_formula(const void *host, const char *text) {
    const int64_t count = (int64_t)SIDE * SIDE, bytes = count * (int64_t)sizeof(double);
    const dc_device_mark mark = dc_device_now(&card);
    DC_SCOPED_ARENA(arena);
    dc_team team = {0};
    dc_embedded_init(&team, NULL);
    dc_graph graph;
    dc_statement statement;
    dc_graph_create(&graph, &arena, &team.error);
    dc_parse_formula(&graph, text, &statement);
    double *operands = dc_device_alloc(&card, DC_DEVICE_MEMORY, 3 * bytes);
    for (int symbol = 0; symbol < graph.symbol_count; symbol++) {
        dc_bind_varying(&graph, &graph.symbols[graph.places[symbol] = symbol]);
        dc_upload(&card, DC_STREAM_COMPUTE, operands + symbol * count, host, bytes);
    }
    dc_map_job job = {
        {.places = graph.places}, operands, dc_device_alloc(&card, DC_DEVICE_MEMORY, bytes), count};
    dc_card_numbers numbers;
    dc_program_of(&graph, &statement.right, 1, &job.code.program);
    dc_card_compile(&team, &card,
                    &(dc_card_frame){"kernels/map/map_formula.cuh", "#define DC_OPERANDS 3\n"},
                    &job.code, &numbers, &arena);
    check(&team.error);
    dc_card_send_numbers(&card, &job.code, &numbers);
    const double rate = 4 * (double)bytes / median_seconds("map_formula", &job);
    const double copy_rate =
        2 * (double)bytes /
        median_seconds("array_copy",
                       &(dc_array_job){DC_DOUBLE, SIDE, SIDE, operands, NULL, job.results});
    printf("| map of %s | double | %.0f | %.1f%% |\n", text, rate / 1e9, 100 * rate / copy_rate);
    dc_device_release(&card, mark);
}

int main(void) {
    dc_error error = {0};
    const dc_backend *gpu = dc_load_gpu_backend(&error);
    dc_card first;
    if (!gpu || !gpu->list_cards(&first, 1, &error)) {
        check(&error);
        return 1;
    }
    dc_device_open(&card, gpu, first.index, DC_ISA_PORTABLE);
    void *host = dc_device_alloc(&card, DC_PINNED_MEMORY, (int64_t)sizeof(double) * SIDE * SIDE);
    check(&card.error);
    printf("\nKernels on one %s, %d x %d\n\n| kernel | precision | GB/s | of the copy "
           "|\n|---|---|---|---|\n",
           first.name, SIDE, SIDE);
    time_kernels(host, DC_SINGLE);
    time_kernels(host, DC_DOUBLE);
    time_formula(host, "a*b + c*c - 2*a");
    time_formula(host, "a*b + sin(c)*exp(a)");
    dc_device_close(&card);
    return 0;
}
