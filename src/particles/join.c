#include "particles/join.h"

#include <inttypes.h>

typedef struct {
    uint64_t least, most;
} id_range;

/* Flipping the top bit makes unsigned numbers sort as signed ones. */
static id_range ids_of(dc_team *team, const dc_particles *particles) {
    const uint64_t top = UINT64_C(1) << 63;
    int64_t least = INT64_MAX, most = INT64_MIN;
    for (int64_t body = 0; body < particles->own.count; body++) {
        least = dc_min(least, (int64_t)(particles->id[body] ^ top));
        most = dc_max(most, (int64_t)(particles->id[body] ^ top));
    }
    least = dc_team_allreduce_integer(team, DC_MIN, least);
    most = dc_team_allreduce_integer(team, DC_MAX, most);
    return (id_range){(uint64_t)least ^ top, (uint64_t)most ^ top};
}

dc_status dc_separate_ids(dc_team *team, const dc_particles *first, dc_particles *second) {
    const id_range a = ids_of(team, first), b = ids_of(team, second);
    if (b.least > a.most || b.most < a.least)
        return DC_OK;
    if (a.most == UINT64_MAX || b.most - b.least > UINT64_MAX - a.most - 1)
        return dc_refuse(&team->error, "the inputs' ids overlap, and are too large to shift apart; "
                                       "renumber one input");
    const uint64_t shift = a.most - b.least + 1;
    for (int64_t body = 0; body < second->own.count; body++)
        second->id[body] += shift;
    if (second->header.has_ids)
        dc_team_say(team, DC_NOTE,
                    "the inputs' ids overlap, so the second's are raised by %" PRIu64, shift);
    return DC_OK;
}

/* The part's bodies begin at `place` in the whole. */
static void take_part(dc_team *team, const dc_particles *part, int64_t place,
                      dc_particles *joined) {
    const int64_t first = dc_min(part->header.total, dc_max(0, joined->own.first - place));
    const int64_t end = dc_min(part->header.total, dc_max(0, dc_range_end(joined->own) - place));
    const int64_t before = end > first ? place + first - joined->own.first : 0;
    const struct {
        const void *from;
        void *to;
        int64_t bytes;
    } fields[] = {{part->type, joined->type, sizeof *part->type},
                  {part->id, joined->id, sizeof *part->id},
                  {part->mass, joined->mass, sizeof(double)},
                  {part->softening, joined->softening, sizeof(double)},
                  {part->position, joined->position, sizeof(double[3])},
                  {part->velocity, joined->velocity, sizeof(double[3])}};
    for (int i = 0; i < DC_COUNT(fields); i++)
        dc_team_repartition(team, fields[i].bytes, fields[i].from, part->own,
                            (char *)fields[i].to + before * fields[i].bytes,
                            (dc_range){first, end - first});
}

dc_status dc_join_bodies(dc_team *team, const dc_particles *first, const dc_particles *second,
                         dc_particles *joined) {
    dc_particles_alloc(joined, dc_split(joined->header.total, team->size, team->rank),
                       &team->error);
    DC_TRY(dc_team_agree(team));
    take_part(team, first, 0, joined);
    take_part(team, second, first->header.total, joined);
    return dc_team_agree(team);
}
