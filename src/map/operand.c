#include "map/operand.h"

#include "base/missing.h"

dc_rectangle dc_box_rectangle(const dc_box *box, const dc_shape *shape) {
    dc_rectangle rectangle = {shape->dimensions ? box->along[0] : (dc_range){0, 1}, {0, 1}};
    for (int axis = 1; axis < shape->dimensions; axis++) {
        rectangle.columns.first =
            rectangle.columns.first * shape->extent[axis] + box->along[axis].first;
        rectangle.columns.count *= box->along[axis].count;
    }
    return rectangle;
}

bool dc_is_aligned(const dc_operand *operand, const dc_shape *result) {
    bool aligned = operand->array && dc_same_shape(&operand->shape, result);
    for (int axis = 0; axis < result->dimensions; axis++)
        aligned &= !operand->offset[axis];
    return aligned;
}

/* An operand along one axis of the result. An axis that it lacks has the extent 1. */
typedef struct {
    int64_t extent, offset;
    dc_beyond beyond;
} source_axis;

enum { OUTSIDE = -1 };

static int64_t modulo(int64_t index, int64_t period) {
    return (index % period + period) % period;
}

static int64_t source_index(source_axis axis, int64_t index) {
    const int64_t shifted = (axis.extent > 1 ? index : 0) + axis.offset;
    if (shifted >= 0 && shifted < axis.extent)
        return shifted;
    const int64_t folded = modulo(shifted, 2 * dc_max(1, axis.extent));
    return axis.beyond == DC_BEYOND_MIRRORED   ? dc_min(folded, 2 * axis.extent - 1 - folded)
           : axis.beyond == DC_BEYOND_PERIODIC ? folded % axis.extent
           : axis.beyond == DC_BEYOND_NEAREST  ? (shifted < 0 ? 0 : axis.extent - 1)
                                               : OUTSIDE;
}

/* The part of a range whose neighbours lie inside the operand. */
static dc_range interior_of(source_axis axis, dc_range range) {
    const dc_range inside = dc_range_overlap(range, (dc_range){-axis.offset, axis.extent});
    return axis.extent > 1 && inside.count ? inside : (dc_range){dc_range_end(range), 0};
}

/* The least range that holds the sources of a range; it is empty if all lie outside. */
static dc_range span_of(source_axis axis, dc_range range) {
    const dc_range interior = interior_of(axis, range);
    int64_t least = INT64_MAX, most = OUTSIDE;
    for (int64_t at = range.first; at < range.first + (axis.extent > 1 ? range.count : 1); at++) {
        const int64_t index = source_index(axis, at);
        least = index == OUTSIDE ? least : dc_min(least, index);
        most = dc_max(most, index);
        if (at == interior.first && interior.count > 2)
            at += interior.count - 2;
    }
    return most == OUTSIDE ? (dc_range){0, 0} : (dc_range){least, most - least + 1};
}

typedef struct {
    const dc_operand *operand;
    const dc_shape *result;
    source_axis axes[DC_MOST_DIMENSIONS];
    const dc_box *box;
    double *to, *scratch;
    dc_error *error;
} reading;

static void copy_line(source_axis axis, dc_range line, const double *from, int64_t first,
                      double *to) {
    const double fill = axis.beyond == DC_BEYOND_ZERO ? 0 : dc_missing();
    const dc_range interior = interior_of(axis, line);
    for (int64_t at = line.first; at < dc_range_end(line); at++) {
        if (from && at == interior.first) {
            memcpy(to + (at - line.first), from + (at + axis.offset - first),
                   (size_t)interior.count * sizeof *to);
            at += interior.count - 1;
            continue;
        }
        const int64_t index = from ? source_index(axis, at) : OUTSIDE;
        to[at - line.first] = index == OUTSIDE ? fill : from[index - first];
    }
}

/* Spreads the box `source` of the operand, which is in the scratch, over a piece of the box. */
static void spread(const reading *r, const dc_box *piece, const dc_box *source) {
    const int last = r->result->dimensions - 1;
    int64_t done[DC_MOST_DIMENSIONS] = {0}; /* counts the lines, as an odometer does */
    for (bool wrapped = false; !wrapped;) {
        int64_t from = 0, to = piece->along[last].first - r->box->along[last].first;
        int64_t from_stride = source->along[last].count, to_stride = r->box->along[last].count;
        bool inside = true;
        wrapped = true;
        for (int axis = last - 1; axis >= 0; axis--) {
            const int64_t at = piece->along[axis].first + done[axis];
            const int64_t index = source_index(r->axes[axis], at);
            if (wrapped && (wrapped = ++done[axis] == piece->along[axis].count))
                done[axis] = 0;
            inside &= index != OUTSIDE;
            from += (index - source->along[axis].first) * from_stride;
            to += (at - r->box->along[axis].first) * to_stride;
            from_stride *= source->along[axis].count;
            to_stride *= r->box->along[axis].count;
        }
        copy_line(r->axes[last], piece->along[last], inside ? r->scratch + from : NULL,
                  source->along[last].first, r->to + to);
    }
}

static dc_status read_box(const dc_operand *operand, const dc_box *box, double *to,
                          dc_error *error) {
    dc_rectangle rectangle = dc_box_rectangle(box, &operand->shape);
    if (operand->video) {
        dc_video_read(operand->video, rectangle, to);
        return DC_OK;
    }
    rectangle.columns.first += dc_max(0, operand->column);
    return dc_view_read((dc_view){operand->array}, rectangle,
                        (dc_rows){to, rectangle.columns.count, DC_DOUBLE}, error);
}

static dc_status read_piece(const reading *r, const dc_box *piece) {
    const int lacking = r->result->dimensions - r->operand->shape.dimensions;
    dc_box source = *piece, own = *piece;
    bool empty = false;
    for (int axis = 0; axis < r->result->dimensions; axis++) {
        const bool whole = piece->along[axis].count == r->result->extent[axis];
        source.along[axis] = whole ? (dc_range){0, r->axes[axis].extent}
                                   : span_of(r->axes[axis], piece->along[axis]);
        empty |= !source.along[axis].count;
        if (axis >= lacking)
            own.along[axis - lacking] = source.along[axis];
    }
    if (!empty)
        DC_TRY(read_box(r->operand, &own, r->scratch, r->error));
    spread(r, piece, &source);
    return DC_OK;
}

/* The sources of a range that wraps round lie at both ends of the operand, so each side is read
 * by itself. Only two axes of a box can be cut in this way. */
static dc_status read_pieces(const reading *r) {
    dc_box pieces[4] = {*r->box};
    int count = 1;
    for (int axis = 0; axis < r->result->dimensions; axis++) {
        const dc_range range = r->box->along[axis];
        const source_axis source = r->axes[axis];
        const int64_t before = source.extent - source_index(source, range.first);
        if (source.beyond != DC_BEYOND_PERIODIC || source.extent == 1 ||
            range.count == source.extent || before >= range.count)
            continue;
        for (int i = 0; i < count; i++) {
            pieces[count + i] = pieces[i];
            pieces[i].along[axis].count = before;
            pieces[count + i].along[axis] = (dc_range){range.first + before, range.count - before};
        }
        count *= 2;
    }
    for (int i = 0; i < count; i++)
        DC_TRY(read_piece(r, &pieces[i]));
    return DC_OK;
}

static void fill_indices(int along, const dc_shape *result, const dc_box *box, double *to) {
    int64_t outer = 1, inner = 1;
    for (int axis = 0; axis < result->dimensions; axis++)
        if (axis != along)
            *(axis < along ? &outer : &inner) *= box->along[axis].count;
    const dc_range range = box->along[along];
    for (; outer; outer--)
        for (int64_t at = range.first; at < dc_range_end(range); at++)
            for (int64_t i = 0; i < inner; i++)
                *to++ = (double)at;
}

dc_status dc_operand_read(const dc_operand *operand, const dc_shape *result, const dc_box *box,
                          double *to, double *scratch, dc_error *error) {
    if (!operand->array) {
        fill_indices(operand->axis, result, box, to);
        return DC_OK;
    }
    if (dc_is_aligned(operand, result))
        return read_box(operand, box, to, error);
    reading r = {operand, result, .box = box, .to = to, .scratch = scratch, .error = error};
    const int lacking = result->dimensions - operand->shape.dimensions;
    for (int axis = 0; axis < result->dimensions; axis++)
        r.axes[axis] = axis < lacking
                           ? (source_axis){1, 0, operand->beyond}
                           : (source_axis){operand->shape.extent[axis - lacking],
                                           operand->offset[axis - lacking], operand->beyond};
    return read_pieces(&r);
}
