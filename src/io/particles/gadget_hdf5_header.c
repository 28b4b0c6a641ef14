/* The attributes of an HDF5 snapshot: its time, units, cosmology and external potentials. */
#include "io/particles/gadget_hdf5.h"

#include "base/words.h"

#include <math.h>
#include <string.h>

enum { USUAL_TYPES = 6 };
#define VERSION_ATTRIBUTE "DistcomputeFormat"
#define POTENTIALS_ATTRIBUTE "ExternalPotentials"
#define COMOVING_ATTRIBUTE "ComovingIntegrationOn"
#define KERNEL_ATTRIBUTE "SofteningKernel"
#define ENTROPY_ATTRIBUTE "Flag_Entropy_ICs"

/* yt takes values as comoving only if OmegaLambda is not 0, and prefers that of the Parameters. */
#define NEARLY_NO_LAMBDA 1e-30

static dc_units units_in(hid_t group) {
    const double length = dc_hdf5_number(group, "Unit length in cgs (U_L)", 0);
    const double time = dc_hdf5_number(group, "Unit time in cgs (U_t)", 1);
    const double mass = dc_hdf5_number(group, "Unit mass in cgs (U_M)", 0);
    return dc_units_from_scales(dc_hdf5_number(group, "UnitLength_in_cm", length),
                                dc_hdf5_number(group, "UnitMass_in_g", mass),
                                dc_hdf5_number(group, "UnitVelocity_in_cm_per_s", length / time));
}

static dc_units with_own_G(dc_units units, double G) {
    units.G = G > 0 && isfinite(G) ? G : units.G;
    return units;
}

/* GIZMO's units of length and mass hold the 1/h that GADGET's leave out. */
static dc_units gizmo_units(hid_t group, const dc_cosmology *cosmology) {
    const double h =
        cosmology->comoving && cosmology->hubble_param > 0 ? cosmology->hubble_param : 1;
    return dc_units_from_scales(h * dc_hdf5_number(group, "UnitLength_In_CGS", 0),
                                h * dc_hdf5_number(group, "UnitMass_In_CGS", 0),
                                dc_hdf5_number(group, "UnitVelocity_In_CGS", 0));
}

/* SWIFT states G in the units that it computed in, which need not be those of the snapshot. */
static double swift_G(hid_t file, dc_units units) {
    const dc_units internal = units_in(dc_hdf5_group(file, "InternalCodeUnits"));
    const double G =
        dc_hdf5_number(dc_hdf5_group(file, "PhysicalConstants/InternalUnits"), "newton_G", 0);
    if (internal.length_cm == 0 || units.length_cm == 0)
        return G;
    return G * (internal.length_cm / units.length_cm) * (units.mass_g / internal.mass_g) *
           pow(internal.velocity_cm_per_s / units.velocity_cm_per_s, 2);
}

/* Each code keeps its units somewhere else, and a run may have had a G that does not follow from
 * them. */
static dc_units scan_units(hid_t file, const dc_cosmology *cosmology) {
    static const char *const groups[] = {"Parameters", "Units", "Header"};
    dc_units units = {0};
    for (int i = 0; i < DC_COUNT(groups) && units.G == 0; i++) {
        const hid_t group = dc_hdf5_group(file, groups[i]);
        units = with_own_G(units_in(group), dc_hdf5_number(group, "GravityConstantInternal", 0));
    }
    const hid_t header = dc_hdf5_group(file, "Header");
    units = with_own_G(units.G > 0 ? units : gizmo_units(header, cosmology),
                       dc_hdf5_number(header, "Gravitational_Constant_In_Code_Inits", 0));
    const double own = swift_G(file, units); /* mostly that of its units, but for rounding */
    return fabs(own - units.G) <= 1e-9 * own ? units : with_own_G(units, own);
}

/* GADGET-2, AREPO and GIZMO use the Header, and GADGET-4 the Parameters. */
static double setting(hid_t file, const char *name, double otherwise) {
    return dc_hdf5_number(dc_hdf5_group(file, "Header"), name,
                          dc_hdf5_number(dc_hdf5_group(file, "Parameters"), name, otherwise));
}

/* Reads the numbers that GIZMO and SWIFT spell in their own ways. */
static void scan_other_spellings(hid_t group, const char *const names[4], dc_cosmology *cosmology) {
    double *const values[] = {&cosmology->omega_matter, &cosmology->omega_lambda,
                              &cosmology->omega_baryon, &cosmology->hubble_param};
    for (int i = 0; i < DC_COUNT(values); i++) {
        double value = dc_hdf5_number(group, names[i], NAN);
        *values[i] = isfinite(value) ? value : *values[i];
    }
}

/* SWIFT, GIZMO and GADGET-3's heirs may state more than the universes here have. Radiation counts
 * from 0.1% of the matter. */
static dc_unmodelled scan_unmodelled(hid_t file, hid_t header, hid_t swift,
                                     const dc_cosmology *cosmology) {
    const double radiation =
        dc_hdf5_number(swift, "Omega_r", dc_hdf5_number(header, "Omega_Radiation", 0));
    if (dc_hdf5_number(swift, "w_0", -1) != -1 || dc_hdf5_number(swift, "w_a", 0) != 0 ||
        setting(file, "DarkEnergyParam", -1) != -1 ||
        setting(file, "DarkEnergyConstantW", -1) != -1)
        return DC_DARK_ENERGY;
    if (dc_hdf5_number(swift, "Omega_nu_0", 0) > 0)
        return DC_NEUTRINOS;
    if (radiation * (1 + cosmology->redshift) > 1e-3 * cosmology->omega_matter)
        return DC_RADIATION;
    return dc_unmodelled_of(dc_hdf5_number(header, DC_UNMODELLED_NAME, 0));
}

static void scan_cosmology(hid_t file, hid_t group, dc_particle_header *header) {
    static const char *const gizmo[] = {"Omega_Matter", "Omega_Lambda", "Omega_Baryon",
                                        "HubbleParam"};
    static const char *const swift[] = {"Omega_m", "Omega_lambda", "Omega_b", "h"};
    dc_cosmology *cosmology = &header->cosmology;
    for (int i = 0; i < DC_COSMOLOGY_NUMBERS; i++)
        dc_cosmology_set(cosmology, i, setting(file, dc_cosmology_names[i], 0));
    cosmology->omega_lambda = setting(file, "OmegaLambda", NAN);
    scan_other_spellings(group, gizmo, cosmology);
    double sides[3];
    if (dc_hdf5_numbers(group, "BoxSize", sides, 3) == 3 &&
        (sides[0] != sides[1] || sides[0] != sides[2])) {
        cosmology->box_size = 0;
        dc_note_unread(header, DC_NO_CUBE);
    }
    /* SWIFT keeps the scale factor apart from the time. */
    const hid_t swift_group = dc_hdf5_group(file, "Cosmology");
    const double scale_factor = dc_hdf5_number(group, "Scale-factor", NAN);
    const double swift_flag = dc_hdf5_number(swift_group, "Cosmological run", NAN);
    const bool by_swift = !isnan(scale_factor) || !isnan(swift_flag);
    if (by_swift && swift_flag != 0)
        scan_other_spellings(swift_group, swift, cosmology);
    const double flag = by_swift ? swift_flag : setting(file, COMOVING_ATTRIBUTE, NAN);
    dc_cosmology evidence = *cosmology;
    if (!by_swift && cosmology->box_size > 0 && isnan(setting(file, "Omega0", NAN)))
        evidence.omega_matter = 1; /* a box may have matter that the header does not mention */
    cosmology->flagged = !isnan(flag);
    if (isnan(flag) ? dc_looks_comoving(&evidence, by_swift ? scale_factor : header->time)
                    : flag != 0)
        cosmology->comoving = by_swift ? DC_COMOVING_SWIFT : DC_COMOVING_GADGET;
    if (!isfinite(cosmology->omega_lambda)) /* then the universe is flat */
        cosmology->omega_lambda =
            cosmology->comoving && cosmology->omega_matter > 0 ? 1 - cosmology->omega_matter : 0;
    cosmology->periodic = dc_hdf5_number(group, DC_PERIODIC_NAME, 0) == 1;
    cosmology->unmodelled = scan_unmodelled(file, group, swift_group, cosmology);
}

static dc_status scan_potentials(const dc_hdf5_file *file, hid_t group, char *potentials,
                                 dc_error *error) {
    if (H5Aexists(group, POTENTIALS_ATTRIBUTE) <= 0 ||
        (dc_hdf5_text(group, POTENTIALS_ATTRIBUTE, potentials, DC_POTENTIALS_SIZE) &&
         strlen(potentials) + 1 < DC_POTENTIALS_SIZE))
        return DC_OK;
    return dc_refuse(error,
                     "%s: Header/" POTENTIALS_ATTRIBUTE " must be one string of a fixed length "
                     "below %d, as numpy.bytes_ makes; correct or remove it",
                     file->name, DC_POTENTIALS_SIZE - 1);
}

static dc_status scan_kernel(const dc_hdf5_file *file, hid_t group, dc_softening_kernel *kernel,
                             dc_error *error) {
    dc_word name = {""};
    if (H5Aexists(group, KERNEL_ATTRIBUTE) <= 0 ||
        (dc_hdf5_text(group, KERNEL_ATTRIBUTE, name.text, sizeof name.text) &&
         dc_find_softening_kernel(name.text, kernel)))
        return DC_OK;
    return dc_refuse(error,
                     "%s: Header/" KERNEL_ATTRIBUTE " must be plummer or spline, in a string of a "
                     "fixed length, as numpy.bytes_ makes; correct or remove it",
                     file->name);
}

dc_status dc_gadget_hdf5_scan_header(const dc_hdf5_file *file, dc_particle_header *header,
                                     dc_error *error) {
    hid_t group = dc_hdf5_group(file->id, "Header");
    double version = dc_hdf5_number(group, VERSION_ATTRIBUTE, 0);
    if (version > DC_PARTICLE_FORMAT_VERSION)
        return dc_refuse(error, "%s has format version %g, which needs a newer distcompute",
                         file->name, version);
    *header = (dc_particle_header){
        .time = dc_hdf5_number(group, "Time", 0), .needs_G = true, .has_softening = true};
    /* Some codes have an entry for each type. */
    double entropy[DC_TYPES] = {0};
    dc_hdf5_numbers(group, ENTROPY_ATTRIBUTE, entropy, DC_TYPES);
    header->entropy_for_energy = entropy[DC_GAS] == 1;
    scan_cosmology(file->id, group, header);
    header->units = scan_units(file->id, &header->cosmology);
    DC_TRY(scan_kernel(file, group, &header->kernel, error));
    return scan_potentials(file, group, header->potentials, error);
}

static void add_integer(dc_hdf5_file *file, hid_t object, const char *name, int value) {
    dc_hdf5_add_attribute(file, object, name, H5T_NATIVE_INT, &value, 0);
}

/* yt and pynbody always need the redshift and the box, and yt the next three or none of them. */
static void add_cosmology(dc_hdf5_file *file, hid_t group, const dc_cosmology *cosmology) {
    dc_hdf5_add_real(file, group, "Redshift", cosmology->redshift);
    dc_hdf5_add_real(file, group, "BoxSize", cosmology->box_size);
    if (!dc_has_cosmology(cosmology))
        return;
    dc_hdf5_add_real(file, group, "Omega0", cosmology->omega_matter);
    dc_hdf5_add_real(file, group, "OmegaLambda", cosmology->omega_lambda);
    dc_hdf5_add_real(file, group, "HubbleParam",
                     cosmology->hubble_param != 0 ? cosmology->hubble_param : 1);
    if (cosmology->omega_baryon != 0)
        dc_hdf5_add_real(file, group, "OmegaBaryon", cosmology->omega_baryon);
    if (cosmology->hubble != 0)
        dc_hdf5_add_real(file, group, "Hubble", cosmology->hubble);
}

static void add_parameters(dc_hdf5_file *file, const dc_particle_header *header) {
    const dc_units units = header->units;
    const bool comoving = header->cosmology.comoving;
    hid_t parameters = dc_hdf5_add_group(file, "Parameters");
    if (dc_has_cosmology(&header->cosmology))
        add_integer(file, parameters, COMOVING_ATTRIBUTE, comoving);
    /* pynbody takes values as comoving if it finds HubbleParam in this group. */
    if (comoving) {
        dc_cosmology cosmology = header->cosmology;
        if (cosmology.omega_lambda == 0)
            cosmology.omega_lambda = NEARLY_NO_LAMBDA;
        add_cosmology(file, parameters, &cosmology);
    }
    dc_gadget_hdf5_add_softening_limits(file, parameters, header);
    if (units.G > 0)
        dc_hdf5_add_real(file, parameters, "GravityConstantInternal", units.G);
    if (units.length_cm == 0)
        return;
    dc_hdf5_add_real(file, parameters, "UnitLength_in_cm", units.length_cm);
    dc_hdf5_add_real(file, parameters, "UnitMass_in_g", units.mass_g);
    dc_hdf5_add_real(file, parameters, "UnitVelocity_in_cm_per_s", units.velocity_cm_per_s);
    /* Without it, pynbody takes the age of the universe for the time. */
    if (!comoving)
        dc_hdf5_add_real(file, parameters, "Time_GYR",
                         header->time *
                             (units.length_cm / units.velocity_cm_per_s / (1e9 * DC_YEAR_S)));
}

void dc_gadget_hdf5_add_header(dc_hdf5_file *file, const dc_snapshot_plan *plan) {
    const dc_particle_header *header = &plan->particles->header;
    const int64_t *counts = plan->census.count, zeros[DC_TYPES] = {0};
    int types = DC_TYPES;
    while (types > USUAL_TYPES && !counts[types - 1])
        types--;
    hid_t group = dc_hdf5_add_group(file, "Header");
    dc_hdf5_add_attribute(file, group, "NumPart_ThisFile", H5T_NATIVE_INT64, counts, types);
    dc_hdf5_add_attribute(file, group, "NumPart_Total", H5T_NATIVE_INT64, counts, types);
    dc_hdf5_add_attribute(file, group, "NumPart_Total_HighWord", H5T_NATIVE_UINT32, zeros, types);
    /* GADGET-4's lean builds for cosmology read no Masses. */
    double masses[DC_TYPES] = {0};
    for (int type = 0; type < types && header->cosmology.comoving; type++)
        masses[type] = counts[type] ? fmax(0, plan->census.mass[type]) : 0;
    dc_hdf5_add_attribute(file, group, "MassTable", H5T_NATIVE_DOUBLE, masses, types);
    add_integer(file, group, "NumFilesPerSnapshot", 1);
    add_integer(file, group, "Flag_DoublePrecision", !plan->single);
    add_integer(file, group, VERSION_ATTRIBUTE, dc_particle_format_version(header));
    dc_hdf5_add_real(file, group, "Time", header->time);
    add_cosmology(file, group, &header->cosmology);
    if (header->cosmology.periodic && !header->cosmology.comoving)
        add_integer(file, group, DC_PERIODIC_NAME, 1);
    if (header->cosmology.comoving && header->cosmology.unmodelled)
        add_integer(file, group, DC_UNMODELLED_NAME, (int)header->cosmology.unmodelled);
    if (header->entropy_for_energy)
        add_integer(file, group, ENTROPY_ATTRIBUTE, 1);
    if (header->has_softening)
        dc_hdf5_add_text(file, group, KERNEL_ATTRIBUTE, dc_kernel_names[header->kernel]);
    if (*header->potentials)
        dc_hdf5_add_text(file, group, POTENTIALS_ATTRIBUTE, header->potentials);
    add_parameters(file, header);
}
