/* The kernels that move bodies between the input's columns and the tree, for one body each. The CPU
 * and the GPU share them. */
#pragma once

#include "kernels/particles/tree_steps.h"

DC_STEP void dc_tree_load(const dc_tree_job *job, int64_t i) {
    const dc_body_columns *in = &job->columns;
    const double softening = in->softening ? in->softening[i] : in->common_softening;
    const double length = fmin(softening * job->inverse_length, 0x1p48);
    dc_tree_body body;
    for (int axis = 0; axis < 3; axis++) {
        body.position[axis] = in->position[3 * i + axis];
        body.velocity[axis] = in->velocity ? in->velocity[3 * i + axis] : 0;
        body.acceleration[axis] = 0;
    }
    body.mass = in->mass[i] / in->mass_unit;
    body.softening2 = length * length;
    body.tag = (uint64_t)(in->first + i) | (in->step_tag ? dc_tag_of_step(in->step_tag[i]) : 0);
    job->bodies[i] = body;
}

DC_STEP void dc_put_in_columns(const dc_body_columns *out, const dc_tree_body *body,
                               double potential) {
    const int64_t at = dc_index_of(body) - out->first;
    for (int axis = 0; axis < 3; axis++) {
        if (out->position)
            out->position[3 * at + axis] = body->position[axis];
        if (out->velocity)
            out->velocity[3 * at + axis] = body->velocity[axis];
        if (out->acceleration)
            out->acceleration[3 * at + axis] = body->acceleration[axis];
    }
    if (out->potential)
        out->potential[at] = potential;
    if (out->step_tag)
        out->step_tag[at] = dc_step_tag(body->tag);
}

/* The rank whose part of the input has the body. */
DC_STEP int dc_reader_of(const dc_tree_job *job, const dc_tree_body *body) {
    int low = 0;
    for (int high = job->ranks; high - low > 1;) {
        const int middle = (low + high) / 2;
        if (job->inputs[middle].first <= dc_index_of(body))
            low = middle;
        else
            high = middle;
    }
    return low;
}

/* Counts the bodies of `from` that each other rank has read. */
DC_STEP void dc_tree_count_away(const dc_tree_job *job, int64_t i) {
    const int reader = dc_reader_of(job, &job->from[i]);
    if (reader != job->rank)
        DC_TAKE(&job->posted[reader], 1);
}

/* Puts a body of `from` in the columns; or, if another rank has read it, into `bodies` at that
 * rank's `posted`. On its way there, the potential takes the place of the mass. */
DC_STEP void dc_tree_unload(const dc_tree_job *job, int64_t i) {
    dc_tree_body body = job->from[i];
    if (job->potential)
        body.mass = job->potential[i];
    if (dc_range_holds(job->inputs[job->rank], dc_index_of(&body)))
        dc_put_in_columns(&job->columns, &body, body.mass);
    else if (!job->foreign) /* what a card sends as it fails may have any index */
        job->bodies[DC_TAKE(&job->posted[dc_reader_of(job, &body)], 1)] = body;
}
