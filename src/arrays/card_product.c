#include "arrays/card_product.h"

#include "kernels/arrays/arrays.h"
#include "mpi/agree.h"

#include <inttypes.h>

/* One panel goes out and two come in. The exchange may keep as many again. */
enum { SLOTS = 2, PANELS = 2 * (1 + SLOTS), REAL = sizeof(double) };

#define PANEL_BYTES (64 * DC_MIB)

/* cuBLAS counts in an int. */
#define MOST_ROWS (INT64_C(1) << 30)

typedef struct {
    const dc_card_product *product;
    dc_team *team;
    dc_device *device;
    bool has_begun; /* C holds a part of its sum */
    int64_t panel_rows;
    dc_exchange exchange;
    double *going, *coming[SLOTS];
    dc_event *arrived, *used[SLOTS];
} multiplication;

static void add_product(multiplication *at, dc_range inner, const double *panel) {
    const dc_card_product *product = at->product;
    for (int64_t top = 0; inner.count && top < product->rows; top += MOST_ROWS)
        DC_LAUNCH(at->device, DC_STREAM_COMPUTE, array_multiply,
                  &(dc_array_job){DC_DOUBLE, dc_min(MOST_ROWS, product->rows - top),
                                  product->columns, product->a + top * product->inner + inner.first,
                                  panel, product->c + top * product->columns, .depth = inner.count,
                                  .accumulate = at->has_begun, .a_stride = product->inner});
    at->has_begun |= inner.count > 0;
}

/* A rank's panel that starts so many rows into its part of B. */
static dc_range panel_of(const multiplication *at, int rank, int64_t done) {
    const dc_range own = at->product->b_rows[rank];
    return dc_range_overlap(own, (dc_range){own.first + done, at->panel_rows});
}

/* The rank's own panel is multiplied while the first of the others travels. */
static void pass_panels(multiplication *at, int64_t done) {
    dc_device *device = at->device;
    const int rank = at->team->rank, ranks = at->team->size;
    const int64_t row_bytes = at->product->columns * REAL;
    const dc_range own = panel_of(at, rank, done);
    const double *own_values = own.count ? at->product->b + done * at->product->columns : NULL;
    for (int slot = 0; slot < SLOTS; slot++)
        dc_stream_wait(device, DC_STREAM_UPLOAD, at->used[slot]);
    dc_copy_on_device(device, DC_STREAM_UPLOAD, at->going, own_values, own.count * row_bytes);
    dc_exchange_offer(&at->exchange, DC_STREAM_UPLOAD, at->going, own.count * row_bytes);
    add_product(at, own, own_values);
    for (int shift = 1; shift < ranks; shift++) {
        const int from = (rank + shift) % ranks, slot = shift % SLOTS;
        const dc_range inner = panel_of(at, from, done);
        dc_stream_wait(device, DC_STREAM_UPLOAD, at->used[slot]);
        dc_exchange_sendrecv(
            &at->exchange, DC_STREAM_UPLOAD,
            (dc_message){(rank + ranks - shift) % ranks, {0, own.count * row_bytes}},
            (dc_message){from, {0, inner.count * row_bytes}}, at->coming[slot]);
        dc_event_record(device, DC_STREAM_UPLOAD, at->arrived);
        dc_stream_wait(device, DC_STREAM_COMPUTE, at->arrived);
        add_product(at, inner, at->coming[slot]);
        dc_event_record(device, DC_STREAM_COMPUTE, at->used[slot]);
    }
}

static dc_status multiply_together(multiplication *at, dc_memory_need room) {
    dc_team *team = at->team;
    dc_device *device = at->device;
    const int64_t row_bytes = at->product->columns * REAL,
                  fitting = dc_min(room.host, room.device) / PANELS / row_bytes,
                  most = dc_team_allreduce_integer(team, DC_MAX,
                                                   at->product->b_rows[team->rank].count);
    at->panel_rows = dc_team_allreduce_integer(
        team, DC_MIN, dc_min(dc_min(most, fitting), dc_ceil_div(PANEL_BYTES, row_bytes)));
    if (at->panel_rows < 1)
        return dc_refuse(&team->error,
                         "the product's smallest panels do not fit; allow more memory");
    const int64_t bytes = at->panel_rows * row_bytes;
    at->exchange =
        dc_exchange_create(team, device, (dc_exchange_spec){DC_EXCHANGE_NAME("b"), bytes, bytes});
    at->going = dc_device_alloc(device, DC_DEVICE_MEMORY, bytes);
    at->arrived = dc_event_create(device, "b arrived");
    for (int slot = 0; slot < SLOTS; slot++) {
        at->coming[slot] = dc_device_alloc(device, DC_DEVICE_MEMORY, bytes);
        at->used[slot] = dc_event_create(device, "b used");
    }
    DC_TRY(dc_agree_on_device(team, device));
    for (int64_t done = 0; done < most; done += at->panel_rows)
        pass_panels(at, done);
    return DC_OK;
}

dc_status dc_card_product_run(dc_team *team, dc_device *device, const dc_card_product *product,
                              dc_memory_need room) {
    multiplication at = {product, team, device};
    if (dc_max(product->inner, product->columns) > INT32_MAX)
        return dc_refuse(&team->error, "a matrix on a GPU may have %" PRId32 " columns at most",
                         INT32_MAX);
    if (!product->inner || !product->columns)
        dc_clear(device, DC_STREAM_COMPUTE, product->c, product->rows * product->columns * REAL);
    else if (team->size == 1)
        add_product(&at, product->b_rows[0], product->b);
    else
        DC_TRY(multiply_together(&at, room));
    return dc_agree_on_device(team, device);
}
