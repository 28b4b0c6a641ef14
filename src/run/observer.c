#include "run/observer.h"

#include <assert.h>

void dc_observers_add(dc_observers *observers, dc_observer observer) {
    assert(observers->count < DC_MOST_OBSERVERS);
    observers->list[observers->count++] = observer;
}

bool dc_due_with_files(void *context, const dc_moment *moment) {
    return dc_moment_names_of(moment).count;
}

bool dc_due_with_row(void *context, const dc_moment *moment) {
    return !moment->repeated;
}

static bool is_due(const dc_observer *observer, const dc_moment *moment) {
    return !observer->due || observer->due(observer->context, moment);
}

bool dc_observers_need_state(const dc_observers *observers, const dc_moment *moment) {
    bool needed = false;
    for (int i = 0; i < observers->count; i++)
        needed |= observers->list[i].needs_state && is_due(&observers->list[i], moment);
    return needed;
}

static void work(void *argument, dc_error *error) {
    const dc_observers *observers = argument;
    for (int i = 0; i < observers->count; i++)
        if (observers->list[i].active && observers->list[i].work)
            observers->list[i].work(observers->list[i].context, error);
}

static void flush(dc_team *team, dc_observers *observers) {
    bool more = false;
    for (dc_observer *one = observers->list; one < observers->list + observers->count; one++) {
        bool again = false;
        if (one->active && one->flush) {
            dc_team_agree(team);
            one->flush(one->context, &observers->moment, &again);
        }
        more |= one->active = again;
    }
    dc_team_agree(team);
    if (more)
        dc_worker_start(&observers->worker, work, observers);
}

dc_status dc_observers_take(dc_team *team, dc_observers *observers, const dc_moment *moment) {
    observers->moment = *moment;
    for (dc_observer *one = observers->list; one < observers->list + observers->count; one++) {
        one->active = is_due(one, moment);
        if (one->active && one->take && one->take(one->context, moment)) {
            flush(team, observers);
            return team->error.status;
        }
    }
    dc_worker_start(&observers->worker, work, observers);
    return DC_OK;
}

static bool any_active(const dc_observers *observers) {
    bool active = false;
    for (int i = 0; i < observers->count; i++)
        active |= observers->list[i].active;
    return active;
}

dc_status dc_observers_flush(dc_team *team, dc_observers *observers, bool wait) {
    const dc_phase outer = dc_profile_enter(&team->profile, DC_PHASE_WRITE);
    dc_status status = DC_OK;
    while (any_active(observers) &&
           (wait || !dc_team_allreduce_integer(team, DC_MAX, dc_worker_busy(&observers->worker)))) {
        dc_worker_join(&observers->worker, &team->error);
        flush(team, observers);
        status = team->error.status;
    }
    dc_profile_enter(&team->profile, outer);
    return status;
}
