#include "grids/commands/boundary.h"

#include "grids/commands/fields.h"
#include "run/record.h"

DC_DEFINE_OPTION(dc_opt_fixed, "Grid", "fixed", DC_TEXT, "MASK",
                 "a field: cells where it is not 0 are held, as fixed faces are",
                 .traits = DC_NUMBER_OR_INPUT);
DC_DEFINE_OPTION(dc_opt_boundary_values, "Grid", "boundary-values", DC_TEXT, "U",
                 "of the held cells: a number or a field", .traits = DC_NUMBER_OR_INPUT);
DC_DEFINE_OPTION(dc_opt_transfer_coefficient, "Grid", "transfer-coefficient", DC_TEXT, "H",
                 "of the convective faces: a number or a field", .traits = DC_NUMBER_OR_INPUT);
DC_DEFINE_OPTION(dc_opt_ambient, "Grid", "ambient", DC_TEXT, "T",
                 "beyond the convective faces: a number or a field", .traits = DC_NUMBER_OR_INPUT);
DC_DEFINE_OPTION(dc_opt_flux, "Grid", "flux", DC_TEXT, "Q",
                 "into each area of the flux faces: a number or a field",
                 .traits = DC_NUMBER_OR_INPUT);

enum { QUANTITIES = 5 };

static const struct {
    const dc_option *option;
    const char *setting;
    dc_sign_rule rule;
    dc_face wall; /* that needs it; or DC_FIXED */
    size_t offset;
} parts[QUANTITIES] = {
    {&dc_opt_fixed, "--fixed", DC_ANY_SIGN, DC_FIXED, offsetof(dc_boundary, mask)},
    {&dc_opt_boundary_values, "--boundary-values", DC_ANY_SIGN, DC_FIXED,
     offsetof(dc_boundary, values)},
    {&dc_opt_transfer_coefficient, "--transfer-coefficient", DC_NOT_NEGATIVE, DC_CONVECTIVE,
     offsetof(dc_boundary, transfer)},
    {&dc_opt_ambient, "--ambient", DC_ANY_SIGN, DC_CONVECTIVE, offsetof(dc_boundary, ambient)},
    {&dc_opt_flux, "--flux", DC_ANY_SIGN, DC_FLUX, offsetof(dc_boundary, flux)}};

static dc_quantity *quantity_of(const dc_boundary *boundary, int part) {
    return (dc_quantity *)((const char *)boundary + parts[part].offset);
}

dc_status dc_job_open_boundary(dc_job *job, const dc_grid *grid, dc_precision precision,
                               const dc_quantity *input, dc_boundary *boundary) {
    dc_error *error = &job->team->error;
    const char *mask = dc_job_text(job, &dc_opt_fixed);
    if (mask && dc_token_real(dc_span_of(mask), '.', &(double){0}))
        return dc_refuse(error,
                         "--fixed needs a field, which marks the cells to hold; their values "
                         "go into --boundary-values");
    if (dc_job_has(job, &dc_opt_boundary_values) && !mask && !dc_has_face(grid, DC_FIXED))
        return dc_refuse(error, "--boundary-values are for fixed faces, and --boundary leaves "
                                "none; fix a face, mark cells with --fixed, or leave them out");
    for (int i = 0; i < QUANTITIES; i++) {
        const dc_face wall = parts[i].wall;
        if (wall != DC_FIXED && dc_has_face(grid, wall) != dc_job_has(job, parts[i].option))
            return dc_refuse(error,
                             dc_has_face(grid, wall)
                                 ? "%s is needed for a %s face"
                                 : "%s does nothing without --boundary %s, for some face",
                             parts[i].setting, dc_face_names[wall]);
        DC_TRY(dc_job_open_quantity(job, parts[i].option, parts[i].rule, precision, input,
                                    quantity_of(boundary, i)));
    }
    return DC_OK;
}

void dc_boundary_close(dc_team *team, dc_boundary *boundary) {
    for (int i = 0; i < QUANTITIES; i++)
        dc_array_close(team, &quantity_of(boundary, i)->array);
}

void dc_fix_quantity(dc_state *state, const char *name, const dc_quantity *quantity) {
    if (quantity->is_field)
        dc_state_fix_data(state, name, quantity->array.name, quantity->checksum);
    else
        dc_state_fix_real(state, name, quantity->number);
}

void dc_fix_boundary(dc_state *state, const dc_boundary *boundary) {
    for (int i = 0; i < QUANTITIES; i++)
        if (quantity_of(boundary, i)->name)
            dc_fix_quantity(state, parts[i].setting, quantity_of(boundary, i));
        else
            dc_state_fix_text(state, parts[i].setting, "");
}

void dc_report_flows(dc_job *job, const dc_links *links, const double flows[DC_FLOWS]) {
    json_t *named = json_object();
    for (int group = 0; group < DC_LINK_GROUPS; group++)
        if (*dc_group_name(links, group).text)
            dc_json_set_real(named, dc_group_name(links, group).text, flows[group]);
    json_object_set_new(job->result, "flows", named);
    if (links->masked)
        dc_json_set_real(job->result, "fixed_inflow", flows[DC_MASK_INFLOW]);
}
