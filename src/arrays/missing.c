#include "arrays/missing.h"

#include <inttypes.h>

/* Most rows have no NaN of any kind, and these loops show that quickly. */
static bool all_finite(dc_rows row, int64_t count) {
    const float *floats = row.reals;
    const double *doubles = row.reals;
    double zero_or_nan = 0; /* zero times anything finite stays zero */
    float single = 0;
    if (row.precision == DC_SINGLE) {
#pragma omp simd simdlen(16) reduction(+ : single)
        for (int64_t i = 0; i < count; i++)
            single += 0 * floats[i];
    } else {
#pragma omp simd simdlen(8) reduction(+ : zero_or_nan)
        for (int64_t i = 0; i < count; i++)
            zero_or_nan += 0 * doubles[i];
    }
    return zero_or_nan + single == 0;
}

static bool may_have_missing(dc_rectangle rectangle, dc_rows values) {
    if (values.stride == rectangle.columns.count)
        return !all_finite(values, dc_rectangle_size(rectangle));
    for (int64_t row = 0; row < rectangle.rows.count; row++)
        if (!all_finite(dc_rows_at(values, row, 0), rectangle.columns.count))
            return true;
    return false;
}

dc_status dc_refuse_missing(dc_view view, dc_rectangle rectangle, dc_rows values, dc_error *error) {
    if (!may_have_missing(rectangle, values))
        return DC_OK;
    for (int64_t row = 0; row < rectangle.rows.count; row++)
        for (int64_t column = 0; column < rectangle.columns.count; column++) {
            if (!dc_is_missing(
                    dc_real_at(values.reals, values.precision, row * values.stride + column)))
                continue;
            const int64_t place[] = {rectangle.rows.first + row, rectangle.columns.first + column};
            return dc_refuse(
                error,
                "%s, row %" PRId64 ", column %" PRId64
                " (counting from 0): the value is missing; fill it in, or have convert "
                "write NaN there, or leave such rows out with convert --drop-missing",
                view.array->name, place[view.transposed], place[!view.transposed]);
        }
    return DC_OK;
}

void dc_missing_to_nan(dc_rectangle rectangle, dc_rows values) {
    if (!may_have_missing(rectangle, values))
        return;
    for (int64_t row = 0; row < rectangle.rows.count; row++)
        for (int64_t at = row * values.stride; at < row * values.stride + rectangle.columns.count;
             at++)
            if (dc_is_missing(dc_real_at(values.reals, values.precision, at)))
                dc_real_set(values.reals, values.precision, at, NAN);
}

int64_t dc_pack_present(void *reals, dc_precision precision, int64_t count, bool nan_too) {
    int64_t kept = 0;
    for (int64_t i = 0; i < count; i++) {
        const double value = dc_real_at(reals, precision, i);
        dc_real_set(reals, precision, kept, value);
        kept += !dc_is_left_out(value, nan_too);
    }
    for (int64_t i = kept; i < count; i++)
        dc_real_set(reals, precision, i, dc_missing());
    return kept;
}
