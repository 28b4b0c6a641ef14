/* For gravity: subnormals would cost 100 cycles each, and lie far below what its sums keep. */
#pragma once

#ifdef __x86_64__
#include <xmmintrin.h>
#endif

/* On this thread. Returns the mode to restore. */
static inline unsigned flush_subnormals(void) {
#ifdef __x86_64__
    unsigned mode = _mm_getcsr();
    _mm_setcsr(mode | 0x8040);
    return mode;
#else
    return 0;
#endif
}

static inline void restore_subnormals(unsigned mode) {
#ifdef __x86_64__
    _mm_setcsr(mode);
#endif
}
