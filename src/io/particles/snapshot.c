/* Reads a snapshot that is one file or many. Bodies come type by type, and within a type file by
 * file, so the order does not depend on how the snapshot was split. */
#include "io/particles/snapshot.h"

#include "base/words.h"

#include <ctype.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

enum { MOST_FILES = 16384 };

static const dc_snapshot_format *const formats[] = {&dc_gadget_hdf5_format, &dc_gadget_format,
                                                    &dc_tipsy_format};

/* Free of pointers, so that rank 0 alone has to look into every file. */
typedef struct {
    int format;
    int files;
    char path[PATH_MAX];       /* of one file */
    int number_at, number_end; /* where a file's number stands in it */
    dc_particle_header header;
    dc_segment segment[]; /* [file][type] */
} catalogue;

/* -1 for none. */
static int format_of(const dc_input *input) {
    for (int i = 0; i < DC_COUNT(formats); i++)
        if (formats[i]->recognise(input))
            return i;
    return -1;
}

bool dc_is_snapshot(const dc_input *input) {
    return format_of(input) >= 0;
}

void dc_note_cosmology(dc_particle_header *header, double scale_factor, double redshift,
                       double box_size) {
    /* Isolated systems often carry a stray box or redshift. */
    header->cosmological = box_size > 0 && fabs(scale_factor * (1 + redshift) - 1) < 1e-3;
    if (header->cosmological)
        dc_append_item(header->unread, sizeof header->unread, "the cosmology and the box");
}

static void path_of(const catalogue *catalogue, int file, char path[PATH_MAX]) {
    *path = '\0';
    if (catalogue->files == 1)
        dc_append(path, PATH_MAX, "%s", catalogue->path);
    else
        dc_append(path, PATH_MAX, "%.*s%d%s", catalogue->number_at, catalogue->path, file,
                  catalogue->path + catalogue->number_end);
}

/* Finds the number in snap.3 or snap.3.hdf5. */
static bool find_number(catalogue *catalogue) {
    const char *path = catalogue->path;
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
    dc_input input;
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
    dc_input_close(&input);
    file->files = dc_max(file->files, 1);
    return error->status;
}

static dc_status scan_parts(catalogue *catalogue, const dc_snapshot_file *named, dc_error *error) {
    int64_t found[DC_TYPES] = {0};
    bool without_ids = false;
    for (int index = 0; index < catalogue->files; index++) {
        char path[PATH_MAX];
        path_of(catalogue, index, path);
        if (access(path, F_OK))
            return dc_refuse(error, "%s is one of %d files, and %s is missing", catalogue->path,
                             catalogue->files, path);
        dc_snapshot_file part = *named;
        int format = catalogue->format;
        if (catalogue->files > 1)
            DC_TRY(scan_file(path, &format, &part, error));
        if (format != catalogue->format || part.files != named->files ||
            (index && part.header.time != named->header.time))
            return dc_refuse(error, "%s and %s are parts of different snapshots", catalogue->path,
                             path);
        catalogue->header.has_ids |= part.header.has_ids;
        for (char *item = part.header.unread, *rest; (item = strtok_r(item, ",", &rest));
             item = NULL)
            dc_append_item(catalogue->header.unread, sizeof catalogue->header.unread,
                           item + (*item == ' '));
        for (int type = 0; type < DC_TYPES; type++) {
            catalogue->segment[index * DC_TYPES + type] = part.segment[type];
            found[type] += part.segment[type].count;
            without_ids |= part.segment[type].count && !part.segment[type].place[DC_FIELD_ID].width;
        }
    }
    if (without_ids && catalogue->header.has_ids)
        return dc_refuse(
            error, "%s: some bodies have ParticleIDs and others none; give them to all, or to none",
            catalogue->path);
    for (int type = 0; type < DC_TYPES; type++) {
        if (named->declared[type] && (uint32_t)named->declared[type] != (uint32_t)found[type])
            return dc_refuse(error,
                             "%s: the header's total for type %d is %" PRId64
                             ", but its %d file%s %" PRId64 "; mend the header",
                             catalogue->path, type, named->declared[type], catalogue->files,
                             catalogue->files > 1 ? "s hold" : " holds", found[type]);
        catalogue->header.total += found[type];
    }
    return DC_OK;
}

static int64_t catalogue_bytes(int64_t files) {
    return (int64_t)sizeof(catalogue) + files * DC_TYPES * (int64_t)sizeof(dc_segment);
}

void dc_snapshot_path(const char *name, char path[PATH_MAX]) {
    static const char *const endings[] = {"", ".0", ".0.hdf5"};
    for (int i = 0; i <= DC_COUNT(endings); i++) {
        *path = '\0';
        dc_append(path, PATH_MAX, "%s%s", name, endings[i % DC_COUNT(endings)]);
        if (!access(path, F_OK))
            break;
    }
}

static dc_status scan_snapshot(dc_particle_source *source, dc_error *error) {
    char path[PATH_MAX];
    dc_snapshot_path(source->request.name, path);
    dc_snapshot_file named;
    int format;
    DC_TRY(scan_file(path, &format, &named, error));
    if (named.files > MOST_FILES)
        return dc_refuse(error, "%s: the header counts %" PRId64 " files, and the limit is %d",
                         path, named.files, MOST_FILES);
    catalogue *found = dc_arena_alloc(&source->arena, catalogue_bytes(named.files), 1, error);
    if (!found)
        return error->status;
    source->state = found;
    *found = (catalogue){.format = format, .files = (int)named.files, .header = named.header};
    memcpy(found->path, path, sizeof path);
    if (found->files > 1 && !find_number(found))
        return dc_refuse(error,
                         "%s says that it is one of %d files; name them as NAME.0, NAME.1 "
                         "or NAME.0.hdf5, NAME.1.hdf5, and so on",
                         path, found->files);
    return scan_parts(found, &named, error);
}

static dc_status read_part(const catalogue *catalogue, int file, const dc_segment *segment,
                           dc_range part, dc_particles *particles, int64_t at, dc_error *error) {
    for (int64_t body = at; body < at + part.count; body++) {
        particles->type[body] = (uint8_t)segment->type;
        particles->mass[body] = segment->mass;
        particles->softening[body] = segment->softening;
    }
    char path[PATH_MAX];
    path_of(catalogue, file, path);
    dc_input input;
    DC_TRY(dc_input_open(&input, path, error));
    formats[catalogue->format]->read(&input, segment, part, particles, at, error);
    dc_input_close(&input);
    return error->status;
}

static void read_snapshot(dc_team *team, dc_particle_source *source, dc_particles *particles) {
    const catalogue *catalogue = source->state;
    int64_t first = 0;
    for (int type = 0; type < DC_TYPES; type++)
        for (int file = 0; file < catalogue->files && !team->error.status; file++) {
            const dc_segment *segment = &catalogue->segment[file * DC_TYPES + type];
            dc_range part = dc_range_overlap(particles->own, (dc_range){first, segment->count});
            if (part.count)
                read_part(catalogue, file, segment, (dc_range){part.first - first, part.count},
                          particles, part.first - particles->own.first, &team->error);
            first += segment->count;
        }
    /* Tipsy has a slot for the softening, which tools that know none fill with zeros. */
    if (formats[catalogue->format] == &dc_tipsy_format) {
        bool softened = false;
        for (int64_t body = 0; body < particles->own.count; body++)
            softened |= particles->softening[body] != 0;
        particles->header.has_softening = dc_team_integer(team, DC_MAX, softened);
    }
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
    source->header = ((const catalogue *)source->state)->header;
    source->read = read_snapshot;
    return DC_OK;
}
