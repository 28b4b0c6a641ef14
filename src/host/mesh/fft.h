/* Complex Fourier transforms of one line, of any length, from a module around KISS FFT. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

typedef struct {
    /* A plan serves one thread. NULL if there is no memory. */
    void *(*plan)(int64_t length, bool inverse);
    /* Both lines hold pairs of doubles, and may not overlap. Neither direction divides. */
    void (*transform)(void *plan, const void *from, void *to);
    void (*release)(void *plan);
} dc_fft;
