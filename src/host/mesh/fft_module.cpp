// Debian's C library of KISS FFT is in single precision, so this uses its C++ template.

/* Complex products need no care for infinities here, which would slow each one. */
#ifndef __clang__
#pragma GCC optimize("cx-limited-range")
#endif

#include "host/mesh/fft.h"

#include <kissfft.hh>

using Plan = kissfft<double>;

static void *plan(int64_t length, bool inverse) {
    try {
        return new Plan(length, inverse);
    } catch (const std::bad_alloc &) {
        return nullptr;
    }
}

static void transform(void *plan, const void *from, void *to) {
    static_cast<Plan *>(plan)->transform(static_cast<const Plan::cpx_t *>(from),
                                         static_cast<Plan::cpx_t *>(to));
}

static void release(void *plan) {
    delete static_cast<Plan *>(plan);
}

extern "C" const dc_fft dc_fft_functions = {plan, transform, release};
