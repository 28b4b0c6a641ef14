/* Serves the live view on the loopback interface, to those who have its token.
 *
 * No part of a request ever becomes a file's name: there are only the page, the state, and frames
 * by their numbers. */
#pragma once

#include "mpi/team.h"

#include <jansson.h>

typedef struct {
    const char *path; /* of the folder whose frames it serves */
    /* What the page shows. It gets a team of its own, whose error and messages go nowhere. */
    json_t *(*state)(dc_team *quiet, const char *path);
    int port; /* 0 for any that is free */
} dc_view_site;

/* Calls `announce` once it listens, and serves until the team is interrupted. */
dc_status dc_view_serve(dc_team *team, const dc_view_site *site,
                        void (*announce)(int port, const char *token));
