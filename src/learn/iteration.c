#include "learn/iteration.h"

#include "base/checksum.h"

#include <string.h>

dc_status dc_iteration_create(dc_iteration *iteration, const dc_learner *learner, int64_t count) {
    iteration->count = count;
    iteration->state = dc_learner_reals(learner, count);
    iteration->saved = dc_learner_reals(learner, learner->team->rank ? 0 : count);
    dc_state_add_array(&iteration->checkpointer.state,
                       dc_rank_0_array(learner->team, "state", iteration->saved, count));
    return dc_team_agree(learner->team);
}

void dc_iteration_fix_rows(dc_iteration *iteration, const char *name, const dc_samples *samples) {
    dc_team *team = iteration->checkpointer.team;
    const bool counts = iteration->checkpointer.folder && (!team->rank || samples->own.first);
    uint64_t sum = 0;
#pragma omp parallel for reduction(+ : sum)
    for (int64_t row = 0; row < (counts ? samples->own.count : 0); row++)
        sum += dc_hash(dc_sample_row(samples, row), dc_samples_bytes(samples, 1),
                       (uint64_t)(samples->own.first + row));
    dc_state_fix_data(&iteration->checkpointer.state, "the input", name,
                      dc_team_checksum(team, sum));
}

static dc_status fetch(void *context) {
    const dc_iteration *iteration = context;
    if (!iteration->checkpointer.team->rank)
        memcpy(iteration->saved, iteration->state, (size_t)DC_DOUBLES(iteration->count));
    return DC_OK;
}

static dc_status start(dc_iteration *iteration, dc_method method) {
    dc_checkpointer *checkpointer = &iteration->checkpointer;
    DC_TRY(dc_checkpointer_find(checkpointer));
    if (!checkpointer->first_step)
        return method.start ? method.start(method.context) : DC_OK;
    DC_TRY(dc_checkpointer_load(checkpointer));
    if (!checkpointer->team->rank)
        memcpy(iteration->state, iteration->saved, (size_t)DC_DOUBLES(iteration->count));
    dc_team_broadcast(checkpointer->team, 0, iteration->state, DC_DOUBLES(iteration->count));
    return DC_OK;
}

static dc_status repeat(dc_iteration *iteration, dc_method method) {
    dc_checkpointer *checkpointer = &iteration->checkpointer;
    dc_team *team = checkpointer->team;
    const double began = dc_now(), first = method.done(method.context);
    for (double done = first; !checkpointer->stop && done < 1;) {
        DC_TRY(method.step(method.context));
        /* Ranks on unlike processors may round differently, and must still end together. */
        done = dc_team_allreduce_real(team, DC_MAX, method.done(method.context));
        checkpointer->state.bookmark.step++;
        if (done < 1 && dc_checkpointer_ask(checkpointer) && !checkpointer->stop)
            dc_checkpointer_save(checkpointer, fetch, iteration);
        DC_TRY(team->error.status);
        iteration->seconds = dc_now() - began;
        dc_team_progress(team,
                         (dc_progress){checkpointer->state.bookmark.step, 0, NAN,
                                       iteration->seconds * (1 - done) / fmax(done - first, 1e-3),
                                       done, "iteration"});
    }
    return dc_checkpointer_save(checkpointer, fetch, iteration);
}

dc_status dc_iterate(dc_iteration *iteration, dc_method method) {
    if (!start(iteration, method) && !dc_checkpointer_open(&iteration->checkpointer, 0, false))
        repeat(iteration, method);
    return dc_checkpointer_close(&iteration->checkpointer);
}
