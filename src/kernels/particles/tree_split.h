/* The short range of a periodic box: a pair's softened potential less the mesh's erf(alpha r) / r,
 * up to the cutoff. It is written for the lanes of kernels/particles/lanes.h.
 *
 * The mesh's part takes P(k + 1/2, (alpha r)²) from the shape k of kernels/particles/spline.h,
 * where P is the regularised incomplete gamma function. With z = r / cutoff, that is z^(2k + 1)
 * times a polynomial in t = 2 z² - 1. The four are minimax fits for DC_CUTOFF_WIDTHS, and are
 * within 3e-5, 8e-5, 2e-3 and 2e-3. */
#pragma once

#include "kernels/particles/tree_walk.h"

/* A body's own place and its 26 neighbouring images, with the first in the middle. */
enum { DC_IMAGES = 27, DC_HOME_IMAGE = DC_IMAGES / 2 };

/* Finds the centre of an image of the group. Returns whether that comes within the cutoff of the
 * box, where all sources lie. */
DC_INLINE bool dc_place_image(const dc_tree_job *job, const dc_box *group, int image,
                              double centre[3]) {
    const double side = job->split.side;
    const dc_box whole = {
        {side / 2, side / 2, side / 2},
        {side / 2 + group->half[0], side / 2 + group->half[1], side / 2 + group->half[2]}};
    for (int axis = 0; axis < 3; axis++, image /= 3)
        centre[axis] = group->centre[axis] + (image % 3 - 1) * side;
    return dc_distance2(&whole, centre) < job->split.cutoff * job->split.cutoff;
}

/* The cutoff, as the pulls need it. */
enum { DC_CUTOFF2, DC_CUTOFF_INVERSE, DC_CUTOFF_TO_T, DC_CUTOFF_INVERSE3, DC_CUTOFF_REALS };

DC_INLINE double dc_cutoff_real(double cutoff, int which) {
    const double cutoff2 = cutoff * cutoff;
    return which == DC_CUTOFF2          ? cutoff2
           : which == DC_CUTOFF_INVERSE ? 1 / cutoff
           : which == DC_CUTOFF_TO_T    ? 2 / cutoff2
                                        : 1 / (cutoff * cutoff2);
}

DC_ON_LANES vector dc_mesh_share(int shape, vector t) {
    const float terms[DC_SHAPES][9] = {
        {1.41039467F, -0.686112715F, 0.472447936F, -0.334177649F, 0.218566419F, -0.117354086F,
         0.0681718796F, -0.0548484707F, 0.0229157175F},
        {2.74539623F, -3.77949194F, 3.97221561F, -3.49637936F, 2.573067F, -1.64281801F, 1.12011008F,
         -0.724766181F, 0.232304431F},
        {5.04473895F, -10.513553F, 13.6118925F, -14.2327797F, 13.5666632F, -9.49294459F,
         3.01493699F},
        {8.44715035F, -22.1245926F, 33.5495494F, -39.0377694F, 36.6437628F, -22.9536174F,
         6.46527474F}};
    const int degree = shape < DC_SHAPE_TIDE ? 8 : 6;
    vector sum = DC_LANES(terms[shape][degree]);
    DC_FULLY_UNROLLED
    for (int k = degree - 1; k >= 0; k--)
        sum = mul_add(sum, t, DC_LANES(terms[shape][k]));
    return sum;
}

/* Fills in the gap, and returns its square. */
DC_ON_LANES vector dc_gap2(const vector *target, const vector *source, vector *gap) {
    vector r2 = DC_LANES(0);
    for (int axis = 0; axis < 3; axis++) {
        gap[axis] = source[axis] - target[axis];
        r2 = mul_add(gap[axis], gap[axis], r2);
    }
    return r2;
}

/* A `kernel` is whether the softening is the spline, or else this, for a pair beyond its reach. */
enum { DC_UNSOFTENED = -1 };

/* Fills in the gap, the softening's shapes, and the squares of r and of R. Returns 1 / R. */
DC_ON_LANES vector dc_reach_split(const vector *target, const vector *source, int kernel,
                                  vector *gap, vector *shape, vector *squares) {
    const vector softening2 = larger(target[3], source[DC_POINT_SOFTENING2]);
    squares[0] = squares[1] = dc_gap2(target, source, gap);
    if (kernel > 0) {
        squares[1] = larger(dc_spline_reach2(softening2), squares[0]);
        return dc_reach_spline(target, source, gap, shape);
    }
    if (kernel != DC_UNSOFTENED)
        squares[1] += softening2;
    for (int k = 0; k < DC_SHAPES; k++)
        shape[k] = DC_LANES(1);
    return inverse_sqrt(squares[1]);
}

DC_ON_LANES void dc_pull_split_point(const vector *cutoff, const vector *gap, vector r2,
                                     vector mass, vector y, const vector *shape, vector *sum) {
    const vector t = mul_add(r2, cutoff[DC_CUTOFF_TO_T], DC_LANES(-1));
    const vector pull = mul_add(-cutoff[DC_CUTOFF_INVERSE3], dc_mesh_share(DC_SHAPE_PULL, t),
                                y * shape[DC_SHAPE_PULL] * (y * y));
    const vector depth = mul_add(-cutoff[DC_CUTOFF_INVERSE], dc_mesh_share(DC_SHAPE_DEPTH, t),
                                 y * shape[DC_SHAPE_DEPTH]);
    const vector strength = where_below(r2, cutoff[DC_CUTOFF2], mass * pull, DC_LANES(0));
    for (int axis = 0; axis < 3; axis++)
        sum[axis] = mul_add(strength, gap[axis], sum[axis]);
    sum[3] += where_below(r2, cutoff[DC_CUTOFF2], mass * depth, DC_LANES(0));
}

DC_ON_LANES void dc_pull_split_node(const vector *cutoff, const vector *target,
                                    const vector *source, int kernel, vector *sum) {
    vector u[3], shape[DC_SHAPES], squares[2];
    const vector inverse = dc_reach_split(target, source, kernel, u, shape, squares);
    const vector y = where_below(squares[0], cutoff[DC_CUTOFF2], inverse, DC_LANES(0));
    const vector t =
        -larger(mul_add(-squares[0], cutoff[DC_CUTOFF_TO_T], DC_LANES(1)), DC_LANES(-1));
    const vector z = squares[1] * y * cutoff[DC_CUTOFF_INVERSE], z2 = z * z;
    vector power = z;
    DC_FULLY_UNROLLED
    for (int k = 0; k < DC_SHAPES; k++, power *= z2)
        shape[k] = mul_add(-power, dc_mesh_share(k, t), shape[k]);
    dc_pull_shaped_node(source, u, y, shape, sum);
}
