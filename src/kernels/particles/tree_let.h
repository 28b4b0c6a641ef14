/* The kernels that cut a rank's tree down to what each other rank's walks can reach, for one item
 * each. The CPU and the GPU share them. */
#pragma once

#include "base/moments.h"
#include "kernels/particles/tree_steps.h"

/* How much a cell gains from being split. A part of a cube has a box that may hold much of another
 * domain. */
DC_STEP int32_t dc_urgency_of(const dc_tree_job *job, int32_t index) {
    const dc_cell *cell = &job->cells[index];
    const int32_t bonus = (int32_t)(job->body_count / 64) + DC_DISTRICT_BODIES;
    return cell->count + (dc_cell_is_cut(cell, job->body_count) ? bonus : 0);
}

/* Chooses cells that cover the rank's bodies. There is one item. */
DC_STEP void dc_tree_cover(const dc_tree_job *job, int64_t item) {
    int32_t cells[DC_MOST_BOXES], urgency[DC_MOST_BOXES], count = 1;
    cells[0] = 0;
    urgency[0] = dc_urgency_of(job, 0);
    while (count + 7 <= job->box_count) {
        int chosen = 0;
        int32_t most = 0;
        DC_UNROLLED
        for (int i = 0; i < count; i++) {
            chosen = urgency[i] > most ? i : chosen;
            most = urgency[i] > most ? urgency[i] : most;
        }
        if (most <= DC_DISTRICT_BODIES)
            break;
        const dc_cell *cell = &job->cells[cells[chosen]];
        for (int i = 0; i < cell->children; i++) {
            const int at = i ? count++ : chosen;
            cells[at] = cell->child + i;
            urgency[at] = dc_urgency_of(job, cells[at]);
        }
    }
    job->cover->count = count;
    DC_UNROLLED
    for (int i = 0; i < count; i++)
        job->cover->bodies[i] = (dc_range){job->cells[cells[i]].first, job->cells[cells[i]].count};
}

/* Widens the bounds of the covering cell that holds a group. The items are the groups. */
DC_STEP void dc_tree_bound(const dc_tree_job *job, int64_t i) {
    const dc_group *group = &job->groups[i];
    dc_cover *cover = job->cover;
    int holder = 0;
    while (!dc_range_holds(cover->bodies[holder], group->first))
        holder++;
    for (int axis = 0; axis < 3; axis++) {
        const double centre = group->box.centre[axis], half = group->box.half[axis];
        dc_widen(&cover->bounds[holder][0][axis], dc_key_of(half - centre));
        dc_widen(&cover->bounds[holder][1][axis], dc_key_of(half + centre));
    }
}

/* Keeps those of the entry's boxes that open its cell, and returns whether there are any. */
DC_STEP bool dc_narrow(const dc_tree_job *job, const dc_cell *cell, dc_parcel_entry *entry) {
    const dc_extent *boxes = job->boxes + (int64_t)entry->rank * job->box_count;
    uint64_t any = 0;
    DC_UNROLLED
    for (int word = 0; word < DC_MOST_BOXES / 64; word++) {
        uint64_t kept = 0;
        for (uint64_t rest = cell->opening2 < 0 ? 0 : entry->near[word];
             rest && (cell->children || !(any | kept));) {
            const int bit = 63 - DC_LEADING_ZEROS(rest);
            rest ^= UINT64_C(1) << bit;
            if (dc_distance2(&boxes[64 * word + bit], cell->centre) <= cell->opening2)
                kept |= UINT64_C(1) << bit;
        }
        any |= entry->near[word] = kept;
    }
    return any;
}

/* The root, for the rank of that number. This rank, and one without bodies, need no cell. */
DC_STEP dc_parcel_entry dc_first_entry(const dc_tree_job *job, int rank) {
    dc_parcel_entry entry = {{0, 0, 0, 0}, -1, rank, 0, -1};
    const dc_extent *boxes = job->boxes + (int64_t)rank * job->box_count;
    DC_UNROLLED
    for (int word = 0; word < DC_MOST_BOXES / 64; word++)
        for (int bit = 0; rank != job->rank && bit < dc_min(64, job->box_count - 64 * word); bit++)
            entry.near[word] |= (uint64_t)(boxes[64 * word + bit].half[0] >= 0) << bit;
    if (entry.near[0])
        entry.cell = 0;
    job->sizes[rank].cells = entry.near[0] != 0;
    return entry;
}

/* Judges an entry of this level, and lists its cell's children if some box opens it. */
DC_STEP void dc_tree_select(const dc_tree_job *job, int64_t i) {
    int32_t *entries = job->tally->entries; /* but those of level 0, which has one for each rank */
    int64_t first = 0, count = job->ranks;
    for (int level = 1; level <= job->level; level++) {
        first += count;
        count = entries[level];
    }
    if (i >= count || first + i >= job->entry_room)
        return;
    dc_parcel_entry entry = job->level ? job->entries[first + i] : dc_first_entry(job, (int)i);
    const dc_cell *cell = &job->cells[entry.cell < 0 ? 0 : entry.cell];
    dc_parcel_size *size = &job->sizes[entry.rank];
    const bool open = dc_narrow(job, cell, &entry);
    if (open)
        entry.inside = cell->children ? DC_TAKE(&size->cells, cell->children)
                                      : DC_TAKE(&size->points, cell->count);
    job->entries[first + i] = entry;
    if (!open || !cell->children)
        return;
    const int64_t next = first + count + DC_TAKE(&entries[job->level + 1], cell->children);
    const int32_t place = entry.inside;
    entry.inside = -1;
    for (int32_t k = 0; k < cell->children && next + k < job->entry_room; k++) {
        entry.cell = cell->child + k;
        entry.place = place + k;
        job->entries[next + k] = entry;
    }
}

/* Copies an entry's cell and points into its parcel. The items are all entries. */
DC_STEP void dc_tree_pack(const dc_tree_job *job, int64_t i) {
    const dc_parcel_entry entry = job->entries[i];
    if (entry.cell < 0)
        return;
    const dc_parcel_start start = job->starts[entry.rank];
    dc_cell cell = job->cells[entry.cell];
    const int64_t reals = entry.inside < 0 || cell.children ? 0 : cell.count * DC_POINT_REALS;
    for (int64_t k = 0; k < reals; k++)
        dc_real_set(
            job->parcel_points, job->precision, (start.point + entry.inside) * DC_POINT_REALS + k,
            dc_real_at(job->points, job->precision, (int64_t)cell.first * DC_POINT_REALS + k));
    cell.opening2 = entry.inside < 0 ? -1 : cell.opening2;
    cell.child = cell.first = entry.inside;
    job->parcel_cells[start.cell + entry.place] = cell;
}

/* Makes one forest of the parcels that have arrived. The items are its cells: first a root for each
 * rank, without mass if it sent nothing, and then the parcels. */
DC_STEP void dc_tree_join(const dc_tree_job *job, int64_t i) {
    const dc_parcel_start *starts = job->starts;
    if (i < job->ranks) {
        const dc_cell nothing = {{0, 0, 0}};
        if (starts[i + 1].cell == starts[i].cell)
            job->cells[i] = nothing;
        return;
    }
    int rank = 0;
    for (int high = job->ranks; high - rank > 1;) {
        const int middle = (rank + high) / 2;
        if (starts[middle].cell <= i)
            rank = middle;
        else
            high = middle;
    }
    dc_cell *cell = &job->cells[i];
    cell->child += (int32_t)starts[rank].cell;
    cell->first += (int32_t)starts[rank].point;
    if (i == starts[rank].cell)
        job->cells[rank] = *cell;
}
