#include "grids/boundary.h"

bool dc_has_face(const dc_grid *grid, dc_face kind) {
    for (int face = 0; face < 2 * DC_AXES; face++)
        if (grid->face[face / 2][face % 2] == kind)
            return true;
    return false;
}

static dc_face kind_of(const dc_grid *grid, int face) {
    return grid->face[face / 2][face % 2];
}

/* The free cells that a face has links to. */
static dc_brick cells_beside(const dc_grid *grid, int face) {
    const dc_face kind = kind_of(grid, face);
    dc_brick cells = dc_grid_unknowns(grid);
    dc_range *across = &cells.axis[face / 2];
    const bool passes = kind == DC_FIXED || kind == DC_CONVECTIVE || kind == DC_FLUX;
    *across =
        (dc_range){face % 2 ? dc_range_end(*across) - 1 : across->first, passes && across->count};
    return cells;
}

int64_t dc_links_need(const dc_grid *grid, const dc_boundary *boundary) {
    const dc_brick own = dc_grid_block(grid, 0);
    int64_t bytes = boundary->mask.is_field ? dc_brick_size(own) : 0;
    for (int face = 0; face < 2 * DC_AXES; face++)
        bytes += dc_brick_size(dc_brick_overlap(own, cells_beside(grid, face))) *
                 (int64_t)sizeof(dc_link);
    return bytes;
}

bool dc_is_held(const dc_links *links, int64_t cell) {
    int64_t place[DC_AXES];
    dc_brick_locate(links->own, cell, place);
    return (links->masked && links->masked[cell]) ||
           dc_brick_find(dc_grid_unknowns(links->grid), place) < 0;
}

static dc_face kind_of_link(const dc_links *links, const dc_link *link) {
    return link->group == DC_MASK_GROUP ? DC_FIXED : kind_of(links->grid, link->group);
}

bool dc_leads_to_face(const dc_links *links, const dc_link *link) {
    return link->group != DC_MASK_GROUP && kind_of_link(links, link) == DC_FIXED;
}

dc_word dc_group_name(const dc_links *links, int group) {
    const dc_grid *grid = links->grid;
    if (group == DC_MASK_GROUP)
        return dc_word_printf("%s", links->masked ? "fixed" : "");
    if (!dc_grid_has_axis(grid, group / 2) || kind_of(grid, group) == DC_PERIODIC)
        return (dc_word){""};
    return dc_word_printf("%d%c", grid->dimensions == 2 ? group / 4 : group / 2, "-+"[group % 2]);
}

/* A field's values in the block, and in the layers around it, which are read when they are needed.
 */
typedef struct {
    const dc_links *links;
    const dc_quantity *quantity;
    const void *block;
    void *layer[2 * DC_AXES];
    dc_arena arena;
} surroundings;

static double value_at(const surroundings *field, int64_t cell) {
    return field->quantity->is_field ? dc_real_at(field->block, field->links->precision, cell)
                                     : field->quantity->number;
}

/* Moves a cell to its neighbour, round any face. */
static void step_aside(const dc_grid *grid, int64_t cell[DC_AXES], int side) {
    const int64_t extent = grid->extent[side / 2];
    cell[side / 2] = (cell[side / 2] + (side % 2 ? 1 : extent - 1)) % extent;
}

static double value_beside(surroundings *field, int64_t own_cell, int side) {
    const dc_links *links = field->links;
    dc_error *error = &links->team->error;
    int64_t cell[DC_AXES];
    dc_brick_locate(links->own, own_cell, cell);
    step_aside(links->grid, cell, side);
    const int64_t at = dc_brick_find(links->own, cell);
    if (at >= 0 || !field->quantity->is_field)
        return value_at(field, at);
    dc_brick layer = links->own;
    layer.axis[side / 2] = (dc_range){cell[side / 2], 1};
    if (!field->layer[side] && !error->status &&
        (field->layer[side] = dc_arena_alloc(&field->arena, dc_brick_size(layer),
                                             dc_real_bytes(links->precision), error)))
        dc_brick_read(&field->quantity->array, links->grid, layer, links->precision,
                      field->layer[side], error);
    return field->layer[side]
               ? dc_real_at(field->layer[side], links->precision, dc_brick_find(layer, cell))
               : 0;
}

/* Without room for the list, it only counts. */
static void add_link(dc_links *links, int64_t cell, int side, int group) {
    if (links->list)
        links->list[links->count] = (dc_link){cell, side, group};
    links->count++;
}

static void list_links(dc_links *links, surroundings *mask) {
    const dc_grid *grid = links->grid;
    const dc_brick unknowns = dc_grid_unknowns(grid),
                   inner = dc_brick_overlap(links->own, unknowns);
    int64_t cell[DC_AXES];
    links->count = 0;
    for (int face = 0; face < 2 * DC_AXES; face++) {
        const dc_brick cells = dc_brick_overlap(links->own, cells_beside(grid, face));
        for (int64_t i = 0; i < dc_brick_size(cells); i++) {
            dc_brick_locate(cells, i, cell);
            const int64_t at = dc_brick_find(links->own, cell);
            if (!links->masked || !links->masked[at])
                add_link(links, at, face, face);
        }
    }
    for (int64_t i = 0; links->masked && i < dc_brick_size(inner); i++) {
        dc_brick_locate(inner, i, cell);
        const int64_t at = dc_brick_find(links->own, cell);
        for (int side = 0; side < 2 * DC_AXES && !links->masked[at]; side++) {
            const int axis = side / 2;
            const bool joined =
                kind_of(grid, side) == DC_PERIODIC ||
                dc_range_holds(unknowns.axis[axis], cell[axis] + (side % 2 ? 1 : -1));
            if (joined && value_beside(mask, at, side) != 0)
                add_link(links, at, side, DC_MASK_GROUP);
        }
    }
}

dc_status dc_links_find(dc_links *links, dc_team *team, const dc_grid *grid, dc_boundary *boundary,
                        dc_precision precision, void *block) {
    *links = (dc_links){team, grid, precision, dc_grid_block(grid, team->rank)};
    surroundings mask = {links, &boundary->mask, block};
    if (boundary->mask.is_field) {
        DC_TRY(dc_quantity_read(team, grid, &boundary->mask, precision, block));
        links->masked =
            dc_arena_alloc(&links->arena, dc_brick_size(links->own), sizeof(bool), &team->error);
        for (int64_t cell = 0; links->masked && cell < dc_brick_size(links->own); cell++)
            links->masked[cell] = value_at(&mask, cell) != 0;
    }
    list_links(links, &mask);
    links->list = dc_arena_alloc(&links->arena, links->count, sizeof(dc_link), &team->error);
    list_links(links, &mask);
    dc_arena_free(&mask.arena);
    return dc_team_agree(team);
}

/* A wall lies half a cell out, and so conducts as a neighbour of endless k would. */
dc_status dc_links_take_conductivity(dc_links *links, int axis, const dc_quantity *k,
                                     const void *block) {
    surroundings field = {links, k, block};
    const double dx = links->grid->spacing[axis];
    for (dc_link *link = links->list; link < links->list + links->count; link++) {
        if (link->side / 2 != axis)
            continue;
        const double beyond = kind_of_link(links, link) == DC_FIXED
                                  ? 0.5 / fabs(value_beside(&field, link->cell, link->side))
                                  : 0;
        link->conductance = 1 / (0.5 / fabs(value_at(&field, link->cell)) + beyond) / (dx * dx);
    }
    dc_arena_free(&field.arena);
    return dc_team_agree(links->team);
}

dc_status dc_links_take_values(dc_links *links, const dc_quantity *values, const void *block) {
    surroundings field = {links, values, block};
    for (dc_link *link = links->list; link < links->list + links->count; link++)
        if (kind_of_link(links, link) == DC_FIXED)
            link->level = value_beside(&field, link->cell, link->side);
    dc_arena_free(&field.arena);
    return dc_team_agree(links->team);
}

static dc_status check_walls(const dc_links *links) {
    int64_t walls[2] = {0}; /* all their links, and those that conduct */
    for (const dc_link *link = links->list; link < links->list + links->count; link++) {
        walls[0] += kind_of_link(links, link) != DC_FIXED;
        walls[1] += kind_of_link(links, link) != DC_FIXED && link->conductance > 0;
    }
    dc_team_allreduce_integers(links->team, DC_SUM, walls, DC_COUNT(walls));
    if (walls[1] || !walls[0])
        return DC_OK;
    return dc_refuse(&links->team->error,
                     "k is 0 all along the convective and flux faces, so nothing would pass them; "
                     "they act only on "
                     "the faces of the box, so crop the field to the part, or hold the cells "
                     "around it with --fixed and give them k = H dx / 2");
}

dc_status dc_links_read_walls(dc_links *links, dc_boundary *boundary, void *block) {
    DC_TRY(check_walls(links));
    dc_quantity *const quantities[] = {&boundary->transfer, &boundary->ambient, &boundary->flux};
    for (int i = 0; i < DC_COUNT(quantities); i++) {
        dc_quantity *quantity = quantities[i];
        if (quantity->is_field)
            DC_TRY(dc_quantity_read(links->team, links->grid, quantity, links->precision, block));
        for (dc_link *link = links->list; link < links->list + links->count; link++) {
            if (kind_of_link(links, link) !=
                (quantity == &boundary->flux ? DC_FLUX : DC_CONVECTIVE))
                continue;
            const double value = value_at(&(surroundings){links, quantity, block}, link->cell);
            const double dx = links->grid->spacing[link->side / 2];
            if (quantity == &boundary->transfer) {
                link->conductance = 1 / (1 / link->conductance + dx / fabs(value));
            } else if (quantity == &boundary->ambient) {
                link->level = value;
            } else { /* nothing enters a cell that does not conduct */
                link->supply = link->conductance > 0 ? value / dx : 0;
                link->conductance = 0;
            }
        }
    }
    return DC_OK;
}

void dc_links_sum_flows(const dc_links *links, const void *u, double flows[DC_FLOWS]) {
    dc_exact_sum sums[DC_FLOWS] = {0};
    for (const dc_link *link = links->list; link < links->list + links->count; link++) {
        const double flow =
            link->conductance * (link->level - dc_real_at(u, links->precision, link->cell)) +
            link->supply;
        dc_sum_add(&sums[link->group], flow);
        if (link->group == DC_MASK_GROUP && flow > 0)
            dc_sum_add(&sums[DC_MASK_INFLOW], flow);
    }
    dc_team_sum_exactly(links->team, sums, DC_FLOWS);
    for (int group = 0; group < DC_FLOWS; group++)
        flows[group] = dc_sum_value(&sums[group]) * dc_cell_volume(links->grid);
}
