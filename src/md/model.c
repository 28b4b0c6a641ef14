#include "md/model.h"

#include "io/atoms/types.h"
#include "run/record.h"

DC_DEFINE_OPTION(dc_opt_md_units, "Atoms", "units", DC_CHOICE, "NAME",
                 "as in LAMMPS; by default the file's, or else lj",
                 .choices = DC_CHOICES("lj", "real", "metal"));
DC_DEFINE_OPTION(dc_opt_md_potential, "Atoms", "potential", DC_TEXT, "NAME",
                 "between pairs: lj, or formula:TEXT of r", "lj");
DC_DEFINE_OPTION(dc_opt_cutoff, "Atoms", "cutoff", DC_POSITIVE, "R",
                 "of the potential; by default the file's, or else 2.5 times the largest sigma");
DC_DEFINE_OPTION(dc_opt_coulomb_cutoff, "Atoms", "coulomb-cutoff", DC_POSITIVE, "R",
                 "of the charges' pairs; one beyond the potential's makes their mesh coarser");
DC_DEFINE_OPTION(dc_opt_pair, "Atoms", "pair", DC_TEXTS, "A,B=E,S",
                 "epsilon and sigma of two types, or without A,B= of all; repeat it for more");
DC_DEFINE_OPTION(dc_opt_mixing, "Atoms", "mixing", DC_CHOICE, "NAME",
                 "the mean of two types' sigmas, where their pair has none", "geometric",
                 DC_CHOICES("geometric", "arithmetic"));
DC_DEFINE_OPTION(dc_opt_mass, "Atoms", "mass", DC_TEXTS, "A=M",
                 "of a type, or without A= of all; repeat it for more");

static const dc_md_units all_units[] = {
    {"lj", 1, 1, 1, 1, 1, "epsilon/sigma"},
    {"real", 0.0019872067, 48.88821291 * 48.88821291, 68568.415, 0.09822694788464063, 332.06371,
     "kcal/mol/A"},
    {"metal", 8.617343e-5, 1.0364269e-4, 1.6021765e6, 98.22694788464063, 14.399645, "eV/A"}};

#define FORMULA "formula:"
#define USUAL_CUTOFF 2.5

/* In sigmas. The energy there is 5000 epsilon. */
#define CLOSEST 0.55

/* Where there is no sigma to go by, as shares of the cutoff. */
#define TOUCHING 1e-6
#define SIZE_OF_FORMULA 0.4

/* A smaller sigma is likely to be in nanometres. */
#define LEAST_ANGSTROMS 0.8

/* A file with a larger sigma, or only larger masses, is unlikely to be in lj units. */
#define MOST_REDUCED 2.0

/* Most matter has fewer atoms than this in a cubic angstrom. */
#define THIN_DENSITY 0.1

static const char *formula_of(const dc_job *job) {
    const char *text = dc_job_text(job, &dc_opt_md_potential);
    return strncmp(text, FORMULA, strlen(FORMULA)) ? NULL : text + strlen(FORMULA);
}

static dc_status check_potential(dc_job *job, dc_arena *arena, dc_pair_formula *formula,
                                 dc_item_program *program) {
    dc_error *error = &job->team->error;
    const char *text = dc_job_text(job, &dc_opt_md_potential);
    if (!strcmp(text, "lj"))
        return DC_OK;
    if (!formula_of(job))
        return dc_refuse(error,
                         "--potential needs lj, or a formula as in 'formula:exp(-r)/r'; not '%s'",
                         dc_excerpt(text).text);
    const dc_option *unused = dc_job_first_given(job, DC_OPTIONS(&dc_opt_pair, &dc_opt_mixing));
    if (unused)
        return dc_refuse(error, "--%s is for --potential lj; a formula is the same for all pairs",
                         unused->name);
    if (!dc_job_has(job, &dc_opt_cutoff))
        return dc_refuse(error, "a formula as --potential needs --cutoff");
    return dc_pair_formula_parse(formula, formula_of(job), arena, program, error);
}

dc_status dc_md_model_check_line(dc_job *job) {
    DC_SCOPED_ARENA(arena);
    return check_potential(job, &arena, &(dc_pair_formula){0}, &(dc_item_program){0});
}

static dc_status choose_units(dc_md_model *model, dc_job *job, dc_atoms_header *header) {
    dc_error *error = &job->team->error;
    const char *input = job->invocation->input[0], *given = dc_job_text(job, &dc_opt_md_units);
    const char *stated = *header->units.text ? header->units.text : NULL;
    if (given && stated && strcmp(given, stated) != 0)
        return dc_refuse(error,
                         "%s says that its units are %s, and --units says %s; md converts nothing",
                         input, stated, given);
    const char *name = given ? given : stated ? stated : "lj";
    for (int i = 0; i < DC_COUNT(all_units); i++)
        model->units = strcmp(name, all_units[i].name) ? model->units : &all_units[i];
    if (!model->units)
        return dc_refuse(error, "%s is in the units '%s'; md has lj, real and metal", input, name);
    json_object_set_new(job->options, "units", json_string(model->units->name));
    return DC_OK;
}

/* Where nobody has named the units, the masses and sigmas must look like those of lj. */
static dc_status check_assumed_units(dc_job *job, const dc_atoms_header *header) {
    const char *input = job->invocation->input[0];
    if (*header->units.text || dc_job_has(job, &dc_opt_md_units))
        return DC_OK;
    bool heavy = true, large = false;
    for (int type = 0; type < header->types; type++) {
        heavy &= header->type[type].mass > MOST_REDUCED;
        large |= header->pair[type][type].sigma > MOST_REDUCED;
    }
    if (heavy || large)
        return dc_refuse(
            &job->team->error,
            "%s does not state its units, and the %s do not look like lj's; give --units", input,
            heavy ? "masses" : "sigmas");
    return DC_OK;
}

static dc_status choose_masses(dc_md_model *model, dc_job *job, dc_atoms_header *header) {
    dc_error *error = &job->team->error;
    const dc_value given = dc_value_of(job->invocation, &dc_opt_mass);
    for (int i = 0; i < given.count; i++)
        DC_TRY(dc_set_mass(header, dc_span_of(given.texts[i]), "--mass", error));
    bool all_one = model->units == all_units;
    for (int type = 0; type < header->types; type++)
        all_one &= isnan(header->type[type].mass);
    for (int type = 0; type < header->types; type++) {
        dc_atom_type *one = &header->type[type];
        one->mass = all_one ? 1 : one->mass;
        if (isnan(one->mass) && model->units != all_units)
            one->mass = dc_atomic_weight(dc_span_of(one->element.text));
        if (isnan(one->mass))
            return dc_refuse(error, "the type %s has no mass; give it as --mass %s=MASS",
                             one->name.text, one->name.text);
        model->inertia[type] = one->mass * model->units->energy_of_mv2;
    }
    return DC_OK;
}

static bool are_alike(dc_pair_coefficients a, dc_pair_coefficients b) {
    return a.epsilon == b.epsilon && a.sigma == b.sigma;
}

/* A user who changes a type, or the rule, may expect its pairs to be mixed anew. */
static void warn_of_unmixed_pairs(dc_job *job, const dc_atoms_header *file,
                                  const dc_atoms_header *now) {
    for (int a = 0; a < now->types; a++)
        for (int b = a + 1; b < now->types; b++)
            if (are_alike(file->pair[a][b], now->pair[a][b]) &&
                (dc_job_has(job, &dc_opt_mixing) || !are_alike(file->pair[a][a], now->pair[a][a]) ||
                 !are_alike(file->pair[b][b], now->pair[b][b]))) {
                dc_team_say(job->team, DC_WARNING,
                            "the pair %s,%s keeps the file's own coefficients, as all such pairs "
                            "do; only --pair with both names changes them",
                            now->type[a].name.text, now->type[b].name.text);
                return;
            }
}

/* Brings in the options, and the default of a single type in lj units. */
static dc_status gather_pairs(const dc_md_model *model, dc_job *job, dc_atoms_header *header) {
    dc_error *error = &job->team->error;
    const char *input = job->invocation->input[0];
    const dc_value given = dc_value_of(job->invocation, &dc_opt_pair);
    if (*header->pair_style.text && !given.count)
        return dc_refuse(error,
                         "%s was made for another potential (%s) than plain Lennard-Jones; give "
                         "that as --potential 'formula:...', or give --pair",
                         input, header->pair_style.text);
    header->pair_style = (dc_word){""};
    for (int a = 0; a < header->types && dc_job_has(job, &dc_opt_cutoff); a++)
        for (int b = 0; b < header->types; b++)
            header->pair[a][b].cutoff = NAN;
    const dc_atoms_header file = *header;
    for (int i = 0; i < given.count; i++)
        DC_TRY(dc_set_pair(header, dc_span_of(given.texts[i]), "--pair", error));
    warn_of_unmixed_pairs(job, &file, header);
    if (model->units == all_units && header->types == 1 && isnan(header->pair[0][0].epsilon)) {
        header->pair[0][0] = (dc_pair_coefficients){1, 1, NAN};
        const double volume = header->length[0] * header->length[1] * header->length[2];
        const bool doubtful = *header->type[0].element.text && !*file.units.text &&
                              !dc_job_has(job, &dc_opt_md_units) &&
                              (double)header->total < THIN_DENSITY * volume;
        if (!dc_is_lattice(input))
            dc_team_say(job->team, doubtful ? DC_WARNING : DC_NOTE,
                        "using epsilon 1 and sigma 1, as %s has neither%s", input,
                        doubtful ? "; but it is so thin that it may be in angstroms, and then "
                                   "needs --units, --pair and --mass"
                                 : "");
    }
    for (int type = 0; type < header->types; type++) {
        const char *name = header->type[type].name.text;
        if (isnan(header->pair[type][type].epsilon))
            return dc_refuse(error,
                             "the type %s has no Lennard-Jones coefficients; give them as --pair "
                             "%s,%s=EPSILON,SIGMA",
                             name, name, name);
    }
    const bool may_mix = !header->by_write_data || dc_job_has(job, &dc_opt_mixing);
    for (int a = 0; a < header->types && !may_mix; a++)
        for (int b = a + 1; b < header->types; b++)
            if (isnan(header->pair[a][b].epsilon))
                return dc_refuse(error,
                                 "%s does not say whether the types %s and %s were mixed or had "
                                 "coefficients of their own; give --mixing or --pair, or save it "
                                 "by write_data with pair ij",
                                 input, header->type[a].name.text, header->type[b].name.text);
    return DC_OK;
}

static dc_status check_atom_sizes(const dc_md_model *model, dc_job *job,
                                  const dc_atoms_header *header) {
    double widest = 0;
    for (int type = 0; type < header->types; type++)
        if (header->pair[type][type].epsilon > 0)
            widest = fmax(widest, header->pair[type][type].sigma);
    if (model->units != all_units && widest > 0 && widest < LEAST_ANGSTROMS)
        return dc_refuse(
            &job->team->error,
            "the largest sigma is %g, which is less than any atom's; in --units %s it is in "
            "angstroms, and comes after epsilon",
            widest, model->units->name);
    return DC_OK;
}

static void complete_pairs(dc_job *job, dc_atoms_header *header) {
    const bool arithmetic = !strcmp(dc_job_text(job, &dc_opt_mixing), "arithmetic");
    double widest = 0;
    bool mixed = false, cut = false;
    for (int a = 0; a < header->types; a++)
        for (int b = 0; b < header->types; b++) {
            const dc_pair_coefficients p = header->pair[a][a], q = header->pair[b][b];
            dc_pair_coefficients *pair = &header->pair[a][b];
            if (isnan(pair->epsilon)) {
                mixed = true;
                *pair = (dc_pair_coefficients){
                    sqrt(p.epsilon * q.epsilon),
                    arithmetic ? (p.sigma + q.sigma) / 2 : sqrt(p.sigma * q.sigma),
                    arithmetic ? (p.cutoff + q.cutoff) / 2 : sqrt(p.cutoff * q.cutoff)};
            }
            widest = fmax(widest, pair->sigma);
        }
    const bool given = dc_job_has(job, &dc_opt_cutoff);
    const double cutoff = given ? dc_job_real(job, &dc_opt_cutoff) : USUAL_CUTOFF * widest;
    for (int a = 0; a < header->types; a++)
        for (int b = 0; b < header->types; b++)
            if (isnan(header->pair[a][b].cutoff)) {
                header->pair[a][b].cutoff = cutoff;
                cut = true;
            }
    if (mixed && !dc_job_has(job, &dc_opt_mixing))
        dc_team_say(job->team, DC_WARNING,
                    "some pairs of types have no coefficients, and get --mixing geometric, as in "
                    "LAMMPS; --pair gives them their own");
    if (cut && !given) {
        dc_team_say(job->team, DC_NOTE, "using --cutoff %g, which is %g sigma", cutoff,
                    USUAL_CUTOFF);
        dc_json_set_real(job->options, "cutoff", cutoff);
    }
}

double dc_power_of_two_above(double value) {
    return value > 0 ? ldexp(1, ilogb(value) + 1) : 1;
}

static void tabulate_lennard_jones(dc_md_model *model, const dc_atoms_header *header) {
    double deepest = 0, strongest = 0;
    for (int a = 0; a < header->types; a++)
        for (int b = 0; b < header->types; b++) {
            const dc_pair_coefficients pair = header->pair[a][b];
            const double cube = pair.sigma * pair.sigma * pair.sigma;
            const bool acts = pair.epsilon > 0 && pair.sigma > 0;
            const double closest = acts ? CLOSEST * pair.sigma : TOUCHING * pair.cutoff;
            dc_pair_row *row = &model->rows[a];
            row->c6[b] = 4 * pair.epsilon * (cube * cube);
            row->c12[b] = row->c6[b] * (cube * cube);
            row->cutoff2[b] = pair.cutoff * pair.cutoff;
            row->closest2[b] = closest * closest;
            model->cutoff = fmax(model->cutoff, pair.cutoff);
            if (!acts)
                continue;
            const double mass = 2 / (1 / model->inertia[a] + 1 / model->inertia[b]);
            model->size = fmin(model->size, pair.sigma);
            model->period = fmin(model->period, pair.sigma * sqrt(mass / pair.epsilon));
            deepest = fmax(deepest, pair.epsilon);
            strongest = fmax(
                strongest, dc_pair_at(&model->potential, a, b, closest * closest).virial / closest);
        }
    model->size = isinf(model->size) ? model->cutoff : model->size;
    model->potential.energy_unit = dc_power_of_two_above(deepest);
    model->potential.force_quantum = dc_power_of_two_above(1.01 * strongest) * 0x1p-51;
}

static void tabulate_for_single(dc_md_model *model, const dc_atoms_header *header) {
    const double unit = model->potential.single_length =
                     dc_power_of_two_above(model->cutoff) * 0x1p-30,
                 force = DC_SINGLE_QUANTA * model->potential.force_quantum, area = unit * unit;
    for (int a = 0; a < header->types; a++)
        for (int b = 0; b < header->types; b++) {
            const dc_pair_coefficients pair = header->pair[a][b];
            dc_pair_row *row = &model->rows[a];
            const bool acts = row->c6[b] > 0;
            row->single[b] =
                (dc_single_pair){acts ? (float)(pair.sigma * pair.sigma / area) : 0,
                                 acts ? (float)(24 * pair.epsilon / unit / force) : 0,
                                 (float)(row->cutoff2[b] / area), (float)(row->closest2[b] / area)};
        }
}

static void tabulate_formula(dc_md_model *model, dc_atoms_header *header, double cutoff) {
    header->pair_style = dc_excerpt("formula");
    model->cutoff = cutoff;
    model->size = SIZE_OF_FORMULA * cutoff;
    model->potential.energy_unit = 1;
    for (int a = 0; a < header->types; a++)
        for (int b = 0; b < header->types; b++) {
            model->rows[a].cutoff2[b] = cutoff * cutoff;
            model->rows[a].closest2[b] = TOUCHING * TOUCHING * cutoff * cutoff;
        }
}

static dc_status extend_for_charges(dc_md_model *model, dc_job *job) {
    if (!dc_job_has(job, &dc_opt_coulomb_cutoff))
        return DC_OK;
    if (dc_job_real(job, &dc_opt_coulomb_cutoff) < model->cutoff)
        return dc_refuse(&job->team->error,
                         "--coulomb-cutoff must be at least the potential's longest cutoff, %s",
                         dc_say_real(model->cutoff).text);
    model->cutoff = dc_job_real(job, &dc_opt_coulomb_cutoff);
    return DC_OK;
}

static dc_status check_cutoff(dc_md_model *model, dc_job *job, const dc_atoms_header *header) {
    dc_error *error = &job->team->error;
    const double shortest = fmin(header->length[0], fmin(header->length[1], header->length[2])),
                 longest = fmax(header->length[0], fmax(header->length[1], header->length[2]));
    if (model->cutoff > shortest / 2)
        return dc_refuse(error,
                         "the cutoff %g is beyond half the box, whose shortest side is %g; use a "
                         "larger box or a shorter --%s",
                         model->cutoff, shortest,
                         dc_job_has(job, &dc_opt_coulomb_cutoff) ? dc_opt_coulomb_cutoff.name
                                                                 : dc_opt_cutoff.name);
    if (!(longest < 1e6 * model->size && model->size > 1e-15 && longest < 1e15))
        return dc_refuse(error,
                         "a box of %g with atoms of about %g is out of range: it may be a million "
                         "times their size, in units in which both are within 1e-15 and 1e15",
                         longest, model->size);
    for (int a = 0; a < header->types; a++)
        for (int b = 0; b < header->types; b++) {
            dc_pair_row *row = &model->rows[a];
            row->at_cutoff[b] = dc_pair_at(&model->potential, a, b, row->cutoff2[b]).energy;
            if (!(fabs(row->at_cutoff[b]) < DC_WIDE_RANGE * model->potential.energy_unit))
                return dc_refuse(error, "the potential is %g at the cutoff, which is out of range",
                                 row->at_cutoff[b]);
            if (row->cutoff2[b] < header->pair[a][b].sigma * header->pair[a][b].sigma &&
                row->c6[b] > 0 && !model->potential.formula.count)
                return dc_refuse(error,
                                 "the cutoff %g is below sigma, %g; it is a length in the input's "
                                 "units, not a multiple of sigma",
                                 header->pair[a][b].cutoff, header->pair[a][b].sigma);
        }
    return DC_OK;
}

dc_status dc_md_model_create(dc_md_model *model, dc_job *job, dc_atoms_header *header) {
    *model = (dc_md_model){
        .potential = {model->rows, header->types}, .size = INFINITY, .period = INFINITY};
    DC_TRY(check_potential(job, &job->arena, &model->formula, &model->potential.formula));
    DC_TRY(choose_units(model, job, header));
    DC_TRY(choose_masses(model, job, header));
    DC_TRY(check_assumed_units(job, header));
    if (formula_of(job)) {
        tabulate_formula(model, header, dc_job_real(job, &dc_opt_cutoff));
    } else {
        DC_TRY(gather_pairs(model, job, header));
        DC_TRY(check_assumed_units(job, header));
        DC_TRY(check_atom_sizes(model, job, header));
        complete_pairs(job, header);
        tabulate_lennard_jones(model, header);
    }
    DC_TRY(extend_for_charges(model, job));
    if (!formula_of(job))
        tabulate_for_single(model, header);
    if (!*header->units.text && !dc_job_has(job, &dc_opt_md_units) &&
        !dc_is_lattice(job->invocation->input[0]))
        dc_team_say(job->team, DC_NOTE, "using --units lj, as %s does not state its units",
                    job->invocation->input[0]);
    header->units = dc_excerpt(model->units->name);
    return check_cutoff(model, job, header);
}
