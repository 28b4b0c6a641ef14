#include "io/particles/writer.h"

#include "base/words.h"
#include "io/particles/text.h"

#define LOST_DIGITS "digits beyond single precision"

/* What a format keeps beside the masses, positions and velocities. */
enum {
    IDS = 1,
    SOFTENING = 2,
    TIME = 4,
    UNITS = 8,
    ACCELERATION = 16,
    POTENTIAL = 32,
    DOUBLES = 64,
    EXTERNAL = 128,
    COSMOLOGY = 256,
    SPLINE = 512,
    REMARKS = 1024, /* on the box and the universe */
    EVERYTHING = 2047
};

typedef struct {
    const char *extension;
    const dc_snapshot_format *binary; /* NULL for text */
    int keeps;
    unsigned comoving; /* a bit for each kind of comoving values that it can stand for */
} output_format;

static const output_format formats[] = {
    {".hdf5", &dc_gadget_hdf5_format, EVERYTHING, 1U << DC_COMOVING_GADGET},
    {".h5", &dc_gadget_hdf5_format, EVERYTHING, 1U << DC_COMOVING_GADGET},
    {".gadget", &dc_gadget_format, IDS | TIME | DOUBLES | COSMOLOGY, 1U << DC_COMOVING_GADGET},
    {".tipsy", &dc_tipsy_format, SOFTENING | SPLINE | TIME | POTENTIAL, 1U << DC_COMOVING_TIPSY},
    {".txt", NULL, EVERYTHING, ~0U},
    {".csv", NULL, EVERYTHING & ~(SPLINE | TIME | UNITS | EXTERNAL | COSMOLOGY | REMARKS), 0},
};

static const output_format *format_of(const char *path) {
    for (int i = 0; i < DC_COUNT(formats); i++)
        if (dc_has_extension(path, formats[i].extension))
            return &formats[i];
    return NULL;
}

/* Lists the extensions of the formats that can hold values of this kind. */
static dc_word extensions_for(dc_comoving comoving) {
    dc_word list = {""};
    for (int i = 0; i < DC_COUNT(formats); i++)
        if (!comoving || formats[i].comoving >> comoving & 1)
            dc_append_item(list.text, sizeof list.text, formats[i].extension);
    return list;
}

dc_status dc_particles_check_extension(const char *path, dc_error *error) {
    if (format_of(path))
        return DC_OK;
    return dc_refuse(error, "%s: the extension names no particle format; use one of %s", path,
                     extensions_for(DC_NOT_COMOVING).text);
}

int64_t dc_particles_write_bytes(const char *path, const dc_particle_header *header) {
    const output_format *format = format_of(path);
    return format && !format->binary ? dc_text_row_bytes(header) : 0;
}

dc_status dc_particles_check_potentials(const char *path, const char *potentials, dc_error *error) {
    const output_format *format = format_of(path);
    if (!*potentials || (format && format->keeps & EXTERNAL))
        return DC_OK;
    return dc_refuse(
        error,
        "%s cannot hold the external potentials (%s); write .hdf5 or .txt, or drop them "
        "with --external none",
        path, potentials);
}

bool dc_format_holds_comoving(const char *path, dc_comoving comoving) {
    const output_format *format = format_of(path);
    return !comoving || (format && format->comoving >> comoving & 1);
}

dc_status dc_particles_check_comoving(const char *path, dc_comoving comoving, dc_error *error) {
    if (dc_format_holds_comoving(path, comoving))
        return DC_OK;
    return dc_refuse(error,
                     "%s cannot say that the input's values are comoving in %s's way, so they "
                     "would change their meaning; write one of %s, or add --isolated to take them "
                     "as physical ones",
                     path, dc_comoving_name(comoving), extensions_for(comoving).text);
}

/* Notes the extra fields that the format cannot hold, and refuses one that would not fit a
 * float. */
static void check_extras(const char *path, dc_snapshot_plan *plan, dc_error *error) {
    const dc_extras *extras = &plan->particles->header.extras;
    for (int i = 0; i < extras->count; i++)
        for (int type = 0; type < DC_TYPES; type++) {
            const dc_extra *extra = &extras->field[i];
            if (!plan->census.count[type] || !dc_extra_covers(extra, type))
                continue;
            const int width = plan->extras[type].place[i].width;
            const dc_word name = dc_excerpt(extra->name);
            if (!width)
                dc_append_item(plan->lost, sizeof plan->lost, name.text);
            else if (width < extra->width && plan->census.extra_fit[i] == DC_FIT_OUT_OF_RANGE)
                dc_error_set(error, DC_REFUSED,
                             "%s would hold 4-byte reals, and %s lies beyond their range; write "
                             ".hdf5",
                             path, name.text);
            else if (width < extra->width && plan->census.extra_fit[i] == DC_FIT_ROUNDED)
                dc_append_item(plan->lost, sizeof plan->lost, LOST_DIGITS);
        }
}

int64_t dc_particles_file_bytes(dc_team *team, const char *path, const dc_particles *particles,
                                int reals, bool single) {
    const output_format *format = format_of(path);
    const dc_extras *extras = &particles->header.extras;
    const int64_t width = !format->binary ? 20 : single || !(format->keeps & DOUBLES) ? 4 : 8;
    int64_t count[DC_TYPES] = {0}, bytes = particles->own.count * reals * width;
    for (int64_t body = 0; body < particles->own.count; body++)
        count[particles->type[body]]++;
    for (const dc_extra *extra = extras->field; extra < extras->field + extras->count; extra++)
        if (!format->binary)
            bytes += particles->own.count * extra->components * width;
        else if (format->binary == &dc_gadget_hdf5_format)
            bytes += dc_extra_bodies(extra, count) * dc_extra_bytes(extra);
    return dc_team_allreduce_integer(team, DC_SUM, bytes);
}

static void note_losses(const output_format *format, dc_snapshot_plan *plan) {
    const dc_particles *particles = plan->particles;
    const dc_particle_header *header = &particles->header;
    const struct {
        int what;
        bool present;
        const char *name;
    } contents[] = {
        {IDS, header->has_ids && plan->census.renumbered, "ids"},
        {SOFTENING, header->has_softening, "softening"},
        {TIME, header->time != 0, "the time"},
        {UNITS,
         header->units.G > 0 && (header->units.G != 1 || format->binary == &dc_gadget_format),
         "the units and G"},
        {COSMOLOGY, dc_has_cosmology(&header->cosmology) && !header->cosmology.comoving,
         "the cosmology and the box"},
        {REMARKS, header->cosmology.periodic && !header->cosmology.comoving,
         "that the box is periodic"},
        {REMARKS, header->cosmology.comoving && header->cosmology.unmodelled,
         dc_unmodelled_name(header->cosmology.unmodelled)},
        {ACCELERATION, particles->acceleration, "Acceleration"},
        {POTENTIAL, particles->potential, "Potential"},
        {DOUBLES, plan->census.needs_double, LOST_DIGITS},
        {0, format->binary && plan->census.mixed, "the order between types"}};
    int keeps = plan->single ? format->keeps & ~DOUBLES : format->keeps;
    for (int i = 0; i < DC_COUNT(contents); i++)
        if (contents[i].present && !(keeps & contents[i].what))
            dc_append_item(plan->lost, sizeof plan->lost, contents[i].name);
}

static void lay_out(dc_team *team, const output_format *format, dc_particle_writer *writer) {
    dc_snapshot_plan *plan = &writer->plan;
    if (!format->binary) {
        dc_range *bytes = &writer->text_bytes;
        writer->text = dc_text_particles_format(plan, !(format->keeps & TIME), !team->rank,
                                                &writer->arena, &bytes->count, &team->error);
        bytes->first = bytes->count;
        dc_team_exscan(team, &bytes->first, 1);
        return;
    }
    for (int type = 0; type < DC_TYPES; type++)
        plan->segment[type] = (dc_segment){.type = type, .count = plan->census.count[type]};
    plan->extras = dc_arena_alloc(&writer->arena, DC_TYPES, sizeof *plan->extras, &team->error);
    if (dc_team_agree(team))
        return;
    if (!team->rank && !format->binary->plan(&writer->file, plan, &team->error))
        check_extras(writer->file.path, plan, &team->error);
    if (plan->particles->header.extras.count)
        dc_team_broadcast(team, 0, plan->extras, DC_TYPES * sizeof *plan->extras);
    dc_team_broadcast(team, 0, plan->segment, sizeof plan->segment);
}

dc_status dc_particles_begin(dc_team *team, dc_particle_writer *writer, const char *path,
                             const dc_particles *particles, bool single) {
    DC_TRY(dc_particles_check_extension(path, &team->error));
    const output_format *format = format_of(path);
    *writer = (dc_particle_writer){.plan = {.particles = particles, .single = single}};
    DC_TRY(dc_particles_check_comoving(path, particles->header.cosmology.comoving, &team->error));
    if (single && !format->binary)
        return dc_refuse(&team->error,
                         "%s is text, which keeps every digit; leave out --precision single", path);
    dc_take_census(team, particles, &writer->plan.census);
    if ((writer->plan.single || !(format->keeps & DOUBLES)) && writer->plan.census.beyond_single)
        return dc_refuse(&team->error,
                         "%s would hold 4-byte reals, and some values lie beyond their "
                         "range; use other units, or .hdf5 in double",
                         path);
    DC_TRY(dc_shared_begin(team, &writer->file, path));
    note_losses(format, &writer->plan);
    lay_out(team, format, writer);
    return dc_team_agree(team) ? dc_particles_finish(team, writer) : DC_OK;
}

void dc_particles_fill(const dc_particle_writer *writer, dc_error *error) {
    const dc_snapshot_plan *plan = &writer->plan;
    if (!writer->file.begun)
        return;
    dc_shared_write(&writer->file, writer->text_bytes.first, writer->text, writer->text_bytes.count,
                    error);
    for (int type = 0; type < DC_TYPES; type++)
        if (plan->segment[type].count)
            dc_segment_write(&writer->file, &plan->segment[type], &plan->extras[type],
                             plan->census.before[type], plan->particles, error);
    dc_shared_sync(&writer->file, error);
}

dc_status dc_particles_finish(dc_team *team, dc_particle_writer *writer) {
    dc_arena_free(&writer->arena);
    return dc_shared_finish(team, &writer->file);
}

dc_status dc_particles_write(dc_team *team, const char *path, const dc_particles *particles,
                             bool single) {
    dc_particle_writer writer;
    DC_TRY(dc_particles_begin(team, &writer, path, particles, single));
    dc_particles_fill(&writer, &team->error);
    DC_TRY(dc_particles_finish(team, &writer));
    const output_format *format = format_of(path);
    if (particles->header.units.G == 0 && !(format->keeps & UNITS) &&
        format->binary != &dc_gadget_format)
        dc_team_say(team, DC_WARNING,
                    "the input does not give its G, and %s will be read with G = 1; use --units or "
                    "--G with it",
                    path);
    const double G = particles->header.units.G;
    const bool shows_in_density = format->binary == &dc_gadget_format &&
                                  particles->header.cosmology.comoving &&
                                  particles->header.cosmology.omega_matter > 0;
    if (G > 0 && G != 1 && !(format->keeps & UNITS) && !shows_in_density)
        dc_team_say(team, DC_WARNING,
                    "%s cannot hold its units, so a job that reads it needs --G %s", path,
                    dc_say_real(G).text);
    if (*particles->header.potentials && !(format->keeps & EXTERNAL))
        dc_team_say(team, DC_WARNING,
                    "%s cannot hold the external potentials, so a job that starts from it needs "
                    "--external again; .hdf5 and .txt hold them",
                    path);
    if (particles->header.has_softening && particles->header.kernel == DC_KERNEL_SPLINE &&
        format->keeps & SOFTENING && !(format->keeps & SPLINE))
        dc_team_say(team, DC_WARNING,
                    "%s cannot hold the softening's kernel, so a job that reads it needs "
                    "--softening-kernel spline",
                    path);
    const char *unread = particles->header.unread, *lost = writer.plan.lost;
    if (*unread || *lost)
        dc_team_say(team, DC_NOTE, "%s leaves out: %s%s%s", path, unread,
                    *unread && *lost ? ", " : "", lost);
    return DC_OK;
}
