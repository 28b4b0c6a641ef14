#include "io/input.h"

#include "base/paths.h"
#include "base/sizes.h"
#include "base/words.h"
#include "io/video/container.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <poll.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static const struct {
    const char *magic, *what, *remedy;
} foreign[] = {
    {"\x1f\x8b\x08", "compressed with gzip", "unpack it with gunzip"},
    {"BZh9", "compressed with bzip2", "unpack it with bunzip2"},
    {"\xfd\x37zXZ", "compressed with xz", "unpack it with unxz"},
    {"\x28\xb5\x2f\xfd", "compressed with zstd", "unpack it with unzstd"},
    {"PK\x03\x04", "a workbook or a zip archive", "save the sheet as CSV, or unzip it"},
    {"\xd0\xcf\x11\xe0", "an Excel workbook", "save the sheet as CSV"},
    {"ARROW1", "an Arrow or Feather file", "save it as Parquet"},
    {"\x0e\x03\x13\x01", "HDF4", "convert it with h4toh5 or nccopy"},
    {"\x89PNG", "a picture", "name a data file"},
    {"version https://git-lfs", "a Git LFS pointer", "fetch the data with git lfs pull"},
};

bool dc_input_starts_with(const dc_input *input, const char *magic) {
    return !memcmp(input->head, magic, strlen(magic));
}

bool dc_input_is_npz(const dc_input *input) {
    enum { NAME_LENGTH_AT = 26, NAME_AT = 30 };
    const int end = NAME_AT + input->head[NAME_LENGTH_AT] + 256 * input->head[NAME_LENGTH_AT + 1];
    return dc_input_starts_with(input, "PK\x03\x04") && end <= DC_HEAD_BYTES &&
           !memcmp(input->head + end - 4, ".npy", 4);
}

static _Thread_local dc_stand_ins current_stand_ins;

dc_stand_ins dc_input_use_stand_ins(dc_stand_ins stand_ins) {
    const dc_stand_ins former = current_stand_ins;
    current_stand_ins = stand_ins;
    return former;
}

const char *dc_input_location(const char *path) {
    for (int64_t i = 0; i < current_stand_ins.count; i++)
        if (!strcmp(current_stand_ins.items[i].path, path))
            return current_stand_ins.items[i].location;
    return path;
}

static dc_status refuse_video(const dc_input *input, dc_error *error) {
    return dc_refuse(error,
                     "%s is a video, which only map reads, as NAME=FILE; distcompute map v "
                     "v=FILE -o frames.npy makes an array of it",
                     input->path);
}

static dc_status inspect(dc_input *input, dc_error *error) {
    struct stat about;
    if (fstat(input->descriptor, &about))
        return dc_refuse(error, "cannot read %s: %s", input->path, strerror(errno));
    if (S_ISDIR(about.st_mode))
        return dc_refuse(error, "%s is a folder; name a file in it", input->path);
    if (S_ISFIFO(about.st_mode) && poll(&(struct pollfd){input->descriptor, POLLIN}, 1, 0) > 0 &&
        dc_peek_at_video(input->descriptor, NULL))
        return refuse_video(input, error);
    if (!S_ISREG(about.st_mode))
        return dc_refuse(error,
                         "%s is a pipe or a device; save the data to a file, or send it to the "
                         "standard input and name the input -",
                         input->path);
    if (!about.st_size)
        return dc_refuse(error, "%s is empty", input->path);
    input->size = about.st_size;
    DC_TRY(dc_input_read(input, 0, input->head, dc_min(input->size, DC_HEAD_BYTES), error));
    for (int i = 0; i < DC_COUNT(foreign); i++)
        if (dc_input_starts_with(input, foreign[i].magic) && !dc_input_is_npz(input))
            return dc_refuse(error, "%s is %s; %s", input->path, foreign[i].what,
                             foreign[i].remedy);
    return dc_video_container(input->head) ? refuse_video(input, error) : DC_OK;
}

dc_status dc_input_open(dc_input *input, const char *path, dc_error *error) {
    const char *location = dc_input_location(path);
    dc_refresh_path(location);
    /* Without O_NONBLOCK, opening a pipe would wait for its writer. */
    *input = (dc_input){.descriptor = open(location, O_RDONLY | O_NONBLOCK | O_CLOEXEC)};
    if (input->descriptor < 0)
        return dc_refuse(error, "cannot read %s: %s%s", path, strerror(errno),
                         errno == EMFILE ? "; raise ulimit -n" : "");
    input->path = path;
    dc_status status = inspect(input, error);
    if (status)
        dc_input_close(input);
    return status;
}

void dc_input_close(dc_input *input) {
    if (input->path)
        close(input->descriptor);
    input->path = NULL;
}

dc_status dc_input_read(const dc_input *input, int64_t offset, void *bytes, int64_t count,
                        dc_error *error) {
    for (int64_t done = 0; done < count;) {
        ssize_t got =
            pread(input->descriptor, (char *)bytes + done, (size_t)(count - done), offset + done);
        if (got < 0 && errno != EINTR)
            return dc_fail(error, "cannot read %s: %s", input->path, strerror(errno));
        if (!got)
            return dc_refuse(error,
                             "%s is cut short: it has %" PRId64 " bytes and needs at least %" PRId64
                             "; copy it again",
                             input->path, dc_min(input->size, offset + done), offset + count);
        done += dc_max(got, 0);
    }
    return DC_OK;
}

dc_path dc_input_alias(const dc_input *input) {
    return dc_path_printf("/proc/self/fd/%d", input->descriptor);
}

/* After these, a member's name needs no slash. */
static bool ends_as_container(const char *name, int64_t length) {
    static const char *const endings[] = {".h5",   ".hdf5", ".nc",  ".nc4", ".cdf", ".mat", ".npz",
                                          ".fits", ".fit",  ".fts", ".fz",  ".gz",  ".zst"};
    const dc_path path = dc_path_printf("%.*s", (int)length, name);
    bool known = false;
    for (int i = 0; i < DC_COUNT(endings); i++)
        known |= dc_has_extension(path.text, endings[i]);
    return known;
}

int64_t dc_input_path_length(const char *name) {
    const char *colon = strstr(name, ":/");
    for (const char *at = name; !colon && (at = strchr(at, ':')); at++)
        if (ends_as_container(name, at - name))
            colon = at;
    return colon && access(name, F_OK) ? colon - name : (int64_t)strlen(name);
}
