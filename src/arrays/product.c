#include "arrays/product.h"

#include "host/arrays/arrays.h"
#include "mpi/exchange.h"

typedef struct {
    dc_team *team;
    const dc_product *product;
    const dc_product_plan *plan;
    const dc_array_sink *sink;
    int place[DC_PRODUCT_AXES]; /* in the grid */
    int64_t width;
    void *strips[2], *kept_b; /* on the device */
    void *received;           /* a slice of another rank's piece of C */
    bool on_cards;            /* the slices of panels travel from card to card */
    dc_exchange exchange;
    dc_message *messages;
} multiplication;

/* What one tile of the pipeline uploads and downloads. Any of its rectangles may be empty. */
typedef struct {
    int64_t strip, panel; /* strips are numbered across all blocks */
    dc_rectangle a, b, c; /* `c` is the whole strip */
    bool loads_b;
    dc_rectangle piece; /* of the strip before */
    int64_t piece_offset;
} step;

static dc_range range_at(const multiplication *work, dc_product_axis axis, int64_t index) {
    const dc_product_plan *plan = work->plan;
    const dc_range own = axis == DC_ROWS && work->product->b_rows
                             ? (dc_range){0, dc_view_rows(work->product->a)}
                             : dc_split(plan->size[axis], plan->grid[axis], work->place[axis]);
    const int64_t even = plan->steps[axis] - (plan->splits_last_strip && axis == DC_ROWS);
    const dc_range range = dc_split_range(own, even, dc_min(index, even - 1));
    if (even == plan->steps[axis] || index < even - 1)
        return range;
    const int64_t tail = range.count / 4;
    return index < even ? (dc_range){range.first, range.count - tail}
                        : (dc_range){dc_range_end(range) - tail, tail};
}

static dc_rectangle strip_rectangle(const multiplication *work, int64_t strip) {
    const int64_t *steps = work->plan->steps;
    if (strip < 0 || strip >= steps[DC_ROWS] * steps[DC_COLUMNS])
        return (dc_rectangle){{0, 0}, {0, 0}};
    return (dc_rectangle){range_at(work, DC_ROWS, strip % steps[DC_ROWS]),
                          range_at(work, DC_COLUMNS, strip / steps[DC_ROWS])};
}

static step step_at(const multiplication *work, int64_t index) {
    const dc_product_plan *plan = work->plan;
    step step = {.strip = index / plan->steps[DC_DEPTH], .panel = index % plan->steps[DC_DEPTH]};
    dc_range depth = range_at(work, DC_DEPTH, step.panel);
    step.c = strip_rectangle(work, step.strip);
    step.a = (dc_rectangle){step.c.rows, depth};
    step.b = (dc_rectangle){depth, step.c.columns};
    step.loads_b = !plan->keeps_b || step.strip % plan->steps[DC_ROWS] == 0;
    dc_rectangle before = strip_rectangle(work, step.strip - 1);
    step.piece = dc_rectangle_portion(before, (dc_portion){step.panel, plan->steps[DC_DEPTH]});
    step.piece_offset =
        (step.piece.rows.first - before.rows.first) * before.columns.count * work->width;
    return step;
}

/* The ranks that differ from this one only along `axis` split a rectangle by rows: evenly,
 * unless it is a panel of a B whose rows they hold already. */
typedef struct {
    dc_rectangle rectangle;
    char *values;
    int64_t bytes;
    int rank;
} slice;

static slice slice_of(const multiplication *work, dc_product_axis axis, int shift,
                      dc_rectangle rectangle, void *buffer) {
    const int *grid = work->plan->grid;
    int place[DC_PRODUCT_AXES] = {work->place[0], work->place[1], work->place[2]};
    place[axis] = (place[axis] + shift + grid[axis]) % grid[axis];
    slice slice = {
        .rectangle = dc_rectangle_portion(rectangle, (dc_portion){place[axis], grid[axis]}),
        .rank = (place[DC_ROWS] * grid[DC_COLUMNS] + place[DC_COLUMNS]) * grid[DC_DEPTH] +
                place[DC_DEPTH]};
    if (axis == DC_ROWS && work->product->b_rows)
        slice.rectangle.rows = dc_range_overlap(rectangle.rows, work->product->b_rows[slice.rank]);
    slice.values = (char *)buffer + (slice.rectangle.rows.first - rectangle.rows.first) *
                                        rectangle.columns.count * work->width;
    slice.bytes = dc_rectangle_size(slice.rectangle) * work->width;
    return slice;
}

static dc_tile_sizes sizes(void *argument, int64_t index) {
    const multiplication *work = argument;
    step step = step_at(work, index);
    return (dc_tile_sizes){{dc_rectangle_size(step.a) * work->width,
                            step.loads_b ? dc_rectangle_size(step.b) * work->width : 0,
                            dc_rectangle_size(step.piece) * work->width}};
}

static void load(void *argument, const dc_slot *slot, dc_portion portion, dc_error *error) {
    const multiplication *work = argument;
    const dc_product *product = work->product;
    step step = step_at(work, slot->index);
    slice a = slice_of(work, DC_COLUMNS, 0, step.a, slot->buffer[DC_IN_A]);
    slice b = slice_of(work, DC_ROWS, 0, step.b, slot->buffer[DC_IN_B]);
    dc_load_portion(product->a, a.rectangle, portion, a.values, product->precision,
                    DC_MISSING_REFUSED, error);
    if (product->b_rows)
        b.rectangle.rows.first -= product->b_rows[b.rank].first;
    if (step.loads_b)
        dc_load_portion(product->b, b.rectangle, portion, b.values, product->precision,
                        DC_MISSING_REFUSED, error);
}

static void allgather_panel(const multiplication *work, dc_product_axis axis,
                            dc_rectangle rectangle, void *buffer) {
    slice own = slice_of(work, axis, 0, rectangle, buffer);
    for (int shift = 1; shift < work->plan->grid[axis]; shift++) {
        slice other = slice_of(work, axis, -shift, rectangle, buffer);
        dc_team_sendrecv(work->team, slice_of(work, axis, shift, rectangle, buffer).rank,
                         own.values, own.bytes, other.rank, other.values, other.bytes);
    }
}

static void share_panels(void *argument, const dc_slot *slot) {
    const multiplication *work = argument;
    if (work->on_cards)
        return;
    step step = step_at(work, slot->index);
    allgather_panel(work, DC_COLUMNS, step.a, slot->buffer[DC_IN_A]);
    if (step.loads_b && !work->product->b_rows)
        allgather_panel(work, DC_ROWS, step.b, slot->buffer[DC_IN_B]);
    for (int rank = 0; step.loads_b && work->product->b_rows && rank < work->team->size; rank++) {
        slice held =
            slice_of(work, DC_ROWS, rank - work->team->rank, step.b, slot->buffer[DC_IN_B]);
        dc_team_broadcast(work->team, rank, held.values, held.bytes);
    }
}

/* Each rank uploads only its own slice. */
static void gather_on_cards(multiplication *work, dc_product_axis axis, dc_rectangle rectangle,
                            char *host, char *panel) {
    const slice own = slice_of(work, axis, 0, rectangle, panel);
    const int others = work->plan->grid[axis] - 1;
    dc_message *out = work->messages, *in = out + others;
    dc_upload(work->exchange.device, DC_STREAM_UPLOAD, own.values, host + (own.values - panel),
              own.bytes);
    for (int i = 0; i < others; i++) {
        const slice other = slice_of(work, axis, i + 1, rectangle, panel);
        out[i] = (dc_message){other.rank, {own.values - panel, own.bytes}};
        in[i] = (dc_message){other.rank, {other.values - panel, other.bytes}};
    }
    dc_exchange_start(&work->exchange, DC_STREAM_UPLOAD, (dc_parts){panel, out, others},
                      (dc_parts){panel, in, others});
    dc_exchange_finish(&work->exchange, DC_STREAM_UPLOAD);
}

static void upload_panels(void *argument, const dc_slot *host, const dc_slot *slot) {
    multiplication *work = argument;
    step step = step_at(work, slot->index);
    gather_on_cards(work, DC_COLUMNS, step.a, host->buffer[DC_IN_A], slot->buffer[DC_IN_A]);
    if (step.loads_b)
        gather_on_cards(work, DC_ROWS, step.b, host->buffer[DC_IN_B], slot->buffer[DC_IN_B]);
}

static void copy_rectangle(const multiplication *work, dc_device *device, dc_rectangle rectangle,
                           void *to, const void *from) {
    dc_array_job job = {work->product->precision, rectangle.rows.count, rectangle.columns.count,
                        .a = from, .out = to};
    if (dc_rectangle_size(rectangle))
        DC_LAUNCH(device, DC_STREAM_COMPUTE, array_copy, &job);
}

static void compute(void *argument, dc_device *device, const dc_slot *slot) {
    const multiplication *work = argument;
    const int64_t *tile = work->plan->tile;
    step step = step_at(work, slot->index);
    copy_rectangle(work, device, step.piece, slot->buffer[DC_OUT],
                   (char *)work->strips[(step.strip + 1) % 2] + step.piece_offset);
    void *b = slot->buffer[DC_IN_B];
    if (work->plan->keeps_b) {
        b = (char *)work->kept_b + step.panel * tile[DC_DEPTH] * tile[DC_COLUMNS] * work->width;
        if (step.loads_b)
            copy_rectangle(work, device, step.b, b, slot->buffer[DC_IN_B]);
    }
    dc_array_job job = {.precision = work->product->precision,
                        .rows = step.c.rows.count,
                        .columns = step.c.columns.count,
                        .depth = step.a.columns.count,
                        .a = slot->buffer[DC_IN_A],
                        .b = b,
                        .out = work->strips[step.strip % 2],
                        .accumulate = step.panel > 0};
    if (dc_rectangle_size(step.c) && job.depth)
        DC_LAUNCH(device, DC_STREAM_COMPUTE, array_multiply, &job);
    else if (!job.accumulate)
        dc_clear(device, DC_STREAM_COMPUTE, job.out, dc_rectangle_size(step.c) * work->width);
}

static void reduce_scatter(void *argument, const dc_slot *slot) {
    const multiplication *work = argument;
    const dc_rectangle piece = step_at(work, slot->index).piece;
    slice own = slice_of(work, DC_DEPTH, 0, piece, slot->buffer[DC_OUT]);
    dc_array_job job = {work->product->precision,    own.rectangle.rows.count,
                        own.rectangle.columns.count, .a = own.values,
                        .b = work->received,         .out = own.values};
    for (int shift = 1; shift < work->plan->grid[DC_DEPTH]; shift++) {
        slice other = slice_of(work, DC_DEPTH, shift, piece, slot->buffer[DC_OUT]);
        dc_team_sendrecv(work->team, other.rank, other.values, other.bytes,
                         slice_of(work, DC_DEPTH, -shift, piece, slot->buffer[DC_OUT]).rank,
                         work->received, own.bytes);
        dc_host_add(DC_ISA_PORTABLE, &job);
    }
}

static void store(void *argument, const dc_slot *slot, dc_portion portion, dc_error *error) {
    const multiplication *work = argument;
    slice own = slice_of(work, DC_DEPTH, 0, step_at(work, slot->index).piece, slot->buffer[DC_OUT]);
    dc_store_portion(work->sink, own.rectangle, portion, own.values, error);
}

dc_status dc_product_run(dc_team *team, dc_device *device, const dc_product *product,
                         const dc_product_plan *plan, const dc_array_sink *sink,
                         dc_pipeline_tally *tally) {
    const int *grid = plan->grid;
    const int64_t *tile = plan->tile, width = dc_real_bytes(product->precision),
                  row = tile[DC_COLUMNS] * width;
    multiplication work = {team,
                           product,
                           plan,
                           sink,
                           .width = width,
                           .place = {team->rank / grid[DC_DEPTH] / grid[DC_COLUMNS],
                                     team->rank / grid[DC_DEPTH] % grid[DC_COLUMNS],
                                     team->rank % grid[DC_DEPTH]}};
    dc_device_mark mark = dc_device_now(device);
    DC_SCOPED_ARENA(arena);
    for (int i = 0; i < DC_COUNT(work.strips); i++)
        work.strips[i] = dc_device_alloc(device, DC_DEVICE_MEMORY, tile[DC_ROWS] * row);
    if (plan->keeps_b)
        work.kept_b =
            dc_device_alloc(device, DC_DEVICE_MEMORY, plan->steps[DC_DEPTH] * tile[DC_DEPTH] * row);
    work.received =
        dc_arena_alloc(&arena, grid[DC_DEPTH] > 1 ? plan->piece_rows : 0, row, &team->error);
    work.on_cards = !product->b_rows && dc_routes_avoid_mpi(device);
    if (work.on_cards) {
        work.exchange =
            dc_exchange_create(team, device, (dc_exchange_spec){DC_EXCHANGE_NAME("panel")});
        work.messages = dc_arena_alloc(&arena, team->size, sizeof(dc_message[2]), &team->error);
    }
    const dc_tile_work tiles = {&work,
                                dc_product_tiles(plan),
                                sizes,
                                load,
                                store,
                                compute,
                                share_panels,
                                reduce_scatter,
                                .upload = work.on_cards ? upload_panels : NULL};
    dc_pipeline_run(team, device, &plan->pipeline, &tiles, tally);
    dc_device_release(device, mark);
    return team->error.status;
}
