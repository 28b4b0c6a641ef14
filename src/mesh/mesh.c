#include "mesh/mesh.h"

#include "io/modules.h"
#include "mpi/agree.h"

/* A chunk this large fills a card. Smaller meshes are cut up too, so that a rank with a small part
 * does not transform much that is empty. */
#define LARGEST_CHUNK (32 * DC_MIB)
#define SMALLEST_CHUNK (2 * DC_MIB)
enum { USUAL_CHUNKS = 8 };

static const void *load_fft(dc_error *error) {
    return dc_load_format((dc_format_module){"fft", "libkissfft-dev"}, "the mesh",
                          "Fourier transformed", error);
}

dc_status dc_mesh_check_library(dc_team *team) {
    load_fft(&team->error);
    return dc_team_agree(team);
}

/* No holder has fewer planes than a margin, so a margin belongs to the next one alone. */
dc_mesh_layout dc_mesh_layout_of(const dc_mesh_spec *spec, int ranks, int rank) {
    const int64_t *size = spec->size;
    const int holders = (int)dc_max(1, dc_min(ranks, size[0] / dc_max(1, spec->order - 1)));
    return (dc_mesh_layout){.precision = spec->precision,
                            .size = {size[0], size[1], size[2]},
                            .depth = size[2] / 2 + 1,
                            .rank = rank,
                            .ranks = ranks,
                            .holders = holders,
                            .x = rank < holders ? dc_split(size[0], holders, rank)
                                                : (dc_range){size[0], 0},
                            .y = dc_split(size[1], ranks, rank)};
}

static int64_t pair_bytes(const dc_mesh_layout *layout) {
    return 2 * dc_real_bytes(layout->precision);
}

typedef struct {
    int64_t chunk_planes, chunk_columns;
    int64_t cells, transit, scratch, message; /* in bytes */
} sizes;

static sizes sizes_of(const dc_mesh_layout *layout, int order) {
    const int64_t *size = layout->size, real = dc_real_bytes(layout->precision);
    const int64_t plane = dc_plane_reals(layout), whole = size[0] * plane * real;
    const int64_t margin = dc_margin_planes(layout, order) * plane * (int64_t)sizeof(int64_t);
    const int64_t values = layout->x.count * plane * real;
    const int64_t modes = dc_mesh_modes(layout) * pair_bytes(layout);
    int64_t chunks = 1;
    while (whole / chunks > (chunks < USUAL_CHUNKS ? 2 * SMALLEST_CHUNK : LARGEST_CHUNK + DC_MIB))
        chunks *= 2;
    sizes sizes = {dc_ceil_div(size[0], chunks), dc_ceil_div(size[1] * layout->depth, chunks)};
    sizes.cells = dc_max(modes, order ? values / real * (int64_t)sizeof(int64_t) + margin : values);
    sizes.transit = layout->ranks > 1 ? dc_max(values, margin) : 0;
    sizes.message = layout->ranks > 1 ? dc_max(sizes.transit, modes) : 0;
    sizes.scratch = dc_max(sizes.chunk_planes * plane, sizes.chunk_columns * 2 * size[0]) * real;
    return sizes;
}

/* Each of cuFFT's three plans may take as much as the scratch array. */
dc_memory_need dc_mesh_need(const dc_mesh_spec *spec, int ranks) {
    const dc_mesh_layout layout = dc_mesh_layout_of(spec, ranks, 0);
    const sizes sizes = sizes_of(&layout, spec->order);
    return (dc_memory_need){2 * sizes.message, sizes.cells + sizes.transit + 4 * sizes.scratch};
}

enum { OF_TRANSIT, OF_MODES };

static void list_messages(dc_mesh *mesh, const dc_mesh_spec *spec) {
    const dc_mesh_layout *own = &mesh->layout;
    int64_t ends[2] = {0, 0};
    for (int rank = 0; rank < own->ranks; rank++) {
        const dc_mesh_layout its = dc_mesh_layout_of(spec, own->ranks, rank);
        const int64_t rows[] = {own->x.count * its.y.count, its.x.count * own->y.count};
        for (int side = 0; side < 2 && rank != own->rank; side++) {
            const dc_range bytes = {ends[side], rows[side] * own->depth * pair_bytes(own)};
            ends[side] += bytes.count;
            if (bytes.count)
                mesh->messages[side][mesh->message_counts[side]++] = (dc_message){rank, bytes};
        }
    }
}

dc_status dc_mesh_create(dc_team *team, dc_device *device, const dc_mesh_spec *spec,
                         dc_mesh *mesh) {
    *mesh = (dc_mesh){team, device, dc_mesh_layout_of(spec, team->size, team->rank), spec->order};
    const sizes sizes = sizes_of(&mesh->layout, spec->order);
    const void *host_fft = load_fft(dc_is_cpu(device) ? &team->error : &(dc_error){0});
    for (int side = 0; side < 2; side++)
        mesh->messages[side] =
            dc_arena_alloc(&mesh->arena, team->size, sizeof(dc_message), &team->error);
    DC_TRY(dc_team_agree(team));
    list_messages(mesh, spec);
    mesh->cells = mesh->transit = dc_device_alloc(device, DC_DEVICE_MEMORY, sizes.cells);
    if (team->size > 1) {
        mesh->transit = dc_device_alloc(device, DC_DEVICE_MEMORY, sizes.transit);
        mesh->exchange = dc_exchange_create(
            team, device,
            (dc_exchange_spec){DC_EXCHANGE_NAME("mesh"), sizes.message, sizes.message});
    }
    mesh->transform =
        (dc_transform_job){.layout = mesh->layout,
                           .chunk_planes = sizes.chunk_planes,
                           .chunk_columns = sizes.chunk_columns,
                           .scratch = dc_device_alloc(device, DC_DEVICE_MEMORY, sizes.scratch),
                           .host_fft = host_fft,
                           .plans = &mesh->plans};
    DC_LAUNCH(device, DC_STREAM_COMPUTE, mesh_fft, &mesh->transform);
    return dc_agree_on_device(team, device);
}

void dc_mesh_free(dc_mesh *mesh) {
    if (mesh->plans.release) {
        dc_device_drain(mesh->device);
        mesh->plans.release(&mesh->plans);
    }
    dc_arena_free(&mesh->arena);
    *mesh = (dc_mesh){0};
}

/* On one rank the chunks go back into the array that they came from. They never overtake what is
 * still to be loaded, since no form is larger than the one before it. */
static void transform_chunks(dc_mesh *mesh, dc_mesh_form from, dc_mesh_form to, bool inverse) {
    dc_transform_job job = mesh->transform;
    const bool columns = from == DC_MESH_MODES;
    const int64_t count = columns ? dc_mode_columns(&mesh->layout) : mesh->layout.x.count;
    const int64_t step = columns ? job.chunk_columns : job.chunk_planes;
    job.inverse = inverse;
    for (int64_t first = 0; first < count; first += step) {
        job.chunk = (dc_range){first, dc_min(step, count - first)};
        job.form = from;
        job.memory = from == DC_MESH_TRANSIT ? mesh->transit : mesh->cells;
        DC_LAUNCH(mesh->device, DC_STREAM_COMPUTE, mesh_load, &job);
        DC_LAUNCH(mesh->device, DC_STREAM_COMPUTE, mesh_fft, &job);
        job.form = to;
        job.memory = to == DC_MESH_TRANSIT ? mesh->transit : mesh->cells;
        DC_LAUNCH(mesh->device, DC_STREAM_COMPUTE, mesh_store, &job);
    }
}

static void transpose(dc_mesh *mesh, int from) {
    const dc_mesh_layout *layout = &mesh->layout;
    if (layout->ranks == 1)
        return;
    const int to = !from;
    const int64_t row = layout->depth * pair_bytes(layout);
    const int64_t kept = layout->x.count * layout->y.count * row;
    char *memory[] = {mesh->transit, mesh->cells};
    const int64_t ends[] = {layout->x.count * layout->size[1] * row,
                            layout->size[0] * layout->y.count * row};
    dc_exchange_start(&mesh->exchange, DC_STREAM_COMPUTE,
                      (dc_parts){memory[from], mesh->messages[from], mesh->message_counts[from]},
                      (dc_parts){memory[to], mesh->messages[to], mesh->message_counts[to]});
    dc_copy_on_device(mesh->device, DC_STREAM_COMPUTE, memory[to] + ends[to] - kept,
                      memory[from] + ends[from] - kept, kept);
    dc_exchange_finish(&mesh->exchange, DC_STREAM_COMPUTE);
}

void dc_mesh_forward(dc_mesh *mesh, dc_mesh_form from) {
    transform_chunks(mesh, from, DC_MESH_TRANSIT, false);
    transpose(mesh, OF_TRANSIT);
    transform_chunks(mesh, DC_MESH_MODES, DC_MESH_MODES, false);
}

void dc_mesh_backward(dc_mesh *mesh) {
    transform_chunks(mesh, DC_MESH_MODES, DC_MESH_MODES, true);
    transpose(mesh, OF_MODES);
    transform_chunks(mesh, DC_MESH_TRANSIT, DC_MESH_VALUES, true);
}
