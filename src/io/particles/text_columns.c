#include "io/particles/text_columns.h"

#include "base/words.h"

#include <ctype.h>
#include <inttypes.h>
#include <string.h>

#define NAME_THEM                                                                                  \
    "name the columns in a header line or with --columns, as in --columns id,m,x,y,z,vx,vy,vz"

enum { USUAL_COLUMNS = DC_COLUMN_VZ + 1, NO_ROLE = DC_COLUMN_ROLES };

/* The first spelling is the usual one. */
static const char *const spellings[DC_COLUMN_ROLES] = {"m|mass|masses",
                                                       "x|posx|xpos|rx|positionx",
                                                       "y|posy|ypos|ry|positiony",
                                                       "z|posz|zpos|rz|positionz",
                                                       "vx|velx|xvel|velocityx|xdot",
                                                       "vy|vely|yvel|velocityy|ydot",
                                                       "vz|velz|zvel|velocityz|zdot",
                                                       "id|ids|particleid|particleids|pid",
                                                       "type|ptype|parttype|particletype",
                                                       "softening|eps|epsilon|soft"};

static dc_word role_name(int role) {
    return dc_say_excerpt(spellings[role], (int64_t)strcspn(spellings[role], "|"));
}

/* Letter case, punctuation, a number before and a unit do not matter: "5:V_x [km/s]" is vx. */
static int role_of(dc_span name) {
    char plain[32];
    size_t length = 0;
    for (int64_t i = 0; i < name.length && !strchr("[(/", name.text[i]); i++)
        if ((length ? isalnum : isalpha)((unsigned char)name.text[i]) && length + 1 < sizeof plain)
            plain[length++] = name.text[i];
    for (int role = 0; role < DC_COLUMN_ROLES; role++)
        if (dc_span_among((dc_span){plain, (int64_t)length}, spellings[role]))
            return role;
    return NO_ROLE;
}

bool dc_is_particle_column(dc_span name) {
    return role_of(name) != NO_ROLE;
}

static int header_role(const dc_layout *layout, int64_t column) {
    return layout->names ? role_of(dc_span_of(layout->names[column])) : NO_ROLE;
}

static bool leaves_out(dc_span name) {
    return dc_span_among(name, "|-|skip");
}

static void note_unread(dc_particle_columns *columns, dc_span name) {
    if (!leaves_out(name))
        dc_append_item(columns->unread, sizeof columns->unread,
                       dc_say_excerpt(name.text, name.length).text);
}

static dc_status name_column(const char *path, int64_t column, dc_span name,
                             dc_particle_columns *columns, dc_error *error) {
    int role = role_of(name);
    if (role == NO_ROLE) {
        note_unread(columns, name);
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
    DC_SCOPED_ARENA(arena);
    int64_t *chosen = dc_arena_alloc(&arena, table->layout.columns, sizeof *chosen, error);
    int64_t count = chosen ? dc_table_choose(table, list, chosen, error) : -1;
    if (count == USUAL_COLUMNS || count == USUAL_COLUMNS + 1)
        take_in_order(chosen, count, columns);
    else
        dc_error_set(error, DC_REFUSED,
                     "--columns picks %" PRId64 " columns; pick 7 for m x y z vx "
                     "vy vz, or 8 with an id first",
                     count);
    for (int role = 0; role < USUAL_COLUMNS && !error->status; role++) {
        int named = header_role(&table->layout, columns->column[role]);
        if (named != NO_ROLE && named != role)
            dc_error_set(error, DC_REFUSED,
                         "--columns takes the header's %s for %s; pick them in the order m x y z "
                         "vx vy vz, or pass over the header with --skip-rows",
                         role_name(named).text, role_name(role).text);
    }
    return error->status;
}

/* Whether the header has a column for each item; if so, those are the ones to read. */
static bool follow_header(const dc_layout *layout, const char *list, dc_particle_columns *columns) {
    dc_particle_columns found = *columns;
    dc_tokens items = dc_tokens_of(dc_span_of(list), ',');
    for (dc_span item; dc_tokens_next(&items, &item);) {
        int role = role_of(item);
        int64_t column = 0;
        while (column < layout->columns && header_role(layout, column) != role)
            column++;
        if (role == NO_ROLE || column == layout->columns)
            return false;
        found.column[role] = column;
    }
    *columns = found;
    return true;
}

/* The list picks some of the header's columns, says what each column holds, or picks columns for
 * the usual order. */
static dc_status follow_list(const dc_table *table, const char *list, dc_particle_columns *columns,
                             dc_error *error) {
    const char *path = table->text.input->path;
    if (follow_header(&table->layout, list, columns))
        return DC_OK;
    int64_t count = 0, roles = 0;
    dc_span stranger = {NULL, 0};
    dc_tokens items = dc_tokens_of(dc_span_of(list), ',');
    for (dc_span item; dc_tokens_next(&items, &item); count++) {
        roles += dc_is_particle_column(item);
        stranger = dc_is_particle_column(item) || leaves_out(item) ? stranger : item;
    }
    if (!roles || (stranger.text && table->layout.names))
        return pick_columns(table, list, columns, error);
    if (stranger.text)
        return dc_refuse(error,
                         "--columns: '%s' is none of m, x, y, z, vx, vy, vz, id, type, softening, "
                         "or - for a column to leave out",
                         dc_say_excerpt(stranger.text, stranger.length).text);
    if (count != table->layout.columns)
        return dc_refuse(error,
                         "%s has %" PRId64 " columns, and --columns names %" PRId64
                         "; name each, with - for one to leave out",
                         path, table->layout.columns, count);
    items = dc_tokens_of(dc_span_of(list), ',');
    dc_span item;
    for (int64_t column = 0; dc_tokens_next(&items, &item); column++)
        DC_TRY(name_column(path, column, item, columns, error));
    return DC_OK;
}

/* Whether the text above the data first speaks of mass, position and velocity in another order, as
 * "x1 x2 x3 v1 v2 v3 mass" does. The usual order would then be a bad guess. */
static bool hints_at_another_order(const char *text) {
    static const char *const hints[] = {"m|mass|masses", "x|pos|position|positions|coordinates",
                                        "v|vx|vel|velocity|velocities"};
    bool seen[DC_COUNT(hints)] = {false};
    int latest = 0;
    while (*text) {
        dc_span word = {text, 0};
        while (isalpha((unsigned char)text[word.length]))
            word.length++;
        text += dc_max(word.length, 1);
        for (int kind = 0; kind < DC_COUNT(hints); kind++) {
            if (seen[kind] || !dc_span_among(word, hints[kind]))
                continue;
            if (kind < latest)
                return true;
            seen[kind] = true;
            latest = kind;
        }
    }
    return false;
}

static dc_status guess_columns(dc_team *team, const dc_table *table, dc_particle_columns *columns) {
    const dc_layout *layout = &table->layout;
    const char *path = table->text.input->path;
    int64_t numeric[USUAL_COLUMNS + 1], count = 0;
    for (int64_t column = 0; column < layout->columns; column++) {
        if (layout->worded[column])
            note_unread(columns, dc_span_of("a column of words"));
        else if (!layout->vacant[column] && count++ < DC_COUNT(numeric))
            numeric[count - 1] = column;
    }
    if (count != USUAL_COLUMNS && count != USUAL_COLUMNS + 1)
        return dc_refuse(&team->error,
                         "%s has %" PRId64
                         " column%s of numbers, not the 7 of m x y z vx vy vz; " NAME_THEM,
                         path, count, count == 1 ? "" : "s");
    take_in_order(numeric, count, columns);
    columns->guessed_ids = count > USUAL_COLUMNS;
    bool contradicted = hints_at_another_order(layout->preamble);
    for (int64_t column = 0; column < layout->columns; column++) {
        int named = header_role(layout, column);
        contradicted |= named != NO_ROLE && columns->column[named] != column;
    }
    if (contradicted)
        return dc_refuse(
            &team->error,
            "%s: the text above the data suggests another order than m x y z vx vy vz; " NAME_THEM,
            path);
    if (layout->names)
        dc_team_say(team, DC_NOTE,
                    "%s: the names in its header are not known, so the columns are taken as %sm x "
                    "y z vx vy vz",
                    path, columns->guessed_ids ? "id " : "");
    return DC_OK;
}

static dc_status read_header(dc_team *team, const dc_table *table, dc_particle_columns *columns) {
    const dc_layout *layout = &table->layout;
    const char *path = table->text.input->path;
    for (int64_t column = 0; column < layout->columns; column++) {
        dc_span name = dc_span_of(layout->names[column]);
        int role = role_of(name);
        if (layout->worded[column] && (role == DC_COLUMN_ID || role == DC_COLUMN_TYPE))
            note_unread(columns, name); /* such as "star" and "planet" */
        else
            DC_TRY(name_column(path, column, name, columns, &team->error));
    }
    columns->by_header = true;
    return DC_OK;
}

static dc_status check_complete(dc_team *team, const char *path, bool only_counted,
                                const dc_particle_columns *columns) {
    const int64_t *column = columns->column;
    bool flat = column[DC_COLUMN_Z] < 0 && column[DC_COLUMN_VZ] < 0;
    bool at_rest = column[DC_COLUMN_VX] < 0 && column[DC_COLUMN_VY] < 0 && column[DC_COLUMN_VZ] < 0;
    for (int role = 0; role < USUAL_COLUMNS; role++) {
        bool optional = (flat && (role == DC_COLUMN_Z || role == DC_COLUMN_VZ)) ||
                        (at_rest && role >= DC_COLUMN_VX) ||
                        (only_counted && role == DC_COLUMN_MASS);
        /* Beside columns that we could not place, a missing one is more likely misnamed. */
        if (column[role] < 0 && (!optional || *columns->unread))
            return dc_refuse(&team->error, "%s has no column for %s%s%s; " NAME_THEM, path,
                             role_name(role).text,
                             *columns->unread ? ", and has unknown ones: " : "", columns->unread);
    }
    if (flat)
        dc_team_say(team, DC_NOTE, "%s has no column for z, so all bodies lie at z = 0", path);
    if (at_rest && !only_counted)
        dc_team_say(team, DC_NOTE, "%s has no velocities, so all bodies start at rest", path);
    return DC_OK;
}

dc_status dc_find_particle_columns(dc_team *team, const dc_table *table, const char *list,
                                   bool only_counted, dc_particle_columns *columns) {
    const dc_layout *layout = &table->layout;
    const char *path = table->text.input->path;
    *columns = (dc_particle_columns){0};
    for (int role = 0; role < DC_COLUMN_ROLES; role++)
        columns->column[role] = -1;
    int known = 0;
    for (int64_t column = 0; column < layout->columns; column++)
        known += header_role(layout, column) != NO_ROLE;
    /* One known word in a line of the right length may be a title. */
    DC_TRY(list        ? follow_list(table, list, columns, &team->error)
           : known < 2 ? guess_columns(team, table, columns)
                       : read_header(team, table, columns));
    return check_complete(team, path, only_counted, columns);
}
