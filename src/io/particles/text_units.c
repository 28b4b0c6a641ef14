#include "io/particles/text_units.h"

#include "io/particles/unit_text.h"

#include <math.h>

static const char *const quantity_names[DC_UNIT_KINDS] = {"mass", "length", "velocity"};

typedef struct {
    double scale[DC_UNIT_KINDS];
    const char *text[DC_UNIT_KINDS];
    bool has_column[DC_UNIT_KINDS];
    int64_t unread; /* a column whose unit is unknown, or -1 */
    dc_unit_kind unread_kind;
} declared;

/* In brackets, in a line of its own, or as in x/pc. */
static const char *unit_of(const dc_layout *layout, int64_t column) {
    if (layout->units && *layout->units[column])
        return layout->units[column];
    const char *slash = layout->names ? strchr(layout->names[column], '/') : NULL;
    return slash && dc_is_particle_column(dc_span_of(layout->names[column])) ? slash + 1 : "";
}

static dc_status take_column(const dc_table *table, int64_t column, dc_unit_kind kind,
                             declared *found, dc_error *error) {
    const char *text = unit_of(&table->layout, column);
    found->has_column[kind] = true;
    if (dc_is_no_unit(text))
        return DC_OK;
    const double scale = dc_unit_in_cgs(text, kind);
    if (scale == 0 && found->unread < 0) {
        found->unread = column;
        found->unread_kind = kind;
    }
    if (scale > 0 && found->scale[kind] > 0 && fabs(scale / found->scale[kind] - 1) > 1e-9)
        return dc_refuse(error, "%s gives one %s in %s and another in %s; convert them to one unit",
                         table->text.input->path, quantity_names[kind],
                         dc_excerpt(found->text[kind]).text, dc_excerpt(text).text);
    if (scale > 0) {
        found->scale[kind] = scale;
        found->text[kind] = text;
    }
    return DC_OK;
}

/* Bodies at rest leave the unit of velocity open, so it is the one that goes with the others. */
static void choose_velocity(declared *found) {
    const double length = found->scale[DC_UNIT_OF_LENGTH];
    found->text[DC_UNIT_OF_VELOCITY] = length == 1          ? "cm/s"
                                       : length == 100      ? "m/s"
                                       : length == DC_AU_CM ? "au/yr"
                                                            : "km/s";
    found->scale[DC_UNIT_OF_VELOCITY] =
        dc_unit_in_cgs(found->text[DC_UNIT_OF_VELOCITY], DC_UNIT_OF_VELOCITY);
}

dc_status dc_find_declared_units(dc_team *team, const dc_table *table,
                                 const dc_particle_columns *columns, bool given, dc_units *units) {
    const char *path = table->text.input->path;
    declared found = {.unread = -1};
    for (int role = 0; role < DC_COLUMN_ROLES; role++) {
        const dc_unit_kind kind = role == DC_COLUMN_MASS ? DC_UNIT_OF_MASS
                                  : role >= DC_COLUMN_VX && role <= DC_COLUMN_VZ
                                      ? DC_UNIT_OF_VELOCITY
                                      : DC_UNIT_OF_LENGTH;
        if (columns->column[role] >= 0 && role != DC_COLUMN_ID && role != DC_COLUMN_TYPE)
            DC_TRY(take_column(table, columns->column[role], kind, &found, &team->error));
    }
    if (found.unread >= 0)
        return given
                   ? DC_OK
                   : dc_refuse(&team->error,
                               "%s: '%s' is no unit of %s that distcompute knows; give --units or "
                               "--G for the values as they stand",
                               path, dc_excerpt(unit_of(&table->layout, found.unread)).text,
                               quantity_names[found.unread_kind]);
    if (!found.text[DC_UNIT_OF_MASS] && !found.text[DC_UNIT_OF_LENGTH] &&
        !found.text[DC_UNIT_OF_VELOCITY])
        return DC_OK;
    if (!found.has_column[DC_UNIT_OF_VELOCITY])
        choose_velocity(&found);
    for (dc_unit_kind kind = 0; kind < DC_UNIT_KINDS; kind++)
        if (!found.text[kind])
            return given ? DC_OK
                         : dc_refuse(&team->error,
                                     "%s declares units, but none of %s, so G is unknown; add that "
                                     "one, or give --units or --G",
                                     path, quantity_names[kind]);
    *units = dc_units_from_scales(found.scale[DC_UNIT_OF_LENGTH], found.scale[DC_UNIT_OF_MASS],
                                  found.scale[DC_UNIT_OF_VELOCITY]);
    if (!(units->G > 0) && !given)
        return dc_refuse(&team->error, "%s: its units give no finite G; give --units or --G", path);
    if (!given)
        dc_team_say(team, DC_NOTE, "%s is in %s, %s and %s, so G is %g", path,
                    dc_excerpt(found.text[DC_UNIT_OF_MASS]).text,
                    dc_excerpt(found.text[DC_UNIT_OF_LENGTH]).text,
                    dc_excerpt(found.text[DC_UNIT_OF_VELOCITY]).text, units->G);
    return DC_OK;
}
