#include "io/video/container.h"

#include "base/sizes.h"
#include "base/words.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

enum { NAP_MILLISECONDS = 10, MOST_NAPS = 100, TS_PACKET = 188 };

/* A question mark stands for any byte. */
#define MAGIC(bytes, name)                                                                         \
    { bytes, sizeof(bytes) - 1, name }

static const struct {
    const char *bytes;
    size_t length;
    const char *name;
} containers[] = {
    MAGIC("\0\0??ftyp", "mov"),
    MAGIC("\0???moov", "mov"),
    MAGIC("\0\0\0\x08wide", "mov"),
    MAGIC("\x1a\x45\xdf\xa3", "matroska"),
    MAGIC("RIFF????AVI ", "avi"),
    MAGIC("\0\0\x01\xba", "mpeg"),
    MAGIC("FLV\x01", "flv"),
    MAGIC("OggS\0\x02", "ogg"),
    MAGIC("GIF87a", "gif"),
    MAGIC("GIF89a", "gif"),
    MAGIC("nut/multimedia container", "nut"),
    MAGIC("YUV4MPEG2 ", DC_Y4M),
};

/* Each packet starts with a G. So may the lines of a table, but that has no zero byte. */
static bool is_transport_stream(const unsigned char *head) {
    for (int at = 0; at < DC_HEAD_BYTES; at += TS_PACKET)
        if (head[at] != 'G')
            return false;
    return memchr(head, 0, TS_PACKET);
}

const char *dc_video_container(const unsigned char head[DC_HEAD_BYTES]) {
    for (int i = 0; i < DC_COUNT(containers); i++) {
        const unsigned char *magic = (const unsigned char *)containers[i].bytes;
        size_t same = 0;
        while (same < containers[i].length && (magic[same] == '?' || magic[same] == head[same]))
            same++;
        if (same == containers[i].length)
            return containers[i].name;
    }
    return is_transport_stream(head) ? "mpegts" : NULL;
}

/* Returns what read() would, without waiting. */
static ssize_t peek_at_stream(int descriptor, unsigned char *head) {
    ssize_t got = recv(descriptor, head, DC_HEAD_BYTES, MSG_PEEK | MSG_DONTWAIT);
    int copy[2];
    if (got >= 0 || errno != ENOTSOCK || pipe2(copy, O_CLOEXEC))
        return got;
    got = tee(descriptor, copy[1], DC_HEAD_BYTES, SPLICE_F_NONBLOCK);
    if (got > 0)
        got = read(copy[0], head, (size_t)got);
    const int cause = errno;
    close(copy[0]);
    close(copy[1]);
    errno = cause;
    return got;
}

const char *dc_peek_at_video(int descriptor, const atomic_bool *cancelled) {
    unsigned char head[DC_HEAD_BYTES] = {0};
    if (pread(descriptor, head, sizeof head, 0) >= 0)
        return dc_video_container(head);
    for (int naps = 0; naps < MOST_NAPS && !(cancelled && *cancelled);) {
        struct pollfd state = {descriptor, POLLIN | POLLRDHUP};
        poll(&state, 1, NAP_MILLISECONDS);
        const ssize_t got = peek_at_stream(descriptor, head);
        if (got < 0 && (errno == EAGAIN || errno == EINTR) && !(state.revents & ~POLLIN))
            continue;
        if (got <= 0 || got == DC_HEAD_BYTES || state.revents & ~POLLIN || dc_video_container(head))
            break;
        naps++;
        poll(NULL, 0, NAP_MILLISECONDS); /* only a part of the head has come */
    }
    return dc_video_container(head);
}

bool dc_is_named_as_video(const char *path) {
    static const char *const extensions[] = {".mp4", ".m4v", ".mov",  ".mkv",     ".webm",
                                             ".avi", ".mpg", ".flv",  ".ogv",     ".nut",
                                             ".y4m", ".m3u", ".m3u8", ".ffconcat"};
    bool named = false;
    for (int i = 0; i < DC_COUNT(extensions); i++)
        named |= dc_has_extension(path, extensions[i]);
    return named;
}
