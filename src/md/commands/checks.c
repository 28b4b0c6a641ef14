#include "md/commands/checks.h"

#include "arrays/commands/arrays.h"
#include "md/verify.h"
#include "run/record.h"
#include "run/summary.h"

#include <inttypes.h>

/* LAMMPS's relative accuracy counts against the force of two unit charges at a unit distance. */
static json_t *describe(const dc_coulomb_check *check, const dc_md_units *units) {
    return json_pack("{s:I, s:o, s:s, s:o, s:o}", "samples", (json_int_t)check->samples,
                     "error_rms", dc_json_real(check->error), "unit", units->force,
                     "error_relative", dc_json_real(check->relative), "lammps_accuracy",
                     dc_json_real(check->error / units->coulomb));
}

dc_status dc_md_report_checks(dc_job *job, dc_md_run *md) {
    dc_error *error = &job->team->error;
    dc_array_check pairs;
    dc_coulomb_check coulomb;
    DC_TRY(dc_md_domain_fetch(&md->system.domain, &md->atoms));
    DC_TRY(dc_md_verify(&md->system, &md->atoms, &pairs, &coulomb));
    const dc_status status = dc_job_report_check(job, pairs);
    json_t *section = json_object_get(job->sections, "verify");
    if (coulomb.samples)
        json_object_set_new(section, "coulomb", describe(&coulomb, md->model.units));
    DC_TRY(status);
    if (!coulomb.failed && !md->outputs.warned)
        return DC_OK;
    json_object_set_new(section, "passed", json_false());
    if (coulomb.failed)
        return dc_fail(error,
                       "--verify failed: against an Ewald sum, the force on atom %" PRId64
                       " is off by %.2g %s, where --accuracy %g allows %.2g",
                       coulomb.worst.id, coulomb.worst.error, md->model.units->force,
                       md->model.accuracy, coulomb.worst.allowed);
    return dc_fail(
        error,
        "--verify failed: the forces are right, but the energy has drifted; use a smaller --dt");
}

void dc_md_summarize(const json_t *record) {
    const json_t *coulomb = json_object_get(json_object_get(record, "verify"), "coulomb");
    dc_print_members(json_object_get(record, "result"));
    if (coulomb) {
        printf("%-20s %.2g %s rms against an Ewald sum", "Coulomb force error",
               dc_number_at(coulomb, "error_rms"), dc_text_at(coulomb, "unit"));
        if (json_is_number(json_object_get(coulomb, "error_relative")))
            printf(", or %.2g of those forces", dc_number_at(coulomb, "error_relative"));
        printf("\n%-20s LAMMPS calls that a relative force accuracy of %.2g\n", "",
               dc_number_at(coulomb, "lammps_accuracy"));
    }
    dc_print_outcome(record);
}
