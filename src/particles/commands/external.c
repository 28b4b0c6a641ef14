#include "particles/commands/external.h"

#include "base/checksum.h"
#include "io/text/tokens.h"
#include "run/spec.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

DC_DEFINE_OPTION(dc_opt_external, "Gravity", "external", DC_TEXTS, "SPEC",
                 "a fixed potential, as in nfw:Ms=50,a=16, or none; they replace the input's");
DC_DEFINE_OPTION(dc_opt_shift, "Gravity", "shift", DC_TEXT, "X,Y,Z",
                 "add this to the input's positions");
DC_DEFINE_OPTION(dc_opt_boost, "Gravity", "boost", DC_TEXT, "VX,VY,VZ",
                 "add this to the input's velocities");

_Static_assert((int)DC_MOST_REPEATS <= (int)DC_MOST_EXTERNAL_TERMS, "each --external needs a term");

static const struct {
    const char *name, *mass;
    int lengths;
} kinds[DC_EXTERNAL_KINDS] = {[DC_EXTERNAL_POINT] = {"point", "M", 0},
                              [DC_EXTERNAL_PLUMMER] = {"plummer", "M", 1},
                              [DC_EXTERNAL_HERNQUIST] = {"hernquist", "M", 1},
                              [DC_EXTERNAL_NFW] = {"nfw", "Ms", 1},
                              [DC_EXTERNAL_MIYAMOTO_NAGAI] = {"miyamoto-nagai", "M", 2}};

static dc_status refuse_kind(const char *origin, const char *text, dc_error *error) {
    char known[256] = "";
    for (int i = 0; i < DC_EXTERNAL_KINDS; i++)
        dc_append(known, sizeof known, "%s%s:%s=N%s%s", i ? ", " : "", kinds[i].name, kinds[i].mass,
                  kinds[i].lengths > 0 ? ",a=N" : "", kinds[i].lengths > 1 ? ",b=N" : "");
    return dc_refuse(error, "%s %s is no known potential; with a number for each N, they are %s",
                     origin, dc_excerpt(text).text, known);
}

/* A term, and its shortest exact spelling. */
typedef struct {
    dc_external_term term;
    char text[DC_POTENTIALS_SIZE / DC_MOST_EXTERNAL_TERMS];
} potential;

/* `origin` says in a message where the text came from. */
static dc_status parse_term(const char *origin, const char *text, double G, potential *parsed,
                            dc_error *error) {
    dc_external_term *term = &parsed->term;
    dc_external_kind kind = 0;
    while (kind < DC_EXTERNAL_KINDS && !dc_spec_is(text, kinds[kind].name))
        kind++;
    if (kind == DC_EXTERNAL_KINDS)
        return refuse_kind(origin, text, error);
    dc_parameter parameters[] = {
        {kinds[kind].mass, 0, true, true}, {"a", 0, true, true}, {"b", 0, true, true}};
    DC_TRY(dc_spec_parse(origin, text, parameters, 1 + kinds[kind].lengths, error));
    *term =
        (dc_external_term){kind, G * parameters[0].value, parameters[1].value, parameters[2].value};
    if (!isnormal(term->GM) || !isfinite(term->a * term->a + term->b * term->b))
        return dc_refuse(error, "%s %s lies beyond the range of doubles; use other units", origin,
                         dc_excerpt(text).text);
    dc_append(parsed->text, sizeof parsed->text, "%s", kinds[kind].name);
    for (int i = 0; i <= kinds[kind].lengths; i++)
        dc_append(parsed->text, sizeof parsed->text, "%c%s=%s", i ? ',' : ':', parameters[i].name,
                  dc_say_real(parameters[i].value).text);
    return DC_OK;
}

static int compare_terms(const void *first, const void *second) {
    const dc_external_term *p = &((const potential *)first)->term,
                           *q = &((const potential *)second)->term;
    double gap = p->kind != q->kind ? (double)p->kind - (double)q->kind
                 : p->GM != q->GM   ? p->GM - q->GM
                 : p->a != q->a     ? p->a - q->a
                                    : p->b - q->b;
    return (gap > 0) - (gap < 0);
}

/* Fills in the terms, and their spelling for a file's header. That holds masses and not GM, since
 * --units and --G rescale no value: the potentials stay in the units of the bodies. */
static dc_status parse_terms(const char *origin, const char *const *texts, int count, double G,
                             dc_external *external, char *spelling, dc_error *error) {
    potential parsed[DC_MOST_EXTERNAL_TERMS] = {0};
    for (int i = 0; i < count; i++)
        DC_TRY(parse_term(origin, texts[i], G, &parsed[i], error));
    /* The terms are sorted, so that their order on the command line cannot change the bits. */
    qsort(parsed, (size_t)count, sizeof *parsed, compare_terms);
    *spelling = '\0';
    for (external->count = 0; external->count < count; external->count++) {
        external->term[external->count] = parsed[external->count].term;
        dc_append(spelling, DC_POTENTIALS_SIZE, "%s%s", *spelling ? " " : "",
                  parsed[external->count].text);
    }
    return DC_OK;
}

static dc_status parse_typed(dc_job *job, double G, dc_external *external, char *spelling) {
    const dc_value typed = dc_value_of(job->invocation, &dc_opt_external);
    bool none = false;
    for (int i = 0; i < typed.count; i++)
        none |= !strcasecmp(typed.texts[i], "none");
    if (none && typed.count > 1)
        return dc_refuse(&job->team->error,
                         "--external none must stand alone; any other --external replaces the "
                         "input's potentials by itself");
    return parse_terms("--external", typed.texts, none ? 0 : typed.count, G, external, spelling,
                       &job->team->error);
}

static dc_status parse_stored(dc_job *job, double G, dc_external *external, char *spelling) {
    char words[DC_POTENTIALS_SIZE], origin[DC_MESSAGE_SIZE / 2] = "";
    const char *texts[DC_MOST_EXTERNAL_TERMS];
    memcpy(words, spelling, sizeof words);
    dc_append(origin, sizeof origin, "%s: its stored --external", job->invocation->input[0]);
    int count = 0;
    for (char *word = words, *rest; (word = strtok_r(word, " ", &rest)); word = NULL) {
        if (count == DC_MOST_EXTERNAL_TERMS)
            return dc_refuse(&job->team->error,
                             "%s stores over %d external potentials; replace them with --external",
                             job->invocation->input[0], DC_MOST_EXTERNAL_TERMS);
        texts[count++] = word;
    }
    return parse_terms(origin, texts, count, G, external, spelling, &job->team->error);
}

/* The record names the potentials that act, wherever they came from. */
static void record_stored(dc_job *job, const char *spelling) {
    json_t *list = json_array();
    dc_tokens words = dc_tokens_of(dc_span_of(spelling), ' ');
    for (dc_span word; dc_tokens_next(&words, &word);)
        json_array_append_new(list, json_stringn(word.text, (size_t)word.length));
    json_object_set_new(job->options, "external", list);
}

dc_status dc_surroundings_check_line(dc_job *job, double G) {
    dc_particle_header header = {.units.G = G};
    return dc_surroundings_choose(job, &header, &(dc_surroundings){0});
}

dc_status dc_surroundings_choose(dc_job *job, dc_particle_header *header,
                                 dc_surroundings *surroundings) {
    /* Only convert can lack G, and it needs none. */
    const double G = header->units.G > 0 ? header->units.G : 1;
    if (dc_job_has(job, &dc_opt_external))
        DC_TRY(parse_typed(job, G, &surroundings->external, header->potentials));
    else
        DC_TRY(parse_stored(job, G, &surroundings->external, header->potentials));
    if (*header->potentials && !dc_job_has(job, &dc_opt_external))
        record_stored(job, header->potentials);
    memcpy(surroundings->spelling, header->potentials, sizeof surroundings->spelling);
    DC_TRY(dc_job_reals(job, &dc_opt_shift, surroundings->shift, 3));
    return dc_job_reals(job, &dc_opt_boost, surroundings->boost, 3);
}

static void add_to_all(const dc_particles *particles, double *vectors, const double added[3]) {
    for (int64_t i = 0; i < 3 * particles->own.count; i++)
        vectors[i] += added[i % 3];
}

dc_status dc_surroundings_place(dc_job *job, const dc_surroundings *surroundings,
                                dc_particles *particles) {
    if (dc_job_has(job, &dc_opt_shift))
        add_to_all(particles, particles->position, surroundings->shift);
    if (dc_job_has(job, &dc_opt_boost))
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

/* An absent option is a fixed setting too, since the first run may have had it. */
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
    const dc_value typed = dc_value_of(job->invocation, &dc_opt_external);
    for (int i = 0; i < surroundings->external.count; i++) {
        const dc_external_term *term = &surroundings->external.term[i];
        memcpy(numbers[i], (double[]){term->kind, term->GM, term->a, term->b}, sizeof *numbers);
        if (dc_job_has(job, &dc_opt_external))
            dc_append(shown, sizeof shown, "%s%s", i ? " and " : "", typed.texts[i]);
    }
    if (*surroundings->spelling && !*shown)
        dc_append(shown, sizeof shown, "the input's own, %s", surroundings->spelling);
    fix(state, "--external", shown, numbers,
        surroundings->external.count * (int64_t)sizeof *numbers);
    fix(state, "--shift", dc_job_text(job, &dc_opt_shift), surroundings->shift, sizeof(double[3]));
    fix(state, "--boost", dc_job_text(job, &dc_opt_boost), surroundings->boost, sizeof(double[3]));
}
