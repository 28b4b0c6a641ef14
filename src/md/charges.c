#include "md/charges.h"

#include "md/system.h"
#include "run/record.h"

#include <inttypes.h>

DC_DEFINE_OPTION(dc_opt_ewald_accuracy, "Atoms", "accuracy", DC_POSITIVE, "E",
                 "the rms error of charges' forces, over the force of two at their mean spacing",
                 "1e-5");

#define FINEST 1e-9
#define COARSEST 1e-2

/* As a share of the rms charge. It allows for the rounding of a file's digits. */
#define MOST_NET_CHARGE 1e-3

/* Gives a bound pair of ions about 40 default steps to one of its vibrations. */
#define PERIOD_OF_IONS 8

typedef struct {
    double net, magnitudes, squares, count, largest;
} census;

dc_status dc_md_charges_check_line(dc_job *job) {
    const double accuracy = dc_job_real(job, &dc_opt_ewald_accuracy);
    return accuracy >= FINEST && accuracy <= COARSEST
               ? DC_OK
               : dc_refuse(&job->team->error, "--accuracy must be from %g to %g", FINEST, COARSEST);
}

static census take_census(dc_team *team, const dc_atoms *atoms) {
    dc_exact_sum sums[4] = {0};
    double largest = 0;
    for (int64_t i = 0; i < atoms->own.count; i++) {
        const double charge = atoms->atoms[i].charge;
        const double terms[] = {charge, fabs(charge), charge * charge, charge != 0};
        for (int sum = 0; sum < DC_COUNT(sums); sum++)
            dc_sum_add(&sums[sum], terms[sum]);
        largest = fmax(largest, fabs(charge));
    }
    dc_team_sum_exactly(team, sums, DC_COUNT(sums));
    return (census){dc_sum_value(&sums[0]), dc_sum_value(&sums[1]), dc_sum_value(&sums[2]),
                    dc_sum_value(&sums[3]), dc_team_allreduce_real(team, DC_MAX, largest)};
}

/* Interpolates at Chebyshev's nodes, and drops the terms that rounding would drown. */
static void fit_screen(dc_coulomb *coulomb) {
    enum { NODES = DC_MOST_SCREEN_TERMS };
    const long double pi = acosl(-1);
    long double series[NODES] = {0};
    for (int node = 0; node < NODES; node++) {
        const long double angle = pi * (node + 0.5L) / NODES,
                          r = sqrtl(coulomb->cutoff2) * cosl(angle / 2), x = coulomb->alpha * r;
        const long double value = (erfl(x) - 2 / sqrtl(pi) * x * expl(-x * x)) / (r * r * r);
        for (int term = 0; term < NODES; term++)
            series[term] += (term ? 2 : 1) * value * cosl(term * angle) / NODES;
    }
    for (int term = 0; term < NODES; term++) {
        coulomb->screen[term] = (double)series[term];
        coulomb->terms = fabsl(series[term]) > 1e-12 * series[0] ? term + 1 : coulomb->terms;
    }
}

/* Opposite charges press each other into their cores, and vibrate faster than neutral atoms. */
static void shorten_period(dc_md_model *model, const dc_atoms_header *header, double strength) {
    for (int a = 0; a < header->types; a++)
        for (int b = 0; b < header->types; b++) {
            const dc_pair_coefficients pair = header->pair[a][b];
            const double mass = 2 / (1 / model->inertia[a] + 1 / model->inertia[b]);
            const double contact =
                model->rows[a].c6[b] > 0
                    ? pair.sigma * fmin(1, pow(48 * pair.epsilon * pair.sigma / strength, 1.0 / 11))
                    : model->size;
            model->period =
                fmin(model->period, PERIOD_OF_IONS * sqrt(mass * pow(contact, 3) / strength));
        }
}

/* The pairs, by Kolafa and Perram's estimate, and the mesh each get half the error's square. */
static dc_status split_sum(dc_md_model *model, dc_job *job, const dc_atoms_header *header,
                           const census *charges) {
    const dc_md_box box = dc_md_box_of(header->length);
    const double *length = box.length, cutoff = model->cutoff,
                 spacing = cbrt(length[0] * length[1] * length[2] / charges->count),
                 accuracy = dc_job_real(job, &dc_opt_ewald_accuracy), each = accuracy * M_SQRT1_2;
    const double alpha = sqrt(log(2 * sqrt(spacing / cutoff) / each)) / cutoff;
    const double strength = model->units->coulomb * charges->largest * charges->largest;
    model->potential.coulomb =
        (dc_coulomb){model->units->coulomb, alpha, cutoff * cutoff,
                     dc_power_of_two_above(strength / (model->size * model->size))};
    fit_screen(&model->potential.coulomb);
    model->potential.energy_unit =
        fmax(model->potential.energy_unit, dc_power_of_two_above(strength / model->size));
    shorten_period(model, header, strength);
    model->accuracy = accuracy;
    model->field_error = accuracy * model->units->coulomb *
                         sqrt(charges->squares / charges->count) / (spacing * spacing);
    model->mesh = (dc_long_range_spec){
        {length[0], length[1], length[2]}, alpha, DC_DOUBLE, header->total, charges->magnitudes};
    if (!dc_long_range_choose(&model->mesh, each / sqrt(alpha * spacing)))
        return dc_refuse(
            &job->team->error,
            "no mesh is fine enough for the charges; use a longer --coulomb-cutoff than %g, or a "
            "larger --accuracy",
            cutoff);
    return DC_OK;
}

dc_status dc_md_add_charges(dc_md_model *model, dc_job *job, const dc_atoms *atoms) {
    const dc_atoms_header *header = &atoms->header;
    const char *input = job->invocation->input[0];
    dc_error *error = &job->team->error;
    if (!header->has_charges) {
        json_object_del(job->options, dc_opt_ewald_accuracy.name);
        const dc_option *unused =
            dc_job_first_given(job, DC_OPTIONS(&dc_opt_ewald_accuracy, &dc_opt_coulomb_cutoff));
        return unused
                   ? dc_refuse(error, "--%s is for charges, and %s has none", unused->name, input)
                   : DC_OK;
    }
    const census charges = take_census(job->team, atoms);
    if (!(charges.largest > 1e-30 && charges.largest < 1e30))
        return dc_refuse(error, "the largest charge in %s is %g, which is out of range", input,
                         charges.largest);
    if (fabs(charges.net) > MOST_NET_CHARGE * sqrt(charges.squares / charges.count))
        return dc_refuse(
            error,
            "%s has a net charge of %g, and a periodic box must be neutral to within %.2g; add "
            "counterions, or more digits if the charges are rounded",
            input, charges.net, MOST_NET_CHARGE * sqrt(charges.squares / charges.count));
    DC_TRY(split_sum(model, job, header, &charges));
    if (*header->style_without_ewald.text)
        dc_team_say(job->team, DC_WARNING,
                    "%s was made for %s, which has no Ewald sum; md adds the charges' whole force",
                    input, header->style_without_ewald.text);
    const dc_long_range_spec *mesh = &model->mesh;
    dc_team_say(job->team, DC_NOTE,
                "summing the charges by PME, on a mesh of %" PRId64 " x %" PRId64 " x %" PRId64
                "; a longer --coulomb-cutoff would make it coarser",
                mesh->mesh[0], mesh->mesh[1], mesh->mesh[2]);
    json_object_set_new(job->sections, "pme",
                        json_pack("{s:f, s:[III], s:i}", "alpha", mesh->alpha, "mesh",
                                  (json_int_t)mesh->mesh[0], (json_int_t)mesh->mesh[1],
                                  (json_int_t)mesh->mesh[2], "order", mesh->order));
    return DC_OK;
}
