#include "io/ffmpeg.h"

#include "base/words.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

enum { MOST_ARGUMENTS = 80, CHILD_STREAMS = 4, FEED_BYTES = 4 << 20 };

/* Only absolute folders count, so that a file that came with the data is never run. */
static dc_status find_program(dc_path *program, dc_error *error) {
    const char *list = getenv("PATH");
    for (const char *at = list ? list : "/usr/bin:/bin"; *at; at += *at == ':') {
        const int length = (int)strcspn(at, ":");
        *program = dc_path_printf("%.*s/ffmpeg", length, at);
        struct stat about;
        if (*at == '/' && !stat(program->text, &about) && S_ISREG(about.st_mode) &&
            !access(program->text, X_OK))
            return DC_OK;
        at += length;
    }
    return dc_refuse(error, "video needs the ffmpeg program, which is not on the PATH; install it "
                            "(apt install ffmpeg), or load its module");
}

dc_status dc_ffmpeg_check(dc_error *error) {
    return find_program(&(dc_path){""}, error);
}

/* Gives the child `streams` as its first descriptors, and returns an error number. In a process
 * group of its own it misses a terminal's Ctrl-C, and ends when its pipes close. */
static int spawn(pid_t *child, const char *program, const char **arguments,
                 const int streams[CHILD_STREAMS]) {
    posix_spawn_file_actions_t files;
    posix_spawn_file_actions_init(&files);
    int copies[CHILD_STREAMS], code = 0; /* which lie above the numbers that they will take */
    for (int i = 0; i < CHILD_STREAMS; i++) {
        copies[i] = streams[i] < 0 ? -1 : fcntl(streams[i], F_DUPFD_CLOEXEC, CHILD_STREAMS);
        if (streams[i] < 0)
            posix_spawn_file_actions_addopen(&files, i, "/dev/null", O_RDWR, 0);
        else if (copies[i] < 0)
            code = errno;
        else
            posix_spawn_file_actions_adddup2(&files, copies[i], i);
    }
#if __GLIBC_PREREQ(2, 34)
    posix_spawn_file_actions_addclosefrom_np(&files, CHILD_STREAMS);
#endif
    sigset_t none;
    sigemptyset(&none);
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigmask(&attributes, &none);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP | POSIX_SPAWN_SETSIGMASK);
    if (!code)
        code = posix_spawn(child, program, &files, &attributes, (char **)arguments, environ);
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&files);
    for (int i = 0; i < CHILD_STREAMS; i++)
        if (copies[i] >= 0)
            close(copies[i]);
    return code;
}

static const char **append(const char **to, const char *const *arguments) {
    while (*arguments)
        *to++ = *arguments++;
    return to;
}

#define APPEND(to, ...) append(to, (const char *[]){__VA_ARGS__, NULL})

dc_status dc_ffmpeg_start(dc_ffmpeg *ffmpeg, const char *const *arguments,
                          dc_ffmpeg_streams streams, dc_error *error) {
    dc_path program;
    DC_TRY(find_program(&program, error));
    const char *line[MOST_ARGUMENTS] = {0};
    append(APPEND(line, "ffmpeg", "-nostdin", "-nostats", "-loglevel", "error"), arguments);
    *ffmpeg = (dc_ffmpeg){.log = memfd_create("ffmpeg's errors", MFD_CLOEXEC)};
    if (ffmpeg->log < 0)
        return dc_fail(error, "cannot start %s: %s", program.text, strerror(errno));
    const int code = spawn(&ffmpeg->process, program.text, line,
                           (int[]){streams.input, streams.output, ffmpeg->log, streams.file});
    if (!code)
        return DC_OK;
    close(ffmpeg->log);
    ffmpeg->process = 0;
    return dc_fail(error, "cannot start %s: %s", program.text, strerror(code));
}

/* Leaves out what means nothing to a user: "[h264 @ 0x55d0] ", and our names for the streams. */
static void read_complaint(dc_ffmpeg *ffmpeg) {
    char text[1024] = "";
    if (pread(ffmpeg->log, text, sizeof text - 1, 0) <= 0)
        return;
    text[strcspn(text, "\r\n")] = '\0';
    const char *start = text;
    for (const char *end; *start == '[' && (end = strstr(start, "] "));)
        start = end + 2;
    if ((!strncmp(start, "pipe:", 5) || strstr(start, DC_FFMPEG_FILE ": ")) && strstr(start, ": "))
        start = strstr(start, ": ") + 2;
    dc_append(ffmpeg->complaint, sizeof ffmpeg->complaint, "%s", *start ? start : "an error");
    for (char *at = ffmpeg->complaint; *at; at++)
        if (*at < ' ' || *at > '~')
            *at = '?';
}

/* A library's caller may reap all children itself. The log then tells of a failure. */
bool dc_ffmpeg_wait(dc_ffmpeg *ffmpeg) {
    if (!ffmpeg->process)
        return !*ffmpeg->complaint;
    int status = 0;
    while (waitpid(ffmpeg->process, &status, 0) < 0 && errno == EINTR)
        continue;
    read_complaint(ffmpeg);
    close(ffmpeg->log);
    ffmpeg->process = 0;
    if (status && !*ffmpeg->complaint)
        dc_append(ffmpeg->complaint, sizeof ffmpeg->complaint, "it ended with %s %d",
                  WIFSIGNALED(status) ? "signal" : "code",
                  WIFSIGNALED(status) ? WTERMSIG(status) : WEXITSTATUS(status));
    return !*ffmpeg->complaint;
}

void dc_ffmpeg_stop(dc_ffmpeg *ffmpeg) {
    if (ffmpeg->process)
        kill(ffmpeg->process, SIGKILL);
    dc_ffmpeg_wait(ffmpeg);
}

/* x264's bits depend on its count of threads, so that is fixed. */
// clang-format off
static const char *const h264[] = {
    "-vf", "pad=ceil(iw/2)*2:ceil(ih/2)*2,scale=out_color_matrix=bt709:out_range=tv,format=yuv420p",
    "-colorspace", "bt709", "-color_primaries", "bt709", "-color_trc", "bt709",
    "-c:v", "libx264", "-preset", "veryfast", "-crf", "18", "-threads", "16",
    "-movflags", "+faststart", "-f", "mp4", "-y", DC_FFMPEG_FILE, NULL};
static const char *const ffv1[] = {
    "-c:v", "ffv1", "-f", "matroska", "-y", DC_FFMPEG_FILE, NULL};
static const char *const nut[] = {
    "-c:v", "rawvideo", "-flush_packets", "1", "-f", "nut", "pipe:1", NULL};
// clang-format on

/* The feed is a socket and not a pipe, since only a send can do without SIGPIPE. */
static dc_status start_encoding(dc_encoder *encoder, dc_error *error) {
    const dc_video_format format = encoder->format;
    const dc_word size = dc_word_printf("%dx%d", format.width, format.height),
                  rate = dc_say_real(format.rate);
    const char *line[MOST_ARGUMENTS] = {0};
    const char **end = APPEND(line, "-f", "rawvideo", "-pixel_format",
                              format.pixels == DC_RGB ? "rgb24" : "gray", "-video_size", size.text,
                              "-framerate", rate.text, "-i", "pipe:0", "-fflags", "+bitexact");
    const bool to_file = encoder->file.begun;
    const char *const *codec = !to_file                                       ? nut
                               : dc_has_extension(encoder->file.path, ".mkv") ? ffv1
                                                                              : h264;
    const int padding = codec == h264;
    const dc_word aspect =
        dc_say_real(format.pixel_aspect * (format.width + (format.width & padding)) /
                    (format.height + (format.height & padding)));
    if (format.pixel_aspect > 0 && format.pixel_aspect != 1)
        end = APPEND(end, "-aspect", aspect.text);
    append(end, codec);
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends))
        return dc_fail(error, "cannot start ffmpeg: %s", strerror(errno));
    setsockopt(ends[0], SOL_SOCKET, SO_SNDBUF, &(int){FEED_BYTES}, sizeof(int));
    encoder->feed = ends[0];
    encoder->feeding = true;
    dc_ffmpeg_start(&encoder->ffmpeg, line,
                    (dc_ffmpeg_streams){ends[1], to_file ? -1 : STDOUT_FILENO,
                                        to_file ? encoder->file.descriptor : -1},
                    error);
    close(ends[1]);
    return error->status;
}

dc_status dc_encoder_begin(dc_team *team, dc_encoder *encoder, const char *path,
                           dc_video_format format) {
    *encoder = (dc_encoder){format};
    if (!team->rank)
        dc_ffmpeg_check(&team->error);
    DC_TRY(dc_team_agree(team));
    DC_TRY(dc_shared_begin(team, &encoder->file, path));
    if (!team->rank)
        start_encoding(encoder, &team->error);
    return dc_team_agree(team) ? dc_encoder_finish(team, encoder) : DC_OK;
}

dc_status dc_encoder_begin_stream(dc_team *team, dc_encoder *encoder, dc_video_format format) {
    *encoder = (dc_encoder){format, {.path = "the standard output"}};
    if (!team->rank)
        start_encoding(encoder, &team->error);
    return dc_team_agree(team) ? dc_encoder_finish(team, encoder) : DC_OK;
}

/* Tells ffmpeg that no more will come, and waits for it. */
static dc_status end_feed(dc_encoder *encoder, dc_error *error) {
    if (encoder->feeding)
        close(encoder->feed);
    encoder->feeding = false;
    if (error->status)
        dc_ffmpeg_stop(&encoder->ffmpeg);
    else if (!dc_ffmpeg_wait(&encoder->ffmpeg))
        return dc_fail(error, "ffmpeg cannot write %s: %s%s", encoder->file.path,
                       encoder->ffmpeg.complaint,
                       strstr(encoder->ffmpeg.complaint, "libx264")
                           ? "; install an ffmpeg that has it, or write a .mkv"
                           : "");
    return error->status;
}

dc_status dc_encoder_write(dc_encoder *encoder, const void *frame, dc_error *error) {
    const int64_t bytes = dc_frame_bytes(encoder->format);
    for (int64_t done = 0; done < bytes && !error->status;) {
        const ssize_t sent = encoder->feeding ? send(encoder->feed, (const char *)frame + done,
                                                     (size_t)(bytes - done), MSG_NOSIGNAL)
                                              : 0;
        if (sent > 0)
            done += sent;
        else if ((!sent || errno != EINTR) && !end_feed(encoder, error))
            return dc_fail(error, "ffmpeg ended before %s was whole", encoder->file.path);
    }
    encoder->frames += !error->status;
    return error->status;
}

dc_status dc_encoder_finish(dc_team *team, dc_encoder *encoder) {
    dc_team_agree(team);
    if (!team->rank && (encoder->file.begun || encoder->feeding)) {
        if (!encoder->frames)
            dc_error_set(&team->error, DC_REFUSED, "there is no frame to write to %s",
                         encoder->file.path);
        end_feed(encoder, &team->error);
        if (encoder->file.begun)
            dc_shared_sync(&encoder->file, &team->error);
    }
    return dc_shared_finish(team, &encoder->file);
}
