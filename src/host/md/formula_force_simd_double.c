/* Forces from a formula, which runs over a batch of one atom's pairs at a time. */
#include "host/md/loops.h"

enum { BATCH = 256 };

typedef struct {
    double apart[3][BATCH], r[BATCH], pull[BATCH];
    int count;
} pair_batch;

/* Takes pairs within the cutoff, from an entry on, and returns the next entry. */
static int fill(const dc_md_pair_job *job, int64_t atom, int entry, pair_batch *batch) {
    const dc_site site = job->sites[atom];
    const double cutoff2 = job->potential.rows->cutoff2[0];
    const int end = (int)dc_min(job->lists.counts[atom], entry + BATCH);
    int count = 0;
    for (; entry < end; entry++) {
        double apart[3];
        const double r2 = batch->r[count] =
            dc_separation(&site, dc_neighbour(job, atom, entry), apart);
        for (int axis = 0; axis < 3; axis++)
            batch->apart[axis][count] = apart[axis];
        count += r2 < cutoff2;
    }
    batch->count = count;
#pragma omp simd
    for (int i = 0; i < count; i++)
        batch->r[i] = sqrt(batch->r[i]);
    return end;
}

/* Returns how many pairs are out of range. */
static int64_t add_batch(const pair_batch *batch, double closest2, dc_wide_sum sums[3]) {
    int64_t unsound = 0;
#pragma omp simd reduction(+ : unsound)
    for (int i = 0; i < batch->count; i++)
        unsound += (batch->r[i] * batch->r[i] < closest2) |
                   !(fabs(batch->pull[i] * batch->r[i]) < DC_WIDE_RANGE);
    for (int axis = 0; axis < 3 && !unsound; axis++) {
        int64_t high = 0, low = 0;
#pragma omp simd reduction(+ : high, low)
        for (int i = 0; i < batch->count; i++) {
            const dc_wide_sum term = dc_wide_of(batch->pull[i] * batch->apart[axis][i]);
            high += term.high;
            low += term.low;
        }
        sums[axis].high += high;
        sums[axis].low += low;
    }
    return unsound;
}

static int64_t forces(const dc_md_pair_job *job, dc_range atoms) {
    const dc_formula_code *code = &job->potential.pull;
    int64_t overlap = -1;
    pair_batch batch = {0};
    for (int64_t atom = atoms.first; atom < dc_range_end(atoms); atom++) {
        if (!dc_is_in_part(job, atom))
            continue;
        dc_wide_sum sums[3] = {0};
        for (int entry = 0; entry < job->lists.counts[atom];) {
            entry = fill(job, atom, entry, &batch);
            dc_formula_run(code, batch.count, (const double *[]){batch.r}, code->numbers,
                           (double *[]){batch.pull});
            if (add_batch(&batch, job->potential.rows->closest2[0], sums))
                overlap = dc_max(overlap, job->atoms[atom].id);
        }
        for (int axis = 0; axis < 3; axis++)
            job->forces[3 * atom + axis] = dc_wide_value(sums[axis]);
    }
    return overlap;
}

dc_force_loop DC_SIMD_TABLE = forces;
