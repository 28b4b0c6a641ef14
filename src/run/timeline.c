#include "run/timeline.h"

#include "base/words.h"

#include <float.h>
#include <inttypes.h>
#include <math.h>

#define MOST_STEPS 1e12
#define MOST_SNAPSHOTS 1e6
#define MOST_ROWS 1e8

/* Times that differ by no more than this, in steps, differ only by rounding. */
static double slack(const dc_timeline *timeline, double elapsed) {
    return fmin(0.01, 1e-9 + 4 * DBL_EPSILON * (fabs(timeline->start) + elapsed) / timeline->dt);
}

/* The same tolerance, in units of time. */
static double margin(const dc_timeline *timeline, double elapsed) {
    return timeline->dt > 0 ? slack(timeline, elapsed) * timeline->dt
                            : 4 * DBL_EPSILON * (fabs(timeline->start) + elapsed);
}

static dc_moment locate(const dc_timeline *timeline, double elapsed) {
    if (timeline->dt == 0)
        return (dc_moment){.offset = elapsed, .time = timeline->start + elapsed};
    double steps = elapsed / timeline->dt;
    bool on_step = fabs(steps - rint(steps)) <= slack(timeline, elapsed);
    double whole = on_step ? rint(steps) : floor(steps);
    return (dc_moment){.step = (int64_t)whole,
                       .offset = on_step ? 0 : elapsed - whole * timeline->dt,
                       .time = timeline->start + (on_step ? whole * timeline->dt : elapsed)};
}

static double nth_output(double every, int64_t count) {
    return every > 0 ? every * (double)count : INFINITY;
}

static double nth_snapshot(const dc_timeline *timeline, int64_t count) {
    return count < timeline->listed ? timeline->snapshot_at[count] - timeline->start
                                    : nth_output(timeline->snapshot_every, count);
}

static int64_t listed_until(const dc_timeline *timeline, double elapsed) {
    int64_t count = 0;
    while (count < timeline->listed && nth_snapshot(timeline, count) <= elapsed)
        count++;
    return count;
}

dc_status dc_timeline_check(const dc_timeline *timeline, dc_error *error) {
    double span = timeline->end - timeline->start;
    if (span < 0)
        return dc_refuse(error,
                         "--until %s lies before the input's time, %s; it counts on the "
                         "input's own clock",
                         dc_say_real(timeline->end).text, dc_say_real(timeline->start).text);
    if (timeline->dt > 0 && !(span / timeline->dt <= MOST_STEPS))
        return dc_refuse(error,
                         "the run would take %.3g steps, and the limit is %.0e; use a larger "
                         "--dt or an earlier end",
                         span / timeline->dt, MOST_STEPS);
    if (timeline->dt > 0 && fabs(timeline->start) * DBL_EPSILON * 1000 > timeline->dt)
        return dc_refuse(error, "--dt %s is lost in rounding beside the input's time, %s",
                         dc_say_real(timeline->dt).text, dc_say_real(timeline->start).text);
    if (span > nth_output(timeline->snapshot_every, (int64_t)MOST_SNAPSHOTS))
        return dc_refuse(error,
                         "--snapshot-every would write %.3g snapshots, and the limit is %.0e",
                         span / timeline->snapshot_every, MOST_SNAPSHOTS);
    if (span > nth_output(timeline->row_every, (int64_t)MOST_ROWS))
        return dc_refuse(error, "--%s would write %.3g rows, and the limit is %.0e",
                         timeline->row_option, span / timeline->row_every, MOST_ROWS);
    return DC_OK;
}

dc_moment dc_timeline_next(const dc_timeline *timeline, const dc_moment *after) {
    double snapshot = nth_snapshot(timeline, after->next_snapshot);
    double row = nth_output(timeline->row_every, after->next_row);
    double span = timeline->end - timeline->start, soonest = fmin(span, fmin(snapshot, row));
    double latest = soonest + margin(timeline, soonest);
    /* Among times that coincide, the rarer output's counts, so that rows never change a file. */
    dc_moment moment = locate(timeline, span <= latest       ? span
                                        : snapshot <= latest ? snapshot
                                                             : row);
    moment.last = span <= latest;
    if (timeline->listed && snapshot <= latest)
        moment.time = timeline->snapshot_at[after->next_snapshot];
    moment.time = moment.last ? timeline->end : moment.time;
    moment.elapsed = soonest;
    moment.snapshot = snapshot <= latest ? after->snapshots : -1;
    moment.snapshots = after->snapshots + (snapshot <= latest);
    moment.next_snapshot = after->next_snapshot + (snapshot <= latest);
    moment.next_row = after->next_row + (row <= latest);
    return moment;
}

dc_moment dc_timeline_first(const dc_timeline *timeline) {
    dc_timeline with_start = *timeline;
    with_start.row_every = 1; /* any interval gives a row at the start */
    return dc_timeline_next(&with_start, &(dc_moment){0});
}

static int64_t first_output_after(double every, double elapsed) {
    int64_t count = every > 0 ? (int64_t)fmax(0, elapsed / every - 1) : 0;
    while (nth_output(every, count) <= elapsed)
        count++;
    return count;
}

dc_moment dc_timeline_resume(const dc_timeline *timeline, double reached, double observed,
                             int64_t snapshots) {
    if (observed < 0)
        return dc_timeline_first(timeline);
    const double seen = observed + margin(timeline, observed);
    const double past = fmax(seen, reached - margin(timeline, reached));
    dc_moment moment = dc_timeline_next(
        timeline, &(dc_moment){.snapshots = snapshots,
                               .next_snapshot = listed_until(timeline, past) +
                                                first_output_after(timeline->snapshot_every, past),
                               .next_row = first_output_after(timeline->row_every, past)});
    moment.repeated = timeline->end - timeline->start <= seen;
    return moment;
}

double dc_timeline_seen(const dc_timeline *timeline, double observed) {
    return observed < 0 ? -INFINITY : timeline->start + observed + margin(timeline, observed);
}

bool dc_timeline_ends_before(const dc_timeline *timeline, double elapsed) {
    double span = timeline->end - timeline->start;
    return span + margin(timeline, span) < elapsed;
}

int64_t dc_timeline_steps(const dc_timeline *timeline) {
    dc_moment end = locate(timeline, timeline->end - timeline->start);
    return end.step + (timeline->dt > 0 && end.offset > 0);
}

void dc_timeline_set_rows(dc_timeline *timeline, int64_t rows, int64_t least_steps) {
    const int64_t steps = dc_timeline_steps(timeline) / rows;
    timeline->row_every = timeline->dt > 0
                              ? timeline->dt * (double)(steps > least_steps ? steps : least_steps)
                              : exp2(ceil(log2((timeline->end - timeline->start) / (double)rows)));
}

int64_t dc_timeline_snapshots(const dc_timeline *timeline) {
    double span = timeline->end - timeline->start;
    if (timeline->snapshot_every == 0)
        return listed_until(timeline, span + margin(timeline, span));
    return 1 + (int64_t)((span + margin(timeline, span)) / timeline->snapshot_every);
}

dc_moment_names dc_moment_names_of(const dc_moment *moment) {
    dc_moment_names names = {0};
    if (moment->snapshot >= 0)
        dc_append(names.name[names.count++], sizeof *names.name, "snapshot_%04" PRId64,
                  moment->snapshot);
    if (moment->last)
        dc_append(names.name[names.count++], sizeof *names.name, "final");
    return names;
}
