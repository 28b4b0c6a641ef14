#include "particles/commands/track.h"

#include "io/text/tokens.h"
#include "particles/bulk.h"
#include "run/resources.h"

#include <inttypes.h>
#include <stdlib.h>

DC_DEFINE_OPTION(dc_opt_track, "Tracks", "track", DC_TEXT, "IDS",
                 "write these bodies' paths and orbits to tracks.csv: 3,10-20 or all");
DC_DEFINE_OPTION(dc_opt_primary, "Tracks", "primary", DC_TEXT, "ID",
                 "that the orbits are about; by default a body with half of the mass");

typedef struct {
    uint64_t first, last;
} id_range;

/* The ranges are sorted, and apart. */
typedef struct {
    id_range *ranges;
    int64_t count;
    uint64_t primary;
} request;

/* Ranges that overlap compare as equal. */
static int compare(const void *one, const void *other) {
    const id_range *a = one, *b = other;
    return (a->first > b->last) - (a->last < b->first);
}

static int compare_starts(const void *one, const void *other) {
    const uint64_t a = ((const id_range *)one)->first, b = ((const id_range *)other)->first;
    return (a > b) - (a < b);
}

static bool parse_id(dc_span text, uint64_t *id) {
    return dc_token_unsigned(dc_span_trimmed(text), '.', id);
}

static bool parse_range(dc_span item, id_range *range) {
    const char *dash = memchr(item.text, '-', (size_t)item.length);
    const int64_t before = dash ? dash - item.text : item.length;
    *range = (id_range){0, UINT64_MAX};
    return dc_span_is(item, "all") ||
           (parse_id((dc_span){item.text, before}, &range->first) &&
            parse_id(dash ? (dc_span){dash + 1, item.length - before - 1} : item, &range->last) &&
            range->first <= range->last);
}

static dc_status parse(dc_job *job, dc_arena *arena, request *wanted) {
    dc_error *error = &job->team->error;
    const char *rest = dc_job_text(job, &dc_opt_track),
               *primary = dc_job_text(job, &dc_opt_primary);
    if (!rest)
        return primary ? dc_refuse(error, "--primary does nothing without --track") : DC_OK;
    if (primary && !parse_id(dc_span_of(primary), &wanted->primary))
        return dc_refuse(error, "--primary needs one body's id, not '%s'",
                         dc_excerpt(primary).text);
    wanted->ranges = dc_arena_alloc(arena, (int64_t)strlen(rest) / 2 + 1, sizeof(id_range), error);
    if (!wanted->ranges)
        return error->status;
    do {
        const dc_span item = {rest, (int64_t)strcspn(rest, ",")};
        if (!parse_range(item, &wanted->ranges[wanted->count++]))
            return dc_refuse(error, "--track needs ids as in 3,10-20, or all; '%s' is neither",
                             dc_say_excerpt(item.text, item.length).text);
        rest += item.length;
    } while (*rest++);
    qsort(wanted->ranges, (size_t)wanted->count, sizeof(id_range), compare_starts);
    for (int64_t i = 1; i < wanted->count; i++)
        if (!compare(&wanted->ranges[i - 1], &wanted->ranges[i]))
            return dc_refuse(error, "--track names the id %" PRIu64 " twice",
                             wanted->ranges[i].first);
    return DC_OK;
}

dc_status dc_track_check_line(dc_job *job) {
    DC_SCOPED_ARENA(arena);
    return parse(job, &arena, &(request){0});
}

static const id_range *range_of(const request *wanted, uint64_t id) {
    return bsearch(&(id_range){id, id}, wanted->ranges, (size_t)wanted->count, sizeof(id_range),
                   compare);
}

static dc_status find_bodies(dc_job *job, const request *wanted, dc_tracks *tracks) {
    dc_team *team = job->team;
    const dc_particles *particles = tracks->particles;
    int64_t *found = dc_arena_alloc(&tracks->arena, wanted->count, sizeof *found, &team->error);
    tracks->bodies = dc_arena_alloc(&tracks->arena, dc_min(particles->own.count, DC_MOST_TRACKS),
                                    sizeof *tracks->bodies, &team->error);
    if (dc_team_agree(team) || !found || !wanted->ranges)
        return team->error.status;
    for (int64_t body = 0; body < particles->own.count; body++) {
        const id_range *range = range_of(wanted, particles->id[body]);
        if (!range)
            continue;
        found[range - wanted->ranges]++;
        if (tracks->own.count < DC_MOST_TRACKS)
            tracks->bodies[tracks->own.count++] = body;
    }
    dc_team_allreduce_integers(team, DC_SUM, found, wanted->count);
    for (int64_t i = 0; i < wanted->count; i++) {
        const id_range range = wanted->ranges[i];
        if (!found[i])
            return dc_refuse(
                &team->error, "--track: %s has no body with the id %" PRIu64 "%s",
                job->invocation->input[0], range.first,
                range.last > range.first ? dc_word_printf(" to %" PRIu64, range.last).text : "");
        tracks->total += found[i];
    }
    if (tracks->total > DC_MOST_TRACKS)
        return dc_refuse(&team->error,
                         "--track names %" PRId64
                         " bodies, and the limit is %d; use --snapshot-every",
                         tracks->total, DC_MOST_TRACKS);
    tracks->own.first = tracks->own.count;
    dc_team_exscan(team, &tracks->own.first, 1);
    return DC_OK;
}

/* Of two that suit, it is the first. */
static dc_status find_primary(dc_job *job, const request *wanted, dc_tracks *tracks) {
    const dc_particles *particles = tracks->particles;
    const bool named = dc_job_has(job, &dc_opt_primary);
    const double half = dc_bulk_motion(job->team, particles, (double[3]){0}) / 2;
    int64_t first = INT64_MAX;
    for (int64_t body = particles->own.count - 1; body >= 0; body--)
        if (particles->mass[body] > 0 &&
            (named ? particles->id[body] == wanted->primary : particles->mass[body] >= half))
            first = particles->own.first + body;
    first = dc_team_allreduce_integer(job->team, DC_MIN, first);
    tracks->primary = first < INT64_MAX ? first : -1;
    if (tracks->primary >= 0)
        return DC_OK;
    if (named)
        return dc_refuse(&job->team->error,
                         "--primary: %s has no body with mass and the id %" PRIu64,
                         job->invocation->input[0], wanted->primary);
    dc_team_say(job->team, DC_NOTE,
                "no body holds half of the mass, so the tracks have no orbital elements; --primary "
                "names one");
    return DC_OK;
}

dc_status dc_track_choose(dc_job *job, const dc_particles *particles, dc_tracks *tracks) {
    request wanted = {0};
    *tracks = (dc_tracks){.team = job->team, .particles = particles, .folder = &job->folder};
    parse(job, &tracks->arena, &wanted);
    DC_TRY(dc_team_agree(job->team));
    DC_TRY(find_bodies(job, &wanted, tracks));
    dc_job_plan(job, "tracks", tracks->total);
    return find_primary(job, &wanted, tracks);
}
