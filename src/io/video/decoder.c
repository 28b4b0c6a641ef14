/* ffmpeg writes Y4M, whose first line gives the size and the rate. Y4M has no RGB, so a frame in
 * colour comes as a grey one of three times the height: red, green and blue. */
#include "io/video/decoder.h"

#include "base/words.h"
#include "io/unpack.h"
#include "io/video/container.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <math.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <unistd.h>

enum { VIDEO4LINUX_MAJOR = 81, PIPE_BYTES = 1 << 20, PATIENCE_MILLISECONDS = 100 };

#define FRAME_MARK "FRAME\n"

/* The standard input may be a socket, which cannot be opened by its name. */
static int open_source(const char *name, struct stat *about) {
    const char *location = dc_input_location(name);
    dc_refresh_path(location);
    if (!strcmp(location, DC_STANDARD_INPUT))
        return fstat(STDIN_FILENO, about) ? -1 : fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0);
    if (stat(location, about))
        return -1;
    return open(location, O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
}

static bool must_stop(const dc_decoder *decoder, dc_error *error) {
    return decoder->abandoned || dc_team_check_cancelled(decoder->team, error);
}

static bool await_bytes(const dc_decoder *decoder, int descriptor, dc_error *error) {
    while (!must_stop(decoder, error))
        if (poll(&(struct pollfd){descriptor, POLLIN}, 1, PATIENCE_MILLISECONDS) > 0)
            return true;
    return false;
}

dc_status dc_decoder_open(dc_decoder *decoder, const dc_team *team, const char *name,
                          dc_error *error) {
    struct stat about = {0};
    if (team->fixed_placement && !strcmp(name, DC_STANDARD_INPUT))
        return DC_OK; /* it is the server's, and not the job's */
    *decoder = (dc_decoder){team, name, .source = open_source(name, &about)};
    const bool camera = S_ISCHR(about.st_mode) && major(about.st_rdev) == VIDEO4LINUX_MAJOR;
    const bool piped = S_ISFIFO(about.st_mode) || S_ISSOCK(about.st_mode);
    const bool named = dc_is_named_as_video(name);
    if (decoder->source < 0)
        return camera || named ? dc_refuse(error, "cannot read %s: %s", name, strerror(errno))
                               : DC_OK;
    if (piped && named)
        await_bytes(decoder, decoder->source, error); /* its writer may be yet to come */
    if (piped || S_ISREG(about.st_mode))
        decoder->container = dc_peek_at_video(decoder->source, team->cancelled);
    if (camera)
        decoder->container = "v4l2";
    if (decoder->container) {
        decoder->kind = camera ? DC_CAMERA : piped ? DC_VIDEO_PIPE : DC_VIDEO_FILE;
        return DC_OK;
    }
    close(decoder->source);
    if (named)
        return dc_refuse(error,
                         "%s is no video, judging by its first bytes, and playlists are not "
                         "followed; name one file of " DC_VIDEO_CONTAINERS,
                         name);
    return error->status;
}

/* Returns the bytes that came before the end. */
static int64_t receive(dc_decoder *decoder, void *bytes, int64_t count, dc_error *error) {
    int64_t done = 0;
    while (done < count && !error->status && await_bytes(decoder, decoder->output, error)) {
        const ssize_t got = read(decoder->output, (char *)bytes + done, (size_t)(count - done));
        if (!got)
            break;
        if (got > 0)
            done += got;
        else if (errno != EINTR)
            dc_error_set(error, DC_FAILED, "cannot read from ffmpeg: %s", strerror(errno));
    }
    return done;
}

static dc_status refuse_video(dc_decoder *decoder, dc_error *error) {
    const char *name = decoder->name, *why = decoder->ffmpeg.complaint;
    why = *why ? why : "no whole frame follows";
    if (decoder->kind == DC_CAMERA)
        return dc_refuse(error,
                         "the camera %s gives no frames (ffmpeg: %s); see that it is plugged in, "
                         "and that no other program has it",
                         name, why);
    if (decoder->frames)
        return dc_refuse(error,
                         "%s is cut short or damaged, and gave %" PRId64
                         " frames (ffmpeg: %s); copy it again, or take those as they are with "
                         "--first-frames %" PRId64,
                         name, decoder->frames, why, decoder->frames);
    const bool needs_file = decoder->kind == DC_VIDEO_PIPE && !strcmp(decoder->container, "mov");
    return dc_refuse(error, "%s is cut short, damaged or without pictures (ffmpeg: %s); %s", name,
                     why,
                     needs_file ? "an MP4 may have its index at the end, so name the file in place "
                                  "of a pipe"
                                : "copy it again, and see that it plays");
}

static bool has_mark_at(int descriptor, int64_t offset) {
    char mark[sizeof FRAME_MARK] = "";
    return pread(descriptor, mark, sizeof mark - 1, offset) > 0 && !strcmp(mark, FRAME_MARK);
}

/* ffmpeg passes over half a frame at the end of a Y4M file in silence. Frames with the plain mark
 * have one size, so the file's size tells. */
static bool ends_within_frame(const dc_decoder *decoder) {
    char head[DC_HEAD_BYTES] = "";
    struct stat about;
    if (strcmp(decoder->container, DC_Y4M) != 0 || fstat(decoder->source, &about) ||
        pread(decoder->source, head, sizeof head - 1, 0) <= 0)
        return false;
    const int64_t start = (int64_t)strcspn(head, "\n") + 1, bytes = about.st_size - start;
    return has_mark_at(decoder->source, start) &&
           (bytes % decoder->frames ||
            !has_mark_at(decoder->source, about.st_size - bytes / decoder->frames));
}

/* ffmpeg is as silent about a GIF that ends early. A whole one ends with an empty block and a
 * semicolon. */
static bool lacks_trailer(const dc_decoder *decoder) {
    struct stat about;
    char tail[2];
    return !strcmp(decoder->container, "gif") && !fstat(decoder->source, &about) &&
           pread(decoder->source, tail, sizeof tail, about.st_size - 2) == sizeof tail &&
           (tail[0] || tail[1] != ';');
}

/* ffmpeg has closed its output, which is right only between the frames of a file or a pipe. */
static dc_status end_of_output(dc_decoder *decoder, bool between_frames, dc_error *error) {
    if (error->status || decoder->abandoned)
        return error->status;
    const bool whole = dc_ffmpeg_wait(&decoder->ffmpeg) && between_frames && decoder->frames &&
                       decoder->kind != DC_CAMERA && !ends_within_frame(decoder) &&
                       !lacks_trailer(decoder);
    return whole ? DC_OK : refuse_video(decoder, error);
}

static long number_after(const char *line, const char *mark) {
    const char *at = strstr(line, mark);
    return at ? strtol(at + strlen(mark), NULL, 10) : 0;
}

static double ratio_after(const char *line, const char *mark, const char *divider) {
    const char *at = strstr(line, mark);
    return at ? (double)number_after(at, mark) /
                    (double)dc_max(1, number_after(at + strlen(mark), divider))
              : 0;
}

/* Such as "YUV4MPEG2 W1920 H1080 F30000:1001 Ip A1:1 Cmono". */
static dc_status read_header(dc_decoder *decoder, dc_pixels pixels, dc_error *error) {
    char line[256] = "";
    for (size_t at = 0; at + 1 < sizeof line && !strchr(line, '\n'); at++)
        if (!receive(decoder, line + at, 1, error))
            return end_of_output(decoder, false, error);
    const dc_video_format format = decoder->format = (dc_video_format){
        (int)number_after(line, " W"), (int)number_after(line, " H") / (int)pixels, pixels,
        ratio_after(line, " F", ":"), ratio_after(line, " A", ":")};
    if (format.width < 1 || format.height < 1 || format.rate <= 0 || !strstr(line, " Cmono"))
        return dc_fail(error, "ffmpeg gave '%s' for %s, which is not what it was asked for",
                       dc_excerpt(line).text, decoder->name);
    if (pixels == DC_RGB && !(decoder->planes = malloc((size_t)dc_frame_bytes(format))))
        return dc_fail(error, "there is no memory for a frame of %s", decoder->name);
    return DC_OK;
}

static void stop(dc_decoder *decoder) {
    dc_ffmpeg_stop(&decoder->ffmpeg);
    if (decoder->started)
        close(decoder->output);
    free(decoder->planes);
    decoder->planes = NULL;
    decoder->started = false;
    decoder->frames = 0;
}

dc_status dc_decoder_start(dc_decoder *decoder, dc_pixels pixels, dc_error *error) {
    stop(decoder);
    const bool piped = decoder->kind == DC_VIDEO_PIPE;
    const char *filter = pixels == DC_RGB
                             ? "format=rgb24,extractplanes=r+g+b[r][g][b];[r][g][b]vstack=3"
                             : "format=gray";
    // clang-format off
    const char *const arguments[] = {
        decoder->kind == DC_CAMERA ? "-hide_banner" : "-xerror", /* a camera may spoil a frame */
        "-protocol_whitelist", piped ? "pipe" : "file",
        "-f", decoder->container, "-i", piped ? "pipe:0" : DC_FFMPEG_FILE,
        "-map", "0:V:0", "-vf", filter,
        "-vsync", "drop", /* drops the times, so that no frame is repeated or left out */
        "-flush_packets", "1", "-f", DC_Y4M, "pipe:1", NULL};
    // clang-format on
    int ends[2];
    if (pipe2(ends, O_CLOEXEC))
        return dc_fail(error, "cannot start ffmpeg: %s", strerror(errno));
    fcntl(ends[0], F_SETPIPE_SZ, PIPE_BYTES);
    fcntl(decoder->source, F_SETFL, fcntl(decoder->source, F_GETFL) & ~O_NONBLOCK);
    decoder->output = ends[0];
    decoder->started = true;
    dc_ffmpeg_start(
        &decoder->ffmpeg, arguments,
        (dc_ffmpeg_streams){piped ? decoder->source : -1, ends[1], piped ? -1 : decoder->source},
        error);
    close(ends[1]);
    return error->status ? error->status : read_header(decoder, pixels, error);
}

/* The list has "#tb 0: 1/15360" for the tick, and then "stream, decoded at, shown at, ..." for each
 * packet. Where a format has no time of showing, that is far below 0. */
static double rate_of_packets(FILE *list, int64_t limit) {
    double tick = 0, first = INFINITY, last = -INFINITY;
    int64_t count = 0;
    for (char line[256]; count < limit && fgets(line, sizeof line, list);) {
        if (!strncmp(line, "#tb", strlen("#tb")))
            tick = ratio_after(line, ": ", "/");
        if (strncmp(line, "0,", strlen("0,")) != 0)
            continue;
        char *rest;
        const double decoded = strtod(line + strlen("0,"), &rest), shown = strtod(rest + 1, NULL);
        const double time = shown < decoded ? decoded : shown;
        first = fmin(first, time);
        last = fmax(last, time);
        count++;
    }
    return tick > 0 && last > first ? (double)(count - 1) / ((last - first) * tick) : 0;
}

double dc_decoder_mean_rate(const dc_decoder *decoder, int64_t limit) {
    if (decoder->kind != DC_VIDEO_FILE || !strcmp(decoder->container, DC_Y4M))
        return 0;
    // clang-format off
    const char *const arguments[] = {
        "-protocol_whitelist", "file", "-f", decoder->container, "-i", DC_FFMPEG_FILE,
        "-map", "0:V:0", "-c", "copy", "-f", "framecrc", "pipe:1", NULL};
    // clang-format on
    int ends[2];
    if (pipe2(ends, O_CLOEXEC))
        return 0;
    dc_ffmpeg lister = {0};
    dc_ffmpeg_start(&lister, arguments, (dc_ffmpeg_streams){-1, ends[1], decoder->source},
                    &(dc_error){0});
    close(ends[1]);
    FILE *list = fdopen(ends[0], "r");
    const double rate = list ? rate_of_packets(list, limit) : 0;
    dc_ffmpeg_stop(&lister);
    list ? fclose(list) : close(ends[0]);
    return rate;
}

static void interleave(const unsigned char *restrict planes, int64_t pixels,
                       unsigned char *restrict frame) {
    for (int64_t i = 0; i < pixels; i++)
        for (int colour = 0; colour < DC_RGB; colour++)
            frame[i * DC_RGB + colour] = planes[colour * pixels + i];
}

bool dc_decoder_read(dc_decoder *decoder, unsigned char *frame, dc_error *error) {
    const int64_t bytes = dc_frame_bytes(decoder->format);
    char mark[sizeof FRAME_MARK] = "";
    const int64_t marked = receive(decoder, mark, sizeof mark - 1, error);
    if (marked == sizeof mark - 1 && strcmp(mark, FRAME_MARK) != 0)
        dc_error_set(error, DC_FAILED, "ffmpeg lost its place in %s", decoder->name);
    if (receive(decoder, decoder->planes ? decoder->planes : frame, bytes, error) < bytes) {
        end_of_output(decoder, !marked, error);
        return false;
    }
    if (decoder->planes)
        interleave(decoder->planes, bytes / DC_RGB, frame);
    decoder->frames++;
    return true;
}

void dc_decoder_close(dc_decoder *decoder) {
    stop(decoder);
    if (decoder->kind)
        close(decoder->source);
    decoder->kind = DC_NO_VIDEO;
}
