/* The groups of labelled bodies, by falling mass. No rank holds all of them, or all of one. */
#pragma once

#include "io/particles/particles.h"
#include "mpi/team.h"

typedef struct {
    int64_t number; /* from 1 */
    int64_t label, members;
    double mass, centre[3], velocity[3];
} dc_group;

/* Starts zeroed. */
typedef struct {
    int64_t total, members, largest; /* of all ranks' groups; the last is in members */
    int64_t spanning;                /* groups that reach across the box, and so have no centre */
    int64_t count;
    dc_group *groups; /* this rank's */
    dc_arena arena;
} dc_catalogue;

typedef struct {
    double side, linking_length;
    int64_t fewest_members;
} dc_catalogue_request;

/* Replaces each body's label with its group's number, or with 0. The positions must be wrapped. */
dc_status dc_catalogue_make(dc_team *team, const dc_particles *particles,
                            dc_catalogue_request request, int64_t *label, dc_catalogue *catalogue);
