/* The forces of a formula, and those of charges, for a batch of one atom's pairs at a time. */
#include "host/md/loops.h"

enum { BATCH = 256 };

typedef struct {
    double apart[3][BATCH], r[BATCH], charge[BATCH], pull[BATCH];
    int count;
} pair_batch;

/* Takes pairs within the cutoff, from an entry on, and returns the next entry. */
static int fill(const dc_md_pair_job *job, int64_t atom, int entry, double cutoff2,
                pair_batch *batch) {
    const dc_site site = job->sites[atom];
    const int end = (int)dc_min(job->lists.counts[atom], entry + BATCH);
    int count = 0;
    for (; entry < end; entry++) {
        double apart[3];
        const dc_site *other = dc_neighbour(job, atom, entry);
        const double r2 = batch->r[count] = dc_separation(&site, other, apart);
        batch->charge[count] = dc_charge_of(other);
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

static void pull_of_charges(const dc_coulomb *coulomb, double charge, pair_batch *batch) {
    const double scale = coulomb->constant / coulomb->force_unit;
    for (int first = 0; first < batch->count; first += DC_MOST_PULLS)
        dc_coulomb_pulls(coulomb, DC_MOST_PULLS, batch->r + first, batch->pull + first);
#pragma omp simd
    for (int i = 0; i < batch->count; i++)
        batch->pull[i] *= charge * batch->charge[i] * scale;
}

static int64_t forces(const dc_md_pair_job *job, dc_range atoms, bool electric) {
    const dc_formula_code *code = &job->potential.pull;
    const dc_coulomb coulomb = job->potential.coulomb;
    const double cutoff2 = electric ? coulomb.cutoff2 : job->potential.rows->cutoff2[0],
                 closest2 = electric ? 0 : job->potential.rows->closest2[0];
    int64_t overlap = -1;
    pair_batch batch = {0};
    for (int64_t atom = atoms.first; atom < dc_range_end(atoms); atom++) {
        const double charge = dc_charge_of(&job->sites[atom]);
        if (!dc_is_in_part(job, atom) || (electric && charge == 0))
            continue;
        dc_wide_sum sums[3] = {0};
        for (int entry = 0; entry < job->lists.counts[atom];) {
            entry = fill(job, atom, entry, cutoff2, &batch);
            if (electric)
                pull_of_charges(&coulomb, charge, &batch);
            else
                dc_formula_run(code, batch.count, (const double *[]){batch.r}, code->numbers,
                               (double *[]){batch.pull});
            if (add_batch(&batch, closest2, sums))
                overlap = dc_max(overlap, job->atoms[atom].id);
        }
        double *force = job->forces + 3 * atom;
        for (int axis = 0; axis < 3; axis++)
            force[axis] = electric ? force[axis] + dc_wide_value(sums[axis]) * coulomb.force_unit
                                   : dc_wide_value(sums[axis]);
    }
    return overlap;
}

static int64_t of_formula(const dc_md_pair_job *job, dc_range atoms) {
    return forces(job, atoms, false);
}

static int64_t of_charges(const dc_md_pair_job *job, dc_range atoms) {
    return forces(job, atoms, true);
}

const dc_batch_loops DC_SIMD_TABLE = {of_formula, of_charges};
