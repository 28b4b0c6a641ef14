#include "particles/hermite/binaries.h"

#include "kernels/particles/hermite_math.h"

/* Any beyond these are left to the blocks. */
enum { MOST_BINARIES = 1 << 17 };

enum { REAL = sizeof(double) };

static int64_t room_for(int64_t sources) {
    return dc_min(sources / 2, MOST_BINARIES);
}

int64_t dc_binaries_need(int64_t bodies, int64_t slots) {
    return room_for(bodies) * (int64_t)(2 * sizeof(dc_binary) + sizeof(dc_state_vector)) +
           3 * slots * REAL;
}

static int64_t source_slots(const dc_binaries *binaries) {
    return dc_source_tiles(&binaries->neighbours.blocks->job) * DC_HERMITE_TILE;
}

void dc_binaries_create(dc_binaries *binaries, int64_t sources, dc_arena *arena) {
    dc_team *team = binaries->neighbours.blocks->team;
    binaries->room = room_for(sources);
    binaries->rows = dc_split(binaries->room, team->size, team->rank);
    binaries->list = dc_arena_alloc(arena, binaries->room, sizeof(dc_binary), &team->error);
    binaries->kept = dc_arena_alloc(arena, binaries->rows.count, sizeof(dc_binary), &team->error);
    binaries->centres =
        dc_arena_alloc(arena, binaries->room, sizeof(dc_state_vector), &team->error);
    binaries->steps = dc_arena_alloc(arena, source_slots(binaries), REAL, &team->error);
    binaries->neighbours.mass = dc_arena_alloc(arena, source_slots(binaries), REAL, &team->error);
    dc_neighbours_create(&binaries->neighbours, arena);
}

static int64_t slot_of(const dc_binaries *binaries, const dc_binary *binary, int member) {
    return dc_source_slot(&binaries->neighbours.blocks->job, (int64_t)binary->member[member]);
}

static void merge_masses(dc_binaries *binaries) {
    double *mass = binaries->neighbours.mass;
    memcpy(mass, binaries->true_mass, (size_t)source_slots(binaries) * REAL);
    for (const dc_binary *binary = binaries->list; binary < binaries->list + binaries->count;
         binary++)
        for (int member = 0; member < 2; member++)
            if (slot_of(binaries, binary, member) >= 0)
                mass[slot_of(binaries, binary, member)] =
                    member ? 0 : binary->mass[0] + binary->mass[1];
    dc_upload_masses(&binaries->neighbours, mass);
}

void dc_binaries_reset(dc_binaries *binaries) {
    if (!binaries->room)
        return;
    memset(binaries->list, 0, (size_t)binaries->count * sizeof(dc_binary));
    binaries->count = 0;
    binaries->until_search = 0;
    merge_masses(binaries);
}

static void copy_shown(dc_binaries *binaries, bool to_host) {
    dc_blocks *blocks = binaries->neighbours.blocks;
    double *shown[] = {blocks->job.shown.position, blocks->job.shown.velocity};
    const int64_t reals = 3 * blocks->job.sources;
    for (int i = 0; i < 2; i++) {
        double *staged = (double *)blocks->seen_own + i * reals;
        if (to_host)
            dc_download(blocks->device, DC_STREAM_COMPUTE, staged, shown[i], reals * REAL);
        else
            dc_upload(blocks->device, DC_STREAM_COMPUTE, shown[i], staged, reals * REAL);
    }
    dc_device_drain(blocks->device);
}

void dc_binaries_show(dc_binaries *binaries, double time) {
    dc_blocks *blocks = binaries->neighbours.blocks;
    double *position = (double *)blocks->seen_own, *velocity = position + 3 * blocks->job.sources;
    copy_shown(binaries, true);
    for (int64_t i = 0; i < binaries->count; i++) {
        const int64_t slot = slot_of(binaries, &binaries->list[i], 0);
        for (int axis = 0; axis < 3; axis++) {
            binaries->centres[i].x[axis] = slot < 0 ? 0 : position[3 * slot + axis];
            binaries->centres[i].v[axis] = slot < 0 ? 0 : velocity[3 * slot + axis];
        }
    }
    dc_team_allgather_in_place(blocks->team, binaries->centres,
                               binaries->count * (int64_t)sizeof(dc_state_vector));
    for (int64_t i = 0; i < 2 * binaries->count; i++) {
        const dc_binary *binary = &binaries->list[i / 2];
        const int64_t slot = slot_of(binaries, binary, (int)(i % 2));
        if (slot < 0)
            continue;
        const dc_orbit now = dc_orbit_after(binary->orbit, &binary->tide,
                                            (time - binary->checked) * blocks->job.tick);
        const dc_state_vector place = dc_state_plus(binaries->centres[i / 2], dc_orbit_state(&now),
                                                    dc_binary_lever(binary, (int)(i % 2)));
        dc_put_triple(position, slot, place.x);
        dc_put_triple(velocity, slot, place.v);
    }
    copy_shown(binaries, false);
    dc_upload_masses(&binaries->neighbours, binaries->true_mass);
    dc_blocks_evaluate(blocks, DC_HERMITE_SHOW, time);
    dc_upload_masses(&binaries->neighbours, binaries->neighbours.mass);
}

void dc_binaries_name_state(dc_binaries *binaries, dc_state *state) {
    enum { REALS = sizeof(dc_binary) / REAL };
    if (!binaries->room)
        return;
    dc_state_add_array(state, (dc_state_array){.name = "Binaries",
                                               .precision = DC_DOUBLE,
                                               .dimensions = 2,
                                               .extent = {1, binaries->room, REALS},
                                               .own = {{{0, 1}, binaries->rows, {0, REALS}}},
                                               .values = binaries->kept,
                                               .optional = true});
    dc_state_add_optional_number(state, "BlocksUntilSearch", &binaries->until_search);
}

void dc_binaries_fetch_state(dc_binaries *binaries) {
    for (int64_t i = 0; i < binaries->rows.count; i++)
        binaries->kept[i] = binaries->list[binaries->rows.first + i];
}

void dc_binaries_restore(dc_binaries *binaries) {
    if (!binaries->room)
        return;
    for (int64_t i = 0; i < binaries->room; i++)
        binaries->list[i] = dc_range_holds(binaries->rows, i)
                                ? binaries->kept[i - binaries->rows.first]
                                : (dc_binary){0};
    dc_team_allgather_in_place(binaries->neighbours.blocks->team, binaries->list,
                               binaries->room * (int64_t)sizeof(dc_binary));
    for (binaries->count = 0;
         binaries->count < binaries->room && binaries->list[binaries->count].mass[0] > 0;)
        binaries->count++;
    merge_masses(binaries);
}
