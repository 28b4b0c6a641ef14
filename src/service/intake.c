#include "service/intake.h"

#include "base/checksum.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* Returns what to close. Where the file system has no locks, ids stay unique all the same. */
static int take_turn(const dc_spool *spool) {
    const int lock = dc_spool_open_file(spool, ".intake-lock", O_RDWR | O_CREAT);
    while (lock >= 0 && fcntl(lock, F_OFD_SETLKW, &(struct flock){.l_type = F_WRLCK}) &&
           errno == EINTR)
        continue;
    return lock;
}

static void end_turn(int lock) {
    if (lock >= 0)
        close(lock);
}

/* Each output has a link to the id of the last job that named it. */
static dc_word claim_name(const char *output) {
    dc_word name = {""};
    dc_append(name.text, sizeof name.text, "outputs/%016" PRIx64,
              dc_hash(output, (int64_t)strlen(output), 0));
    return name;
}

/* Its id, or 0. */
static int64_t claimant(const dc_spool *spool, const char *output) {
    dc_word id = {""};
    const int link = output ? dc_spool_open_file(spool, claim_name(output).text, O_PATH) : -1;
    if (link < 0)
        return 0;
    const bool read = readlinkat(link, "", id.text, sizeof id.text - 1) > 0;
    close(link);
    return read ? dc_id_of(id.text) : 0;
}

static dc_status check_claim(const dc_spool *spool, const char *output, dc_error *error) {
    const int64_t id = claimant(spool, output);
    const dc_job_state state = id ? dc_spool_state(spool, id) : DC_JOB_STATES;
    return state >= DC_JOB_DONE
               ? DC_OK
               : dc_refuse(error,
                           "job %" PRId64
                           ", which is %s, also writes %s; choose another name, or cancel that job",
                           id, dc_job_state_names[state], output);
}

static dc_status claim(const dc_spool *spool, const char *output, int64_t id, dc_error *error) {
    if (!output)
        return DC_OK;
    const dc_word name = claim_name(output);
    dc_spool_remove(spool, name.text);
    if (symlinkat(dc_spool_name("", id, "").text + 1, spool->folder, name.text) && errno != EEXIST)
        return dc_fail(error, "cannot write %s/%s: %s", spool->path, name.text, strerror(errno));
    return DC_OK;
}

static dc_status check_claims(const dc_spool *spool, const dc_ticket *ticket, dc_error *error) {
    DC_TRY(check_claim(spool, ticket->output, error));
    return check_claim(spool, ticket->trace, error);
}

static dc_status claim_all(const dc_spool *spool, const dc_ticket *ticket, int64_t id,
                           dc_error *error) {
    DC_TRY(claim(spool, ticket->output, id, error));
    return claim(spool, ticket->trace, id, error);
}

/* Ids have no gaps, so the last is found by doubling and halving. */
static int64_t last_id(const dc_spool *spool) {
    int64_t last = 0, stride = 1;
    while (dc_spool_has(spool, dc_spool_name("ids", stride, "").text))
        stride *= 2;
    for (stride /= 2; stride; stride /= 2)
        last += dc_spool_has(spool, dc_spool_name("ids", last + stride, "").text) ? stride : 0;
    return last;
}

static int64_t reserve_id(const dc_spool *spool, int64_t id, dc_error *error) {
    for (;; id++) {
        const int file = openat(spool->folder, dc_spool_name("ids", id, "").text,
                                O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
        if (file < 0 && errno != EEXIST)
            dc_error_set(error, DC_FAILED, "cannot write in %s/ids: %s", spool->path,
                         strerror(errno));
        if (file >= 0)
            close(file);
        if (error->status || (file >= 0 && dc_spool_state(spool, id) == DC_JOB_STATES))
            return id;
    }
}

static dc_status draft(const dc_spool *spool, const dc_ticket *ticket, int64_t id,
                       dc_error *error) {
    dc_arena arena = {0};
    const char *text = error->status ? NULL : dc_ticket_text(ticket, &arena, error);
    if (text && !dc_spool_write(spool, dc_spool_name("drafts", id, "").text, text, 0, error))
        claim_all(spool, ticket, id, error);
    dc_arena_free(&arena);
    return error->status;
}

static dc_status prepare(const dc_spool *spool, const dc_ticket *tickets, int64_t count,
                         int64_t *ids, dc_error *error) {
    for (int64_t i = 0; i < count; i++)
        DC_TRY(check_claims(spool, &tickets[i], error));
    for (int64_t i = 0; i < count; i++) {
        ids[i] = reserve_id(spool, (i ? ids[i - 1] : last_id(spool)) + 1, error);
        DC_TRY(draft(spool, &tickets[i], ids[i], error));
    }
    for (int64_t i = 0; i < count; i++)
        DC_TRY(dc_spool_sync(spool, dc_spool_name("drafts", ids[i], "").text, error));
    return DC_OK;
}

static dc_status publish(const dc_spool *spool, const int64_t *ids, int64_t count,
                         dc_error *error) {
    for (int64_t i = 0; i < count; i++)
        if (!dc_spool_rename(spool, dc_spool_name("drafts", ids[i], "").text,
                             dc_spool_name("queued", ids[i], "").text, error))
            return dc_fail(error, "%s/drafts/%" PRId64 " has gone", spool->path, ids[i]);
    return dc_spool_sync(spool, "queued", error);
}

dc_status dc_intake_submit(const dc_spool *spool, const dc_ticket *tickets, int64_t count,
                           int64_t *ids, const dc_listener *listener, dc_error *error) {
    const int lock = take_turn(spool);
    memset(ids, 0, (size_t)count * sizeof *ids);
    prepare(spool, tickets, count, ids, error);
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, &before);
    if (!error->status)
        publish(spool, ids, count, error);
    for (int64_t i = 0; error->status && i < count && ids[i]; i++) {
        dc_spool_remove(spool, dc_spool_name("drafts", ids[i], "").text);
        dc_spool_remove(spool, dc_spool_name("queued", ids[i], "").text);
    }
    end_turn(lock);
    for (int64_t i = 0; !error->status && listener->queued && i < count; i++)
        listener->queued(listener->context, ids[i]);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return error->status;
}

bool dc_intake_retry(const dc_spool *spool, int64_t id, dc_job_state state, dc_error *error) {
    const int lock = take_turn(spool);
    dc_arena arena = {0};
    dc_ticket ticket;
    bool moved = dc_ticket_load(spool, id, state, &ticket, &arena, error) &&
                 !check_claims(spool, &ticket, error);
    if (moved) {
        /* If a later job has taken its output, the checkpoint there is not its own any more. */
        const int64_t last = claimant(spool, ticket.output);
        if (last && last != id)
            dc_spool_remove(spool, dc_mark_name(id, DC_MARK_BEGUN).text);
        dc_spool_remove(spool, dc_mark_name(id, DC_MARK_CRASHES).text);
        dc_spool_remove(spool, dc_spool_name("requests", id, "").text);
        moved = !claim_all(spool, &ticket, id, error) &&
                dc_spool_move(spool, id, state, DC_JOB_QUEUED, error);
    }
    dc_arena_free(&arena);
    end_turn(lock);
    return moved;
}
