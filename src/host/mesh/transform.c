/* The CPU transforms lines in double, whatever the mesh's precision. */
#include "kernels/mesh/transform.h"

#include "host/mesh/fft.h"

#include <complex.h>
#include <string.h>

/* Fewer numbers do not pay for waking the threads. */
enum { THREADED = 1 << 14 };

static bool is_large(const dc_transform_job *job) {
    return dc_scratch_rows(job) * dc_scratch_width(job) > THREADED;
}

static void move(const dc_transform_job *job, bool load) {
    const dc_precision precision = job->layout.precision;
    const int64_t bytes = 2 * dc_real_bytes(precision);
    const double unit = ldexp(1, -DC_MESH_SUM_BITS);
#pragma omp parallel for if (is_large(job))
    for (int64_t row = 0; row < dc_scratch_rows(job); row++) {
        const dc_range pairs = dc_row_in_memory(job, (uint32_t)row);
        char *scratch = (char *)job->scratch + row * dc_scratch_width(job) * bytes;
        if (job->form == DC_MESH_SUMS) {
            const int64_t *sums = (const int64_t *)job->memory + 2 * pairs.first;
            for (int64_t i = 0; i < 2 * pairs.count; i++)
                dc_real_set(scratch, precision, i, (double)sums[i] * unit);
            continue;
        }
        char *memory = (char *)job->memory + pairs.first * bytes;
        memcpy(load ? scratch : memory, load ? memory : scratch, (size_t)(pairs.count * bytes));
    }
}

DC_KERNEL(mesh_load) {
    move(job, true);
}

DC_KERNEL(mesh_store) {
    move(job, false);
}

/* So many neighbouring columns are fetched together, which uses whole lines of the cache. */
enum { BUNDLE = 8 };

/* One thread's plan, and a bundle of lines before and after their transforms. */
typedef struct {
    const dc_fft *fft;
    void *plan, *reals;
    dc_precision precision;
    int64_t length;
    double complex *from, *to;
} worker;

static double complex pair_at(const worker *worker, int64_t pair) {
    return __builtin_complex(dc_real_at(worker->reals, worker->precision, 2 * pair),
                             dc_real_at(worker->reals, worker->precision, 2 * pair + 1));
}

static void set_pair(const worker *worker, int64_t pair, double real, double imaginary) {
    dc_real_set(worker->reals, worker->precision, 2 * pair, real);
    dc_real_set(worker->reals, worker->precision, 2 * pair + 1, imaginary);
}

/* Two rows of values are the real and the imaginary part of one line. They may be the same. */
static void rows_forward(const worker *worker, int64_t first, int64_t second) {
    const int64_t n = worker->length;
    for (int64_t z = 0; z < n; z++)
        worker->from[z] =
            __builtin_complex(dc_real_at(worker->reals, worker->precision, 2 * first + z),
                              dc_real_at(worker->reals, worker->precision, 2 * second + z));
    worker->fft->transform(worker->plan, worker->from, worker->to);
    for (int64_t z = 0; 2 * z <= n; z++) {
        const double complex a = worker->to[z], b = conj(worker->to[z ? n - z : 0]);
        set_pair(worker, second + z, cimag(a - b) / 2, creal(b - a) / 2);
        set_pair(worker, first + z, creal(a + b) / 2, cimag(a + b) / 2);
    }
}

static void rows_backward(const worker *worker, int64_t first, int64_t second) {
    const int64_t n = worker->length;
    for (int64_t z = 0; 2 * z <= n; z++) {
        const double complex a = pair_at(worker, first + z), b = pair_at(worker, second + z);
        if (z && 2 * z < n) {
            worker->from[z] = __builtin_complex(creal(a) - cimag(b), creal(b) + cimag(a));
            worker->from[n - z] = __builtin_complex(creal(a) + cimag(b), creal(b) - cimag(a));
        } else {
            worker->from[z] = __builtin_complex(creal(a), creal(b));
        }
    }
    worker->fft->transform(worker->plan, worker->from, worker->to);
    for (int64_t z = 0; z < n; z++) {
        dc_real_set(worker->reals, worker->precision, 2 * second + z, cimag(worker->to[z]));
        dc_real_set(worker->reals, worker->precision, 2 * first + z, creal(worker->to[z]));
    }
}

static void transform_columns(const worker *worker, dc_range columns, int64_t stride) {
    const int64_t n = worker->length;
    for (int64_t i = 0; i < n; i++)
        for (int64_t j = 0; j < columns.count; j++)
            worker->from[j * n + i] = pair_at(worker, columns.first + i * stride + j);
    for (int64_t j = 0; j < columns.count; j++)
        worker->fft->transform(worker->plan, worker->from + j * n, worker->to + j * n);
    for (int64_t i = 0; i < n; i++)
        for (int64_t j = 0; j < columns.count; j++)
            set_pair(worker, columns.first + i * stride + j, creal(worker->to[j * n + i]),
                     cimag(worker->to[j * n + i]));
}

/* Returns false if there was no memory. */
static bool transform_along(const dc_transform_job *job, int axis) {
    const int64_t length = job->layout.size[axis], ny = job->layout.size[1];
    const int64_t width = dc_scratch_width(job), planes = axis ? job->chunk.count : 1;
    const int64_t lines = axis == 2 ? ny : axis ? width : job->chunk.count;
    const int64_t step = axis == 2 ? 2 : BUNDLE;
    bool failed = false;
#pragma omp parallel reduction(| : failed) if (is_large(job))
    {
        DC_SCOPED_ARENA(arena);
        const dc_fft *fft = job->host_fft;
        double complex *both =
            dc_arena_alloc(&arena, length * 2 * BUNDLE, sizeof *both, &(dc_error){0});
        const worker worker = {
            fft,  fft->plan(length, job->inverse),     job->scratch, job->layout.precision, length,
            both, both ? both + length * BUNDLE : NULL};
        failed = !both || !worker.plan;
#pragma omp for collapse(2)
        for (int64_t plane = 0; plane < planes; plane++)
            for (int64_t line = 0; line < lines; line += step) {
                const int64_t start = plane * ny * width, count = dc_min(step, lines - line);
                if (!failed && axis == 2)
                    (job->inverse ? rows_backward : rows_forward)(
                        &worker, start + line * width, start + (line + count - 1) * width);
                else if (!failed)
                    transform_columns(&worker, (dc_range){start + line, count}, width);
            }
        fft->release(worker.plan);
    }
    return !failed;
}

DC_KERNEL(mesh_fft) {
    if (!job->host_fft)
        dc_error_set(&device->error, DC_FAILED, "this build has no Fourier transform for the CPU");
    else if (job->chunk.count &&
             !(job->form == DC_MESH_MODES ? transform_along(job, 0)
                                          : transform_along(job, job->inverse ? 1 : 2) &&
                                                transform_along(job, job->inverse ? 2 : 1)))
        dc_error_set(&device->error, DC_FAILED, "out of memory in a Fourier transform");
}
