#include "io/packed.h"

#define ZLIB_CONST
#include <zlib.h>

enum { BUFFER_BYTES = 1 << 17, GZIP_WRAPPER = 16 };

/* Members may follow each other, as from cat or bgzip, and a tape's zeros may follow the last. */
static int begin_member(z_stream *stream) {
    for (; stream->avail_in && !*stream->next_in; stream->avail_in--)
        stream->next_in++;
    return stream->avail_in ? inflateReset(stream) : Z_STREAM_END;
}

dc_status dc_gunzip(dc_packed *packed, dc_copy *to, dc_error *error) {
    unsigned char plain[BUFFER_BYTES];
    z_stream stream = {0};
    int code = inflateInit2(&stream, MAX_WBITS + GZIP_WRAPPER);
    while ((code == Z_OK || code == Z_STREAM_END) && !error->status) {
        const void *bytes = stream.next_in;
        if (!stream.avail_in)
            stream.avail_in = (uInt)packed->next(packed, &bytes, error);
        stream.next_in = bytes;
        if (code == Z_STREAM_END && !stream.avail_in)
            break;
        if (code == Z_STREAM_END && (code = begin_member(&stream)) != Z_OK)
            continue;
        stream.next_out = plain;
        stream.avail_out = sizeof plain;
        code = inflate(&stream, Z_NO_FLUSH);
        dc_copy_append(to, plain, BUFFER_BYTES - stream.avail_out, error);
    }
    if (code != Z_STREAM_END)
        dc_refuse_packed(to->of, packed->format,
                         code == Z_BUF_ERROR ? "it ends too soon" : stream.msg, error);
    inflateEnd(&stream);
    return error->status;
}
