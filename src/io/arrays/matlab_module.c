#include "base/words.h"
#include "io/arrays/matlab.h"
#include "io/scalar.h"

#include <matio.h>
#include <stdio.h>
#include <string.h>
#include <zlib.h>

enum { HEADER_BYTES = 128, TAG_BYTES = 8, BUFFER_BYTES = 1 << 16 };

/* matio reports some faults only to a function that gets no state of ours. */
static _Thread_local char complaint[256];

static void keep_complaint(int level, char *message) {
    if (!*complaint && level <= MATIO_LOG_LEVEL_WARNING)
        snprintf(complaint, sizeof complaint, "%s", message);
}

static dc_status refuse_damage(const dc_input *input, dc_error *error) {
    return dc_refuse(error, "%s is damaged%s%s%s; copy it again", input->path,
                     *complaint ? " (matio says: " : "", complaint, *complaint ? ")" : "");
}

/* Unpacks a variable to no purpose but its checksum, before which matio stops. */
static dc_status check_stream(const dc_input *input, dc_range bytes, dc_error *error) {
    unsigned char packed[BUFFER_BYTES], plain[BUFFER_BYTES];
    z_stream stream = {0};
    int code = inflateInit(&stream);
    for (int64_t at = bytes.first; code == Z_OK && !error->status;) {
        if (!stream.avail_in) {
            stream.next_in = packed;
            stream.avail_in = (uInt)dc_min(sizeof packed, dc_range_end(bytes) - at);
            dc_input_read(input, at, packed, stream.avail_in, error);
            at += stream.avail_in;
        }
        stream.next_out = plain;
        stream.avail_out = sizeof plain;
        code = inflate(&stream, Z_NO_FLUSH);
        dc_check_swelling(input->path, bytes.count, (int64_t)stream.total_out, error);
    }
    inflateEnd(&stream);
    return code == Z_STREAM_END ? error->status : refuse_damage(input, error);
}

/* Refuses a file that ends within a variable, where matio would read zeros. It also checks the
 * stream of the variable at `index`, unless that is -1. */
static dc_status check_elements(const dc_input *input, int index, dc_error *error) {
    const bool swap = (input->head[HEADER_BYTES - 1] == 'I') != DC_HOST_IS_BIG_ENDIAN;
    unsigned char tag[TAG_BYTES];
    for (int64_t at = HEADER_BYTES, bytes; at < input->size; at += TAG_BYTES + bytes, index--) {
        DC_TRY(dc_input_read(input, at, tag, TAG_BYTES, error));
        bytes = (int64_t)dc_load_unsigned(tag + 4, 4, swap);
        DC_TRY(dc_input_read(input, at + TAG_BYTES + bytes - 1, &(char){0}, 1, error));
        if (!index && dc_load_int32(tag, swap) == MAT_T_COMPRESSED)
            return check_stream(input, (dc_range){at + TAG_BYTES, bytes}, error);
    }
    return DC_OK;
}

static mat_t *open_file(const dc_input *input, dc_error *error) {
    Mat_LogInitFunc("distcompute", keep_complaint);
    *complaint = '\0';
    mat_t *file = Mat_Open(dc_input_alias(input).text, MAT_ACC_RDONLY);
    if (!file)
        refuse_damage(input, error);
    return file;
}

static bool is_one_struct(const matvar_t *variable) {
    bool one = variable->class_type == MAT_C_STRUCT && variable->dims && variable->data;
    for (int axis = 0; one && axis < variable->rank; axis++)
        one = variable->dims[axis] == 1;
    return one;
}

// NOLINTNEXTLINE(misc-no-recursion)
static void offer(matvar_t *variable, const char *name, dc_members *members) {
    if (!is_one_struct(variable)) {
        dc_members_offer(members, name, variable->class_type == MAT_C_CHAR);
        return;
    }
    char *const *fields = Mat_VarGetStructFieldnames(variable);
    for (unsigned i = 0; fields && i < Mat_VarGetNumberOfFields(variable); i++) {
        matvar_t *field = Mat_VarGetStructFieldByIndex(variable, i, 0);
        if (field && fields[i] && strlen(name) < DC_LONGEST_MEMBER)
            offer(field, dc_path_printf("%s/%s", name, fields[i]).text, members);
    }
}

/* The variable whose name a path begins with, and its place in the file; or NULL. */
static matvar_t *find_variable(mat_t *file, const char *path, int *index) {
    const size_t length = strcspn(path, "/");
    Mat_Rewind(file);
    *index = 0;
    for (matvar_t *next; (next = Mat_VarReadNextInfo(file)); Mat_VarFree(next), ++*index)
        if (next->name && strlen(next->name) == length && !strncmp(next->name, path, length))
            return next;
    return NULL;
}

static matvar_t *find_field(matvar_t *variable, const char *path) {
    for (const char *at = path; variable && (at = strchr(at, '/'));) {
        at++;
        const dc_path field = dc_path_printf("%.*s", (int)strcspn(at, "/"), at);
        variable =
            is_one_struct(variable) ? Mat_VarGetStructFieldByName(variable, field.text, 0) : NULL;
    }
    return variable;
}

static const char *why_not_numbers(const matvar_t *variable) {
    const enum matio_classes class = variable->class_type;
    return class == MAT_C_SPARSE                          ? "a sparse matrix"
           : class == MAT_C_CHAR                          ? "text"
           : class == MAT_C_CELL                          ? "a cell array"
           : class == MAT_C_STRUCT                        ? "an array of structs"
           : class < MAT_C_DOUBLE || class > MAT_C_UINT64 ? "an object, such as a table"
           : variable->isComplex                          ? "complex numbers"
                                                          : NULL;
}

static dc_status describe_numbers(const dc_input *input, const matvar_t *found,
                                  dc_matlab_variable *variable, dc_error *error) {
    if (found && why_not_numbers(found))
        return dc_matlab_refuse(input->path, variable->name, why_not_numbers(found), error);
    if (!found || !found->dims || found->rank < 2 || found->rank > DC_MOST_DIMENSIONS)
        return refuse_damage(input, error);
    variable->shape.dimensions = found->rank;
    for (int axis = 0; axis < found->rank; axis++)
        variable->shape.extent[axis] = (int64_t)(found->dims[axis] & INT64_MAX);
    /* After the two of reals, the classes are signed and unsigned in turn. */
    const enum matio_classes class = found->class_type;
    variable->type = (dc_number_type){(char)(class <= MAT_C_SINGLE      ? 'f'
                                             : (class - MAT_C_INT8) % 2 ? 'u'
                                                                        : 'i'),
                                      (int)Mat_SizeOfClass((int)class)};
    return dc_check_swelling(input->path, input->size,
                             dc_shape_bytes(&variable->shape, variable->type.width), error);
}

static dc_status describe(dc_array_part *part, dc_matlab_variable *variable, dc_error *error) {
    mat_t *file = check_elements(&part->input, -1, error) ? NULL : open_file(&part->input, error);
    if (!file)
        return error->status;
    dc_members members = {part, "variable"};
    /* matio gives an object no name. The insides of all objects follow as bytes, with none either.
     */
    for (matvar_t *next; (next = Mat_VarReadNextInfo(file)); Mat_VarFree(next))
        if (next->name && *next->name)
            offer(next, next->name, &members);
        else if (next->class_type == MAT_C_OPAQUE)
            dc_members_offer(&members, "(an object, such as a table)", false);
    if (*complaint && !members.found)
        refuse_damage(&part->input, error);
    if (!error->status && !dc_members_choose(&members, error)) {
        memcpy(variable->name, members.chosen, sizeof variable->name);
        matvar_t *whole = find_variable(file, variable->name, &(int){0});
        if (whole)
            describe_numbers(&part->input, find_field(whole, variable->name), variable, error);
        else
            dc_matlab_refuse(part->path, "?", "an object, such as a table", error);
        Mat_VarFree(whole);
    }
    Mat_Close(file);
    return error->status;
}

static dc_status load(const dc_input *input, const dc_matlab_variable *variable, dc_copy *to,
                      dc_error *error) {
    const int64_t bytes = dc_shape_bytes(&variable->shape, variable->type.width);
    mat_t *file = bytes ? open_file(input, error) : NULL;
    if (!file)
        return error->status;
    int index;
    matvar_t *whole = find_variable(file, variable->name, &index);
    *complaint = '\0';
    if (!check_elements(input, index, error)) {
        const matvar_t *found =
            whole && !Mat_VarReadDataAll(file, whole) ? find_field(whole, variable->name) : NULL;
        to->packed = input->size;
        if (found && found->data && found->nbytes == (size_t)bytes && !*complaint)
            dc_copy_append(to, found->data, bytes, error);
        else
            refuse_damage(input, error);
    }
    Mat_VarFree(whole);
    Mat_Close(file);
    return error->status;
}

const dc_matlab_module dc_matlab_functions = {describe, load};
