#include "io/archive.h"

#include <archive.h>
#include <archive_entry.h>
#include <locale.h>
#include <string.h>

enum { BUFFER_BYTES = 1 << 17 };

static dc_status drain(struct archive *archive, const char *format, dc_copy *to, dc_error *error) {
    char plain[BUFFER_BYTES];
    la_ssize_t count;
    while ((count = archive_read_data(archive, plain, sizeof plain)) > 0)
        DC_TRY(dc_copy_append(to, plain, count, error));
    return count ? dc_refuse_packed(to->of, format, archive_error_string(archive), error)
                 : error->status;
}

typedef struct {
    dc_packed *packed;
    dc_error *error;
} source;

static la_ssize_t read_source(struct archive *archive, void *context, const void **bytes) {
    const source *source = context;
    return source->packed->next(source->packed, bytes, source->error);
}

static dc_status unpack(dc_packed *packed, dc_copy *to, dc_error *error) {
    struct archive *archive = archive_read_new();
    struct archive_entry *entry;
    source source = {packed, error};
    (!strcmp(packed->format, "zstd") ? archive_read_support_filter_zstd
     : !strcmp(packed->format, "xz") ? archive_read_support_filter_xz
                                     : archive_read_support_filter_bzip2)(archive);
    archive_read_support_format_raw(archive);
    archive_read_support_format_empty(archive);
    int code = archive_read_open(archive, &source, NULL, read_source, NULL);
    code = code ? code : archive_read_next_header(archive, &entry);
    if (code < 0)
        dc_refuse_packed(to->of, packed->format, archive_error_string(archive), error);
    else if (archive_filter_count(archive) < 2)
        dc_refuse_packed(to->of, packed->format, "its header is not whole", error);
    else if (code != ARCHIVE_EOF)
        drain(archive, packed->format, to, error);
    archive_read_free(archive);
    return error->status;
}

typedef struct {
    struct archive *archive;
    struct archive_entry *entry;
    const char *path;
    locale_t unicode, former;
} zip_reader;

/* libarchive gives names in the thread's locale, and none that the locale cannot spell. */
static zip_reader open_zip(const dc_input *zip, dc_error *error) {
    zip_reader reader = {archive_read_new(), .path = zip->path,
                         .unicode = newlocale(LC_CTYPE_MASK, "C.UTF-8", (locale_t)0)};
    reader.former = uselocale(reader.unicode);
    archive_read_support_format_zip_seekable(reader.archive);
    if (archive_read_open_filename(reader.archive, dc_input_alias(zip).text, BUFFER_BYTES))
        dc_refuse_packed(zip->path, "zip", archive_error_string(reader.archive), error);
    return reader;
}

static void close_zip(const zip_reader *reader) {
    archive_read_free(reader->archive);
    uselocale(reader->former);
    if (reader->unicode)
        freelocale(reader->unicode);
}

/* The next entry's name; NULL at the end, or after an error. */
static const char *next_entry(zip_reader *reader, dc_error *error) {
    const int code =
        error->status ? ARCHIVE_EOF : archive_read_next_header(reader->archive, &reader->entry);
    if (code < ARCHIVE_WARN)
        dc_refuse_packed(reader->path, "zip", archive_error_string(reader->archive), error);
    if (code == ARCHIVE_EOF || error->status)
        return NULL;
    const char *name = archive_entry_pathname(reader->entry);
    return name ? name : "";
}

static dc_status find_entry(zip_reader *reader, const char *wanted, dc_error *error) {
    for (const char *name; (name = next_entry(reader, error));)
        if (!strcmp(name, wanted))
            return DC_OK;
    return dc_refuse(error, "%s has no member %s", reader->path, wanted);
}

static dc_status list(const dc_input *zip, void (*offer)(void *context, const char *name),
                      void *context, dc_error *error) {
    zip_reader reader = open_zip(zip, error);
    for (const char *name; (name = next_entry(&reader, error));)
        offer(context, name);
    close_zip(&reader);
    return error->status;
}

/* libarchive promises no offsets. One counts only if the same bytes are found there. */
static bool lies_at(const dc_input *zip, int64_t offset, const void *bytes, int64_t count) {
    char found[BUFFER_BYTES];
    count = dc_min(count, sizeof found);
    return offset > 0 && !dc_input_read(zip, offset, found, count, &(dc_error){0}) &&
           !memcmp(found, bytes, (size_t)count);
}

static dc_status peek(const dc_input *zip, dc_zip_entry *entry, void *bytes, int64_t *count,
                      dc_error *error) {
    zip_reader reader = open_zip(zip, error);
    if (!find_entry(&reader, entry->name, error)) {
        const int64_t offset = archive_filter_bytes(reader.archive, 0);
        const bool stored = strstr(archive_format_name(reader.archive), "(uncompressed)");
        entry->size = archive_entry_size(reader.entry);
        *count = archive_read_data(reader.archive, bytes, (size_t)*count);
        if (*count < 0)
            dc_refuse_packed(zip->path, "zip", archive_error_string(reader.archive), error);
        else
            entry->offset = stored && lies_at(zip, offset, bytes, *count) ? offset : -1;
    }
    close_zip(&reader);
    return error->status;
}

static dc_status extract(const dc_input *zip, const dc_zip_entry *entry, dc_copy *to,
                         dc_error *error) {
    zip_reader reader = open_zip(zip, error);
    to->packed = zip->size;
    if (!find_entry(&reader, entry->name, error))
        drain(reader.archive, "zip", to, error);
    close_zip(&reader);
    return error->status;
}

const dc_archive_module dc_archive_functions = {unpack, list, peek, extract};
