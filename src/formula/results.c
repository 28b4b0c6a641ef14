#include "formula/results.h"

#include "run/record.h"

#include <inttypes.h>

void dc_name_result(dc_captions *captions, dc_span left_side, dc_arena *arena, dc_error *error) {
    if (!left_side.length && !dc_has_labels(captions))
        return;
    const dc_span wanted = left_side.length ? left_side : dc_span_of("value");
    char *name = dc_arena_alloc(arena, wanted.length + 2, 1, error);
    captions->names = name;
    for (int64_t i = 0; name && i < wanted.length; i++)
        if (!strchr("`\r\n", wanted.text[i]))
            *name++ = wanted.text[i];
    if (name)
        *name = '\n';
}

void dc_report_nonfinite(dc_job *job, int64_t nans, int64_t infinities, int64_t results) {
    dc_json_set_integer(job->result, "nan", nans);
    dc_json_set_integer(job->result, "infinite", infinities);
    if (nans || infinities)
        dc_team_say(job->team, DC_WARNING,
                    "of %" PRId64 " results, %" PRId64 " %s NaN and %" PRId64 " infinite", results,
                    nans, nans == 1 ? "is" : "are", infinities);
}
