#include "io/particles/text_columns.h"

#include "base/words.h"

#include <ctype.h>
#include <inttypes.h>
#include <string.h>

#define NAME_THEM                                                                                  \
    "name the columns in a header line or with --columns, as in --columns id,m,x,y,z,vx,vy,vz"

enum { USUAL_COLUMNS = DC_COLUMN_VZ + 1, NO_ROLE = DC_COLUMN_ROLES };

/* The first spelling is the usual one. */
static const char *const spellings[DC_COLUMN_ROLES] = {"m mass masses",
                                                       "x posx xpos rx positionx",
                                                       "y posy ypos ry positiony",
                                                       "z posz zpos rz positionz",
                                                       "vx velx xvel velocityx xdot",
                                                       "vy vely yvel velocityy ydot",
                                                       "vz velz zvel velocityz zdot",
                                                       "id ids particleid particleids pid",
                                                       "type ptype parttype particletype",
                                                       "softening eps epsilon soft"};

static dc_word role_name(int role) {
    return dc_say_excerpt(spellings[role], (int64_t)strcspn(spellings[role], " "));
}

/* Letter case, punctuation and a unit do not matter: "V_x [km/s]" is vx. */
static int role_of(dc_span name) {
    char plain[32];
    size_t length = 0;
    for (int64_t i = 0; i < name.length && !strchr("[(/", name.text[i]); i++)
        if (isalnum((unsigned char)name.text[i]) && length + 1 < sizeof plain)
            plain[length++] = (char)tolower((unsigned char)name.text[i]);
    for (int role = 0; role < DC_COLUMN_ROLES; role++) {
        dc_cells words =
            dc_cells_of((dc_span){spellings[role], (int64_t)strlen(spellings[role])}, ' ');
        for (dc_span word; dc_cells_next(&words, &word);)
            if ((size_t)word.length == length && !memcmp(word.text, plain, length))
                return role;
    }
    return NO_ROLE;
}

static dc_span span_of(const char *text) {
    return (dc_span){text, (int64_t)strlen(text)};
}

static dc_status name_column(const char *path, int64_t column, dc_span name,
                             dc_particle_columns *columns, dc_error *error) {
    int role = role_of(name);
    if (role == NO_ROLE) {
        if (name.length && !dc_span_is(name, "-") && !dc_span_is(name, "skip"))
            dc_append_item(columns->unread, sizeof columns->unread,
                           dc_say_excerpt(name.text, name.length).text);
        return DC_OK;
    }
    if (columns->column[role] >= 0)
        return dc_refuse(error, "%s: columns %" PRId64 " and %" PRId64 " both hold %s; " NAME_THEM,
                         path, columns->column[role], column, role_name(role).text);
    columns->column[role] = column;
    return DC_OK;
}

/* `chosen` holds m x y z vx vy vz, or an id and those. */
static void take_in_order(const int64_t *chosen, int64_t count, dc_particle_columns *columns) {
    if (count > USUAL_COLUMNS)
        columns->column[DC_COLUMN_ID] = *chosen++;
    memcpy(columns->column, chosen, USUAL_COLUMNS * sizeof *chosen);
}

static dc_status pick_columns(const dc_table *table, const char *list, dc_particle_columns *columns,
                              dc_error *error) {
    dc_arena arena = {0};
    int64_t *chosen = dc_arena_alloc(&arena, table->layout.columns, sizeof *chosen, error);
    int64_t count = chosen ? dc_table_choose(table, list, chosen, error) : -1;
    if (count == USUAL_COLUMNS || count == USUAL_COLUMNS + 1)
        take_in_order(chosen, count, columns);
    else
        dc_error_set(error, DC_REFUSED,
                     "--columns picks %" PRId64 " columns; pick 7 for m x y z vx "
                     "vy vz, or 8 with an id first",
                     count);
    for (int64_t i = 0; i < count && !error->status; i++)
        for (int64_t j = 0; j < i; j++)
            if (chosen[i] == chosen[j])
                dc_error_set(error, DC_REFUSED, "--columns picks column %" PRId64 " twice",
                             chosen[i]);
    dc_arena_free(&arena);
    return error->status;
}

/* The list either says what each column holds, or picks columns for the usual order. */
static dc_status follow_list(const dc_table *table, const char *list, dc_particle_columns *columns,
                             dc_error *error) {
    const char *path = table->text.input->path;
    int64_t count = 0, roles = 0;
    dc_cells items = dc_cells_of(span_of(list), ',');
    for (dc_span item; dc_cells_next(&items, &item); count++)
        roles += role_of(item) != NO_ROLE;
    if (count != table->layout.columns && roles && !table->layout.names)
        return dc_refuse(error,
                         "%s has %" PRId64 " columns, and --columns names %" PRId64
                         "; name each, with - for one to leave out",
                         path, table->layout.columns, count);
    if (count != table->layout.columns || roles < 3)
        return pick_columns(table, list, columns, error);
    items = dc_cells_of(span_of(list), ',');
    dc_span item;
    for (int64_t column = 0; dc_cells_next(&items, &item); column++) {
        if (role_of(item) == NO_ROLE && item.length && !dc_span_is(item, "-") &&
            !dc_span_is(item, "skip"))
            return dc_refuse(error,
                             "--columns: '%s' is none of m, x, y, z, vx, vy, vz, id, type, "
                             "softening, or - for a column to leave out",
                             dc_say_excerpt(item.text, item.length).text);
        DC_TRY(name_column(path, column, item, columns, error));
    }
    return DC_OK;
}

/* A line above the data that names our columns but was not taken as the header must not be passed
 * over in silence, unless its order is the usual one. */
static bool preamble_reorders(const char *preamble) {
    for (const char *line = preamble; *line; line += strcspn(line, "\n"), line += *line != '\0') {
        int roles = 0, last = -1;
        bool usual = true;
        for (const char *at = line; *at && *at != '\n'; at += *at && *at != '\n') {
            dc_span word = {at, (int64_t)strcspn(at, " \t,;|\n")};
            int role = role_of(word);
            at += word.length;
            if (role >= USUAL_COLUMNS)
                continue;
            usual &= role > last;
            last = role;
            roles++;
        }
        if (roles >= USUAL_COLUMNS && !usual)
            return true;
    }
    return false;
}

static dc_status guess_columns(dc_team *team, const dc_table *table, dc_particle_columns *columns) {
    static const int64_t in_order[] = {0, 1, 2, 3, 4, 5, 6, 7};
    const dc_layout *layout = &table->layout;
    const char *path = table->text.input->path;
    if (layout->columns != USUAL_COLUMNS && layout->columns != USUAL_COLUMNS + 1)
        return dc_refuse(&team->error,
                         "%s has %" PRId64 " column%s, not the 7 of m x y z vx vy vz; " NAME_THEM,
                         path, layout->columns, layout->columns == 1 ? "" : "s");
    if (preamble_reorders(layout->preamble))
        return dc_refuse(&team->error,
                         "%s: a line above the data names columns, but not one for each "
                         "of the %" PRId64 "; " NAME_THEM,
                         path, layout->columns);
    take_in_order(in_order, layout->columns, columns);
    columns->guessed_ids = layout->columns > USUAL_COLUMNS;
    if (layout->names)
        dc_team_say(team, DC_NOTE,
                    "%s: line %" PRId64 " names no known column, so they are taken "
                    "as %sm x y z vx vy vz",
                    path, layout->header_line, columns->guessed_ids ? "id " : "");
    return DC_OK;
}

static dc_status check_complete(dc_team *team, const char *path,
                                const dc_particle_columns *columns) {
    const int64_t *column = columns->column;
    bool flat = column[DC_COLUMN_Z] < 0 && column[DC_COLUMN_VZ] < 0;
    bool at_rest = column[DC_COLUMN_VX] < 0 && column[DC_COLUMN_VY] < 0 && column[DC_COLUMN_VZ] < 0;
    for (int role = 0; role < USUAL_COLUMNS; role++) {
        bool optional = (flat && (role == DC_COLUMN_Z || role == DC_COLUMN_VZ)) ||
                        (at_rest && role >= DC_COLUMN_VX);
        /* Beside columns that we could not place, a missing one is more likely misnamed. */
        if (column[role] < 0 && (!optional || *columns->unread))
            return dc_refuse(&team->error, "%s has no column for %s%s%s; " NAME_THEM, path,
                             role_name(role).text,
                             *columns->unread ? ", and has unknown ones: " : "", columns->unread);
    }
    if (flat)
        dc_team_say(team, DC_NOTE, "%s has no column for z, so all bodies lie at z = 0", path);
    if (at_rest)
        dc_team_say(team, DC_NOTE, "%s has no velocities, so all bodies start at rest", path);
    return DC_OK;
}

dc_status dc_find_particle_columns(dc_team *team, const dc_table *table, const char *list,
                                   dc_particle_columns *columns) {
    const dc_layout *layout = &table->layout;
    const char *path = table->text.input->path;
    *columns = (dc_particle_columns){0};
    for (int role = 0; role < DC_COLUMN_ROLES; role++)
        columns->column[role] = -1;
    int known = 0;
    for (int64_t column = 0; layout->names && column < layout->columns; column++)
        known += role_of(span_of(layout->names[column])) != NO_ROLE;
    /* One known word in a line of the right length may be a title. */
    if (list)
        DC_TRY(follow_list(table, list, columns, &team->error));
    else if (known < 2)
        DC_TRY(guess_columns(team, table, columns));
    for (int64_t column = 0; !list && known >= 2 && column < layout->columns; column++)
        DC_TRY(name_column(path, column, span_of(layout->names[column]), columns, &team->error));
    return check_complete(team, path, columns);
}
