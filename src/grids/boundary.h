/* The links by which heat, or any such flow, enters the free cells of a rank's block: from fixed
 * faces, from the cells of a mask, and through convective and flux walls.
 *
 * A link learns its numbers from each field in turn, while that lies in the host's memory. */
#pragma once

#include "grids/quantity.h"

/* What the options say of the boundary. A quantity that was not given has no name. */
typedef struct {
    dc_quantity mask, values;
    dc_quantity transfer, ambient, flux;
} dc_boundary;

/* A link belongs to a face of the grid, numbered 2 axis + side, or to the mask. */
enum { DC_MASK_GROUP = 2 * DC_AXES, DC_LINK_GROUPS };

/* After the groups' flows comes that of those links from the mask by which something enters. */
enum { DC_MASK_INFLOW = DC_LINK_GROUPS, DC_FLOWS };

/* What enters a unit of the cell's volume is conductance (level - u) + supply. */
typedef struct {
    int64_t cell; /* in the block */
    int side;     /* of the cell, numbered as faces are */
    int group;
    double conductance, level, supply;
} dc_link;

/* Starts zeroed. */
typedef struct {
    dc_team *team;
    const dc_grid *grid;
    dc_precision precision; /* of the blocks that it is given */
    dc_brick own;
    dc_link *list;
    int64_t count;
    bool *masked; /* for each cell; NULL without a mask */
    dc_arena arena;
} dc_links;

/* These six are not collective. */

bool dc_has_face(const dc_grid *grid, dc_face kind);

static inline bool dc_has_open_walls(const dc_grid *grid) {
    return dc_has_face(grid, DC_CONVECTIVE) || dc_has_face(grid, DC_FLUX);
}

/* The host's memory for the first rank's links, but for those of a mask. */
int64_t dc_links_need(const dc_grid *grid, const dc_boundary *boundary);

/* Whether a cell of the block lies on a fixed face or in the mask. */
bool dc_is_held(const dc_links *links, int64_t cell);

/* Whether a link leads to a fixed face. The others are unknown to the kernels' stencils. */
bool dc_leads_to_face(const dc_links *links, const dc_link *link);

/* As in totals.csv: "0-", "0+" and so on, or "fixed"; empty for a group that passes nothing by its
 * nature, or that the grid lacks. */
dc_word dc_group_name(const dc_links *links, int group);

/* Reads the mask into `block`, and lists the links. */
dc_status dc_links_find(dc_links *links, dc_team *team, const dc_grid *grid, dc_boundary *boundary,
                        dc_precision precision, void *block);

/* These take a quantity that has been read into `block`, unless it is a number. The first takes k
 * for an axis, and the second the values of the held cells. */
dc_status dc_links_take_conductivity(dc_links *links, int axis, const dc_quantity *k,
                                     const void *block);
dc_status dc_links_take_values(dc_links *links, const dc_quantity *values, const void *block);

/* After k: reads the walls' fields, by way of `block`. */
dc_status dc_links_read_walls(dc_links *links, dc_boundary *boundary, void *block);

/* What enters by each group, over all ranks, where the block has these values. */
void dc_links_sum_flows(const dc_links *links, const void *u, double flows[DC_FLOWS]);
