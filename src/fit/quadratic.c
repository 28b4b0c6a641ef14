#include "fit/quadratic.h"

#include <float.h>
#include <math.h>
#include <string.h>

enum { MOST_SWEEPS = 60, MOST_DAMPINGS = 100 };

/* Of the largest singular value, and of the Hessian's largest eigenvalue. */
#define SINGULAR_ROUNDING 1e-12
#define EIGEN_ROUNDING 1e-14

/* A slope is rounding, if even with the least curvature it gains only this share of the cost. */
#define FLAT_SLOPE 1e-13

double dc_dot(const double *a, const double *b, int size) {
    double sum = 0;
    for (int i = 0; i < size; i++)
        sum += a[i] * b[i];
    return sum;
}

static void rotate(double *a, double *b, int size, double cosine, double sine) {
    for (int i = 0; i < size; i++) {
        const double first = a[i];
        a[i] = cosine * first - sine * b[i];
        b[i] = sine * first + cosine * b[i];
    }
}

/* Turns two columns until they stand at right angles. Returns whether they did not. */
static bool orthogonalise(dc_spectrum *spectrum, int i, int j) {
    const int size = spectrum->size;
    double *a = spectrum->left[i], *b = spectrum->left[j];
    const double aa = dc_dot(a, a, size), bb = dc_dot(b, b, size), ab = dc_dot(a, b, size);
    if (!(fabs(ab) > 4 * DBL_EPSILON * sqrt(aa) * sqrt(bb)) || aa == 0 || bb == 0)
        return false;
    const double cotangent = (bb - aa) / (2 * ab), steepness = fabs(cotangent);
    const double root = steepness > 1e100 ? steepness : sqrt(1 + steepness * steepness);
    const double tangent = copysign(1 / (steepness + root), cotangent);
    const double cosine = 1 / sqrt(1 + tangent * tangent);
    rotate(a, b, size, cosine, cosine * tangent);
    rotate(spectrum->right[i], spectrum->right[j], size, cosine, cosine * tangent);
    return true;
}

/* The one-sided method of Jacobi, which is accurate however the columns are scaled. */
static void sweep_until_orthogonal(dc_spectrum *spectrum) {
    const int size = spectrum->size;
    for (int k = 0; k < size; k++)
        for (int i = 0; i < size; i++)
            spectrum->right[k][i] = i == k;
    bool turned = true;
    for (int sweep = 0; turned && sweep < MOST_SWEEPS; sweep++) {
        turned = false;
        for (int i = 0; i < size; i++)
            for (int j = i + 1; j < size; j++)
                turned |= orthogonalise(spectrum, i, j);
    }
    for (int k = 0; k < size; k++)
        spectrum->value[k] = sqrt(dc_dot(spectrum->left[k], spectrum->left[k], size));
}

void dc_decompose(const dc_quadratic *quadratic, dc_spectrum *spectrum) {
    const int size = spectrum->size = quadratic->size;
    for (int k = 0; k < size; k++)
        for (int i = 0; i < size; i++)
            spectrum->left[k][i] =
                spectrum->scale[k] > 0 ? quadratic->column[k][i] / spectrum->scale[k] : 0;
    sweep_until_orthogonal(spectrum);
    for (int k = 0; k < size; k++)
        spectrum->along[k] =
            spectrum->value[k] > 0
                ? dc_dot(spectrum->left[k], quadratic->q, size) / spectrum->value[k]
                : 0;
}

static double largest_value(const dc_spectrum *spectrum) {
    double largest = 0;
    for (int k = 0; k < spectrum->size; k++)
        largest = fmax(largest, spectrum->value[k]);
    return largest;
}

void dc_decompose_evenly(const dc_quadratic *quadratic, const bool *held, dc_spectrum *spectrum) {
    for (int k = 0; k < quadratic->size; k++)
        spectrum->scale[k] =
            held[k] ? 0 : sqrt(dc_dot(quadratic->column[k], quadratic->column[k], quadratic->size));
    dc_decompose(quadratic, spectrum);
    const double least = SINGULAR_ROUNDING * largest_value(spectrum);
    for (int k = 0; k < spectrum->size; k++)
        if (spectrum->value[k] < least)
            spectrum->value[k] = spectrum->along[k] = 0;
}

/* H = D V Λ Vᵀ D, so R = |Λ|^½ Vᵀ D and q = |Λ|^-½ Vᵀ D⁻¹ g. */
void dc_factor_hessian(dc_quadratic *quadratic, dc_spectrum *scratch) {
    const int size = scratch->size = quadratic->size;
    double *scale = scratch->scale, gradient[DC_MOST_PARAMETERS];
    for (int k = 0; k < size; k++) {
        scale[k] = quadratic->column[k][k] != 0 ? sqrt(fabs(quadratic->column[k][k])) : 1;
        gradient[k] = quadratic->q[k] / scale[k];
    }
    for (int k = 0; k < size; k++)
        for (int i = 0; i < size; i++)
            scratch->left[k][i] = quadratic->column[k][i] / scale[k] / scale[i];
    sweep_until_orthogonal(scratch);
    const double least = EIGEN_ROUNDING * largest_value(scratch);
    quadratic->saddle = quadratic->floored = false;
    for (int k = 0; k < size; k++) {
        const double *vector = scratch->right[k], slope = dc_dot(vector, gradient, size);
        double value = scratch->value[k];
        /* A direction without curvature still leads downhill, if it has a slope. */
        const double linear = slope * slope / quadratic->magnitude;
        if (value <= least)
            value = !(linear > FLAT_SLOPE * least) ? 0 : least > 0 ? least : linear;
        else
            quadratic->saddle |= dc_dot(scratch->left[k], vector, size) < 0.5 * value;
        quadratic->floored |= value > scratch->value[k];
        quadratic->q[k] = value > 0 ? slope / sqrt(value) : 0;
        for (int i = 0; i < size; i++)
            quadratic->column[i][k] = sqrt(value) * vector[i] * scale[i];
    }
}

/* Levenberg and Marquardt's step, along the singular vectors. Returns its length. */
static double damped_step(const dc_spectrum *spectrum, double damping, double *parts) {
    for (int k = 0; k < spectrum->size; k++) {
        const double value = spectrum->value[k];
        parts[k] = value > 0 ? -spectrum->along[k] / (value + damping / value) : 0;
    }
    return sqrt(dc_dot(parts, parts, spectrum->size));
}

double dc_best_step(const dc_spectrum *spectrum, double radius, double *step) {
    const int size = spectrum->size;
    double parts[DC_MOST_PARAMETERS] = {0}, length = damped_step(spectrum, 0, parts);
    double low = DBL_MIN, high = DBL_MAX;
    const bool too_long = !(length <= radius);
    for (int i = 0; too_long && i < MOST_DAMPINGS && !(length <= radius && length > 0.95 * radius);
         i++) {
        const double damping = sqrt(low) * sqrt(high);
        length = damped_step(spectrum, damping, parts);
        *(length <= radius ? &high : &low) = damping;
    }
    for (int i = 0; i < size; i++) {
        step[i] = 0;
        for (int k = 0; k < size && spectrum->scale[i] > 0; k++)
            step[i] += spectrum->right[k][i] * parts[k] / spectrum->scale[i];
    }
    return length;
}

double dc_expected_gain(const dc_quadratic *quadratic, const double *step) {
    double gain = 0;
    for (int i = 0; i < quadratic->size; i++) {
        double change = 0;
        for (int k = 0; k < quadratic->size; k++)
            change += quadratic->column[k][i] * step[k];
        gain -= change * (2 * quadratic->q[i] + change);
    }
    return gain;
}
