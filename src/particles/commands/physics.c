#include "particles/commands/physics.h"

#include "io/particles/softening_limit.h"
#include "run/summary.h"

#include <math.h>
#include <string.h>

/* As --units spells it, or NULL. Without scales, only G = 1 makes them N-body units. */
static const char *name_of(dc_units units) {
    for (const char *const *name = dc_unit_names; *name; name++)
        if (dc_units_alike(units, dc_units_named(*name)) && (units.length_cm > 0 || units.G == 1))
            return *name;
    return NULL;
}

/* For each type that has bodies. */
static json_t *softenings_of(dc_team *team, const dc_particles *particles) {
    double ends[DC_TYPES][2]; /* the least with its sign turned, and the largest */
    for (int type = 0; type < DC_TYPES; type++)
        ends[type][0] = ends[type][1] = -INFINITY;
    for (int64_t body = 0; body < particles->own.count; body++) {
        const double softening = particles->softening[body];
        double *own = ends[particles->type[body]];
        own[0] = -softening > own[0] ? -softening : own[0];
        own[1] = softening > own[1] ? softening : own[1];
    }
    dc_team_allreduce_reals(team, DC_MAX, *ends, 2 * (int64_t)DC_TYPES);
    json_t *list = json_array();
    for (int type = 0; type < DC_TYPES; type++)
        if (ends[type][1] >= 0) {
            json_t *own =
                json_pack("{s:i, s:o, s:o}", "type", type, "min", dc_json_real(-ends[type][0]),
                          "max", dc_json_real(ends[type][1]));
            if (particles->header.cosmology.periodic &&
                dc_softening_is_limited(&particles->header, type))
                dc_json_set_real(own, "max_physical",
                                 particles->header.softening_limit[type].physical);
            json_array_append_new(list, own);
        }
    return list;
}

void dc_report_physics(dc_job *job, const dc_particles *particles) {
    const dc_units units = particles->header.units;
    json_t *physics = json_pack("{s:o, s:s?}", "G", dc_json_real(units.G), "units", name_of(units));
    if (units.length_cm > 0) {
        dc_json_set_real(physics, "length_cm", units.length_cm);
        dc_json_set_real(physics, "mass_g", units.mass_g);
        dc_json_set_real(physics, "velocity_cm_per_s", units.velocity_cm_per_s);
    }
    json_object_set_new(physics, "softening", softenings_of(job->team, particles));
    json_object_set_new(physics, "softening_kernel",
                        json_string(dc_kernel_names[particles->header.kernel]));
    json_object_set_new(job->sections, "physics", physics);
}

static bool is_one_length(const json_t *softenings) {
    const double first = dc_number_at(json_array_get(softenings, 0), "min");
    bool same = true;
    for (size_t i = 0; i < json_array_size(softenings); i++)
        same &= dc_number_at(json_array_get(softenings, i), "min") == first &&
                dc_number_at(json_array_get(softenings, i), "max") == first;
    return same;
}

/* As --softening spells it, where it can. */
static void print_softening(const json_t *softenings) {
    const size_t shown = is_one_length(softenings) ? 1 : json_array_size(softenings);
    for (size_t i = 0; i < shown; i++) {
        const json_t *own = json_array_get(softenings, i);
        if (shown > 1)
            printf("%s%.0f=", i ? "," : "", dc_number_at(own, "type"));
        printf("%s", dc_say_real(dc_number_at(own, "min")).text);
        if (dc_number_at(own, "max") > dc_number_at(own, "min"))
            printf(" to %s", dc_say_real(dc_number_at(own, "max")).text);
    }
}

static void print_limits(const json_t *softenings) {
    bool any = false;
    for (size_t i = 0; i < json_array_size(softenings); i++) {
        const json_t *own = json_array_get(softenings, i);
        if (!json_object_get(own, "max_physical"))
            continue;
        if (!any)
            printf("%-20s at the input's time; physically at most ", "");
        printf("%s%.0f=%s", any ? "," : "", dc_number_at(own, "type"),
               dc_say_real(dc_number_at(own, "max_physical")).text);
        any = true;
    }
    if (any)
        printf("\n");
}

static void print_physics(const json_t *physics) {
    printf("%-20s %s\n%-20s ", "G", dc_say_real(dc_number_at(physics, "G")).text, "units");
    if (*dc_text_at(physics, "units"))
        printf("%s", dc_text_at(physics, "units"));
    else if (json_object_get(physics, "length_cm"))
        printf("%g cm, %g g, %g cm/s", dc_number_at(physics, "length_cm"),
               dc_number_at(physics, "mass_g"), dc_number_at(physics, "velocity_cm_per_s"));
    else
        printf("not stated");
    printf("\n%-20s ", "softening");
    print_softening(json_object_get(physics, "softening"));
    printf("%s\n", strcmp(dc_text_at(physics, "softening_kernel"), "spline") ? "" : " (spline)");
    print_limits(json_object_get(physics, "softening"));
}

void dc_summarize_physics(const json_t *record) {
    dc_print_members(json_object_get(record, "result"));
    if (json_object_get(record, "physics"))
        print_physics(json_object_get(record, "physics"));
    dc_print_outcome(record);
}
