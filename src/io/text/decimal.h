/* fast_float's reader of decimal numbers, for C. */
#pragma once

#ifdef __cplusplus
extern "C" {
#endif

/* Reads the longest number at `begin`, correctly rounded and in any locale, and returns where it
 * ends: at `begin` if there is none. A number out of range becomes infinite, or zero. */
const char *dc_read_decimal(const char *begin, const char *end, char point, double *value);

#ifdef __cplusplus
}
#endif
