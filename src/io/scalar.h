/* Numbers as files hold them: in either byte order, at any alignment. */
#pragma once

#include "base/digits.h"

#define DC_HOST_IS_BIG_ENDIAN (__BYTE_ORDER__ == __ORDER_BIG_ENDIAN__)

static inline uint64_t dc_load_unsigned(const void *from, int width, bool swap) {
    if (width == 1)
        return *(const unsigned char *)from;
    if (width == 2) {
        uint16_t bits;
        memcpy(&bits, from, sizeof bits);
        return swap ? __builtin_bswap16(bits) : bits;
    }
    if (width == 4) {
        uint32_t bits;
        memcpy(&bits, from, sizeof bits);
        return swap ? __builtin_bswap32(bits) : bits;
    }
    uint64_t bits;
    memcpy(&bits, from, sizeof bits);
    return swap ? __builtin_bswap64(bits) : bits;
}

static inline int32_t dc_load_int32(const void *from, bool swap) {
    return (int32_t)dc_load_unsigned(from, 4, swap);
}

static inline double dc_load_real(const void *from, int width, bool swap) {
    const uint64_t bits = dc_load_unsigned(from, width, swap);
    float narrow;
    memcpy(&narrow, &(uint32_t){(uint32_t)bits}, sizeof narrow);
    return width == 4 ? narrow : dc_double_of(bits);
}

static inline void dc_store_unsigned(void *to, int width, bool swap, uint64_t value) {
    uint32_t narrow = swap ? __builtin_bswap32((uint32_t)value) : (uint32_t)value;
    uint64_t wide = swap ? __builtin_bswap64(value) : value;
    if (width == 4)
        memcpy(to, &narrow, sizeof narrow);
    else
        memcpy(to, &wide, sizeof wide);
}

static inline void dc_store_real(void *to, int width, bool swap, double value) {
    const float narrow = width == 4 ? (float)value : 0;
    dc_store_unsigned(to, width, swap,
                      width == 4 ? dc_load_unsigned(&narrow, 4, false) : dc_bits_of(value));
}
