/* The units that a table of bodies declares. They set G, and no value is rescaled. */
#pragma once

#include "io/particles/text_columns.h"
#include "io/particles/units.h"

/* Leaves `units` alone if the table declares none. It refuses units that it cannot read, unless the
 * user has `given` others, and axes whose units differ. Not collective. */
dc_status dc_find_declared_units(dc_team *team, const dc_table *table,
                                 const dc_particle_columns *columns, bool given, dc_units *units);
