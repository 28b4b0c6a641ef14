#include "md/domains.h"

#include "mpi/agree.h"

#include <inttypes.h>
#include <string.h>

#define STREAM DC_STREAM_COMPUTE
#define BYTES(count, type) ((count) * (int64_t)sizeof(type))

/* Of the domain with its ghosts. */
static double grown_volume(const dc_md_domains *layout) {
    double volume = 1;
    for (int axis = 0; axis < 3; axis++)
        volume *= layout->box.length[axis] / layout->parts[axis] + 2 * layout->reach;
    return volume;
}

dc_md_domains dc_md_layout(dc_md_box box, double reach, int rank, int ranks) {
    dc_md_domains best = {box, {ranks, 1, 1}, rank, ranks, reach};
    for (int x = ranks; x >= 1; x--)
        for (int y = ranks / x; y >= 1 && ranks % x == 0; y--) {
            const dc_md_domains one = {box, {x, y, ranks / x / y}, rank, ranks, reach};
            if (ranks / x % y == 0 && grown_volume(&one) < 0.999 * grown_volume(&best))
                best = one;
        }
    return best;
}

static double density_of(const dc_md_domains *layout, int64_t total) {
    return (double)total / (layout->box.length[0] * layout->box.length[1] * layout->box.length[2]);
}

static int64_t stride_for(double neighbours) {
    return dc_ceil_div((int64_t)(1.05 * neighbours) + DC_LIST_SLACK + 1, DC_LIST_SLACK) *
           DC_LIST_SLACK;
}

/* For the fullest list in a liquid. */
static int64_t first_stride(const dc_md_domains *layout, int64_t total) {
    const double mean = 4 * M_PI / 3 * pow(layout->reach, 3) * density_of(layout, total);
    return stride_for(mean + sqrt(mean));
}

dc_memory_need dc_md_domain_need(const dc_md_domains *layout, int64_t total) {
    const double own = (double)dc_ceil_div(total, layout->ranks),
                 sites = grown_volume(layout) * density_of(layout, total);
    const double for_atom = (double)(BYTES(2, dc_atom) + BYTES(6, double) + 1 +
                                     BYTES(first_stride(layout, total) + 3, int32_t));
    const double bytes = own * for_atom + sites * (sizeof(dc_site) + 5 * sizeof(int32_t)) +
                         (sites - own) * (sizeof(dc_site) + sizeof(dc_md_image));
    return (dc_memory_need){.device = (int64_t)fmin(0x1p61, 1.125 * bytes)};
}

/* In a thin gas, cells grow until there are about as many as atoms. */
static dc_md_cells cells_of(const dc_md_domains *layout, int64_t total) {
    const double least = fmax(layout->reach, cbrt(0.5 / density_of(layout, total)));
    dc_md_cells cells;
    for (int axis = 2, rest = layout->rank; axis >= 0; rest /= layout->parts[axis--]) {
        cells.low[axis] = dc_domain_edge(layout, axis, rest % layout->parts[axis]);
        cells.high[axis] = dc_domain_edge(layout, axis, rest % layout->parts[axis] + 1);
        const double width = cells.high[axis] - cells.low[axis];
        cells.inner[axis] = (int)fmax(1, fmin(1024, width / least));
        cells.per_length[axis] = cells.inner[axis] / width;
    }
    return cells;
}

dc_status dc_md_domain_create(dc_md_domain *domain, dc_team *team, dc_device *device,
                              dc_md_domains layout, int64_t total, dc_arena *arena) {
    const int64_t ranks = team->size;
    *domain = (dc_md_domain){team, device, layout, cells_of(&layout, total), total};
    domain->lists.stride = first_stride(&layout, total);
    domain->alarms = dc_twin_create(device, sizeof(dc_md_alarms));
    domain->arrived = dc_event_create(device, "ghosts arrived");
    domain->cursors = dc_twin_create(device, BYTES(ranks, int64_t));
    domain->migration = dc_exchange_create(
        team, device, (dc_exchange_spec){DC_EXCHANGE_NAME("atoms"), .for_alltoallv = true});
    int64_t *counts = dc_arena_alloc(arena, 4 * ranks, sizeof *counts, &team->error);
    domain->messages_out = dc_arena_alloc(arena, 2 * ranks, sizeof(dc_message), &team->error);
    DC_TRY(dc_agree_on_device(team, device));
    domain->messages_in = domain->messages_out + ranks;
    domain->moves = (dc_md_traffic){counts, counts + ranks};
    domain->halo = (dc_md_traffic){counts + 2 * ranks, counts + 3 * ranks};
    return DC_OK;
}

static void *room(dc_md_domain *domain, dc_buffer *buffer, int64_t bytes) {
    return dc_buffer_grow(domain->device, buffer, dc_max(1, bytes), 0);
}

void dc_md_domain_load(dc_md_domain *domain, const dc_atoms *atoms) {
    const int64_t bytes = BYTES(domain->count = atoms->own.count, dc_atom);
    dc_copy_staged(domain->device, DC_UPLOAD, room(domain, &domain->atoms, bytes), atoms->atoms,
                   bytes, DC_STAGING_BYTES);
    *(dc_md_alarms *)domain->alarms.host = (dc_md_alarms){.runaway = -1, .overlap = -1};
    dc_twin_send(domain->device, domain->alarms, sizeof(dc_md_alarms));
}

/* Runs a kernel of kernels/md/domain.h to count, and leaves the cursors ready for its second run.
 */
static dc_status plan_traffic(dc_md_domain *domain, const dc_kernel *kernel,
                              const dc_md_route_job *job, dc_md_traffic *traffic) {
    dc_team *team = domain->team;
    const int64_t bytes = BYTES(team->size, int64_t);
    int64_t *cursors = domain->cursors.host;
    dc_clear(domain->device, STREAM, domain->cursors.device, bytes);
    dc_launch(domain->device, STREAM, kernel, job);
    dc_twin_fetch(domain->device, domain->cursors, bytes);
    DC_TRY(dc_agree_on_device(team, domain->device));
    traffic->kept = cursors[team->rank];
    traffic->to_others = cursors[team->rank] = 0;
    for (int rank = 0; rank < team->size; rank++) {
        traffic->sent[rank] = cursors[rank];
        cursors[rank] = traffic->to_others;
        traffic->to_others += traffic->sent[rank];
    }
    cursors[team->rank] = traffic->to_others;
    dc_twin_send(domain->device, domain->cursors, bytes);
    traffic->from_others = dc_team_alltoall(team, traffic->sent, traffic->received);
    return DC_OK;
}

static dc_md_route_job route_job(const dc_md_domain *domain) {
    return (dc_md_route_job){domain->layout, domain->atoms.memory, domain->count,
                             domain->cursors.device, .at_edge = domain->at_edge.memory};
}

/* Gives a copy of each atom to its owner, or to its home. They lie in the spare buffer: those that
 * stay, and then those that have come. */
static dc_status route(dc_md_domain *domain, bool home, const dc_atom **arrived, int64_t *count) {
    dc_md_traffic *moves = &domain->moves;
    dc_md_route_job job = route_job(domain);
    job.total = home ? domain->total : 0;
    DC_TRY(plan_traffic(domain, dc_find_kernel(domain->device, "md_route"), &job, moves));
    job.routed = room(domain, &domain->spare, BYTES(domain->count + moves->from_others, dc_atom));
    DC_TRY(dc_agree_on_device(domain->team, domain->device));
    DC_LAUNCH(domain->device, STREAM, md_route, &job);
    dc_exchange_offer(&domain->migration, STREAM, job.routed, BYTES(moves->to_others, dc_atom));
    *arrived = job.routed + moves->to_others;
    *count = moves->kept + moves->from_others;
    return dc_exchange_alltoallv(
        &domain->migration, STREAM,
        (dc_alltoallv_counts){1, &(int64_t){sizeof(dc_atom)}, moves->sent, moves->received},
        job.routed + domain->count);
}

dc_status dc_md_domain_fetch(dc_md_domain *domain, dc_atoms *atoms) {
    dc_team *team = domain->team;
    const dc_atom *arrived;
    int64_t count;
    DC_TRY(route(domain, true, &arrived, &count));
    dc_atom *all = atoms->atoms;
    bool whole = count == atoms->own.count;
    if (whole)
        dc_copy_from_card(domain->device, all, arrived, BYTES(count, dc_atom));
    DC_TRY(dc_agree_on_device(team, domain->device));
    for (int64_t i = 0; i < count && whole; i++)
        while (whole && all[i].index != atoms->own.first + i) {
            const dc_atom atom = all[i];
            dc_atom *place = &all[atom.index - atoms->own.first];
            whole = place->index != atom.index;
            all[i] = *place;
            *place = atom;
        }
    if (!whole)
        dc_error_set(&team->error, DC_FAILED,
                     "atoms were lost or doubled between the ranks; please report this");
    return dc_team_agree(team);
}

static int list_messages(const int64_t *counts, int ranks, dc_message *messages) {
    int count = 0;
    for (int64_t rank = 0, first = 0; rank < ranks; first += counts[rank++])
        if (counts[rank])
            messages[count++] =
                (dc_message){(int)rank, {BYTES(first, dc_site), BYTES(counts[rank], dc_site)}};
    return count;
}

static dc_status find_ghosts(dc_md_domain *domain) {
    dc_team *team = domain->team;
    dc_md_traffic *halo = &domain->halo;
    dc_md_route_job job = route_job(domain);
    DC_TRY(plan_traffic(domain, dc_find_kernel(domain->device, "md_find_ghosts"), &job, halo));
    domain->ghosts = halo->from_others + halo->kept;
    const int64_t sites = domain->count + domain->ghosts + 1;
    if (sites > DC_MOST_SITES)
        dc_error_set(&team->error, DC_FAILED,
                     "a rank has %" PRId64 " atoms and ghosts, which is too many; use more ranks",
                     sites);
    job.images = room(domain, &domain->images, BYTES(halo->to_others + halo->kept, dc_md_image));
    dc_buffer_grow(domain->device, &domain->sites, BYTES(sites, dc_site),
                   BYTES(domain->count, dc_site));
    const int64_t sent = BYTES(halo->to_others, dc_site),
                  received = BYTES(halo->from_others, dc_site);
    room(domain, &domain->packed, sent);
    const dc_exchange_spec *spec = &domain->exchange.spec;
    if (!domain->builds || sent > spec->sent_bytes || received > spec->received_bytes)
        domain->exchange = dc_exchange_create(
            team, domain->device,
            (dc_exchange_spec){DC_EXCHANGE_NAME("ghosts"), 2 * sent, 2 * received});
    DC_TRY(dc_agree_on_device(team, domain->device));
    DC_LAUNCH(domain->device, STREAM, md_find_ghosts, &job);
    domain->out = (dc_parts){domain->packed.memory, domain->messages_out,
                             list_messages(halo->sent, team->size, domain->messages_out)};
    domain->in = (dc_parts){(dc_site *)domain->sites.memory + domain->count, domain->messages_in,
                            list_messages(halo->received, team->size, domain->messages_in)};
    return DC_OK;
}

void dc_md_ghosts_start(dc_md_domain *domain) {
    const dc_md_traffic *halo = &domain->halo;
    dc_md_pack_job job = {domain->layout.box, domain->sites.memory, domain->images.memory,
                          halo->to_others, domain->packed.memory};
    if (domain->team->size > 1) {
        DC_LAUNCH(domain->device, STREAM, md_pack_ghosts, &job);
        dc_exchange_start(&domain->exchange, STREAM, domain->out, domain->in);
    }
    job.images += halo->to_others;
    job.count = halo->kept;
    job.packed = (dc_site *)domain->in.memory + halo->from_others;
    if (job.count)
        DC_LAUNCH(domain->device, STREAM, md_pack_ghosts, &job);
}

/* The ghosts land by way of another stream, so as not to queue behind the interior's kernel. */
void dc_md_ghosts_finish(dc_md_domain *domain) {
    if (domain->team->size == 1)
        return;
    dc_exchange_finish(&domain->exchange, DC_STREAM_UPLOAD);
    dc_event_record(domain->device, DC_STREAM_UPLOAD, domain->arrived);
    dc_stream_wait(domain->device, STREAM, domain->arrived);
}

static void build_lists(dc_md_domain *domain, dc_md_list_job *job) {
    dc_device *device = domain->device;
    dc_neighbour_lists *lists = &domain->lists;
    const dc_md_alarms *alarms = domain->alarms.host;
    const int64_t sites = domain->count + (job->ghosts = domain->ghosts),
                  in_tiles = dc_ceil_div(domain->count, DC_LIST_TILE) * DC_LIST_TILE;
    job->sites = domain->sites.memory;
    job->cell_of = room(domain, &domain->cell_of, BYTES(sites, int32_t));
    job->binned = room(domain, &domain->binned, BYTES(4 * sites, float));
    lists->counts = room(domain, &domain->counts, BYTES(domain->count, int32_t));
    double widest = 0;
    for (int axis = 0; axis < 3; axis++)
        widest = fmax(widest, job->cells.high[axis] - job->cells.low[axis]);
    job->reach = (float)(domain->layout.reach + 0x1p-21 * (widest + 4 * domain->layout.reach));
    job->alarms = domain->alarms.device;
    DC_LAUNCH(device, STREAM, md_bin, job);
    for (;; lists->stride = stride_for((double)alarms->most_listed)) {
        lists->entries = room(domain, &domain->entries, BYTES(in_tiles * lists->stride, uint32_t));
        job->lists = *lists;
        DC_LAUNCH(device, STREAM, md_list, job);
        dc_twin_fetch(device, domain->alarms, sizeof *alarms);
        if (device->error.status || alarms->most_listed + DC_LIST_SLACK <= lists->stride)
            return;
    }
}

dc_status dc_md_domain_rebuild(dc_md_domain *domain) {
    dc_md_list_job job = {domain->cells};
    DC_TRY(route(domain, false, &job.unsorted, &job.count));
    const int64_t count = domain->count = job.count;
    job.cell_starts =
        room(domain, &domain->cell_starts, BYTES(dc_md_cell_count(&job.cells) + 2, int32_t));
    job.scan_room = room(domain, &domain->scan_room, dc_md_scan_bytes(&job.cells));
    job.cell_of = room(domain, &domain->cell_of, BYTES(count, int32_t));
    job.sites = room(domain, &domain->sites, BYTES(count, dc_site));
    job.atoms = room(domain, &domain->atoms, BYTES(count, dc_atom));
    job.anchors = room(domain, &domain->anchors, BYTES(3 * count, double));
    job.at_edge = room(domain, &domain->at_edge, count);
    room(domain, &domain->forces, BYTES(3 * count, double));
    DC_LAUNCH(domain->device, STREAM, md_sort, &job);
    DC_TRY(find_ghosts(domain));
    dc_md_ghosts_start(domain);
    dc_md_ghosts_finish(domain);
    dc_md_alarms *alarms = domain->alarms.device;
    dc_clear(domain->device, STREAM, &alarms->stale, sizeof alarms->stale);
    build_lists(domain, &job);
    domain->builds++;
    return DC_OK;
}
