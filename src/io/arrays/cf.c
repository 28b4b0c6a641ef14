#include "io/arrays/cf.h"

#include "base/words.h"

#include <float.h>

double dc_netcdf_default_fill(dc_number_type type) {
    if (type.kind == 'f')
        return 0x1.ep122;
    const double range = ldexp(1, 8 * type.width);
    return type.width == 1 ? NAN : type.kind == 'u' ? range - 1 : 1 - range / 2;
}

/* Some programs write numbers as text. */
static dc_attribute numbers_of(dc_cf_variable variable, const char *name) {
    dc_attribute found = variable.attribute(variable.variable, name);
    if (!found.count && dc_parse_real(found.text, found.value))
        found.count = 1;
    return found;
}

static dc_status read_packing(const dc_array_part *part, dc_cf_variable variable, const char *name,
                              double *value, dc_error *error) {
    const dc_attribute found = numbers_of(variable, name);
    if (!found.count && !*found.text)
        return DC_OK;
    if (found.count != 1 || !isfinite(*found.value))
        return dc_refuse(error, "%s: %s must be one finite number; correct that attribute",
                         part->path, name);
    *value = *found.value;
    return DC_OK;
}

/* An attribute's number as the variable would store it. With _Unsigned, attributes are signed too,
 * and a double may stand for the float next to it. */
static double as_stored(dc_number_type type, bool made_unsigned, double value) {
    if (made_unsigned && value < 0)
        return value + ldexp(1, 8 * type.width);
    return type.kind == 'f' && type.width == 4 && fabs(value) <= FLT_MAX ? (float)value : value;
}

/* Real limits on packed integers are limits on the unpacked values, as in NCEP's reanalyses. */
static void read_valid_range(dc_number_type type, bool made_unsigned, dc_cf_variable variable,
                             dc_coding *coding) {
    dc_attribute limit[2] = {numbers_of(variable, "valid_min"), numbers_of(variable, "valid_max")};
    const dc_attribute range = numbers_of(variable, "valid_range");
    for (int side = 0; side < 2; side++) {
        const dc_attribute *given = range.count == 2 ? &range : &limit[side];
        const double value = given->value[given == &range ? side : 0];
        if (!given->count || isnan(value))
            continue;
        if (given->is_real && type.kind != 'f' && dc_is_packed(coding) && coding->scale != 0)
            *(side == (coding->scale > 0) ? &coding->most : &coding->least) =
                rint((value - coding->offset) / coding->scale);
        else
            *(side ? &coding->most : &coding->least) = as_stored(type, made_unsigned, value);
    }
}

dc_status dc_cf_decode(dc_array_part *part, dc_cf_variable variable, dc_error *error) {
    dc_number_type *type = &part->type;
    dc_coding coding = dc_plain_coding();
    DC_TRY(read_packing(part, variable, "scale_factor", &coding.scale, error));
    DC_TRY(read_packing(part, variable, "add_offset", &coding.offset, error));
    const dc_attribute sign = variable.attribute(variable.variable, "_Unsigned");
    const bool made_unsigned = type->kind == 'i' && !strcasecmp(sign.text, "true");
    const bool made_signed = type->kind == 'u' && !strcasecmp(sign.text, "false");
    const dc_attribute marks[] = {numbers_of(variable, "_FillValue"),
                                  numbers_of(variable, "missing_value")};
    if (marks[0].count + marks[1].count >= DC_MOST_FILL_VALUES)
        return dc_refuse(error, "%s declares more missing values than the limit of %d", part->path,
                         DC_MOST_FILL_VALUES - 1);
    const double range = ldexp(1, 8 * type->width), fill = dc_netcdf_default_fill(*type);
    for (int list = 0; list < DC_COUNT(marks); list++)
        for (int i = 0; i < marks[list].count; i++) {
            const double mark = as_stored(*type, made_unsigned, marks[list].value[i]);
            coding.mark[coding.marks++] = made_signed && mark >= range / 2 ? mark - range : mark;
        }
    if (variable.has_default_fill && !marks[0].count && !isnan(fill) && !made_unsigned)
        coding.mark[coding.marks++] = fill;
    read_valid_range(*type, made_unsigned, variable, &coding);
    if (coding.least > coding.most)
        return dc_refuse(error, "%s: no value lies in its valid range; correct that attribute",
                         part->path);
    type->kind = (char)(made_unsigned ? 'u' : made_signed ? 'i' : type->kind);
    if (dc_is_packed(&coding))
        dc_part_note(part, "unpacked with scale_factor %g and add_offset %g", coding.scale,
                     coding.offset);
    if (!dc_is_packed(&coding) && !coding.marks && isinf(coding.least) && isinf(coding.most))
        return DC_OK;
    dc_coding *kept = dc_arena_alloc(&part->arena, 1, sizeof *kept, error);
    if (kept)
        *kept = coding;
    type->coding = kept;
    return error->status;
}
