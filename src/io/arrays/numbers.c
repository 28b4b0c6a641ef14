/* From stored numbers to reals, a batch at a time, so that each loop has one type to deal with. */
#include "base/missing.h"
#include "io/arrays/part.h"
#include "io/scalar.h"

#include <math.h>

enum { BATCH = 512 };

static double from_half(uint64_t bits) {
    int exponent = (int)(bits >> 10 & 31);
    double fraction = (double)(bits & 1023);
    double size = exponent == 31 ? (fraction != 0 ? NAN : INFINITY)
                  : exponent     ? ldexp(1024 + fraction, exponent - 25)
                                 : ldexp(fraction, -24);
    return bits >> 15 ? -size : size;
}

static bool is_missing(const dc_coding *coding, double stored) {
    bool missing = stored < coding->least || stored > coding->most;
    for (int i = 0; i < coding->marks; i++)
        missing |= stored == coding->mark[i];
    return missing;
}

/* Returns what was lost. A mark for missing values is often too large for a double, at no loss. */
static int widen_longs(dc_number_type type, const char *from, int count, double *to) {
    const uint64_t excess = type.coding && type.coding->excess ? UINT64_C(1) << 63 : 0;
    int losses = 0;
    for (int64_t i = 0; i < count; i++) {
        const uint64_t bits = dc_load_unsigned(from + 8 * i, 8, type.swap) ^ excess;
        const bool negative = type.kind == 'i' && !excess && bits >> 63;
        const uint64_t size = negative ? -bits : bits;
        to[i] = negative ? -(double)size : (double)size;
        if (size >> 53 && size >> __builtin_ctzll(size) >> 53 &&
            !(type.coding && is_missing(type.coding, to[i])))
            losses = DC_ROUNDED_INTEGER;
    }
    return losses;
}

/* The width is a constant at each call, so that the compiler makes a loop for each. */
__attribute__((always_inline)) static inline void
widen_narrow(dc_number_type type, int64_t width, const char *from, int count, double *to) {
    const int unused = 64 - 8 * (int)width;
    if (type.kind == 'f')
        for (int i = 0; i < count; i++)
            to[i] = width == 2 ? from_half(dc_load_unsigned(from + width * i, 2, type.swap))
                               : dc_load_real(from + width * i, 4, type.swap);
    else if (type.kind == 'i')
        for (int i = 0; i < count; i++)
            to[i] = (int32_t)((int64_t)(dc_load_unsigned(from + width * i, (int)width, type.swap)
                                        << unused) >>
                              unused);
    else
        for (int i = 0; i < count; i++)
            to[i] = (uint32_t)dc_load_unsigned(from + width * i, (int)width, type.swap);
}

static int widen(dc_number_type type, const char *from, int count, double *to) {
    if (type.kind == 'b')
        for (int i = 0; i < count; i++)
            to[i] = from[i] != 0;
    else if (type.width == 1)
        widen_narrow(type, 1, from, count, to);
    else if (type.width == 2)
        widen_narrow(type, 2, from, count, to);
    else if (type.width == 4)
        widen_narrow(type, 4, from, count, to);
    else if (type.kind == 'f')
        for (int64_t i = 0; i < count; i++)
            to[i] = dc_load_real(from + 8 * i, 8, type.swap);
    else
        return widen_longs(type, from, count, to);
    return 0;
}

static void apply_coding(const dc_coding *coding, double *values, int count) {
    const double missing = dc_missing(), scale = coding->scale;
    const double offset = coding->offset != 0 ? coding->offset : -0.0; /* keeps a zero's sign */
    const double least = coding->least, most = coding->most;
    for (int m = 0; m < coding->marks; m++) {
        const double mark = coding->mark[m];
        if (isnan(mark))
            for (int i = 0; i < count; i++)
                values[i] = isnan(values[i]) ? missing : values[i];
        else
            for (int i = 0; i < count; i++)
                values[i] = values[i] == mark ? missing : values[i];
    }
    if (isfinite(least) || isfinite(most))
        for (int i = 0; i < count; i++)
            values[i] = values[i] < least || values[i] > most ? missing : values[i];
    if (dc_is_packed(coding))
        for (int i = 0; i < count; i++)
            values[i] = isnan(values[i]) ? values[i] : values[i] * scale + offset;
}

void dc_decode_numbers(dc_array_part *part, dc_number_type type, const void *from, int64_t count,
                       dc_rows to) {
    if (type.kind == 'f' && !type.swap && !type.coding &&
        type.width == dc_real_bytes(to.precision)) {
        if (to.reals != from)
            memcpy(to.reals, from, (size_t)(count * type.width));
        return;
    }
    int losses = 0;
    double values[BATCH];
    for (int64_t done = 0; done < count; done += BATCH) {
        const int size = (int)dc_min(BATCH, count - done);
        losses |= widen(type, (const char *)from + done * type.width, size, values);
        if (type.coding)
            apply_coding(type.coding, values, size);
        if (to.precision == DC_DOUBLE) {
            memcpy((double *)to.reals + done, values, (size_t)size * sizeof *values);
            continue;
        }
        for (int i = 0; i < size; i++)
            ((float *)to.reals)[done + i] = (float)values[i];
        for (int i = 0; !dc_is_single(type) && i < size; i++)
            losses |= dc_overflow_in(DC_SINGLE, values[i]);
    }
    if (losses)
        atomic_fetch_or(&part->losses, losses);
}
