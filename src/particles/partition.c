#include "particles/partition.h"

#include "base/passes.h"

static dc_body_kind kind_of(const dc_particles *particles, int64_t body) {
    return particles->mass[body] > 0 ? DC_SOURCES : DC_TARGETS;
}

dc_range dc_partition_tiles(const dc_partition *partition, dc_body_kind kind, int rank) {
    return dc_split(dc_ceil_div(partition->total[kind], partition->tile), partition->ranks, rank);
}

int64_t dc_partition_slot(const dc_partition *partition, dc_body_kind kind) {
    return kind == DC_SOURCES ? 0 : partition->own_tiles[DC_SOURCES] * partition->tile;
}

dc_partition dc_partition_bodies(dc_team *team, const dc_particles *particles, int tile) {
    dc_partition partition = {.tile = tile, .ranks = team->size};
    int64_t sources = 0;
#pragma omp parallel for reduction(+ : sources) if (particles->own.count > DC_THREADED_ITEMS)
    for (int64_t body = 0; body < particles->own.count; body++)
        sources += kind_of(particles, body) == DC_SOURCES;
    partition.read[DC_SOURCES].count = sources;
    partition.read[DC_TARGETS].count = particles->own.count - sources;
    for (dc_body_kind kind = 0; kind < DC_KINDS; kind++) {
        dc_range *read = &partition.read[kind];
        read->first = read->count;
        dc_team_exscan(team, &read->first, 1);
        partition.total[kind] = dc_team_allreduce_integer(team, DC_SUM, read->count);
        dc_range tiles = dc_partition_tiles(&partition, kind, team->rank);
        partition.own_tiles[kind] = tiles.count;
        partition.own[kind] = dc_range_overlap((dc_range){tiles.first * tile, tiles.count * tile},
                                               (dc_range){0, partition.total[kind]});
    }
    return partition;
}

double *dc_partition_spare(const dc_partition *partition, dc_particles *particles,
                           dc_error *error) {
    const bool mixed = partition->read[DC_SOURCES].count && partition->read[DC_TARGETS].count;
    return dc_arena_alloc(&particles->arena, mixed ? particles->own.count : 0, sizeof(double[3]),
                          error);
}

void dc_to_slots(dc_team *team, const dc_partition *partition, const dc_particles *particles,
                 int components, const double *values, double *slots, double *spare) {
    for (dc_body_kind kind = 0; kind < DC_KINDS; kind++) {
        if (!partition->total[kind])
            continue;
        const bool sifted = partition->read[kind].count < particles->own.count;
        double *to = spare;
        for (int64_t body = 0; sifted && body < particles->own.count; body++)
            for (int c = 0; c < components && kind_of(particles, body) == kind; c++)
                *to++ = values[body * components + c];
        dc_team_repartition(team, components * (int64_t)sizeof(double), sifted ? spare : values,
                            partition->read[kind],
                            slots + components * dc_partition_slot(partition, kind),
                            partition->own[kind]);
    }
}

void dc_from_slots(dc_team *team, const dc_partition *partition, const dc_particles *particles,
                   int components, const double *slots, double *values, double *spare) {
    for (dc_body_kind kind = 0; kind < DC_KINDS; kind++) {
        if (!partition->total[kind])
            continue;
        const bool sifted = partition->read[kind].count < particles->own.count;
        dc_team_repartition(team, components * (int64_t)sizeof(double),
                            slots + components * dc_partition_slot(partition, kind),
                            partition->own[kind], sifted ? spare : values, partition->read[kind]);
        const double *from = spare;
        for (int64_t body = 0; sifted && body < particles->own.count; body++)
            for (int c = 0; c < components && kind_of(particles, body) == kind; c++)
                values[body * components + c] = *from++;
    }
}

uint64_t dc_partition_id(dc_team *team, const dc_partition *partition,
                         const dc_particles *particles, int64_t index) {
    int64_t next[DC_KINDS] = {partition->read[DC_SOURCES].first,
                              partition->total[DC_SOURCES] + partition->read[DC_TARGETS].first};
    uint64_t id = 0;
    for (int64_t body = 0; body < particles->own.count; body++)
        if (next[kind_of(particles, body)]++ == index)
            id = dc_particle_id(particles, body);
    dc_team_allgather_in_place(team, &id, sizeof id);
    return id;
}

int64_t dc_partition_index(const dc_partition *partition, int64_t body) {
    const dc_range sources = partition->own[DC_SOURCES];
    return body < sources.count ? sources.first + body
                                : partition->total[DC_SOURCES] + partition->own[DC_TARGETS].first +
                                      body - sources.count;
}
