/* Energies, the virial and the pairs' distances, in double precision and with exact sums. */
#pragma once

#include "base/exact_sum.h"
#include "kernels/md/pair.h"

enum { DC_RDF_BINS = 200 };

/* An atom's half of its pairs' terms. */
typedef struct {
    double energy, virial;
    double shift;    /* of the energies at the cutoff */
    double steepest; /* the energy of its most repulsive pair, or 0 */
} dc_atom_share;

enum { DC_MD_POTENTIAL, DC_MD_VIRIAL, DC_MD_KINETIC, DC_MD_SHIFT, DC_MD_SUMS };

/* Of one rank. Starts zeroed, and md_measure leaves the carries to the caller. */
typedef struct {
    dc_exact_sum exact[DC_MD_SUMS];
    int64_t histogram[DC_RDF_BINS]; /* which counts each pair twice */
    double fastest2; /* the square of a speed, with what the atom's closest pair could add */
} dc_md_sums;

typedef struct {
    dc_md_pair_job pairs;
    double inertia[DC_MOST_ATOM_TYPES];
    double bins_per_length, longest_cutoff2;
    dc_atom_share *shares;
    dc_md_sums *sums;
} dc_md_measure_job;

/* For a pair within the longest cutoff. Rounding may make it DC_RDF_BINS. */
DC_INLINE int dc_rdf_bin(const dc_md_measure_job *job, double r2) {
    return (int)(sqrt(r2) * job->bins_per_length);
}

/* Starts zeroed. */
typedef struct {
    dc_wide_sum energy, virial, shift;
    double steepest;
} dc_share_sums;

/* For a pair within the longest cutoff. Returns false if the pair's terms are out of range. */
DC_INLINE bool dc_measure_pair(const dc_pair_potential *potential, const dc_site *site,
                               const dc_site *other, double r2, dc_share_sums *sums) {
    const int a = dc_type_of(site), b = dc_type_of(other);
    const dc_pair_row *row = &potential->rows[a];
    const double per_unit = 1 / potential->energy_unit;
    const double charges = dc_charge_of(site) * dc_charge_of(other);
    const bool within = r2 < row->cutoff2[b];
    dc_pair_terms terms = {0, 0};
    if (within)
        terms = dc_pair_at(potential, a, b, r2);
    if (charges != 0) {
        const dc_pair_terms electric = dc_coulomb_at(&potential->coulomb, charges, r2);
        terms.energy += electric.energy;
        terms.virial += electric.virial;
    }
    if (!((fabs(terms.energy) + fabs(terms.virial)) * per_unit < DC_WIDE_RANGE))
        return false;
    dc_wide_add(&sums->energy, terms.energy * per_unit);
    dc_wide_add(&sums->virial, terms.virial * per_unit);
    dc_wide_add(&sums->shift, within ? row->at_cutoff[b] * per_unit : 0);
    sums->steepest = terms.energy > sums->steepest ? terms.energy : sums->steepest;
    return true;
}

DC_INLINE dc_atom_share dc_share_of(const dc_share_sums *sums, double unit) {
    const dc_atom_share share = {dc_wide_value(sums->energy) * unit / 2,
                                 dc_wide_value(sums->virial) * unit / 2,
                                 dc_wide_value(sums->shift) * unit / 2, sums->steepest};
    return share;
}

/* From its share. Returns its candidate for `fastest2`. */
DC_INLINE double dc_terms_of_atom(const dc_md_measure_job *job, int64_t atom,
                                  double terms[DC_MD_SUMS]) {
    const dc_atom_share share = job->shares[atom];
    const double *v = job->pairs.atoms[atom].velocity,
                 inertia = job->inertia[job->pairs.atoms[atom].type];
    const double speed2 = v[0] * v[0] + v[1] * v[1] + v[2] * v[2];
    terms[DC_MD_POTENTIAL] = share.energy;
    terms[DC_MD_VIRIAL] = share.virial;
    terms[DC_MD_KINETIC] = inertia * speed2 / 2;
    terms[DC_MD_SHIFT] = share.shift;
    return speed2 + 2 * share.steepest / inertia;
}

DC_DECLARE_KERNEL(md_measure, dc_md_measure_job);
