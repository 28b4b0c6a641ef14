#include "grids/commands/fields.h"

#include "arrays/commands/arrays.h"
#include "base/words.h"
#include "run/long_run.h"
#include "run/resources.h"

#include <string.h>

DC_DEFINE_OPTION(dc_opt_dx, "Grid", "dx", DC_TEXT, "LENGTH",
                 "between cells: one length, or one for each axis", "1");
DC_DEFINE_OPTION(dc_opt_boundary, "Grid", "boundary", DC_TEXT, "FACES",
                 "fixed, insulated, periodic and more; by face as in 0-=fixed,1=periodic", "fixed",
                 .traits = DC_ONE_LIST);
DC_DEFINE_OPTION(dc_opt_conductivity, "Grid", "conductivity", DC_TEXT, "K", "a number or a field",
                 "1", .traits = DC_NUMBER_OR_INPUT);
DC_DEFINE_OPTION(dc_opt_absorbing_width, "Grid", "absorbing-width", DC_INTEGER, "N",
                 "cells of the layer beyond an absorbing face; else 12 or more", .least = 2,
                 .most = 10000);
DC_DEFINE_OPTION(dc_opt_range, DC_PICTURES_SECTION, "range", DC_TEXT, "LOW,HIGH",
                 "of a field's colours; by default one that suits the whole run");
DC_DEFINE_OPTION(dc_opt_colours, DC_PICTURES_SECTION, "colours", DC_CHOICE, "MAP",
                 "of a field; by default diverging for a wave",
                 .choices = DC_CHOICES("sequential", "diverging"));

dc_status dc_job_open_array(dc_job *job, const dc_option *option, dc_array *array) {
    uint64_t stream = 1;
    for (const char *letter = option->name; *letter; letter++)
        stream = stream * 31 + (uint64_t)*letter;
    /* Two generated fields must not be the same. */
    const dc_array_request request = {.name = dc_job_text(job, option),
                                      .seed = (uint64_t)dc_job_integer(job, &dc_opt_seed) +
                                              ((stream | 1) << 56),
                                      .text.dialect = dc_job_text_options(job).dialect};
    return dc_array_open(job->team, array, request);
}

int dc_parse_numbers(const char *list, double values[DC_AXES]) {
    int count = 0;
    dc_tokens items = dc_tokens_of(dc_span_of(list), ',');
    for (dc_span item; dc_tokens_next(&items, &item); count++)
        if (count == DC_AXES || !dc_token_real(item, '.', &values[count]) ||
            !isfinite(values[count]))
            return 0;
    return count;
}

static dc_status parse_spacing(const char *list, dc_grid *grid, dc_error *error) {
    double given[DC_AXES];
    const int count = dc_parse_numbers(list, given);
    bool good = count == 1 || count == grid->dimensions;
    for (int axis = 0; good && axis < grid->dimensions; axis++) {
        const double dx = grid->spacing[dc_grid_axis(grid, axis)] = given[count == 1 ? 0 : axis];
        good = dx > 0 && isnormal(1 / (dx * dx));
    }
    if (good)
        return DC_OK;
    return dc_refuse(error,
                     "--dx must be a length above 0, or one for each of the %d axes, not '%s'",
                     grid->dimensions, dc_excerpt(list).text);
}

/* Applies one item of --boundary, such as fixed, 1=periodic or 0-=insulated. The more specific item
 * has priority, so their order does not matter. */
static bool apply_faces(dc_span item, unsigned kinds, dc_grid *grid, int priorities[DC_AXES][2]) {
    const char *equals = memchr(item.text, '=', (size_t)item.length);
    const int named = equals ? (int)(equals - item.text) : 0, priority = named + 1;
    const int numpy_axis = named ? item.text[0] - '0' : 0;
    const int side = named == 2 ? (item.text[1] == '+') - (item.text[1] == '-') : 0;
    const dc_span name = equals ? (dc_span){equals + 1, item.length - named - 1} : item;
    dc_face kind = 0;
    while (kind < DC_FACE_KINDS && !dc_span_is(name, dc_face_names[kind]))
        kind++;
    if (!(kinds >> kind & 1) || named > 2 || (equals && !named) || (named == 2 && !side) ||
        numpy_axis < 0 || numpy_axis >= grid->dimensions)
        return false;
    for (int face = 0; face < 2 * grid->dimensions; face++) {
        const int axis = dc_grid_axis(grid, face / 2), high = face % 2;
        if ((named && face / 2 != numpy_axis) || side == (high ? -1 : 1) ||
            priorities[axis][high] > priority)
            continue;
        if (priorities[axis][high] == priority)
            return false;
        priorities[axis][high] = priority;
        grid->face[axis][high] = kind;
    }
    return true;
}

static dc_status parse_boundary(dc_job *job, dc_grid *grid) {
    dc_error *error = &job->team->error;
    const char *list = dc_job_text(job, &dc_opt_boundary);
    const bool may_absorb = dc_command_takes(job->invocation->command, &dc_opt_absorbing_width);
    const unsigned kinds =
        may_absorb ? (2U << DC_ABSORBING) - 1 : (1U << DC_FACE_KINDS) - 1 - (1U << DC_ABSORBING);
    int priorities[DC_AXES][2] = {{0}};
    dc_tokens items = dc_tokens_of(dc_span_of(list), ',');
    for (dc_span item; dc_tokens_next(&items, &item);)
        if (!apply_faces(item, kinds, grid, priorities))
            return dc_refuse(error,
                             "--boundary must be fixed, insulated%s, for all faces or for each "
                             "once, as in 0-=fixed,0+=insulated,1=periodic with axes from 0 to %d; "
                             "'%s' is not",
                             may_absorb ? ", periodic or absorbing"
                                        : ", periodic, convective or flux",
                             grid->dimensions - 1, dc_say_excerpt(item.text, item.length).text);
    for (int axis = 0; axis < grid->dimensions; axis++) {
        const dc_face *faces = grid->face[dc_grid_axis(grid, axis)];
        if ((faces[0] == DC_PERIODIC) != (faces[1] == DC_PERIODIC))
            return dc_refuse(
                error, "--boundary makes only one face of axis %d periodic; write %d=periodic",
                axis, axis);
    }
    return DC_OK;
}

dc_status dc_grid_of_field(const dc_array *array, const char *spacing, dc_grid *grid,
                           dc_error *error) {
    if (array->shape.dimensions < 2 || array->shape.dimensions > DC_AXES || !array->rows ||
        !array->columns)
        return dc_refuse(error,
                         "%s has the shape %s, and a field must be 2-D or 3-D, and not empty",
                         array->name, dc_say_shape(&array->shape).text);
    *grid = dc_grid_of(&array->shape);
    return parse_spacing(spacing, grid, error);
}

dc_status dc_job_open_grid(dc_job *job, dc_quantity *input, dc_grid *grid) {
    dc_team *team = job->team;
    dc_profile_enter(&team->profile, DC_PHASE_READ);
    DC_TRY(
        dc_array_open(team, &input->array, dc_job_array_request(job, job->invocation->input[0])));
    const dc_array_request request = dc_job_array_request(job, NULL);
    DC_TRY(dc_choose_array_columns(team, &input->array, 1, &request));
    input->is_field = true;
    const dc_array *array = &input->array;
    DC_TRY(dc_grid_of_field(array, dc_job_text(job, &dc_opt_dx), grid, &team->error));
    if (!array->is_text)
        DC_TRY(dc_job_refuse_options(
            job,
            DC_OPTIONS(&dc_opt_header, &dc_opt_no_header, &dc_opt_skip_rows, &dc_opt_skip_footer),
            "is not delimited text"));
    dc_result_shape(job, &array->shape);
    DC_TRY(parse_boundary(job, grid));
    dc_grid_split(grid, team->size);
    return DC_OK;
}

dc_status dc_job_any_grid(dc_job *job, dc_grid *grid) {
    const char *spacing = dc_job_text(job, &dc_opt_dx);
    const int dimensions = dc_parse_numbers(spacing, (double[DC_AXES]){0}) == 2 ? 2 : 3;
    *grid = dc_grid_of(&(dc_shape){dimensions, {INT64_MAX, INT64_MAX, INT64_MAX}});
    if (parse_spacing(spacing, grid, &(dc_error){0}))
        return dc_refuse(&job->team->error,
                         "--dx must be a length above 0, or one for each axis, not '%s'",
                         dc_excerpt(spacing).text);
    DC_TRY(parse_boundary(job, grid));
    return dc_field_style_of(job, grid, &(dc_field_style){0});
}

dc_status dc_job_open_quantity(dc_job *job, const dc_option *option, dc_sign_rule rule,
                               dc_precision precision, const dc_quantity *input,
                               dc_quantity *quantity) {
    dc_error *error = &job->team->error;
    const char *text = dc_job_text(job, option);
    *quantity = (dc_quantity){.name = text ? option->name : NULL, .rule = rule};
    if (!text)
        return DC_OK;
    double number;
    if (dc_token_real(dc_span_of(text), '.', &number)) {
        quantity->least = quantity->most = quantity->number = number;
        quantity->least_positive = number > 0 ? number : INFINITY;
        if (dc_quantity_allows(quantity, precision, quantity->number))
            return DC_OK;
        return dc_refuse(error, "--%s must be %s, not %s", quantity->name,
                         dc_quantity_rule(quantity, precision), dc_excerpt(text).text);
    }
    if (!input->is_field)
        return DC_OK;
    quantity->is_field = true;
    DC_TRY(dc_job_open_array(job, option, &quantity->array));
    if (dc_same_shape(&quantity->array.shape, &input->array.shape))
        return DC_OK;
    return dc_refuse(error, "%s has the shape %s and %s has %s; --%s needs the same shape",
                     input->array.name, dc_say_shape(&input->array.shape).text, text,
                     dc_say_shape(&quantity->array.shape).text, quantity->name);
}

void dc_job_warn_if_all_fixed(dc_job *job, const dc_grid *grid) {
    for (int axis = 0; axis < grid->dimensions; axis++)
        if (!dc_grid_active(grid, dc_grid_axis(grid, axis)).count)
            dc_team_say(job->team, DC_WARNING,
                        "every cell lies on a fixed face of axis %d, so none changes; add "
                        "--boundary %d=insulated",
                        axis, axis);
}

void dc_job_plan_grid(dc_job *job, const dc_grid *grid) {
    static const char *const keys[] = {"blocks_along_0", "blocks_along_1", "blocks_along_2"};
    for (int axis = 0; axis < dc_min(grid->dimensions, DC_AXES); axis++)
        dc_job_plan(job, keys[axis], grid->parts[dc_grid_axis(grid, axis)]);
}

dc_status dc_field_style_of(dc_job *job, const dc_grid *grid, dc_field_style *style) {
    const char *view = dc_job_text(job, &dc_opt_view), *range = dc_job_text(job, &dc_opt_range);
    *style = (dc_field_style){.across = 2,
                              .pixels = (int)dc_job_integer(job, &dc_opt_pixels),
                              .map = (dc_colour_map)dc_job_integer(job, &dc_opt_colours),
                              .bare = dc_job_has(job, &dc_opt_bare)};
    if (grid->dimensions == 3) {
        style->across = 'z' - view[0];
        style->down = 'z' - view[1];
    } else if (strcmp(view, "xy") != 0) {
        return dc_refuse(&job->team->error, "--view %s needs a 3-D field", view);
    }
    double ends[DC_AXES] = {0};
    if (range && !(dc_parse_numbers(range, ends) == 2 && ends[0] < ends[1]))
        return dc_refuse(&job->team->error,
                         "--range must be two rising numbers, as in 0,100, not '%s'",
                         dc_excerpt(range).text);
    style->low = ends[0];
    style->high = ends[1];
    return DC_OK;
}
