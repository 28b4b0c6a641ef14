#include "particles/tracks.h"

#include "base/words.h"
#include "io/run_table.h"
#include "particles/elements.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

static dc_tracked_body tracked(const dc_tracks *tracks, int64_t body) {
    const dc_particles *particles = tracks->particles;
    dc_tracked_body taken = {particles->id[body],
                             (tracks->mass ? tracks->mass : particles->mass)[body]};
    memcpy(taken.state.x, particles->position + 3 * body, sizeof taken.state.x);
    memcpy(taken.state.v, particles->velocity + 3 * body, sizeof taken.state.v);
    return taken;
}

static void write_row(FILE *text, const dc_tracks *tracks, double time,
                      const dc_tracked_body *body) {
    const dc_tracked_body *primary = &tracks->all[tracks->total];
    const double *x = body->state.x, *v = body->state.v;
    dc_elements orbit = {NAN, NAN, NAN, NAN, NAN, NAN};
    const dc_state_vector relative = dc_state_plus(body->state, primary->state, -1);
    if (tracks->primary >= 0 && primary->mass >= 0 &&
        hypot(hypot(relative.x[0], relative.x[1]), relative.x[2]) > 0)
        orbit = dc_elements_of(relative,
                               tracks->particles->header.units.G * (primary->mass + body->mass));
    const double values[] = {x[0],       x[1],           x[2],
                             v[0],       v[1],           v[2],
                             orbit.a,    orbit.e,        orbit.inclination,
                             orbit.node, orbit.argument, orbit.true_anomaly};
    fprintf(text, "%s,%" PRIu64, dc_say_real(time).text, body->id);
    for (int i = 0; i < DC_COUNT(values); i++)
        fprintf(text, ",%s", dc_say_real(values[i]).text);
    fputc('\n', text);
}

static void append_rows(dc_tracks *tracks, double time, dc_error *error) {
    char *rows = NULL;
    size_t bytes;
    FILE *text = open_memstream(&rows, &bytes);
    for (int64_t i = 0; text && i < tracks->total; i++)
        if (tracks->all[i].mass >= 0)
            write_row(text, tracks, time, &tracks->all[i]);
    if (!text || ferror(text) | fclose(text))
        dc_error_set(error, DC_FAILED, "there is no memory for the rows of " DC_TRACKS_TABLE);
    else
        dc_run_table_append(tracks->folder, DC_TRACKS_TABLE,
                            "time,id,x,y,z,vx,vy,vz,a,e,inclination,node,argument,true_anomaly\n",
                            rows, error);
    free(rows);
}

static void flush(void *context, const dc_moment *moment, bool *again) {
    dc_tracks *tracks = context;
    dc_team *team = tracks->team;
    const dc_particles *particles = tracks->particles;
    const int64_t bytes = (tracks->total + 1) * (int64_t)sizeof *tracks->all;
    if (team->error.status)
        return;
    memset(tracks->all, 0, (size_t)bytes);
    for (int64_t i = 0; i < tracks->own.count; i++)
        tracks->all[tracks->own.first + i] = tracked(tracks, tracks->bodies[i]);
    if (dc_range_holds(particles->own, tracks->primary))
        tracks->all[tracks->total] = tracked(tracks, tracks->primary - particles->own.first);
    dc_team_allgather_in_place(team, tracks->all, bytes);
    if (!team->rank)
        append_rows(tracks, moment->time, &team->error);
}

dc_status dc_tracks_attach(dc_tracks *tracks, dc_observers *observers) {
    tracks->all = dc_arena_alloc(&tracks->arena, tracks->total + 1, sizeof *tracks->all,
                                 &tracks->team->error);
    dc_observers_add(observers, (dc_observer){tracks, dc_due_with_row, NULL, NULL, flush, true});
    return dc_team_agree(tracks->team);
}
