#include "api/arguments.h"

#include "base/checksum.h"
#include "base/passes.h"
#include "base/words.h"
#include "io/arrays/array.h"

#include <float.h>
#include <inttypes.h>
#include <string.h>

enum { MOST_COMMON = 8, LARGEST_OPTIONS = 4096 };

void dc_take_options(dc_team *team, void *options, size_t size, size_t first_size,
                     const void *given) {
    memset(options, 0, size);
    if (!given)
        return;
    const size_t stated = *(const size_t *)given;
    if ((stated < size && stated != first_size) || stated > LARGEST_OPTIONS) {
        dc_error_set(&team->error, DC_REFUSED,
                     "on rank %d, options.size is %zu; set it to the struct's sizeof", team->rank,
                     stated);
        return;
    }
    memcpy(options, given, stated < size ? stated : size);
    for (size_t at = size; at < stated; at++)
        if (((const char *)given)[at])
            dc_error_set(&team->error, DC_REFUSED,
                         "on rank %d, an option is set that distcompute " DC_VERSION
                         " does not have; use a later release",
                         team->rank);
}

bool dc_check_count(dc_team *team, const char *name, int64_t count, int64_t least, int64_t most) {
    if (count < least || count > most)
        dc_error_set(&team->error, DC_REFUSED,
                     "on rank %d, %s is %" PRId64 ", and must be from %" PRId64 " to %" PRId64,
                     team->rank, name, count, least, most);
    return !team->error.status;
}

bool dc_check_array(dc_team *team, const char *name, const double *values, int64_t rows,
                    int64_t columns) {
    if (rows == -1) /* the Fortran module passes -1 for mismatched shapes */
        dc_error_set(&team->error, DC_REFUSED,
                     "on rank %d, the arrays have a wrong size, or shapes that do not match",
                     team->rank);
    else if (rows < 0 || columns < 0 ||
             dc_size_product(dc_max(1, rows), dc_max(1, columns)) > DC_MOST_VALUES / team->size)
        dc_error_set(&team->error, DC_REFUSED,
                     "on rank %d, %s has a wrong size: %" PRId64 " x %" PRId64, team->rank, name,
                     rows, columns);
    else if (!values && rows && columns)
        dc_error_set(&team->error, DC_REFUSED, "on rank %d, %s is NULL", team->rank, name);
    return !team->error.status;
}

static bool is_within(double value, double lowest) {
    return (value >= lowest) & (value <= DBL_MAX);
}

bool dc_check_values(dc_team *team, const char *name, const double *values, int64_t rows,
                     int64_t columns, double least) {
    if (!dc_check_array(team, name, values, rows, columns))
        return false;
    const int64_t count = rows * columns;
    const double lowest = fmax(least, -DBL_MAX);
    double good = 0; /* counted in doubles, which the compiler can vectorise */
#pragma omp parallel for simd reduction(+ : good) if (parallel : count > DC_THREADED_ITEMS)
    for (int64_t i = 0; i < count; i++)
        good += is_within(values[i], lowest) ? 1.0 : 0.0;
    if (good == (double)count)
        return true;
    int64_t bad = 0;
    while (bad < count - 1 && is_within(values[bad], lowest))
        bad++;
    char place[64] = "";
    if (count > 1)
        dc_append(place, sizeof place, "[%" PRId64 "]", bad / columns);
    if (columns > 1)
        dc_append(place, sizeof place, "[%" PRId64 "]", bad % columns);
    dc_error_set(&team->error, DC_REFUSED, "on rank %d, %s%s is %s, and must be finite%s",
                 team->rank, name, place, dc_say_real(values[bad]).text,
                 least == 0 ? " and not negative" : "");
    return false;
}

bool dc_buffers_overlap(const double *one, int64_t count, const double *other,
                        int64_t other_count) {
    const uintptr_t a = (uintptr_t)one, b = (uintptr_t)other;
    return count && other_count && a < b + other_count * sizeof *other &&
           b < a + count * sizeof *one;
}

dc_status dc_agree_on_call(dc_team *team, const char *file, const dc_common_argument *common) {
    DC_TRY(dc_team_agree(team));
    dc_common_argument all[MOST_COMMON] = {{"the function", file, strlen(file)}};
    for (int i = 1; i < MOST_COMMON && common->name; i++)
        all[i] = *common++;
    /* The largest of each hash, and of its complement, match only if all ranks have one hash. */
    int64_t hashes[2 * MOST_COMMON];
    for (int i = 0; i < MOST_COMMON; i++) {
        hashes[i] = all[i].size ? (int64_t)dc_hash(all[i].bytes, (int64_t)all[i].size, 0) : 0;
        hashes[MOST_COMMON + i] = ~hashes[i];
    }
    dc_team_allreduce_integers(team, DC_MAX, hashes, DC_COUNT(hashes));
    for (int i = 0; i < MOST_COMMON; i++)
        if (hashes[i] != ~hashes[MOST_COMMON + i])
            return dc_refuse(&team->error, "%s must be the same on all ranks, and is not",
                             all[i].name);
    return DC_OK;
}

dc_range dc_own_rows(dc_team *team, int64_t rows, int64_t *total) {
    dc_range own = {rows, rows};
    dc_team_exscan(team, &own.first, 1);
    *total = dc_team_allreduce_integer(team, DC_SUM, rows);
    return own;
}
