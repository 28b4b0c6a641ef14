#include "particles/elements.h"

#include <math.h>

/* Below this, an eccentricity or the sine of an inclination is only rounding. */
#define ROUNDING 1e-14

static double dot(const double a[3], const double b[3]) {
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2];
}

static double degrees(double radians) {
    return fmod(radians * 180 / M_PI + 720, 360);
}

dc_elements dc_elements_of(dc_state_vector relative, double GM) {
    const double *x = relative.x, *v = relative.v, r = sqrt(dot(x, x));
    const double h[3] = {x[1] * v[2] - x[2] * v[1], x[2] * v[0] - x[0] * v[2],
                         x[0] * v[1] - x[1] * v[0]};
    const double momentum = sqrt(dot(h, h)), tilted = hypot(h[0], h[1]);
    const double e_cos = momentum * momentum / (GM * r) - 1,
                 e_sin = momentum * dot(x, v) / (GM * r);
    const double e = hypot(e_cos, e_sin), inclination = atan2(tilted, h[2]);
    const double node = tilted > ROUNDING * momentum ? atan2(h[0], -h[1]) : 0;
    const double to_node[3] = {cos(node), sin(node)};
    const double ahead[3] = {-sin(node) * cos(inclination), cos(node) * cos(inclination),
                             sin(inclination)};
    const double latitude = atan2(dot(x, ahead), dot(x, to_node));
    const double anomaly = e > ROUNDING ? atan2(e_sin, e_cos) : latitude;
    return (dc_elements){1 / (2 / r - dot(v, v) / GM), e,
                         inclination * 180 / M_PI,     degrees(node),
                         degrees(latitude - anomaly),  degrees(anomaly)};
}
