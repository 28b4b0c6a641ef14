#include "io/particles/source.h"

#include "base/words.h"
#include "io/arrays/array.h"
#include "io/hdf5.h"
#include "io/particles/generate.h"
#include "io/particles/held.h"
#include "io/particles/snapshot.h"
#include "io/particles/softening_limit.h"
#include "io/particles/text.h"

#include <inttypes.h>
#include <math.h>
#include <unistd.h>

typedef enum { GENERATED, SNAPSHOT, TEXT, ARRAY, HELD } input_kind;

static dc_status recognise(const char *name, int64_t *kind, dc_error *error) {
    *kind = SNAPSHOT;
    if (access(name, F_OK)) {
        *kind = dc_is_generator(name) ? GENERATED : SNAPSHOT; /* perhaps name.0, name.1, ... */
        return DC_OK;
    }
    DC_SCOPED_INPUT(input);
    dc_text text;
    DC_TRY(dc_input_open(&input, name, error));
    if (!dc_is_snapshot(&input) && dc_text_recognise(&text, &input))
        *kind = TEXT;
    return error->status;
}

/* A damaged snapshot in HDF5 must get the message of its own reader. */
static bool may_be_hdf5_snapshot(const char *name) {
    DC_SCOPED_INPUT(input);
    dc_hdf5_file file;
    dc_error ignored = {0};
    if (dc_input_open(&input, name, &ignored) || !dc_hdf5_recognise(&input))
        return false;
    if (dc_hdf5_open(&file, name, &ignored))
        return true;
    bool may = H5Lexists(file.id, "Header", H5P_DEFAULT) > 0;
    for (int type = 0; type < DC_TYPES; type++)
        may |= H5Lexists(file.id, dc_word_printf("PartType%d", type).text, H5P_DEFAULT) > 0;
    dc_hdf5_close(&file, &ignored);
    return may;
}

bool dc_holds_particles(dc_team *team, const char *name) {
    const dc_path path = dc_snapshot_path(name);
    DC_SCOPED_INPUT(input);
    dc_hdf5_file file;
    dc_error ignored = {0};
    bool holds = dc_is_generator(name);
    if (!team->rank && !dc_input_open(&input, path.text, &ignored)) {
        holds = (dc_is_snapshot(&input) && !dc_is_array_file(&input)) ||
                memmem(input.head, sizeof input.head, DC_TEXT_SIGNATURE, strlen(DC_TEXT_SIGNATURE));
        if (dc_hdf5_recognise(&input) && !dc_hdf5_open(&file, path.text, &ignored)) {
            holds = H5Aexists_by_name(file.id, "Header", "NumPart_ThisFile", H5P_DEFAULT) > 0;
            dc_hdf5_close(&file, &ignored);
        }
    }
    dc_team_broadcast(team, 0, &holds, sizeof holds);
    return holds;
}

dc_status dc_particles_open(dc_team *team, dc_particle_source *source,
                            dc_particle_request request) {
    *source = (dc_particle_source){.request = request};
    int64_t kind = 0;
    const bool array = !request.held && dc_holds_array(team, request.name) &&
                       !dc_holds_particles(team, request.name);
    if (request.held)
        kind = HELD;
    else if (!team->rank && array && !may_be_hdf5_snapshot(request.name))
        kind = ARRAY;
    else if (!team->rank)
        recognise(request.name, &kind, &team->error);
    DC_TRY(dc_team_agree(team));
    dc_team_broadcast(team, 0, &kind, sizeof kind);
    if (kind == HELD)
        dc_held_bodies_open(source);
    else if (kind == GENERATED)
        dc_generator_open(source, &team->error);
    else if (kind == TEXT || kind == ARRAY)
        dc_table_particles_open(team, source, kind == TEXT);
    else
        dc_snapshot_open(team, source);
    source->header.generated = kind == GENERATED;
    DC_TRY(dc_team_agree(team));
    const char *unused = dc_first_text_option(&request.text);
    if (!unused && kind != ARRAY)
        unused = request.columns        ? "columns"
                 : request.text.missing ? "missing"
                 : request.text.epoch   ? "epoch"
                                        : NULL;
    if (kind != TEXT && unused)
        return dc_refuse(&team->error, "%s is not text, so --%s does not apply", request.name,
                         unused);
    if (!source->header.total)
        return dc_refuse(&team->error, "%s holds no bodies", request.name);
    if (source->header.total > DC_MOST_BODIES)
        return dc_refuse(&team->error, "%s has %" PRId64 " bodies, and the limit is %" PRId64,
                         request.name, source->header.total, DC_MOST_BODIES);
    if (!isfinite(source->header.time))
        return dc_refuse(&team->error, "%s: its time is %s; correct its header", request.name,
                         dc_say_real(source->header.time).text);
    return DC_OK;
}

static dc_status check_body(const dc_particle_source *source, const dc_particles *particles,
                            int64_t body, dc_error *error) {
    static const dc_field fields[] = {DC_FIELD_MASS, DC_FIELD_POSITION, DC_FIELD_VELOCITY,
                                      DC_FIELD_SOFTENING};
    for (int f = 0; f < DC_COUNT(fields); f++) {
        int components = dc_field_components(fields[f]);
        const double *values = dc_particle_reals(particles, fields[f]) + body * components;
        for (int c = 0; c < components; c++) {
            if (isfinite(values[c]) && (components == 3 || values[c] >= 0))
                continue;
            const dc_word place =
                source->lines ? dc_word_printf("line %" PRId64, source->lines[body])
                              : dc_word_printf("the body with id %" PRIu64, particles->id[body]);
            return dc_refuse(error, "%s, %s: the %s is %s (%s); correct or remove that body",
                             source->request.name, place.text, dc_field_name(fields[f]),
                             isfinite(values[c]) ? "negative" : "not finite",
                             dc_say_real(values[c]).text);
        }
    }
    return DC_OK;
}

/* A type whose values are only a format's padding does not have the field. */
static void drop_padding(dc_team *team, dc_particles *particles, int index) {
    const dc_extra *extra = &particles->header.extras.field[index];
    int64_t has_values[DC_TYPES] = {0}, at = 0;
    for (int64_t body = 0; body < particles->own.count; body++) {
        const int type = particles->type[body];
        for (int c = 0; c < extra->components && dc_extra_covers(extra, type); c++) {
            double value = dc_extra_real(extra, particles->extra[index], at++);
            has_values[type] |=
                !isnan(value) && (value != 0 || extra->padding != DC_PADDED_WITH_ZEROS);
        }
    }
    dc_team_allreduce_integers(team, DC_MAX, has_values, DC_TYPES);
    unsigned empty = 0;
    for (int type = 0; type < DC_TYPES; type++)
        empty |= (unsigned)!has_values[type] << type;
    dc_particles_drop_extra(particles, index, empty);
}

dc_status dc_particles_read(dc_team *team, dc_particle_source *source, dc_particles *particles) {
    particles->header = source->header;
    dc_particles_alloc(particles, dc_split(source->header.total, team->size, team->rank),
                       &team->error);
    DC_TRY(dc_team_agree(team));
    source->read(team, source, particles);
    for (int64_t body = 0; body < particles->own.count && !team->error.status; body++)
        check_body(source, particles, body, &team->error);
    DC_TRY(dc_team_agree(team));
    dc_check_softening_limits(team, particles);
    const dc_extras *extras = &particles->header.extras;
    for (int i = 0; i < extras->count; i++)
        if (extras->field[i].types && extras->field[i].padding)
            drop_padding(team, particles, i);
    return DC_OK;
}

void dc_particles_close(dc_particle_source *source) {
    if (source->close)
        source->close(source);
    dc_arena_free(&source->arena);
    *source = (dc_particle_source){0};
}
