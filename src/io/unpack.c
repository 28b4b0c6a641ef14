#include "io/unpack.h"

#include "base/words.h"
#include "io/archive.h"
#include "io/ledger.h"
#include "io/video/container.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <string.h>
#include <unistd.h>

enum { MAGIC_BYTES = 10, BUFFER_BYTES = 1 << 17 };

/* The compression that some first bytes show, or NULL. pzstd begins with a frame to skip. */
static const char *compression_of(const char head[MAGIC_BYTES]) {
    if (!memcmp(head, "\x1f\x8b\x08", 3))
        return "gzip";
    if (!memcmp(head, "\x28\xb5\x2f\xfd", 4) || !memcmp(head, "\x50\x2a\x4d\x18\x04\0\0\0", 8))
        return "zstd";
    if (!memcmp(head, "\xfd\x37zXZ", 6))
        return "xz";
    return !memcmp(head, "BZh", 3) && !memcmp(head + 4, "1AY&SY", 6) ? "bzip2" : NULL;
}

static bool is_standard(const char *path) {
    return !strcmp(path, DC_STANDARD_INPUT);
}

static bool is_compressed(const char *path) {
    char head[MAGIC_BYTES] = "";
    const int descriptor = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    if (descriptor < 0)
        return false;
    const bool compressed = read(descriptor, head, sizeof head) > 0 && compression_of(head);
    close(descriptor);
    return compressed;
}

static void add_path(char *list, int64_t *bytes, const char *path) {
    for (const char *listed = list; listed < list + *bytes; listed += strlen(listed) + 1)
        if (!strcmp(listed, path))
            return;
    *bytes = stpcpy(list + *bytes, path) + 1 - list;
}

/* Each path is ended by a zero. */
static char *list_paths(const dc_ledger *ledger, bool standard_input, dc_arena *arena,
                        int64_t *bytes, dc_error *error) {
    const struct dc_ledger_entry *at = NULL;
    int64_t room = sizeof DC_STANDARD_INPUT;
    for (const char *path; (path = dc_ledger_next_input(ledger, &at));)
        room += (int64_t)strlen(path) + 1;
    char *list = dc_arena_alloc(arena, room, 1, error);
    if (list && standard_input)
        add_path(list, bytes, DC_STANDARD_INPUT); /* first, for rank 0 */
    for (const char *path; list && (path = dc_ledger_next_input(ledger, &at));)
        if (!is_standard(path) && is_compressed(path))
            add_path(list, bytes, path);
    return list;
}

dc_status dc_unpacking_plan(dc_team *team, dc_unpacking *unpacking, bool standard_input) {
    dc_arena *arena = &unpacking->arena;
    dc_error *error = &team->error;
    int64_t bytes = 0, count = 0;
    char *list = team->rank ? NULL : list_paths(team->ledger, standard_input, arena, &bytes, error);
    dc_team_broadcast(team, 0, &bytes, sizeof bytes);
    if (team->rank)
        list = dc_arena_alloc(arena, bytes, 1, error);
    if (dc_team_agree(team) || !list || !bytes)
        return error->status;
    dc_team_broadcast(team, 0, list, bytes);
    for (int64_t at = 0; at < bytes; at++)
        count += !list[at];
    unpacking->stand_ins = dc_arena_alloc(arena, count, sizeof *unpacking->stand_ins, error);
    unpacking->copies = dc_arena_alloc(arena, count, sizeof *unpacking->copies, error);
    for (; !error->status && unpacking->count < count; list += strlen(list) + 1)
        unpacking->stand_ins[unpacking->count++].path = list;
    return dc_team_agree(team);
}

typedef struct {
    dc_packed packed; /* first, so that its address is the source's */
    const dc_team *team;
    dc_copy *copy;
    int descriptor;
    bool ended;
    int64_t held; /* bytes that were read and not yet handed on */
    char bytes[BUFFER_BYTES];
} source;

/* A pipe may deliver less than is asked for, and may have been left non-blocking. */
static void fill(source *source, int64_t least, dc_error *error) {
    while (source->held < least && !source->ended &&
           !dc_team_check_cancelled(source->team, error) && !error->status) {
        const ssize_t got = read(source->descriptor, source->bytes + source->held,
                                 (size_t)(BUFFER_BYTES - source->held));
        if (got < 0 && errno == EAGAIN)
            poll(&(struct pollfd){source->descriptor, POLLIN}, 1, -1);
        else if (got < 0 && errno != EINTR)
            dc_error_set(error, DC_REFUSED, "cannot read %s: %s", source->copy->of,
                         strerror(errno));
        source->ended = !got;
        source->held += dc_max(got, 0);
    }
}

static int64_t next_bytes(dc_packed *packed, const void **bytes, dc_error *error) {
    source *from = (source *)packed;
    fill(from, 1, error);
    const int64_t count = error->status ? 0 : from->held;
    from->held = 0;
    from->copy->packed += count;
    *bytes = from->bytes;
    return count;
}

static dc_status pour(source *source, dc_error *error) {
    dc_copy *copy = source->copy;
    fill(source, MAGIC_BYTES, error);
    const char *format = source->packed.format = compression_of(source->bytes);
    if (format && !strcmp(format, "gzip"))
        return dc_gunzip(&source->packed, copy, error);
    if (format) {
        const dc_archive_module *module = dc_load_format(
            DC_ARCHIVE_MODULE, copy->of, dc_word_printf("compressed with %s", format).text, error);
        return module ? module->unpack(&source->packed, copy, error) : error->status;
    }
    const void *bytes;
    for (int64_t count; (count = next_bytes(&source->packed, &bytes, error));)
        dc_copy_append(copy, bytes, count, error);
    return error->status;
}

static dc_status make_copy(dc_team *team, dc_copy *copy, const char *beside) {
    dc_error *error = &team->error;
    const char *path = copy->of;
    DC_TRY(dc_copy_begin(team, copy, path, beside, error));
    dc_refresh_path(path);
    source source = {{.next = next_bytes},
                     team,
                     copy,
                     is_standard(path) ? dup(STDIN_FILENO) : open(path, O_RDONLY | O_CLOEXEC)};
    if (source.descriptor < 0)
        return dc_refuse(error, "cannot read %s: %s", path, strerror(errno));
    pour(&source, error);
    close(source.descriptor);
    return error->status;
}

/* srun sends the standard input to every rank, and would wait for those that do not take it. */
static void decline_standard_input(void) {
    const int nothing = open("/dev/null", O_RDONLY | O_CLOEXEC);
    if (nothing > STDIN_FILENO) {
        dup2(nothing, STDIN_FILENO);
        close(nothing);
    }
}

/* A video may have no end, so it stays where it is, for its reader on rank 0. */
static void look_at_standard_input(dc_team *team, dc_unpacking *unpacking) {
    if (team->rank)
        decline_standard_input();
    bool video = !team->rank && dc_peek_at_video(STDIN_FILENO, team->cancelled);
    dc_team_broadcast(team, 0, &video, sizeof video);
    unpacking->stand_ins += video;
    unpacking->count -= video;
}

dc_status dc_unpacking_run(dc_team *team, dc_unpacking *unpacking, const char *beside) {
    if (is_standard(unpacking->stand_ins->path))
        look_at_standard_input(team, unpacking);
    for (int64_t i = 0; i < unpacking->count; i++) {
        unpacking->copies[i].of = unpacking->stand_ins[i].path;
        if (i % team->size == team->rank && !team->error.status)
            make_copy(team, &unpacking->copies[i], beside);
    }
    for (int64_t i = 0; i < unpacking->count; i++) {
        DC_TRY(dc_copy_share(team, &unpacking->copies[i], (int)(i % team->size)));
        unpacking->stand_ins[i].location = dc_arena_format(
            &unpacking->arena, &team->error, "%s", dc_copy_path(&unpacking->copies[i]).text);
    }
    DC_TRY(dc_team_agree(team));
    unpacking->former =
        dc_input_use_stand_ins((dc_stand_ins){unpacking->stand_ins, unpacking->count});
    unpacking->in_use = true;
    return DC_OK;
}

void dc_unpacking_free(dc_unpacking *unpacking) {
    if (unpacking->in_use)
        dc_input_use_stand_ins(unpacking->former);
    for (int64_t i = 0; i < unpacking->count; i++)
        dc_copy_close(&unpacking->copies[i]);
    dc_arena_free(&unpacking->arena);
    *unpacking = (dc_unpacking){0};
}
