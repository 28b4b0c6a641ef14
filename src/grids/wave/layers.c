#include "grids/wave/layers.h"

#include <string.h>

/* Sigma rises as the cube of the depth. Alpha falls evenly from the waves' own angular frequency,
 * which stretches the axis as much as it damps: without that, a wave that grazes the layer, or that
 * dies away towards it, would return. A long face needs a stronger layer for grazing waves, and a
 * thicker one to resolve that strength. These numbers keep their echo below 0.5%, for wavelengths
 * from 12 to 400 cells. */
#define STRENGTH 0.7        /* the greatest sigma dx / c, over the root of the face's length */
#define SHORTEST_FACE 200.0 /* in cells; a shorter one counts as this */
#define LONGEST_THIN_FACE 800.0
#define LENGTH_FOR_MORE 2.5 /* a face that is so many times longer gets MORE_CELLS */
enum { THIN_LAYER = 12, MORE_CELLS = 4 };

/* A slow channel along a face can hold waves for ever, unless they leave at its ends. Their tails
 * would reach through a thin layer, and slowly grow. */
enum { LAYER_BESIDE_CHANNELS = 32 };

/* The least alpha dx / c. It lets a static field in a layer die away. */
#define LEAST_SHIFT 1e-4

/* The speed that a layer suits lies between the least and the greatest, and at most this factor
 * below the greatest. */
#define MOST_MISMATCH 2.5

/* The field's longest side, in cells of an axis. */
static double face_length(const dc_grid *grid, int axis) {
    double longest = 0;
    for (int any = 0; any < DC_AXES; any++)
        longest = fmax(longest, (double)(grid->extent[any] - 1) * grid->spacing[any]);
    return fmax(SHORTEST_FACE, fmin(1e6, longest / grid->spacing[axis]));
}

int64_t dc_default_layer_width(const dc_field_problem *problem) {
    const dc_grid *grid = &problem->grid;
    double longest = LONGEST_THIN_FACE;
    bool has_channels = false;
    for (int axis = 0; axis < DC_AXES; axis++)
        if (grid->face[axis][0] == DC_ABSORBING || grid->face[axis][1] == DC_ABSORBING)
            longest = fmax(longest, face_length(grid, axis));
        else
            has_channels |= grid->extent[axis] > 1 && problem->quantity[DC_MEDIUM].is_field;
    int64_t width = THIN_LAYER;
    for (; longest > LONGEST_THIN_FACE; width += MORE_CELLS)
        longest /= LENGTH_FOR_MORE;
    return has_channels ? dc_max(width, LAYER_BESIDE_CHANNELS) : width;
}

dc_brick dc_layer_brick(const dc_grid *grid, int face) {
    const int axis = face / 2;
    const int64_t width = grid->layer[axis][face % 2];
    dc_brick brick = {{dc_grid_whole(grid, 0), dc_grid_whole(grid, 1), dc_grid_whole(grid, 2)}};
    brick.axis[axis] = (dc_range){face % 2 ? grid->extent[axis] : -width, width};
    return brick;
}

dc_stretch dc_stretch_at(const dc_field_problem *problem, int axis, double place) {
    const dc_grid *grid = &problem->grid;
    const bool high = place > 0;
    const double width = (double)grid->layer[axis][high],
                 depth = (high ? place - (double)(grid->extent[axis] - 1) : -place) - 0.5;
    if (depth <= 0 || width == 0)
        return (dc_stretch){0};
    const double fastest = problem->face_speed[axis][high],
                 slowest = fmin(fastest, problem->quantity[DC_MEDIUM].least_positive);
    const double rate =
        fmax(sqrt(slowest) * sqrt(fastest), fastest / MOST_MISMATCH) / grid->spacing[axis];
    const double share = depth / width,
                 strength = STRENGTH * sqrt(face_length(grid, axis)) * fmin(1, width / THIN_LAYER);
    return (dc_stretch){strength * rate * share * share * share,
                        2 * M_PI * problem->frequency * (1 - share) + LEAST_SHIFT * rate};
}

static dc_brick own_layer(const dc_grid *grid, const dc_storage *storage, int face) {
    const dc_brick own = dc_brick_overlap(dc_layer_brick(grid, face), storage->whole);
    return dc_brick_size(own) ? own : (dc_brick){0};
}

dc_memory_need dc_layers_need(const dc_grid *grid, const dc_storage *storage,
                              dc_precision precision) {
    int64_t all = 0, largest = 0;
    for (int face = 0; face < DC_FACES; face++) {
        const int64_t bytes =
            dc_brick_size(own_layer(grid, storage, face)) * dc_real_bytes(precision);
        all += bytes;
        largest = dc_max(largest, bytes);
    }
    return (dc_memory_need){.host = DC_LAYER_VALUES * (all + largest),
                            .device = DC_LAYER_FILTERS * all + DC_LAYER_VALUES * largest};
}

/* Of one value for each of the layer's cells. */
static int64_t bytes_of(const dc_layers *layers, int face) {
    return dc_brick_size(layers->face[face].own) * dc_real_bytes(layers->part->precision);
}

static int64_t filter_bytes(const dc_layers *layers) {
    return layers->problem->absorbing_width * 2 * DC_LAYER_FILTERS *
           dc_real_bytes(layers->part->precision);
}

void dc_layers_create(dc_layers *layers, const dc_field_problem *problem,
                      const dc_grid_part *part) {
    dc_device *device = part->device;
    *layers = (dc_layers){problem, part};
    int64_t largest = 0;
    for (int face = 0; face < DC_FACES; face++) {
        dc_layer *layer = &layers->face[face];
        layer->own = own_layer(&problem->grid, &part->storage, face);
        const int64_t bytes = bytes_of(layers, face);
        if (!bytes)
            continue;
        layer->memory = dc_device_zeros(device, DC_LAYER_FILTERS * bytes);
        layer->filters = dc_device_zeros(device, filter_bytes(layers));
        layer->host = dc_arena_alloc(&device->arena, DC_LAYER_VALUES, bytes, &device->error);
        largest = dc_max(largest, bytes);
    }
    if (!largest)
        return;
    layers->packed = dc_device_alloc(device, DC_DEVICE_MEMORY, DC_LAYER_VALUES * largest);
    layers->pinned = dc_device_alloc(device, DC_PINNED_MEMORY, DC_LAYER_VALUES * largest);
}

/* The filters follow the trapezoidal rule, which leaves the stable step as it is. Those of the
 * fixed cells do nothing. */
static void tabulate_filters(const dc_layers *layers, int face, void *table) {
    const dc_field_problem *problem = layers->problem;
    const int axis = face / 2;
    const dc_range cells = layers->face[face].own.axis[axis];
    for (int64_t filter = 0; filter < DC_LAYER_FILTERS; filter++)
        for (int64_t i = 0; i < cells.count; i++) {
            const dc_stretch stretch =
                dc_stretch_at(problem, axis, (double)(cells.first + i) + (double)(filter - 1) / 2);
            const double half = (stretch.sigma + stretch.alpha) * problem->dt / 2;
            const bool moves =
                dc_range_holds(dc_grid_active(&problem->grid, axis), cells.first + i);
            dc_real_set(table, problem->precision, 2 * filter * cells.count + i,
                        moves ? stretch.sigma * problem->dt / 2 / (1 + half) : 0);
            dc_real_set(table, problem->precision, (2 * filter + 1) * cells.count + i,
                        moves ? (1 - half) / (1 + half) : 0);
        }
}

void dc_layers_tune(dc_layers *layers) {
    dc_device *device = layers->part->device;
    for (int face = 0; face < DC_FACES; face++) {
        void *table = bytes_of(layers, face)
                          ? dc_device_alloc(device, DC_PINNED_MEMORY, filter_bytes(layers))
                          : NULL;
        if (!table)
            continue;
        tabulate_filters(layers, face, table);
        dc_upload(device, DC_STREAM_COMPUTE, layers->face[face].filters, table,
                  filter_bytes(layers));
    }
}

/* Runs on the cells of a face's layer that lie in the job's region. */
static void launch(const dc_layers *layers, int face, dc_wave_operation operation,
                   dc_wave_job wave) {
    const dc_layer *layer = &layers->face[face];
    const int axis = face / 2;
    dc_wave_edge_job job = {wave,
                            operation,
                            axis,
                            .layer = dc_storage_brick(&layers->part->storage, layer->own),
                            .memory = layer->memory,
                            .filters = layer->filters,
                            .packed = layers->packed};
    job.wave.region = dc_brick_overlap(wave.region, job.layer);
    job.edge = face % 2 ? job.layer.axis[axis].first - 1 : dc_range_end(job.layer.axis[axis]);
    /* A second difference of any order is the difference of two fluxes with these weights. */
    for (int j = 0; j < wave.reach; j++)
        for (int further = j; further < wave.reach; further++)
            job.flux_weight[j] += wave.weight[axis][further];
    if (dc_brick_size(job.wave.region))
        DC_LAUNCH(layers->part->device, DC_STREAM_COMPUTE, wave_edge, &job);
}

void dc_layers_extend(const dc_layers *layers, dc_wave_job job) {
    job.region = dc_brick_of(job.extent);
    for (int face = 0; face < DC_FACES; face++)
        launch(layers, face, DC_WAVE_EXTEND, job);
}

/* Along its own axis a layer is taken with its fixed cell, which keeps its rows whole vectors. */
void dc_layers_absorb(const dc_layers *layers, dc_wave_job job) {
    const dc_brick region = job.region;
    for (int face = 0; face < DC_FACES; face++) {
        job.region = dc_brick_overlap(region, job.active);
        job.region.axis[face / 2] = region.axis[face / 2];
        launch(layers, face, DC_WAVE_ABSORB, job);
    }
}

void dc_layers_copy(dc_layers *layers, dc_wave_job job, dc_direction direction) {
    dc_device *device = layers->part->device;
    job.region = dc_brick_of(job.extent);
    for (int face = 0; face < DC_FACES && !device->error.status; face++) {
        const int64_t bytes = DC_LAYER_VALUES * bytes_of(layers, face);
        if (bytes && direction == DC_UPLOAD) {
            memcpy(layers->pinned, layers->face[face].host, (size_t)bytes);
            dc_upload(device, DC_STREAM_COMPUTE, layers->packed, layers->pinned, bytes);
            launch(layers, face, DC_WAVE_UNPACK, job);
            dc_device_drain(device);
        } else if (bytes) {
            launch(layers, face, DC_WAVE_PACK, job);
            dc_download(device, DC_STREAM_COMPUTE, layers->pinned, layers->packed, bytes);
            dc_device_drain(device);
            memcpy(layers->face[face].host, layers->pinned, (size_t)bytes);
        }
    }
}
