#include "arrays/commands/arrays.h"
#include "cosmology/catalogue.h"
#include "cosmology/commands/box.h"
#include "cosmology/friends.h"
#include "io/output.h"
#include "run/record.h"

#include <inttypes.h>

static DC_DEFINE_OPTION(opt_length, "Groups", "linking-length", DC_POSITIVE, "B",
                        "as a share of the mean spacing", "0.2");
static DC_DEFINE_OPTION(opt_members, "Groups", "min-members", DC_INTEGER, "N",
                        "smaller groups are left out", "20", .least = 2, .most = DC_MOST_BODIES);
static DC_DEFINE_OPTION(opt_types, "Groups", "link-types", DC_TEXT, "LIST",
                        "by default 1 if there are any; others join their nearest");
static DC_DEFINE_OPTION(opt_membership, "Groups", "membership", DC_TEXT, "FILE",
                        "gets each body's id and group, or 0 for none");

enum { COLUMNS = 9, ROWS_AT_ONCE = 4096 };

/* Starts zeroed. */
typedef struct {
    dc_box_input box;
    dc_linking linking;
    int64_t *label;
    dc_catalogue catalogue;
} search;

static dc_status check_line(dc_job *job) {
    const char *output = dc_job_text(job, &dc_opt_output);
    const char *membership = dc_job_text(job, &opt_membership);
    dc_error *error = &job->team->error;
    if (output)
        DC_TRY(dc_sink_check_name(output, error));
    if (membership)
        DC_TRY(dc_sink_check_name(membership, error));
    if (output && membership && dc_same_place(output, membership))
        return dc_refuse(error, "-o and --membership both name %s; give each its own file", output);
    DC_TRY(dc_job_types(job, &opt_types, &(unsigned){0}));
    return dc_lcdm_check_line(job);
}

static bool membership_path(const dc_invocation *invocation, char *path, size_t size) {
    const char *name = dc_value_of(invocation, &opt_membership).text;
    return name && snprintf(path, size, "%s", name) > 0;
}

/* A zoom run keeps the rest of its dark matter in heavier bodies of the types 2, 3 and 5. The last
 * may be black holes too, but those hold far under a hundredth of the mass. */
static bool is_coarse(const dc_box_input *box, int type) {
    enum { BOUNDARY = 5 };
    const double share = box->mass[type] / box->mass[DC_HALO];
    return (type == DC_DISC || type == DC_BULGE || (type == BOUNDARY && share > 0.01)) &&
           share > 1.5 * (double)box->count[type] / (double)box->count[DC_HALO];
}

/* The mean spacing is that of bodies of the linking types' mean mass, if they held all dark matter.
 */
static dc_status choose_linking(dc_job *job, search *search) {
    const dc_box_input *box = &search->box;
    unsigned types = box->count[DC_HALO] ? 1U << DC_HALO : ~0U;
    DC_TRY(dc_job_types(job, &opt_types, &types));
    int64_t count = 0;
    double mass = 0, coarse_mass = 0;
    for (int type = 0; type < DC_TYPES; type++) {
        count += types >> type & 1 ? box->count[type] : 0;
        mass += types >> type & 1 ? box->mass[type] : 0;
    }
    if (!count)
        return dc_refuse(&job->team->error, "%s has no bodies of the --link-types %s",
                         job->invocation->input[0], dc_job_text(job, &opt_types));
    for (int type = 0; type < DC_TYPES && types == 1U << DC_HALO && mass > 0; type++)
        coarse_mass += is_coarse(box, type) ? box->mass[type] : 0;
    const double share = coarse_mass > 0 ? mass / (mass + coarse_mass) : 1;
    const double spacing = box->side * cbrt(share / (double)count);
    search->linking = (dc_linking){box->side, dc_job_real(job, &opt_length) * spacing, types};
    if (search->linking.length >= box->side / 2)
        return dc_refuse(&job->team->error,
                         "--linking-length %s is %g, which is half the box or more; it counts in "
                         "mean spacings, as in 0.2",
                         dc_job_text(job, &opt_length), search->linking.length);
    if (count < box->bodies.particles.header.total && !dc_job_has(job, &opt_types))
        dc_team_say(job->team, DC_NOTE,
                    "only type 1 links%s, and each other body joins the nearest of it within the "
                    "linking length; see --link-types",
                    coarse_mass > 0 ? ", at the spacing of a zoom run" : "");
    dc_json_set_real(job->result, "mean_spacing", spacing);
    dc_json_set_real(job->result, "linking_length", search->linking.length);
    return DC_OK;
}

static dc_status write_catalogue(dc_team *team, const char *path, const search *search) {
    const dc_catalogue *catalogue = &search->catalogue;
    const dc_box_input *box = &search->box;
    dc_array_sink sink;
    dc_sink_create(team, &sink, path, (dc_shape){2, {catalogue->total, COLUMNS}}, DC_DOUBLE);
    sink.captions.names = "group\nmembers\nmass\nx\ny\nz\nvx\nvy\nvz\n";
    for (int64_t i = 0; i < catalogue->count && !team->error.status; i++) {
        const dc_group *group = &catalogue->groups[i];
        double row[COLUMNS] = {(double)group->number, (double)group->members, group->mass};
        for (int axis = 0; axis < 3; axis++) {
            const double x = group->centre[axis];
            row[3 + axis] = x < box->corner + box->side ? x : x - box->side;
            row[6 + axis] = group->velocity[axis];
        }
        dc_sink_write(&sink, (dc_rectangle){{group->number - 1, 1}, {0, COLUMNS}}, row,
                      &team->error);
    }
    return dc_sink_finish(team, &sink);
}

static dc_status write_membership(dc_team *team, const char *path, const search *search) {
    const dc_particles *particles = &search->box.bodies.particles;
    const dc_range own = particles->own;
    dc_array_sink sink;
    dc_sink_create_integers(team, &sink, path, (dc_shape){2, {particles->header.total, 2}});
    sink.captions.names = "id\ngroup\n";
    for (int64_t first = 0; first < own.count && !team->error.status; first += ROWS_AT_ONCE) {
        const int64_t count = dc_min(ROWS_AT_ONCE, own.count - first);
        int64_t rows[ROWS_AT_ONCE][2];
        for (int64_t i = 0; i < count; i++) {
            rows[i][0] = (int64_t)particles->id[first + i];
            rows[i][1] = search->label[first + i];
        }
        dc_sink_write(&sink, (dc_rectangle){{own.first + first, count}, {0, 2}}, rows,
                      &team->error);
    }
    return dc_sink_finish(team, &sink);
}

static dc_status find_groups(dc_job *job, search *search) {
    dc_team *team = job->team;
    const dc_particles *particles = &search->box.bodies.particles;
    const dc_linking linking = search->linking;
    dc_catalogue *catalogue = &search->catalogue;
    double started = dc_now();
    dc_profile_enter(&team->profile, DC_PHASE_COMPUTE);
    search->label =
        dc_arena_alloc(&job->arena, particles->own.count, sizeof(int64_t), &team->error);
    DC_TRY(dc_find_friends(team, particles, linking, search->label));
    job->work_seconds = dc_now() - started;
    if (dc_job_has(job, &dc_opt_verify)) {
        dc_profile_enter(&team->profile, DC_PHASE_VERIFY);
        const int64_t wrong = dc_count_wrong_labels(team, particles, linking, search->label);
        DC_TRY(dc_job_report_check(job, (dc_array_check){DC_FRIENDS_SAMPLES, (double)wrong, 0}));
        dc_profile_enter(&team->profile, DC_PHASE_COMPUTE);
    }
    started = dc_now();
    const dc_catalogue_request request = {linking.side, linking.length,
                                          dc_job_integer(job, &opt_members)};
    DC_TRY(dc_catalogue_make(team, particles, request, search->label, catalogue));
    job->work_seconds += dc_now() - started;
    dc_json_set_integer(job->result, "groups", catalogue->total);
    dc_json_set_integer(job->result, "members", catalogue->members);
    dc_json_set_integer(job->result, "largest", catalogue->largest);
    if (catalogue->spanning)
        dc_team_say(team, DC_WARNING,
                    "%" PRId64
                    " of the groups may reach round the whole box, and then have no true "
                    "centre; lower --linking-length",
                    catalogue->spanning);
    return DC_OK;
}

static dc_status survey(dc_job *job, search *search) {
    const char *output = dc_job_text(job, &dc_opt_output);
    const char *membership = dc_job_text(job, &opt_membership);
    dc_bodies *bodies = &search->box.bodies;
    DC_TRY(check_line(job));
    if (membership)
        DC_TRY(dc_output_check(job->team, membership, dc_job_has(job, &dc_opt_force)));
    DC_TRY(dc_box_open(job, &search->box));
    bodies->extra_body_bytes = DC_FRIENDS_BODY_BYTES;
    DC_TRY(dc_box_read(job, &search->box, dc_bodies_need, bodies));
    DC_TRY(choose_linking(job, search));
    if (dc_job_has(job, &dc_opt_dry_run))
        return DC_OK;
    DC_TRY(find_groups(job, search));
    dc_profile_enter(&job->team->profile, DC_PHASE_WRITE);
    if (membership)
        DC_TRY(write_membership(job->team, membership, search));
    return output ? write_catalogue(job->team, output, search) : DC_OK;
}

static dc_status run(dc_job *job) {
    search search = {0};
    const dc_status status = survey(job, &search);
    dc_arena_free(&search.catalogue.arena);
    dc_bodies_free(&search.box.bodies);
    return status;
}

/* A group's number counts those that are at least as heavy. */
static const dc_table_plot plots[] = {
    {"groups.csv", "mass,group", "Mass function", "groups of at least this mass", .across = "mass"},
    {0}};

const dc_command dc_groups_command = {
    .name = "groups",
    .usage = "IN -o FILE",
    .summary = "find friends-of-friends halos in a periodic box",
    .details =
        "FILE (.csv, .npy or .h5) gets a row for each group, by falling mass: its number from 1, "
        "its\n"
        "members, mass, centre of mass and velocity, in the input's own units and conventions.",
    .examples = {"distcompute groups snapshot.hdf5 -o groups.csv",
                 "distcompute groups bodies.txt --box 100 --membership members.npy -o groups.csv"},
    .inputs = 1,
    .options =
        DC_COMMAND_OPTIONS(&dc_opt_output, &opt_length, &opt_members, &opt_types, &opt_membership,
                           DC_BOX_INPUT_OPTIONS, &dc_opt_verify, DC_HOST_OPTIONS),
    .scaling = {.power = 1, .sizes = 1, .output = "groups.csv"},
    .needs_output = true,
    .side_output = membership_path,
    .check_line = check_line,
    .run = run,
    .plots = plots,
};
