/* `wave --shots`: each shot is a job of its own, on a part of the ranks and in its own folder. */
#include "arrays/tiling.h"
#include "base/words.h"
#include "grids/commands/wave.h"
#include "io/output.h"
#include "run/record.h"
#include "run/record_reader.h"
#include "run/recording.h"
#include "run/resources.h"
#include "run/route_choice.h"

#include <inttypes.h>
#include <unistd.h>

typedef struct {
    dc_job *job;
    const double *places;
    int64_t count;
    int dimensions, side_by_side;
    dc_fixed_placement placement;
} survey;

static dc_path folder_of(const dc_job *job, int64_t shot) {
    return dc_path_printf("%s/shot_%04" PRId64, dc_job_text(job, &dc_opt_output), shot);
}

static dc_status check_folders(const survey *shots) {
    dc_job *job = shots->job;
    dc_team *team = job->team;
    const bool reused = dc_job_first_given(job, DC_OPTIONS(&dc_opt_force, &dc_opt_resume));
    DC_TRY(dc_output_check_folder(team, dc_job_text(job, &dc_opt_output), &(bool){0}));
    for (int64_t shot = reused ? shots->count : 0; !team->rank && shot <= shots->count; shot++)
        if (!access(folder_of(job, shot).text, F_OK))
            dc_error_set(&team->error, DC_REFUSED, "%s exists; %s", folder_of(job, shot).text,
                         shot < shots->count
                             ? "add --resume to go on, or --force to start again"
                             : "it is of a longer survey, so remove that, or give another -o");
    return dc_team_agree(team);
}

/* Finds how many shots fit side by side, and where each rank runs. */
static dc_status share_ranks(survey *shots, dc_field_job *field) {
    dc_job *job = shots->job;
    DC_TRY(dc_field_take_device(field));
    const dc_memory_need room = dc_job_room(job);
    int least = 1;
    for (; least < job->team->size; least++) {
        dc_memory_need need = dc_field_need(field, least);
        if (!dc_job_on_gpu(job))
            need = (dc_memory_need){.host = need.host + need.device};
        if (dc_need_fits(need, room))
            break;
    }
    shots->side_by_side = (int)dc_min(shots->count, job->team->size / least);
    shots->placement.placement = job->placement;
    shots->placement.placement.binding.threads = job->threads;
    if (!dc_job_on_gpu(job))
        shots->placement.placement.binding.card = -1;
    dc_error_set(&shots->placement.why_no_card, DC_REFUSED, "not every rank has a GPU");
    return DC_OK;
}

/* It says nothing, since the first shot will say the same. */
static dc_status plan(survey *shots, dc_field_job *field, dc_status (*describe)(dc_field_job *)) {
    dc_job *job = shots->job;
    dc_team *team = job->team;
    const dc_listener listener = team->listener, recorder = team->recorder;
    team->listener.say = team->recorder.say = NULL;
    if (!dc_job_check_run(job) && !dc_survey_check_line(job) &&
        !dc_job_open_grid(job, &field->problem.quantity[DC_FIELD_NOW], &field->problem.grid) &&
        !dc_field_style_of(job, &field->problem.grid, &field->picture.style) && !describe(field) &&
        !dc_survey_read_shots(field, &shots->places, &shots->count) && !check_folders(shots))
        share_ranks(shots, field);
    shots->dimensions = field->problem.grid.dimensions;
    team->listener = listener;
    team->recorder = recorder;
    return team->error.status;
}

static void pass_on(void *team, dc_tone tone, const char *message) {
    dc_team_say(team, tone, "%s", message);
}

static void fire(const survey *shots, int64_t shot, dc_team *part) {
    dc_job *job = shots->job;
    const dc_path folder = folder_of(job, shot);
    const dc_word number =
                      dc_word_printf("%" PRId64, dc_job_integer(job, &dc_opt_shot_number) + shot),
                  left = dc_word_printf(
                      "%.3fs",
                      fmax(0.001, job->started + dc_job_real(job, &dc_opt_time_limit) - dc_now()));
    char place[128] = "";
    for (int axis = 0; axis < shots->dimensions; axis++)
        dc_append(place, sizeof place, "%s%s", axis ? "," : "",
                  dc_say_real(shots->places[shot * shots->dimensions + axis]).text);
    dc_invocation line = *job->invocation;
    dc_withdraw(&line, &dc_opt_shots);
    dc_withdraw(&line, &dc_opt_record);
    dc_give(&line, &dc_opt_source_at, place);
    dc_give(&line, &dc_opt_output, folder.text);
    if (dc_job_has(job, &dc_opt_segy))
        dc_give(&line, &dc_opt_shot_number, number.text);
    if (dc_job_has(job, &dc_opt_time_limit))
        dc_give(&line, &dc_opt_time_limit, left.text);
    json_auto_t *record = dc_job_run(part, &line, job->resources, false);
    if (!shot && dc_json_at(record, "options.dt"))
        json_object_set(job->options, "dt", dc_json_at(record, "options.dt"));
    if (!shot && dc_json_at(record, "plan"))
        json_object_set(job->sections, "plan", dc_json_at(record, "plan"));
    if (part->error.status)
        dc_error_set(&job->team->error, part->error.status, "shot %" PRId64 ": %s", shot,
                     part->error.message);
}

/* Runs these shots side by side, with all ranks among them. */
static dc_status run_round(const survey *shots, dc_range round, const int *ranks) {
    dc_team *team = shots->job->team;
    const double left = dc_team_allreduce_real(
        team, DC_MIN, team->deadline > 0 ? team->deadline - dc_now() : INFINITY);
    for (int64_t i = 0; i < round.count; i++) {
        const dc_range own = dc_split(team->size, round.count, i);
        if (!dc_range_holds(own, team->rank))
            continue;
        dc_team part = {.profile = dc_profile_start(),
                        .listener = {team, round.first + i ? NULL : pass_on},
                        .interrupted = team->interrupted,
                        .deadline = isfinite(left) ? dc_now() + left : 0,
                        .fixed_placement =
                            team->fixed_placement ? team->fixed_placement : &shots->placement};
        if (!dc_team_create_part(team, ranks + own.first, (int)own.count, &part))
            fire(shots, round.first + i, &part);
        dc_error_adopt(&team->error, &part.error);
        dc_team_free(&part);
    }
    return dc_team_agree(team);
}

static dc_status run_rounds(const survey *shots) {
    dc_job *job = shots->job;
    dc_team *team = job->team;
    const bool dry = dc_job_has(job, &dc_opt_dry_run);
    int *ranks = dc_arena_alloc(&job->arena, team->size, sizeof *ranks, &team->error);
    DC_TRY(dc_team_agree(team));
    for (int rank = 0; rank < team->size; rank++)
        ranks[rank] = rank;
    dc_json_set_integer(job->result, "shots", shots->count);
    dc_json_set_integer(job->result, "side_by_side", shots->side_by_side);
    const double started = dc_now();
    for (int64_t done = 0; done < (dry ? 1 : shots->count);) {
        const dc_range round = {done, dc_min(shots->side_by_side, shots->count - done)};
        DC_TRY(run_round(shots, round, ranks));
        done += round.count;
        job->work_seconds = dc_now() - started;
        if (!dry)
            dc_team_progress(team, (dc_progress){done, shots->count, NAN,
                                                 job->work_seconds * (double)(shots->count - done) /
                                                     (double)done});
    }
    return DC_OK;
}

dc_status dc_run_shots(dc_job *job, dc_status (*describe)(dc_field_job *field)) {
    dc_field_job field = {.job = job, .problem.precision = dc_job_precision(job)};
    survey shots = {job};
    if (!plan(&shots, &field, describe)) {
        /* The shots open the device themselves. Afterwards the record describes it. */
        const dc_device device = job->device;
        dc_job_close_device(job);
        run_rounds(&shots);
        dc_device_open(&job->device, device.backend, job->placement.card.index, device.isa);
    }
    dc_field_close(&field);
    return job->team->error.status;
}
