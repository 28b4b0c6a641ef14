#include "particles/commands/external.h"

#include "base/checksum.h"
#include "io/text/tokens.h"
#include "particles/potential_formula.h"
#include "run/spec.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

DC_DEFINE_OPTION(dc_opt_external, "Gravity", "external", DC_TEXTS, "SPEC",
                 "a potential, as in nfw:Ms=50,a=16, milky-way, formula:-1/r, or none");
DC_DEFINE_OPTION(dc_opt_shift, "Gravity", "shift", DC_TEXT, "X,Y,Z",
                 "add this to the input's positions");
DC_DEFINE_OPTION(dc_opt_boost, "Gravity", "boost", DC_TEXT, "VX,VY,VZ",
                 "add this to the input's velocities");

_Static_assert((int)DC_MOST_REPEATS <= (int)DC_MOST_EXTERNAL_TERMS, "each --external needs a term");

static const struct {
    const char *name, *mass;
    int lengths;
} kinds[] = {[DC_EXTERNAL_POINT] = {"point", "M", 0},
             [DC_EXTERNAL_PLUMMER] = {"plummer", "M", 1},
             [DC_EXTERNAL_HERNQUIST] = {"hernquist", "M", 1},
             [DC_EXTERNAL_NFW] = {"nfw", "Ms", 1},
             [DC_EXTERNAL_MIYAMOTO_NAGAI] = {"miyamoto-nagai", "M", 2}};

static dc_status refuse_kind(const char *origin, const char *text, dc_error *error) {
    char known[256] = "";
    for (int i = 0; i < DC_COUNT(kinds); i++)
        dc_append(known, sizeof known, "%s%s:%s=N%s%s", i ? ", " : "", kinds[i].name, kinds[i].mass,
                  kinds[i].lengths > 0 ? ",a=N" : "", kinds[i].lengths > 1 ? ",b=N" : "");
    return dc_refuse(error,
                     "%s %s is no known potential; with a number for each N, they are %s, "
                     "logarithmic:v=N,a=N,q=N, milky-way (which takes none) and formula:...",
                     origin, dc_excerpt(text).text, known);
}

enum { TERM_SIZE = 128, LONGEST_FORMULA = DC_POTENTIALS_SIZE - DC_MOST_EXTERNAL_TERMS * TERM_SIZE };

/* A term, and its shortest exact spelling. */
typedef struct {
    dc_external_term term;
    char text[TERM_SIZE];
} potential;

static dc_status parse_logarithmic(const char *origin, const char *text, potential *parsed,
                                   dc_error *error) {
    dc_parameter given[] = {{"v", 0, true, true}, {"a", 0, false, false}, {"q", 1, false, true}};
    DC_TRY(dc_spec_parse(origin, text, given, DC_COUNT(given), error));
    parsed->term = (dc_external_term){DC_EXTERNAL_LOGARITHMIC, given[0].value * given[0].value,
                                      fabs(given[1].value), given[2].value};
    dc_append(parsed->text, sizeof parsed->text, "logarithmic:v=%s,a=%s,q=%s",
              dc_say_real(given[0].value).text, dc_say_real(parsed->term.a).text,
              dc_say_real(given[2].value).text);
    return DC_OK;
}

/* MWPotential2014 of Bovy (2015): each part has its share of the pull at 8 kpc, where the circular
 * speed is 220 km/s. */
static dc_status parse_milky_way(const char *origin, dc_units units, potential parsed[3],
                                 dc_error *error) {
    if (!(units.length_cm > 0 && units.velocity_cm_per_s > 0))
        return dc_refuse(error, "%s milky-way needs physical units; give --units", origin);
    const double kpc = 1e3 * DC_PARSEC_CM / units.length_cm,
                 speed = 220e5 / units.velocity_cm_per_s;
    const dc_external_term parts[] = {{DC_EXTERNAL_BULGE, 0.05, 1.9 * kpc},
                                      {DC_EXTERNAL_MIYAMOTO_NAGAI, 0.6, 3 * kpc, 0.28 * kpc},
                                      {DC_EXTERNAL_NFW, 0.35, 16 * kpc}};
    for (int i = 0; i < DC_COUNT(parts); i++) {
        const dc_pull pull =
            dc_external_pull(&(dc_external){1, {parts[i]}}, (double[3]){8 * kpc}, NULL, 0);
        parsed[i].term = parts[i];
        parsed[i].term.GM *= parts[i].GM * speed * speed / (8 * kpc * -*pull.acceleration);
    }
    dc_append(parsed->text, sizeof parsed->text, "milky-way");
    return DC_OK;
}

/* `origin` says in a message where the text came from. */
static dc_status parse_term(const char *origin, const char *text, double G, potential *parsed,
                            dc_error *error) {
    if (dc_spec_is(text, "logarithmic"))
        return parse_logarithmic(origin, text, parsed, error);
    dc_external_term *term = &parsed->term;
    int kind = 0;
    while (kind < DC_COUNT(kinds) && !dc_spec_is(text, kinds[kind].name))
        kind++;
    if (kind == DC_COUNT(kinds))
        return refuse_kind(origin, text, error);
    dc_parameter parameters[] = {
        {kinds[kind].mass, 0, true, true}, {"a", 0, true, true}, {"b", 0, true, true}};
    DC_TRY(dc_spec_parse(origin, text, parameters, 1 + kinds[kind].lengths, error));
    *term = (dc_external_term){(dc_external_kind)kind, G * parameters[0].value, parameters[1].value,
                               parameters[2].value};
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
static dc_status parse_terms(dc_job *job, const char *origin, const char *const *texts, int count,
                             dc_units units, dc_external *external, char *spelling) {
    dc_error *error = &job->team->error;
    potential parsed[3 * DC_MOST_EXTERNAL_TERMS] = {0};
    const char *formula = NULL;
    int terms = 0;
    for (const char *const *text = texts; text < texts + count; text++)
        if (!strcasecmp(*text, "milky-way")) {
            DC_TRY(parse_milky_way(origin, units, &parsed[terms], error));
            terms += 3;
        } else if (!dc_spec_is(*text, "formula") || !strchr(*text, ':')) {
            DC_TRY(parse_term(origin, *text, units.G, &parsed[terms++], error));
        } else if (formula || strlen(*text) >= LONGEST_FORMULA) {
            return dc_refuse(error, "%s takes one formula, of up to %d bytes", origin,
                             LONGEST_FORMULA - 1);
        } else {
            formula = strchr(*text, ':') + 1;
            parsed[terms++].term.kind = DC_EXTERNAL_FORMULA;
            DC_TRY(dc_potential_parse(formula, units.G, external, &job->arena, error));
        }
    if (terms > DC_MOST_EXTERNAL_TERMS)
        return dc_refuse(error, "%s takes up to %d potentials, and milky-way counts as 3", origin,
                         DC_MOST_EXTERNAL_TERMS);
    /* The terms are sorted, so that their order on the command line cannot change the bits. */
    qsort(parsed, (size_t)terms, sizeof *parsed, compare_terms);
    *spelling = '\0';
    for (external->count = 0; external->count < terms; external->count++) {
        const potential *next = &parsed[external->count];
        external->term[external->count] = next->term;
        dc_append(spelling, DC_POTENTIALS_SIZE, "%s%s", *spelling && *next->text ? " " : "",
                  next->text);
    }
    if (formula)
        dc_append(spelling, DC_POTENTIALS_SIZE, "%s" DC_FORMULA_PREFIX "%s", *spelling ? " " : "",
                  formula);
    for (; *spelling; spelling++) /* a text file gives it one line */
        if (isspace((unsigned char)*spelling))
            *spelling = ' ';
    return DC_OK;
}

static dc_status parse_typed(dc_job *job, dc_units units, dc_external *external, char *spelling) {
    const dc_value typed = dc_value_of(job->invocation, &dc_opt_external);
    bool none = false;
    for (int i = 0; i < typed.count; i++)
        none |= !strcasecmp(typed.texts[i], "none");
    if (none && typed.count > 1)
        return dc_refuse(&job->team->error,
                         "--external none must stand alone; any other --external replaces the "
                         "input's potentials by itself");
    return parse_terms(job, "--external", typed.texts, none ? 0 : typed.count, units, external,
                       spelling);
}

static dc_status parse_stored(dc_job *job, dc_units units, dc_external *external, char *spelling) {
    char origin[DC_MESSAGE_SIZE / 2] = "";
    const char *texts[DC_MOST_EXTERNAL_TERMS];
    dc_append(origin, sizeof origin, "%s: its stored --external", job->invocation->input[0]);
    int count = 0;
    for (const char *word = spelling + strspn(spelling, " "); *word;
         word = dc_next_potential(word)) {
        if (count == DC_MOST_EXTERNAL_TERMS)
            return dc_refuse(&job->team->error,
                             "%s stores over %d external potentials; replace them with --external",
                             job->invocation->input[0], DC_MOST_EXTERNAL_TERMS);
        texts[count++] = dc_arena_format(&job->arena, &job->team->error, "%.*s",
                                         dc_potential_length(word), word);
        DC_TRY(job->team->error.status);
    }
    return parse_terms(job, origin, texts, count, units, external, spelling);
}

/* The record names the potentials that act, wherever they came from. */
static void record_stored(dc_job *job, const char *spelling) {
    json_t *list = json_array();
    for (const char *word = spelling; *word; word = dc_next_potential(word))
        json_array_append_new(list, json_stringn(word, (size_t)dc_potential_length(word)));
    json_object_set_new(job->options, "external", list);
}

dc_status dc_surroundings_check_line(dc_job *job, double G) {
    dc_particle_header header = {.units = {G, 1, 1, 1}};
    return dc_surroundings_choose(job, &header, &(dc_surroundings){0});
}

dc_status dc_surroundings_choose(dc_job *job, dc_particle_header *header,
                                 dc_surroundings *surroundings) {
    /* Only convert can lack G, and it needs none. */
    dc_units units = header->units;
    units.G = units.G > 0 ? units.G : 1;
    if (dc_job_has(job, &dc_opt_external))
        DC_TRY(parse_typed(job, units, &surroundings->external, header->potentials));
    else
        DC_TRY(parse_stored(job, units, &surroundings->external, header->potentials));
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
        dc_pull pull = dc_external_pull(&surroundings->external, particles->position + 3 * body,
                                        NULL, particles->header.time);
        if (!isfinite(pull.potential + pull.acceleration[0] + pull.acceleration[1] +
                      pull.acceleration[2]))
            first = dc_min(first, body);
    }
    if (first < particles->own.count)
        dc_error_set(&job->team->error, DC_REFUSED,
                     "--external has no finite force on the body with id %" PRIu64
                     ", at %g,%g,%g%s",
                     particles->id[first], particles->position[3 * first],
                     particles->position[3 * first + 1], particles->position[3 * first + 2],
                     surroundings->external.force.count
                         ? "; the formula or its slope is not finite there"
                         : ", as at the centre of a point mass; move the bodies with --shift, or "
                           "use plummer in place of point");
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
    }
    const char *formula = strstr(surroundings->spelling, DC_FORMULA_PREFIX);
    if (formula) /* its term has no numbers of its own */
        numbers[surroundings->external.count - 1][1] =
            (double)(dc_hash(formula, (int64_t)strlen(formula), 0) >> 11);
    for (int i = 0; surroundings->external.count && i < typed.count; i++)
        dc_append(shown, sizeof shown, "%s%s", i ? " and " : "", typed.texts[i]);
    if (*surroundings->spelling && !*shown)
        dc_append(shown, sizeof shown, "the input's own, %s", surroundings->spelling);
    fix(state, "--external", shown, numbers,
        surroundings->external.count * (int64_t)sizeof *numbers);
    fix(state, "--shift", dc_job_text(job, &dc_opt_shift), surroundings->shift, sizeof(double[3]));
    fix(state, "--boost", dc_job_text(job, &dc_opt_boost), surroundings->boost, sizeof(double[3]));
}
