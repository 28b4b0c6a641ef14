#include "commands/external.h"

#include "base/checksum.h"
#include "commands/spec.h"
#include "io/text/cells.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

_Static_assert((int)DC_MOST_REPEATS <= (int)DC_MOST_EXTERNAL_TERMS, "each --external needs a term");

static const struct {
    const char *name, *mass;
    int lengths;
} kinds[DC_EXTERNAL_KINDS] = {[DC_EXTERNAL_POINT] = {"point", "M", 0},
                              [DC_EXTERNAL_PLUMMER] = {"plummer", "M", 1},
                              [DC_EXTERNAL_HERNQUIST] = {"hernquist", "M", 1},
                              [DC_EXTERNAL_NFW] = {"nfw", "Ms", 1},
                              [DC_EXTERNAL_MIYAMOTO_NAGAI] = {"miyamoto-nagai", "M", 2}};

static dc_word excerpt(const char *text) {
    return dc_say_excerpt(text, (int64_t)strlen(text));
}

static dc_status refuse_kind(const char *text, dc_error *error) {
    char known[256] = "";
    for (int i = 0; i < DC_EXTERNAL_KINDS; i++)
        dc_append(known, sizeof known, "%s%s:%s=N%s%s", i ? ", " : "", kinds[i].name, kinds[i].mass,
                  kinds[i].lengths > 0 ? ",a=N" : "", kinds[i].lengths > 1 ? ",b=N" : "");
    return dc_refuse(error,
                     "--external %s is no known potential; with a number for each N, they are %s",
                     excerpt(text).text, known);
}

static dc_status parse_term(const char *text, double G, dc_external_term *term, dc_error *error) {
    dc_external_kind kind = 0;
    while (kind < DC_EXTERNAL_KINDS && !dc_spec_is(text, kinds[kind].name))
        kind++;
    if (kind == DC_EXTERNAL_KINDS)
        return refuse_kind(text, error);
    dc_parameter parameters[] = {
        {kinds[kind].mass, 0, true, true}, {"a", 0, true, true}, {"b", 0, true, true}};
    DC_TRY(dc_spec_parse("--external", text, parameters, 1 + kinds[kind].lengths, error));
    *term =
        (dc_external_term){kind, G * parameters[0].value, parameters[1].value, parameters[2].value};
    if (!isnormal(term->GM) || !isfinite(term->a * term->a + term->b * term->b))
        return dc_refuse(error, "--external %s lies beyond the range of doubles; use other units",
                         excerpt(text).text);
    return DC_OK;
}

static int compare_terms(const void *first, const void *second) {
    const dc_external_term *p = first, *q = second;
    double gap = p->kind != q->kind ? (double)p->kind - (double)q->kind
                 : p->GM != q->GM   ? p->GM - q->GM
                 : p->a != q->a     ? p->a - q->a
                                    : p->b - q->b;
    return (gap > 0) - (gap < 0);
}

static dc_status parse_vector(dc_job *job, dc_option option, double vector[3]) {
    if (!dc_job_has(job, option))
        return DC_OK;
    const char *text = job->value[option].text;
    dc_cells cells = dc_cells_of(dc_span_of(text), ',');
    int count = 0;
    bool good = true;
    for (dc_span cell; good && dc_cells_next(&cells, &cell); count++)
        good = count < 3 && dc_cell_real(cell, '.', &vector[count]) && isfinite(vector[count]);
    if (good && count == 3)
        return DC_OK;
    return dc_refuse(&job->team->error, "--%s must be three numbers, as in 8,0,0, not '%s'",
                     dc_option_specs[option].name, excerpt(text).text);
}

dc_status dc_surroundings_parse(dc_job *job, double G, dc_surroundings *surroundings) {
    const dc_value *value = &job->value[DC_OPT_EXTERNAL];
    dc_external *external = &surroundings->external;
    for (; external->count < value->count; external->count++)
        DC_TRY(parse_term(value->texts[external->count], G, &external->term[external->count],
                          &job->team->error));
    /* So that their order on the command line cannot change the bits. */
    qsort(external->term, (size_t)external->count, sizeof *external->term, compare_terms);
    DC_TRY(parse_vector(job, DC_OPT_SHIFT, surroundings->shift));
    return parse_vector(job, DC_OPT_BOOST, surroundings->boost);
}

static void add_to_all(const dc_particles *particles, double *vectors, const double added[3]) {
    for (int64_t i = 0; i < 3 * particles->own.count; i++)
        vectors[i] += added[i % 3];
}

dc_status dc_surroundings_place(dc_job *job, const dc_surroundings *surroundings,
                                dc_particles *particles) {
    if (dc_job_has(job, DC_OPT_SHIFT))
        add_to_all(particles, particles->position, surroundings->shift);
    if (dc_job_has(job, DC_OPT_BOOST))
        add_to_all(particles, particles->velocity, surroundings->boost);
    if (!surroundings->external.count)
        return DC_OK;
    int64_t first = particles->own.count;
#pragma omp parallel for reduction(min : first)
    for (int64_t body = 0; body < particles->own.count; body++) {
        dc_pull pull =
            dc_external_pull(&surroundings->external, particles->position + 3 * body, NULL);
        if (!isfinite(pull.potential + pull.acceleration[0] + pull.acceleration[1] +
                      pull.acceleration[2]))
            first = dc_min(first, body);
    }
    if (first < particles->own.count)
        dc_error_set(&job->team->error, DC_REFUSED,
                     "--external has no finite force on the body with id %" PRIu64
                     ", as at the centre of a point mass; move the bodies with --shift, or use "
                     "plummer in place of point",
                     particles->id[first]);
    return dc_team_agree(job->team);
}

/* One that is not given is fixed too, since it may have been given before. */
static void fix(dc_state *state, const char *name, const char *shown, const void *values,
                int64_t bytes) {
    if (shown && *shown)
        dc_state_fix_data(state, name, shown, dc_hash(values, bytes, 0));
    else
        dc_state_fix_text(state, name, "");
}

void dc_surroundings_fix(const dc_job *job, const dc_surroundings *surroundings, dc_state *state) {
    double numbers[DC_MOST_EXTERNAL_TERMS][4] = {{0}};
    char shown[DC_SHOWN_SIZE] = "";
    for (int i = 0; i < surroundings->external.count; i++) {
        const dc_external_term *term = &surroundings->external.term[i];
        memcpy(numbers[i], (double[]){term->kind, term->GM, term->a, term->b}, sizeof *numbers);
        dc_append(shown, sizeof shown, "%s%s", i ? " and " : "",
                  job->value[DC_OPT_EXTERNAL].texts[i]);
    }
    fix(state, "--external", shown, numbers,
        surroundings->external.count * (int64_t)sizeof *numbers);
    fix(state, "--shift", job->value[DC_OPT_SHIFT].text, surroundings->shift, sizeof(double[3]));
    fix(state, "--boost", job->value[DC_OPT_BOOST].text, surroundings->boost, sizeof(double[3]));
}
