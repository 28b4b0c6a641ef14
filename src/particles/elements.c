#include "particles/elements.h"

#include "particles/vectors.h"

#include <math.h>

/* Below this, an eccentricity or the sine of an inclination is only rounding. */
#define ROUNDING 1e-14

static double degrees(double radians) {
    return fmod(radians * 180 / M_PI + 720, 360);
}

dc_elements dc_elements_of(dc_state_vector relative, double GM) {
    const double *x = relative.x, *v = relative.v, r = sqrt(dc_dot(x, x));
    double h[3];
    dc_cross(x, v, h);
    const double momentum = sqrt(dc_dot(h, h)), tilted = hypot(h[0], h[1]);
    const double e_cos = momentum * momentum / (GM * r) - 1,
                 e_sin = momentum * dc_dot(x, v) / (GM * r);
    const double e = hypot(e_cos, e_sin), inclination = atan2(tilted, h[2]);
    const double node = tilted > ROUNDING * momentum ? atan2(h[0], -h[1]) : 0;
    const double to_node[3] = {cos(node), sin(node)};
    const double ahead[3] = {-sin(node) * cos(inclination), cos(node) * cos(inclination),
                             sin(inclination)};
    const double latitude = atan2(dc_dot(x, ahead), dc_dot(x, to_node));
    const double anomaly = e > ROUNDING ? atan2(e_sin, e_cos) : latitude;
    return (dc_elements){1 / (2 / r - dc_dot(v, v) / GM), e,
                         inclination * 180 / M_PI,        degrees(node),
                         degrees(latitude - anomaly),     degrees(anomaly)};
}
