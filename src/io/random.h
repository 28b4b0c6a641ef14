/* Random numbers as a function of a seed and an index, so that any rank can make any of them. */
#pragma once

#include <stdint.h>

typedef struct {
    uint64_t seed, index;
    uint64_t drawn;
} dc_random;

/* Strictly between 0 and 1. */
double dc_random_uniform(dc_random *random);

double dc_random_normal(dc_random *random);
