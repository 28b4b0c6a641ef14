/* Reads a snapshot that is one file or many. Bodies come type by type, and within a type file by
 * file, so the order does not depend on how the snapshot was split. */
#include "io/particles/snapshot.h"

#include "base/words.h"
#include "io/ledger.h"

#include <ctype.h>
#include <inttypes.h>
#include <string.h>
#include <unistd.h>

enum { MOST_FILES = 16384 };

static const dc_snapshot_format *const formats[] = {&dc_gadget_hdf5_format, &dc_gadget_format,
                                                    &dc_tipsy_format};

/* The files and segments of a snapshot. It holds no pointers, so rank 0 can scan the files alone
 * and broadcast it. */
typedef struct {
    int format;
    int files;
    dc_path path;              /* of one file */
    int number_at, number_end; /* where a file's number stands in it */
    dc_particle_header header;
    dc_segment segment[]; /* [file][type] */
} catalogue;

/* Returns the index in `formats`, or -1 if none matches. */
static int format_of(const dc_input *input) {
    for (int i = 0; i < DC_COUNT(formats); i++)
        if (formats[i]->recognise(input))
            return i;
    return -1;
}

bool dc_is_snapshot(const dc_input *input) {
    return format_of(input) >= 0;
}

static dc_path path_of(const catalogue *catalogue, int file) {
    const char *path = catalogue->path.text;
    if (catalogue->files == 1)
        return catalogue->path;
    return dc_path_printf("%.*s%d%s", catalogue->number_at, path, file,
                          path + catalogue->number_end);
}

/* Finds the number in snap.3 or snap.3.hdf5. */
static bool find_number(catalogue *catalogue) {
    const char *path = catalogue->path.text;
    int end = (int)strlen(path);
    if (dc_has_extension(path, ".hdf5") || dc_has_extension(path, ".h5"))
        end = (int)(strrchr(path, '.') - path);
    int at = end;
    while (at && isdigit((unsigned char)path[at - 1]))
        at--;
    catalogue->number_at = at;
    catalogue->number_end = end;
    return at && at < end && path[at - 1] == '.';
}

static dc_status scan_file(const char *path, int *format, dc_snapshot_file *file, dc_error *error) {
    DC_SCOPED_INPUT(input);
    DC_TRY(dc_input_open(&input, path, error));
    *file = (dc_snapshot_file){0};
    for (int type = 0; type < DC_TYPES; type++)
        file->segment[type].type = type;
    *format = format_of(&input);
    if (*format < 0)
        dc_error_set(
            error, DC_REFUSED,
            "%s is not GADGET HDF5, GADGET binary, Tipsy or text, judging by its first bytes",
            path);
    else
        formats[*format]->scan(&input, file, error);
    file->files = dc_max(file->files, 1);
    return error->status;
}

/* A type has a field only if every file with bodies of that type has it, and in the same layout.
 * `earlier` has a bit for each type that the files before held. */
static void merge_extras(dc_particle_header *whole, const dc_snapshot_file *part,
                         unsigned earlier) {
    const dc_extras *offered = &part->header.extras;
    for (int type = 0; type < DC_TYPES; type++) {
        if (!part->segment[type].count)
            continue;
        const bool seen = earlier >> type & 1;
        for (int i = 0; seen && i < whole->extras.count; i++) {
            dc_extra *known = &whole->extras.field[i];
            int found = dc_extras_find(offered, known->name, type);
            if (dc_extra_covers(known, type) &&
                (found < 0 || !dc_extras_alike(known, &offered->field[found]))) {
                known->types &= ~(1U << type);
                dc_note_unread(whole, known->name);
            }
        }
        for (int i = 0; i < offered->count; i++) {
            dc_extra extra = offered->field[i];
            extra.types &= 1U << type;
            if (extra.types && !seen)
                dc_note_extra(whole, &extra);
            else if (extra.types && dc_extras_find(&whole->extras, extra.name, type) < 0)
                dc_note_unread(whole, extra.name);
        }
    }
}

/* A file without bodies says nothing of their softening. */
static void merge_softening(dc_particle_header *whole, const dc_snapshot_file *part,
                            unsigned earlier) {
    bool empty = true;
    for (int type = 0; type < DC_TYPES; type++)
        if (part->segment[type].count) {
            empty = false;
            whole->softening_limit[type] = part->header.softening_limit[type];
        }
    if (empty)
        return;
    whole->has_softening = part->header.has_softening && (whole->has_softening || !earlier);
    if (part->header.kernel == DC_KERNEL_SPLINE) {
        whole->kernel = DC_KERNEL_SPLINE;
        whole->new_reading = part->header.new_reading;
    }
}

static dc_status scan_parts(catalogue *catalogue, const dc_snapshot_file *named, dc_error *error) {
    int64_t found[DC_TYPES] = {0};
    bool without_ids = false;
    unsigned types = 0, tracers = 0;
    catalogue->header.extras.count = 0;
    for (int index = 0; index < catalogue->files; index++) {
        const dc_path path = path_of(catalogue, index);
        if (access(path.text, F_OK))
            return dc_refuse(error, "%s is one of %d files, and %s is missing",
                             catalogue->path.text, catalogue->files, path.text);
        dc_snapshot_file part = *named;
        int format = catalogue->format;
        if (catalogue->files > 1)
            DC_TRY(scan_file(path.text, &format, &part, error));
        if (format != catalogue->format || part.files != named->files ||
            (index && part.header.time != named->header.time))
            return dc_refuse(error, "%s and %s are parts of different snapshots",
                             catalogue->path.text, path.text);
        catalogue->header.has_ids |= part.header.has_ids;
        tracers |= part.tracers;
        merge_softening(&catalogue->header, &part, types);
        for (char *item = part.header.unread, *rest; (item = strtok_r(item, ",", &rest));
             item = NULL)
            dc_append_item(catalogue->header.unread, sizeof catalogue->header.unread,
                           item + (*item == ' '));
        merge_extras(&catalogue->header, &part, types);
        for (int type = 0; type < DC_TYPES; type++) {
            types |= (unsigned)(part.segment[type].count > 0) << type;
            catalogue->segment[index * DC_TYPES + type] = part.segment[type];
            found[type] += part.segment[type].count;
            without_ids |= part.segment[type].count && !part.segment[type].place[DC_FIELD_ID].width;
        }
    }
    if (without_ids && catalogue->header.has_ids)
        return dc_refuse(
            error, "%s: some bodies have ParticleIDs and others none; give them to all, or to none",
            catalogue->path.text);
    for (int type = 0; type < DC_TYPES; type++) {
        const bool only_tracers = tracers >> type & 1 && !found[type];
        if (named->declared[type] && !only_tracers &&
            (uint32_t)named->declared[type] != (uint32_t)found[type])
            return dc_refuse(error,
                             "%s: the header's total for type %d is %" PRId64
                             ", but its %d file%s %" PRId64 "; correct the header",
                             catalogue->path.text, type, named->declared[type], catalogue->files,
                             catalogue->files > 1 ? "s hold" : " holds", found[type]);
        catalogue->header.total += found[type];
    }
    return DC_OK;
}

static int64_t catalogue_bytes(int64_t files) {
    return (int64_t)sizeof(catalogue) + files * DC_TYPES * (int64_t)sizeof(dc_segment);
}

dc_path dc_snapshot_path(const char *name) {
    static const char *const endings[] = {"", ".0", ".0.hdf5"};
    for (int i = 0; i < DC_COUNT(endings); i++) {
        const dc_path path = dc_path_printf("%s%s", name, endings[i]);
        if (!access(path.text, F_OK))
            return path;
    }
    return dc_path_printf("%s", name);
}

static dc_status scan_snapshot(dc_particle_source *source, dc_error *error) {
    const dc_path path = dc_snapshot_path(source->request.name);
    dc_snapshot_file named;
    int format;
    DC_TRY(scan_file(path.text, &format, &named, error));
    if (named.files > MOST_FILES)
        return dc_refuse(error, "%s: the header counts %" PRId64 " files, and the limit is %d",
                         path.text, named.files, MOST_FILES);
    catalogue *found = dc_arena_alloc(&source->arena, catalogue_bytes(named.files), 1, error);
    if (!found)
        return error->status;
    source->state = found;
    *found = (catalogue){
        .format = format, .files = (int)named.files, .path = path, .header = named.header};
    if (found->files > 1 && !find_number(found))
        return dc_refuse(error,
                         "%s says that it is one of %d files; name them as NAME.0, NAME.1 "
                         "or NAME.0.hdf5, NAME.1.hdf5, and so on",
                         path.text, found->files);
    return scan_parts(found, &named, error);
}

/* `next` holds where each extra field's next value goes. */
static dc_status read_part(const catalogue *catalogue, int file, const dc_segment *segment,
                           dc_range part, dc_particles *particles, int64_t at, char **next,
                           dc_error *error) {
    for (int64_t body = at; body < at + part.count; body++) {
        particles->type[body] = (uint8_t)segment->type;
        particles->mass[body] = segment->mass;
        particles->softening[body] = segment->softening;
    }
    const dc_path path = path_of(catalogue, file);
    DC_SCOPED_INPUT(input);
    DC_TRY(dc_input_open(&input, path.text, error));
    const dc_snapshot_format *format = formats[catalogue->format];
    format->read(&input, segment, part, particles, at, error);
    for (int i = 0; i < particles->header.extras.count && !error->status; i++) {
        const dc_extra *extra = &particles->header.extras.field[i];
        if (!dc_extra_covers(extra, segment->type))
            continue;
        format->read_extra(&input, segment, extra, part, next[i], error);
        next[i] += part.count * dc_extra_bytes(extra);
    }
    return error->status;
}

static void allocate_extras(const catalogue *catalogue, dc_particles *particles, dc_error *error) {
    int64_t own[DC_TYPES] = {0}, first = 0;
    for (int type = 0; type < DC_TYPES; type++)
        for (int file = 0; file < catalogue->files; file++) {
            int64_t count = catalogue->segment[file * DC_TYPES + type].count;
            own[type] += dc_range_overlap(particles->own, (dc_range){first, count}).count;
            first += count;
        }
    for (int i = 0; i < particles->header.extras.count; i++) {
        const dc_extra *extra = &particles->header.extras.field[i];
        particles->extra[i] = dc_arena_alloc(&particles->arena, dc_extra_bodies(extra, own),
                                             dc_extra_bytes(extra), error);
    }
}

static void read_snapshot(dc_team *team, dc_particle_source *source, dc_particles *particles) {
    const catalogue *catalogue = source->state;
    allocate_extras(catalogue, particles, &team->error);
    char *next[DC_MOST_EXTRAS];
    for (int i = 0; i < DC_MOST_EXTRAS; i++)
        next[i] = particles->extra[i];
    int64_t first = 0;
    for (int type = 0; type < DC_TYPES; type++)
        for (int file = 0; file < catalogue->files && !team->error.status; file++) {
            const dc_segment *segment = &catalogue->segment[file * DC_TYPES + type];
            dc_range part = dc_range_overlap(particles->own, (dc_range){first, segment->count});
            if (part.count)
                read_part(catalogue, file, segment, (dc_range){part.first - first, part.count},
                          particles, part.first - particles->own.first, next, &team->error);
            first += segment->count;
        }
    if (formats[catalogue->format]->interpret && !dc_team_agree(team))
        formats[catalogue->format]->interpret(team, particles);
}

dc_status dc_snapshot_open(dc_team *team, dc_particle_source *source) {
    int64_t bytes = 0;
    if (!team->rank && !scan_snapshot(source, &team->error))
        bytes = catalogue_bytes(((const catalogue *)source->state)->files);
    dc_team_broadcast(team, 0, &bytes, sizeof bytes);
    if (team->rank)
        source->state = dc_arena_alloc(&source->arena, bytes, 1, &team->error);
    DC_TRY(dc_team_agree(team));
    dc_team_broadcast(team, 0, source->state, bytes);
    const catalogue *catalogue = source->state;
    source->header = catalogue->header;
    source->read = read_snapshot;
    for (int file = 0; team->ledger && file < catalogue->files; file++)
        dc_ledger_add_input(team->ledger, path_of(catalogue, file).text, &team->error);
    return dc_team_agree(team);
}
