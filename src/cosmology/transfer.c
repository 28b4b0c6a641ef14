/* The numbers in brackets are those of the paper's equations. Lengths are in Mpc. */
#include "cosmology/transfer.h"

#include <math.h>

#define CMB_KELVIN 2.7255

/* (19) and (20) */
static double pressureless(double q, double alpha, double beta) {
    const double logarithm = log(M_E + 1.8 * beta * q);
    return logarithm / (logarithm + (14.2 / alpha + 386 / (1 + 69.9 * pow(q, 1.08))) * q * q);
}

/* (11), (12), (17) and (18) */
static double cold_part(double matter, double fraction, double q, double ks) {
    const double a1 = pow(46.9 * matter, 0.670) * (1 + pow(32.1 * matter, -0.532));
    const double a2 = pow(12.0 * matter, 0.424) * (1 + pow(45.0 * matter, -0.582));
    const double alpha = pow(a1, -fraction) * pow(a2, -pow(fraction, 3));
    const double b1 = 0.944 / (1 + pow(458 * matter, -0.708)), b2 = pow(0.395 * matter, -0.0266);
    const double beta = 1 / (1 + b1 * (pow(1 - fraction, b2) - 1));
    const double f = 1 / (1 + pow(ks / 5.4, 4));
    return f * pressureless(q, 1, beta) + (1 - f) * pressureless(q, alpha, beta);
}

/* (21) to (24) */
static double baryon_part(double matter, double fraction, double q, double ks,
                          double damped_alpha) {
    const double beta = 0.5 + fraction + (3 - 2 * fraction) * hypot(17.2 * matter, 1);
    const double phase = ks / cbrt(1 + pow(8.41 * pow(matter, 0.435) / ks, 3));
    return (pressureless(q, 1, 1) / (1 + pow(ks / 5.2, 2)) +
            damped_alpha / (1 + pow(beta / ks, 3))) *
           sin(phase) / phase;
}

double dc_transfer_function(const dc_universe *universe, double k) {
    const double h = universe->hubble, theta2 = pow(CMB_KELVIN / 2.7, 2);
    const double matter = universe->omega_matter * h * h, baryons = universe->omega_baryon * h * h;
    const double fraction = baryons / matter;
    /* (2) to (7): the epochs of equality and drag, the sound horizon, and Silk's scale */
    const double z_eq = 2.50e4 * matter / (theta2 * theta2), k_eq = 7.46e-2 * matter / theta2;
    const double b1 = 0.313 * pow(matter, -0.419) * (1 + 0.607 * pow(matter, 0.674));
    const double z_drag = 1291 * pow(matter, 0.251) / (1 + 0.659 * pow(matter, 0.828)) *
                          (1 + b1 * pow(baryons, 0.238 * pow(matter, 0.223)));
    const double R = 31.5e3 * baryons / (theta2 * theta2), R_drag = R / z_drag, R_eq = R / z_eq;
    const double horizon = 2 / (3 * k_eq) * sqrt(6 / R_eq) *
                           log((sqrt(1 + R_drag) + sqrt(R_drag + R_eq)) / (1 + sqrt(R_eq)));
    const double k_silk =
        1.6 * pow(baryons, 0.52) * pow(matter, 0.73) * (1 + pow(10.4 * matter, -0.95));
    /* (14) and (15) */
    const double y = (1 + z_eq) / (1 + z_drag), root = sqrt(1 + y);
    const double alpha = 2.07 * k_eq * horizon * pow(1 + R_drag, -0.75) * y *
                         (-6 * root + (2 + 3 * y) * log((root + 1) / (root - 1)));
    const double q = k * h / (13.41 * k_eq), ks = k * h * horizon;
    return fraction * baryon_part(matter, fraction, q, ks, alpha * exp(-pow(k * h / k_silk, 1.4))) +
           (1 - fraction) * cold_part(matter, fraction, q, ks);
}
