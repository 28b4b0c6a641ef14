#include "grids/poisson/algebraic.h"

#include "base/words.h"
#include "device/modules.h"
#include "grids/poisson/problem.h"
#include "mpi/agree.h"

#define MODULE "libdistcompute_amg.so"

/* hypre aborts if memory runs out. It has been seen to take up to 600 bytes for a cell. */
enum { CELL_BYTES = 900 };

/* A rank's cells are consecutive rows, in their own order. */
typedef struct {
    dc_brick cells;
    int64_t first;
} block;

typedef struct {
    const dc_level *level;
    const double *face[DC_AXES]; /* on the host */
    const double *leak;          /* likewise, or NULL */
    bool singular;
    block own, beside[DC_AXES][2];
} matrix;

static bool holds(dc_brick cells, const int64_t cell[DC_AXES]) {
    return dc_range_holds(cells.axis[0], cell[0]) && dc_range_holds(cells.axis[1], cell[1]) &&
           dc_range_holds(cells.axis[2], cell[2]);
}

static block block_of(const dc_grid *grid, const int64_t cell[DC_AXES]) {
    block found = {dc_grid_block(grid, 0), 0};
    for (int rank = 1; rank < dc_grid_blocks(grid) && !holds(found.cells, cell); rank++)
        found = (block){dc_grid_block(grid, rank), found.first + dc_brick_size(found.cells)};
    return found;
}

static int64_t row_of(block block, const int64_t cell[DC_AXES]) {
    int64_t index = 0;
    for (int axis = 0; axis < DC_AXES; axis++)
        index = index * block.cells.axis[axis].count + cell[axis] - block.cells.axis[axis].first;
    return block.first + index;
}

/* Moves a cell to its neighbour. It wraps round any face: only a periodic one conducts. */
static void step(const dc_grid *grid, int64_t cell[DC_AXES], int axis, int side) {
    cell[axis] = (cell[axis] + (side ? 1 : -1) + grid->extent[axis]) % grid->extent[axis];
}

static void add_entry(dc_matrix_row *row, int64_t column, double value) {
    int at = 0;
    while (at < row->count && row->column[at] != column)
        at++;
    row->count += at == row->count;
    row->column[at] = column;
    row->value[at] += value;
}

/* A cell that is fixed or cut off has a row of the identity, and its residual is 0. Without any,
 * the first cell is grounded, which costs CG one more cycle. */
static dc_matrix_row make_row(const void *context, int64_t index) {
    const matrix *A = context;
    const dc_level *level = A->level;
    const dc_brick unknowns = dc_grid_unknowns(&level->grid);
    int64_t cell[DC_AXES];
    dc_brick_locate(A->own.cells, index, cell);
    const int64_t stride[DC_AXES] = {level->matrix.plane, level->matrix.pitch, 1};
    const int64_t at = dc_storage_index(&level->storage, cell[0], cell[1], cell[2]);
    dc_matrix_row row = {1, {A->own.first + index}, {holds(unknowns, cell) ? 0 : 1}};
    for (int i = 0; i < 2 * DC_AXES && holds(unknowns, cell); i++) {
        const int axis = i / 2, side = i % 2;
        const double conductance =
            level->grid.extent[axis] > 1 ? A->face[axis][at - (side ? 0 : stride[axis])] : 0;
        int64_t other[DC_AXES] = {cell[0], cell[1], cell[2]};
        step(&level->grid, other, axis, side);
        row.value[0] += conductance;
        if (conductance > 0 && holds(unknowns, other))
            add_entry(&row,
                      row_of(holds(A->own.cells, other) ? A->own : A->beside[axis][side], other),
                      -conductance);
    }
    row.value[0] += A->leak ? A->leak[at] : 0;
    row.value[0] += row.value[0] == 0;
    if (!row.column[0] && A->singular)
        row.value[0] *= 2;
    return row;
}

dc_status dc_algebraic_load(dc_algebraic *algebraic, const dc_level *level, int64_t room,
                            dc_error *why_not) {
    dc_team *team = level->team;
    const int64_t cells = dc_brick_size(level->storage.own);
    const int64_t bytes = cells * CELL_BYTES;
    const dc_amg_table *table =
        dc_has_module(MODULE) ? dc_load_module(MODULE, "dc_amg_functions", &team->error) : NULL;
    const char *cause = table ? table->why_not(team, dc_grid_cells(&level->grid), cells)
                              : "this build lacks hypre; install libhypre-dev, and build again";
    if (cause)
        dc_error_set(&team->error, DC_REFUSED, "%s", cause);
    else if (bytes > room)
        dc_error_set(&team->error, DC_REFUSED,
                     "it needs %s more on a rank's host; raise --memory, or use more nodes",
                     dc_say_bytes(bytes - room).text);
    algebraic->table = dc_team_agree(team) ? NULL : table;
    *why_not = team->error;
    team->error.status = DC_OK;
    return why_not->status;
}

static const double *on_host(const dc_level *level, const double *field) {
    const int64_t bytes = level->storage.size * (int64_t)sizeof(double);
    double *copy = dc_device_alloc(level->device, DC_PINNED_MEMORY, bytes);
    dc_download(level->device, DC_STREAM_COMPUTE, copy, field, bytes);
    return copy;
}

dc_status dc_algebraic_create(dc_algebraic *algebraic, const dc_level *level, bool singular) {
    const dc_grid *grid = &level->grid;
    matrix A = {level, .leak = level->matrix.leak ? on_host(level, level->matrix.leak) : NULL,
                .singular = singular,
                .own = {level->storage.own, dc_brick_size(level->storage.own)}};
    dc_team_exscan(level->team, &A.own.first, 1);
    for (int axis = 0; axis < DC_AXES && dc_brick_size(A.own.cells); axis++) {
        if (!dc_grid_has_axis(grid, axis))
            continue;
        A.face[axis] = on_host(level, level->matrix.face[axis]);
        for (int side = 0; side < 2; side++) {
            const dc_range *own = A.own.cells.axis;
            int64_t cell[DC_AXES] = {own[0].first, own[1].first, own[2].first};
            cell[axis] += side ? own[axis].count - 1 : 0;
            step(grid, cell, axis, side);
            A.beside[axis][side] = block_of(grid, cell);
        }
    }
    if (dc_agree_on_device(level->team, level->device)) {
        algebraic->table = NULL;
        return level->team->error.status;
    }
    algebraic->table->create(level->team, &algebraic->amg,
                             (dc_range){A.own.first, dc_brick_size(A.own.cells)}, make_row, &A);
    return dc_team_agree(level->team);
}

void dc_algebraic_cycle(dc_algebraic *algebraic, const dc_level *level, dc_grid_part *part,
                        double *host) {
    dc_part_download(part, level->b, host);
    algebraic->table->cycle(level->team, &algebraic->amg, host);
    dc_part_upload(part, level->x, host);
}

void dc_algebraic_free(dc_algebraic *algebraic) {
    if (algebraic->table)
        algebraic->table->destroy(&algebraic->amg);
    *algebraic = (dc_algebraic){0};
}
