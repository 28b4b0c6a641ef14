/* The linear power spectrum of matter today: k in h/Mpc, and the power in (Mpc/h)^3. */
#pragma once

#include "cosmology/universe.h"
#include "io/arrays/array.h"

/* Without rows it is k^index times the square of the universe's transfer function. */
typedef struct {
    dc_universe universe;
    double index;
    double factor; /* on the formula or the table */
    int64_t rows;
    double (*table)[2]; /* k and the power */
} dc_linear_power;

/* Refuses a table that is not two positive columns, of which the first rises. */
dc_status dc_power_read(dc_team *team, dc_array_request request, dc_linear_power *power,
                        dc_arena *arena);

/* Whether it is known from `low` to `high`. A table's ends may be rounded. */
bool dc_power_covers(const dc_linear_power *power, double low, double high);

/* A table is interpolated linearly in the logarithms. */
double dc_power_at(const dc_linear_power *power, double k);

/* Nearly all of sigma8 comes from this range of k. */
#define DC_SIGMA8_LOW 0.005
#define DC_SIGMA8_HIGH 2.0

/* The deviation of the density in spheres of 8 Mpc/h, from the range where the power is known. */
double dc_power_sigma8(const dc_linear_power *power);
