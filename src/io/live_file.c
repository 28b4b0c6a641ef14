#include "io/live_file.h"

#include "io/draft.h"

#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#define MAGIC "distcompute live "
#define FIRST_LINE MAGIC "1\n"

enum { LONGEST_HEADER = 1 << 19, LARGEST_FRAME = 1 << 28 };

int dc_open_plain(int folder, const char *name) {
    const int descriptor = openat(folder, name, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
    struct stat about;
    if (descriptor < 0 || (!fstat(descriptor, &about) && S_ISREG(about.st_mode)))
        return descriptor;
    close(descriptor);
    return -1;
}

static double time_of(const json_t *header) {
    return json_number_value(json_object_get(header, "time"));
}

static bool list_next(dc_live_file *file, char *line, int64_t size) {
    const int64_t first = ftello(file->stream);
    json_auto_t *header = fgets(line, LONGEST_HEADER, file->stream) && strchr(line, '\n')
                              ? json_loads(line, 0, NULL)
                              : NULL;
    const dc_range values = {ftello(file->stream),
                             json_integer_value(json_object_get(header, "bytes"))};
    if (values.count <= 0 || values.count > dc_min(LARGEST_FRAME, size - values.first))
        return false;
    file->frame[file->count++] =
        (dc_live_frame){json_incref(header), {first, dc_range_end(values) - first}, values};
    return !fseeko(file->stream, dc_range_end(values), SEEK_SET);
}

dc_status dc_live_file_open(dc_live_file *file, int folder, dc_error *error) {
    const int descriptor = dc_open_plain(folder, DC_LIVE_NAME);
    if (descriptor < 0)
        return DC_OK;
    if (!(file->stream = fdopen(descriptor, "r")))
        close(descriptor);
    struct stat about;
    char *line = malloc(LONGEST_HEADER);
    const bool ours = line && file->stream && !fstat(descriptor, &about) &&
                      fgets(line, LONGEST_HEADER, file->stream) && strchr(line, '\n') &&
                      !strncmp(line, MAGIC, strlen(MAGIC));
    const bool later = ours && strcmp(line, FIRST_LINE) != 0;
    for (bool more = ours && !later; more && file->count < DC_MOST_LIVE_FRAMES;)
        more = list_next(file, line, about.st_size);
    free(line);
    return later ? dc_refuse(error, DC_LIVE_NAME " is of a later format; use a later release")
                 : DC_OK;
}

void dc_live_file_close(dc_live_file *file) {
    for (int i = 0; i < file->count; i++)
        json_decref(file->frame[i].header);
    if (file->stream)
        fclose(file->stream);
    *file = (dc_live_file){0};
}

void *dc_live_file_read(const dc_live_file *file, dc_range bytes) {
    void *copy = malloc((size_t)bytes.count);
    if (copy && pread(fileno(file->stream), copy, (size_t)bytes.count, bytes.first) == bytes.count)
        return copy;
    free(copy);
    return NULL;
}

/* Drops one frame after another, each time the one whose neighbours are closest in time. So those
 * that stay are spread evenly, and the first and the last are among them. */
static int thin(const dc_live_frame **kept, int count) {
    for (; count > DC_MOST_LIVE_FRAMES / 2; count--) {
        int victim = 1;
        double least = INFINITY;
        for (int i = 1; i + 1 < count; i++) {
            const double gap = time_of(kept[i + 1]->header) - time_of(kept[i - 1]->header);
            victim = gap < least ? i : victim;
            least = fmin(least, gap);
        }
        for (int i = victim; i + 1 < count; i++)
            kept[i] = kept[i + 1];
    }
    return count;
}

/* Closes the stream, and returns errno, or 0. */
static int finish(FILE *stream, dc_new_frame frame) {
    json_object_set_new(frame.header, "bytes", json_integer(frame.count * (int64_t)sizeof(float)));
    json_dumpf(frame.header, stream, JSON_COMPACT);
    fputc('\n', stream);
    fwrite(frame.values, sizeof(float), (size_t)frame.count, stream);
    return ferror(stream) | fclose(stream) ? (errno ? errno : EIO) : 0;
}

static FILE *stream_of(int descriptor) {
    FILE *stream = descriptor < 0 ? NULL : fdopen(descriptor, "a");
    if (descriptor >= 0 && !stream)
        close(descriptor);
    return stream;
}

static int rewrite(const char *path, mode_t mode, const dc_live_file *old,
                   const dc_live_frame **kept, int count, dc_new_frame frame) {
    char draft[PATH_MAX];
    FILE *stream = stream_of(dc_draft_create(path, true, mode, draft));
    if (!stream)
        return errno;
    fputs(FIRST_LINE, stream);
    for (int i = 0; i < count; i++) {
        void *bytes = dc_live_file_read(old, kept[i]->whole);
        if (bytes)
            fwrite(bytes, 1, (size_t)kept[i]->whole.count, stream);
        free(bytes);
    }
    int cause = finish(stream, frame);
    if (!cause && rename(draft, path))
        cause = errno;
    if (cause)
        unlink(draft);
    return cause;
}

int dc_live_file_append(const char *folder, mode_t mode, int64_t spared, dc_new_frame frame) {
    DC_SCOPED(dc_live_file_close) dc_live_file old = {0};
    const int descriptor = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (descriptor < 0)
        return errno;
    dc_live_file_open(&old, descriptor, &(dc_error){0});
    close(descriptor);
    const dc_live_frame *kept[DC_MOST_LIVE_FRAMES];
    int count = 0;
    for (; count < old.count && time_of(old.frame[count].header) < time_of(frame.header); count++)
        kept[count] = &old.frame[count];
    if (count == DC_MOST_LIVE_FRAMES)
        count = thin(kept, count);

    struct statvfs disk;
    const double need = (double)spared + (count + 1.0) * (double)frame.count * sizeof(float);
    if (!statvfs(folder, &disk) && disk.f_blocks &&
        (double)disk.f_bavail * (double)disk.f_frsize < need)
        return ENOSPC;
    const dc_path path = dc_path_printf("%s/" DC_LIVE_NAME, folder);
    struct stat about;
    /* A file with a second name is a part of some copy of the folder too. */
    if (!count || count < old.count || fstat(fileno(old.stream), &about) || about.st_nlink > 1 ||
        about.st_size != dc_range_end(kept[count - 1]->whole))
        return rewrite(path.text, mode, &old, kept, count, frame);
    FILE *stream = stream_of(open(path.text, O_WRONLY | O_APPEND | O_NOFOLLOW | O_CLOEXEC));
    return stream ? finish(stream, frame) : errno;
}
