/* A video as a window of its latest frames, which every rank holds. Rank 0 decodes the next frames
 * on a thread, while the ranks work on those before. */
#pragma once

#include "base/block.h"
#include "base/worker.h"
#include "io/video/decoder.h"

/* Starts zeroed, and must not be moved. */
typedef struct {
    const char *name;
    dc_video_kind kind;
    dc_video_format format;
    int64_t limit;  /* it ends after so many frames, at the latest */
    int64_t frames; /* that all ranks have got */
    bool ended;     /* there are no more */

    unsigned char *window; /* frame n lies at n % capacity */
    int64_t capacity, wanted;
    dc_decoder decoder; /* on rank 0 */
    dc_worker reader;
} dc_video;

/* Leaves the kind as DC_NO_VIDEO if the input is something else. */
dc_status dc_video_open(dc_team *team, dc_video *video, const char *name, dc_pixels pixels,
                        int64_t limit);

/* Decodes a file once to count its frames, up to the limit, and goes back to its start. */
dc_status dc_video_count(dc_team *team, dc_video *video, int64_t *frames);

/* Begins to decode the frames before frame `end`, in place of the oldest. Not collective. */
void dc_video_read_ahead(const dc_team *team, dc_video *video, int64_t end);

/* Waits for those, or for the video's end, and gives them to all ranks. */
dc_status dc_video_await(dc_team *team, dc_video *video);

/* Reads from the window, as from a matrix with a row for each frame. For any thread. */
void dc_video_read(const dc_video *video, dc_rectangle rectangle, double *to);

/* Not collective. */
void dc_video_close(dc_video *video);
