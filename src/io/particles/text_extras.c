#include "io/particles/text_extras.h"

#include "base/words.h"
#include "io/particles/unit_text.h"

#include <ctype.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>

enum { ALL_TYPES = (1 << DC_TYPES) - 1 };

static const char *const acceleration_columns[] = {"ax", "ay", "az"};
#define POTENTIAL_COLUMN "potential"

/* A name that serves as one token of text, and as a dataset. */
static dc_word plain_name(const char *name) {
    dc_word plain = {""};
    for (size_t i = 0; name[i] && i + 1 < sizeof plain.text; i++)
        plain.text[i] = isalnum((unsigned char)name[i]) || name[i] & 0x80 ? name[i] : '_';
    return plain;
}

static bool is_free(const dc_layout *layout, const dc_particle_columns *columns, int64_t column) {
    bool free = column < layout->columns;
    for (int role = 0; role < DC_COLUMN_ROLES; role++)
        free &= columns->column[role] != column;
    return free;
}

static bool is_named(const dc_layout *layout, int64_t column, const char *name) {
    return column < layout->columns && !layout->worded[column] &&
           !strcmp(layout->names[column], name);
}

/* The field that begins at a column. */
static dc_extra field_at(const dc_layout *layout, int64_t column) {
    const char *name = layout->names[column];
    int count = 0;
    while (count < 3 && is_named(layout, column + count, acceleration_columns[count]))
        count++;
    if (count == 3)
        return dc_real_extra(DC_ACCELERATION, ALL_TYPES, 8, 3);
    if (!strcmp(name, POTENTIAL_COLUMN))
        return dc_real_extra(DC_POTENTIAL, ALL_TYPES, 8, 1);
    const int stem = (int)dc_max((int64_t)strlen(name) - 2, 0);
    for (count = 0; stem && count < DC_MOST_COMPONENTS; count++) {
        char numbered[DC_TEXT_NAME_BYTES] = "";
        dc_append(numbered, sizeof numbered, "%.*s_%d", stem, name, count);
        if (!is_named(layout, column + count, numbered))
            break;
    }
    dc_extra extra = dc_real_extra(plain_name(name).text, ALL_TYPES, 8, count > 1 ? count : 1);
    if (count > 1 && stem < DC_EXTRA_NAME_SIZE)
        extra.name[stem] = '\0';
    return extra;
}

/* A radius goes by that bare name only if it is in the unit of the positions. Else its name ends
 * with its unit. */
static void name_radius(const dc_layout *layout, int64_t column, int64_t x, dc_extra *extra) {
    const char *name = layout->names[column], *unit = layout->units ? layout->units[column] : "";
    const size_t length = strlen(DC_RADIUS);
    if (dc_is_no_unit(unit) || strncasecmp(name, DC_RADIUS, length) != 0 ||
        !strchr(" [(", name[length]))
        return;
    const char *other = x >= 0 && layout->units ? layout->units[x] : "";
    const bool same = !strcmp(unit, other) || fabs(dc_unit_in_cgs(unit, DC_UNIT_OF_LENGTH) /
                                                       dc_unit_in_cgs(other, DC_UNIT_OF_LENGTH) -
                                                   1) < 1e-9;
    *extra->name = '\0';
    dc_append(extra->name, sizeof extra->name, DC_RADIUS "%s%s", same ? "" : "_",
              same ? "" : plain_name(unit).text);
}

void dc_text_extras_find(const dc_layout *layout, const dc_particle_columns *columns,
                         dc_particle_header *header, int64_t first_column[DC_MOST_EXTRAS]) {
    for (int64_t column = 0; column < layout->columns; column++) {
        const char *name = layout->names[column];
        if (!is_free(layout, columns, column) || !*name || !strcmp(name, "-") ||
            !strcmp(name, "skip"))
            continue;
        dc_extra extra = field_at(layout, column);
        name_radius(layout, column, columns->column[DC_COLUMN_X], &extra);
        extra.padding = DC_PADDED_WITH_NANS;
        if (layout->worded[column] || dc_is_main_dataset(extra.name) ||
            !dc_extras_add(&header->extras, &extra)) {
            dc_note_unread(header, name);
            continue;
        }
        first_column[header->extras.count - 1] = column;
        column += extra.components - 1;
    }
}

/* Reads the fields in a range, and says whether all ranks could. */
static bool read_fields(dc_team *team, const dc_table *table, const int64_t *first_column,
                        dc_range fields, dc_particles *particles) {
    dc_table with_gaps = *table;
    with_gaps.gaps = DC_GAPS_AS_NAN;
    DC_SCOPED_ARENA(arena);
    dc_error error = {0};
    dc_column_sink *sinks =
        dc_arena_alloc(&arena, table->layout.columns, sizeof *sinks, &team->error);
    for (int64_t i = fields.first; sinks && i < dc_range_end(fields); i++) {
        const dc_extra *extra = &particles->header.extras.field[i];
        for (int c = 0; extra->types && c < extra->components; c++)
            sinks[first_column[i] + c] =
                (dc_column_sink){(double *)particles->extra[i] + c, extra->components,
                                 extra->kind == DC_EXTRA_REAL ? DC_AS_DOUBLE : DC_AS_UNSIGNED};
    }
    if (sinks)
        dc_table_read(&with_gaps, particles->own, NULL, sinks, NULL, NULL, &error);
    if (error.status == DC_FAILED)
        dc_error_set(&team->error, DC_FAILED, "%s", error.message);
    return dc_team_allreduce_integer(team, DC_MIN, sinks && !error.status);
}

/* Whether the values may be whole numbers that a double has rounded, as a catalogue's ids are. */
static bool may_be_long_integers(dc_team *team, const dc_particles *particles, int index) {
    const double *values = particles->extra[index];
    const int64_t count = particles->own.count * particles->header.extras.field[index].components;
    enum { OTHER, LONG };
    int64_t seen[2] = {0};
    for (int64_t i = 0; i < count; i++) {
        seen[OTHER] |= !(values[i] >= 0 && values[i] <= 0x1p64 && values[i] == rint(values[i]));
        seen[LONG] |= values[i] >= 0x1p53;
    }
    dc_team_allreduce_integers(team, DC_MAX, seen, DC_COUNT(seen));
    return seen[LONG] && !seen[OTHER];
}

dc_status dc_text_extras_read(dc_team *team, const dc_table *table,
                              const int64_t first_column[DC_MOST_EXTRAS], dc_particles *particles) {
    dc_extras *extras = &particles->header.extras;
    if (!dc_extras_numbers(extras))
        return DC_OK;
    for (int i = 0; i < extras->count; i++)
        particles->extra[i] =
            dc_arena_alloc(&particles->arena, extras->field[i].types ? particles->own.count : 0,
                           dc_extra_bytes(&extras->field[i]), &team->error);
    DC_TRY(dc_team_agree(team));
    const bool all =
        read_fields(team, table, first_column, (dc_range){0, extras->count}, particles);
    for (int i = 0; i < extras->count; i++) {
        dc_extra *extra = &extras->field[i];
        const dc_range one = {i, 1};
        /* A word far down a column makes it a column of words, and no reason to refuse the file. */
        if (extra->types && !all && !read_fields(team, table, first_column, one, particles)) {
            extra->types = 0;
            dc_note_unread(&particles->header, extra->name);
        }
        if (!extra->types || !may_be_long_integers(team, particles, i))
            continue;
        extra->kind = DC_EXTRA_UNSIGNED;
        if (read_fields(team, table, first_column, one, particles)) {
            extra->padding = DC_NOT_PADDED;
        } else {
            extra->kind = DC_EXTRA_REAL;
            read_fields(team, table, first_column, one, particles);
        }
    }
    return dc_team_agree(team);
}

static bool reads_back(const dc_snapshot_plan *plan, int index) {
    const dc_particle_header *header = &plan->particles->header;
    const dc_extra *extra = &header->extras.field[index];
    const dc_word name = plain_name(extra->name);
    bool everywhere = true;
    for (int type = 0; type < DC_TYPES; type++)
        everywhere &= !plan->census.count[type] || dc_extra_covers(extra, type);
    /* A column with nan in it is read as doubles. */
    return (everywhere || plan->census.extra_fit[index] != DC_FIT_LONG_INTEGERS) &&
           !dc_is_particle_column(dc_span_of(name.text)) && !isdigit((unsigned char)*name.text) &&
           !(header->entropy_for_energy && !strcmp(name.text, DC_INTERNAL_ENERGY));
}

void dc_text_extras_choose(dc_text_extras *extras, dc_snapshot_plan *plan) {
    const dc_extras *fields = &plan->particles->header.extras;
    *extras = (dc_text_extras){.particles = plan->particles};
    for (int i = 0; i < fields->count; i++) {
        const dc_extra *extra = &fields->field[i];
        if (!extra->types)
            continue;
        int at = 0;
        while (at < extras->count && strcmp(extras->column[at].named_by->name, extra->name) != 0)
            at++;
        if (!reads_back(plan, i) ||
            (at < extras->count && extras->column[at].named_by->components != extra->components)) {
            dc_append_item(plan->lost, sizeof plan->lost, plain_name(extra->name).text);
            continue;
        }
        if (at == extras->count) {
            extras->column[extras->count++].named_by = extra;
            memset(extras->column[at].field, -1, sizeof extras->column[at].field);
        }
        for (int type = 0; type < DC_TYPES; type++)
            if (dc_extra_covers(extra, type))
                extras->column[at].field[type] = (int16_t)i;
    }
}

char *dc_text_extras_put_names(char *to, const dc_text_extras *extras) {
    for (int at = 0; at < extras->count; at++) {
        const dc_extra *extra = extras->column[at].named_by;
        const dc_word name = plain_name(extra->name);
        for (int c = 0; c < extra->components; c++)
            if (extra->components == 3 && !strcmp(name.text, DC_ACCELERATION))
                to += snprintf(to, DC_TEXT_NAME_BYTES, "%s ", acceleration_columns[c]);
            else if (extra->components > 1)
                to += snprintf(to, DC_TEXT_NAME_BYTES, "%s_%d ", name.text, c);
            else
                to += snprintf(to, DC_TEXT_NAME_BYTES, "%s ",
                               strcmp(name.text, DC_POTENTIAL) != 0 ? name.text : POTENTIAL_COLUMN);
    }
    return to;
}

static dc_word say_value(const dc_extra *extra, const void *values, int64_t index) {
    if (extra->kind == DC_EXTRA_REAL)
        return dc_say_real(dc_extra_real(extra, values, index));
    bool negative;
    const uint64_t size = dc_extra_integer(extra, values, index, &negative);
    return dc_word_printf("%s%" PRIu64, negative ? "-" : "", size);
}

char *dc_text_extras_put_values(char *to, const dc_text_extras *extras, int type,
                                const int64_t passed[DC_TYPES], char delimiter) {
    const dc_particles *particles = extras->particles;
    for (int at = 0; at < extras->count; at++) {
        const int index = extras->column[at].field[type];
        const int components = extras->column[at].named_by->components;
        const dc_extra *extra = index < 0 ? NULL : &particles->header.extras.field[index];
        const int64_t row = extra ? dc_extra_bodies(extra, passed) : 0;
        for (int c = 0; c < components; c++) {
            to = stpcpy(to,
                        extra ? say_value(extra, particles->extra[index], row * components + c).text
                              : "nan");
            *to++ = delimiter;
        }
    }
    return to;
}
