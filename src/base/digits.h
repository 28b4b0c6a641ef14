/* Long integers in digits of 32 bits. Each digit has an int64_t to itself, so that 2^30 terms can
 * be added, in any order and by many threads, before any carry is passed on. */
#pragma once

#include "base/bits.h"

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

/* Atomic in a kernel, where threads share the words. */
DC_INLINE void dc_word_add(int64_t *word, int64_t value) {
#ifdef __CUDA_ARCH__
    if (value)
        atomicAdd(reinterpret_cast<unsigned long long *>(word), value);
#else
    *word += value;
#endif
}

/* Adds magnitude * 2^place, or subtracts it. */
DC_INLINE void dc_digits_add(int64_t *digits, uint64_t magnitude, bool negative, int place) {
    int64_t sign = negative ? -1 : 1, *digit = digits + place / 32;
    uint64_t upper = magnitude >> (32 - place % 32);
    dc_word_add(digit, sign * (int64_t)(uint32_t)(magnitude << place % 32));
    dc_word_add(digit + 1, sign * (int64_t)(uint32_t)upper);
    dc_word_add(digit + 2, sign * (int64_t)(upper >> 32));
}

/* A finite double is mantissa * 2^(place + DC_LOWEST_EXPONENT). */
enum { DC_LOWEST_EXPONENT = -1074 };

typedef struct {
    uint64_t mantissa;
    int place;
    bool negative;
} dc_unpacked;

DC_INLINE dc_unpacked dc_unpack(double value) {
    uint64_t bits = dc_bits_of(value);
    int exponent = (int)(bits >> 52 & 0x7ff);
    dc_unpacked parts = {(bits & ((UINT64_C(1) << 52) - 1)) | (uint64_t)(exponent > 0) << 52,
                         exponent - (exponent > 0), (bits >> 63) != 0};
    return parts;
}

/* Brings all digits but the top one into [0, 2^32). */
void dc_digits_carry(int64_t *digits, int count);

/* Carries, and replaces the number by its absolute value. Returns whether it was negative. */
bool dc_digits_take_sign(int64_t *digits, int count);

/* Rounds a carried, non-negative number once. Its value is the result times 2^exponent. */
double dc_digits_round(const int64_t *digits, int count, int *exponent);
