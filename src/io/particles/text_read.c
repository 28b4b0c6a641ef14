#include "base/words.h"
#include "io/particles/text.h"
#include "io/particles/text_epochs.h"
#include "io/particles/text_extras.h"
#include "io/particles/text_of_array.h"
#include "io/particles/text_units.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
    dc_team *team;
    dc_input input;
    dc_posing_array posing; /* if the file is not text */
    dc_table table;
    dc_particle_columns columns;
    int64_t first_column[DC_MOST_EXTRAS]; /* of each extra field */
} text_reader;

static double signature_value(const char *line, const char *key) {
    const char *found = strstr(line, key);
    double value = 0;
    if (found && found < strchrnul(line, '\n')) {
        found += strlen(key);
        if (!dc_token_real((dc_span){found, (int64_t)strcspn(found, " ,;\t\n")}, '.', &value))
            value = 0;
    }
    return value;
}

static dc_status read_cosmology(const char *preamble, const char *path, dc_particle_header *header,
                                dc_error *error) {
    dc_cosmology *cosmology = &header->cosmology;
    const char *line = strstr(preamble, DC_TEXT_COSMOLOGY);
    if (!line)
        return DC_OK;
    for (int i = 0; i < DC_COSMOLOGY_NUMBERS; i++) {
        const dc_word key = dc_word_printf(" %s=", dc_cosmology_names[i]);
        dc_cosmology_set(cosmology, i, signature_value(line, key.text));
    }
    cosmology->periodic = signature_value(line, " " DC_PERIODIC_NAME "=") == 1;
    cosmology->unmodelled = dc_unmodelled_of(signature_value(line, " " DC_UNMODELLED_NAME "="));
    for (int type = 0; type < DC_TYPES; type++)
        header->softening_limit[type] = (dc_softening_limit){
            signature_value(line, dc_word_printf(DC_TEXT_COMOVING_SOFTENING, type).text),
            signature_value(line, dc_word_printf(DC_TEXT_PHYSICAL_SOFTENING, type).text)};
    line += strlen(DC_TEXT_COSMOLOGY);
    const dc_span word = {line, (int64_t)strcspn(line, " ,;\t\n")};
    for (dc_comoving kind = 0; kind < DC_COMOVING_KINDS; kind++)
        if (dc_span_is(word, dc_comoving_name(kind))) {
            cosmology->comoving = kind;
            return DC_OK;
        }
    return dc_refuse(error, "%s says comoving=%s; that must be no, GADGET, SWIFT or Tipsy", path,
                     dc_say_excerpt(word.text, word.length).text);
}

/* A spreadsheet may have added delimiters to the end of a line. */
static void read_potentials(const char *preamble, char *potentials) {
    for (const char *line = preamble; (line = strstr(line, DC_TEXT_POTENTIAL));) {
        line += strlen(DC_TEXT_POTENTIAL);
        int length = (int)strcspn(line, "\n");
        while (length && strchr(" ,;\t\"", line[length - 1]))
            length--;
        dc_append(potentials, DC_POTENTIALS_SIZE, "%s%.*s", *potentials ? " " : "", length, line);
    }
}

static dc_status read_signature(const char *preamble, const char *path, dc_particle_header *header,
                                dc_error *error) {
    const char *line = strstr(preamble, DC_TEXT_SIGNATURE);
    if (!line)
        return DC_OK;
    double version = signature_value(line, DC_TEXT_SIGNATURE), G = signature_value(line, " G=");
    if (version > DC_PARTICLE_FORMAT_VERSION)
        return dc_refuse(error, "%s has format version %g, which needs a newer distcompute", path,
                         version);
    double bodies = signature_value(line, " bodies=");
    if (bodies > 0 && bodies != (double)header->total)
        return dc_refuse(error,
                         "%s has %" PRId64 " rows, and its first line says bodies=%.0f; it is cut "
                         "short, or that line is wrong",
                         path, header->total, bodies);
    header->time = signature_value(line, " time=");
    header->units = dc_units_from_scales(signature_value(line, " length_cm="),
                                         signature_value(line, " mass_g="),
                                         signature_value(line, " velocity_cm_per_s="));
    header->units.G = G > 0 && isfinite(G) ? G : 0;
    header->needs_G = true;
    if (memmem(line, strcspn(line, "\n"), DC_TEXT_SPLINE, strlen(DC_TEXT_SPLINE)))
        header->kernel = DC_KERNEL_SPLINE;
    read_potentials(preamble, header->potentials);
    return read_cosmology(preamble, path, header, error);
}

static int ascending(const void *left, const void *right) {
    uint64_t a = *(const uint64_t *)left, b = *(const uint64_t *)right;
    return (a > b) - (a < b);
}

/* Each rank sorts its ids, and each pair of ranks compares theirs once. */
static bool ids_are_unique(dc_team *team, const dc_particles *particles, dc_arena *arena) {
    const int64_t count = particles->own.count, word = sizeof(uint64_t);
    uint64_t *own = dc_arena_alloc(arena, count, word, &team->error);
    uint64_t *other = dc_arena_alloc(arena, count + 1, word, &team->error);
    if (dc_team_agree(team))
        return false;
    memcpy(own, particles->id, (size_t)(count * word));
    qsort(own, (size_t)count, sizeof *own, ascending);
    bool repeated = false;
    for (int64_t i = 1; i < count; i++)
        repeated |= own[i] == own[i - 1];
    for (int shift = 1; 2 * shift <= team->size; shift++) {
        int from = (team->rank + shift) % team->size;
        int64_t arriving = dc_split(particles->header.total, team->size, from).count;
        dc_team_sendrecv(team, (team->rank - shift + team->size) % team->size, own, count * word,
                         from, other, arriving * word);
        for (int64_t i = 0, j = 0; i < count && j < arriving; own[i] < other[j] ? i++ : j++)
            repeated |= own[i] == other[j];
    }
    return !dc_team_allreduce_integer(team, DC_MAX, repeated);
}

/* Ids that were only guessed come in as reals, so that a wrong guess gets its own message. */
static void check_guessed_ids(dc_team *team, dc_particle_source *source, dc_particles *particles,
                              const double *reals) {
    bool whole = true;
    for (int64_t body = 0; body < particles->own.count; body++)
        whole &= reals[body] >= 0 && reals[body] == rint(reals[body]) && reals[body] < 0x1p53;
    for (int64_t body = 0; whole && body < particles->own.count; body++)
        particles->id[body] = (uint64_t)reals[body];
    if (!dc_team_allreduce_integer(team, DC_MIN, whole) ||
        !ids_are_unique(team, particles, &source->arena))
        dc_error_set(&team->error, DC_REFUSED,
                     "%s has 8 unnamed columns, and the first does not hold unique whole-number "
                     "ids; name them with --columns, as in --columns m,x,y,z,vx,vy,vz,softening",
                     source->request.name);
}

static void read_rows(dc_team *team, dc_particle_source *source, dc_particles *particles) {
    const text_reader *reader = source->state;
    const int64_t *column = reader->columns.column, count = particles->own.count;
    dc_error *error = &team->error;
    dc_column_sink *sinks =
        dc_arena_alloc(&source->arena, reader->table.layout.columns, sizeof *sinks, error);
    double *extra = dc_arena_alloc(&source->arena, count, sizeof *extra, error);
    if (!reader->table.read_instead)
        source->lines = dc_arena_alloc(&source->arena, count, sizeof *source->lines, error);
    if (dc_team_agree(team))
        return;
    dc_column_sink sink_of[DC_COLUMN_ROLES] = {
        [DC_COLUMN_MASS] = {particles->mass, 1, DC_AS_DOUBLE},
        [DC_COLUMN_ID] = {particles->id, 1, DC_AS_UNSIGNED},
        [DC_COLUMN_TYPE] = {extra, 1, DC_AS_DOUBLE},
        [DC_COLUMN_SOFTENING] = {particles->softening, 1, DC_AS_DOUBLE}};
    if (reader->columns.guessed_ids)
        sink_of[DC_COLUMN_ID] = (dc_column_sink){extra, 1, DC_AS_DOUBLE};
    for (int axis = 0; axis < 3; axis++) {
        sink_of[DC_COLUMN_X + axis] = (dc_column_sink){particles->position + axis, 3, DC_AS_DOUBLE};
        sink_of[DC_COLUMN_VX + axis] =
            (dc_column_sink){particles->velocity + axis, 3, DC_AS_DOUBLE};
    }
    for (int role = 0; role < DC_COLUMN_ROLES; role++)
        if (column[role] >= 0)
            sinks[column[role]] = sink_of[role];
    for (int64_t body = 0; column[DC_COLUMN_MASS] < 0 && body < count; body++)
        particles->mass[body] = 1;
    dc_table_read(&reader->table, particles->own, NULL, sinks, source->lines, NULL, error);
    for (int64_t body = 0; column[DC_COLUMN_TYPE] >= 0 && body < count && !error->status; body++) {
        if (extra[body] >= 0 && extra[body] < DC_TYPES && extra[body] == rint(extra[body]))
            particles->type[body] = (uint8_t)extra[body];
        else
            dc_error_set(error, DC_REFUSED, "%s, %s %" PRId64 ": the type is %s; use 0 to %d",
                         source->request.name, source->lines ? "line" : "row",
                         source->lines ? source->lines[body] : particles->own.first + body,
                         dc_say_real(extra[body]).text, DC_TYPES - 1);
    }
    if (!dc_team_agree(team) && reader->columns.guessed_ids)
        check_guessed_ids(team, source, particles, extra);
    if (!dc_team_agree(team))
        dc_text_extras_read(team, &reader->table, reader->first_column, particles);
}

static void close_reader(dc_particle_source *source) {
    text_reader *reader = source->state;
    dc_table_close(&reader->table);
    dc_input_close(&reader->input);
    dc_array_close(reader->team, &reader->posing.array);
}

static dc_status open_text(dc_team *team, text_reader *reader, const dc_particle_request *request) {
    dc_text text;
    if (!dc_input_open(&reader->input, request->name, &team->error) &&
        !dc_text_recognise(&text, &reader->input))
        dc_error_set(&team->error, DC_REFUSED, "%s is not text on every host", request->name);
    DC_TRY(dc_team_agree(team));
    dc_text_options options = request->text;
    options.is_known_name = dc_is_particle_column;
    return dc_table_open(team, &reader->table, &text, options);
}

static dc_status check_last_row(dc_team *team, text_reader *reader) {
    dc_table *table = &reader->table;
    bool *used = dc_arena_alloc(&table->arena, table->layout.columns, sizeof *used, &team->error);
    for (int role = 0; used && role <= DC_COLUMN_VZ; role++)
        if (reader->columns.column[role] >= 0)
            used[reader->columns.column[role]] = true;
    DC_TRY(dc_team_agree(team));
    return dc_table_check_last_row(team, table, used);
}

dc_status dc_table_particles_open(dc_team *team, dc_particle_source *source, bool is_text) {
    const dc_particle_request *request = &source->request;
    text_reader *reader = dc_arena_alloc(&source->arena, 1, sizeof *reader, &team->error);
    if (dc_team_agree(team) || !reader)
        return team->error.status;
    reader->team = team;
    source->state = reader;
    source->close = close_reader;
    dc_table *table = &reader->table;
    DC_TRY(is_text ? open_text(team, reader, request)
                   : dc_table_of_array(team, table, &reader->posing, request->name,
                                       request->text.missing));
    DC_TRY(dc_find_particle_columns(team, table, request->columns, request->only_counted,
                                    &reader->columns));
    /* In our own files, a column of times is a field like any other. */
    if (request->text.epoch || !strstr(table->layout.preamble, DC_TEXT_SIGNATURE))
        DC_TRY(dc_choose_epoch(team, table, request->text.epoch));
    DC_TRY(check_last_row(team, reader));
    source->read = read_rows;
    source->header =
        (dc_particle_header){.total = reader->table.rows,
                             .has_ids = reader->columns.column[DC_COLUMN_ID] >= 0,
                             .has_softening = reader->columns.column[DC_COLUMN_SOFTENING] >= 0};
    if (reader->columns.by_header)
        dc_text_extras_find(&reader->table.layout, &reader->columns, &source->header,
                            reader->first_column);
    else
        memcpy(source->header.unread, reader->columns.unread, sizeof reader->columns.unread);
    DC_TRY(dc_find_declared_units(team, table, &reader->columns, request->text.units_given,
                                  &source->header.units));
    return read_signature(table->layout.preamble, request->name, &source->header, &team->error);
}
