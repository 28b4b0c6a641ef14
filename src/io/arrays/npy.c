/* NumPy's .npy, versions 1 to 3: a Python dictionary as text, then the numbers. */
#include "io/arrays/npy.h"

#include "base/words.h"
#include "io/scalar.h"

#include <ctype.h>
#include <stdlib.h>

enum { MAGIC_BYTES = 6, ALIGNMENT = 64 };

static const char *skip_spaces(const char *at) {
    return at + strspn(at, " \t\n");
}

/* Where the value of a key begins, or an empty string. */
static const char *value_of(const char *header, const char *key) {
    for (const char *at = header; (at = strstr(at, key)); at++) {
        const char *after = at + strlen(key);
        if (at > header && strchr("'\"", at[-1]) && *after == at[-1] &&
            *skip_spaces(after + 1) == ':')
            return skip_spaces(skip_spaces(after + 1) + 1);
    }
    return "";
}

static dc_status parse_type(const char *text, dc_array_part *part, dc_error *error) {
    if (*text == '[')
        return dc_refuse(error,
                         "%s holds a structured array; save its fields as columns, with "
                         "numpy.lib.recfunctions.structured_to_unstructured",
                         part->path);
    if (*text != '\'' && *text != '"')
        return dc_refuse(error, "%s is damaged: its header gives no type", part->path);
    dc_word name = dc_say_excerpt(text + 1, (int64_t)strcspn(text + 1, "'\""));
    const char *kind = name.text + (*name.text && strchr("<>|=", *name.text));
    if (*kind == 'c')
        return dc_refuse(error, "%s holds complex numbers; save .real and .imag as two arrays",
                         part->path);
    if (*kind == 'O')
        return dc_refuse(error, "%s holds Python objects; save it with .astype(float)", part->path);
    static const char *const known[] = {"b1", "i1", "i2", "i4", "i8", "u1",
                                        "u2", "u4", "u8", "f2", "f4", "f8"};
    for (int i = 0; i < DC_COUNT(known); i++)
        if (!strcmp(kind, known[i])) {
            part->type = (dc_number_type){*kind, kind[1] - '0',
                                          *name.text == (DC_HOST_IS_BIG_ENDIAN ? '<' : '>')};
            return DC_OK;
        }
    return dc_refuse(error,
                     "%s holds the type '%s', which is not bool, integer, or float of 16 to "
                     "64 bits; save it with .astype(float)",
                     part->path, name.text);
}

static bool parse_shape(const char *at, dc_shape *shape) {
    if (*at != '(')
        return false;
    for (at = skip_spaces(at + 1); *at != ')';) {
        char *end;
        if (!isdigit((unsigned char)*at) || shape->dimensions == DC_MOST_DIMENSIONS)
            return false;
        shape->extent[shape->dimensions++] = strtoll(at, &end, 10);
        at = skip_spaces(end + (*end == 'L')); /* Python 2's long */
        if (*at != ',' && *at != ')')
            return false;
        at = skip_spaces(at + (*at == ','));
    }
    return true;
}

static dc_range header_text(const unsigned char *head) {
    const int length_bytes = head[MAGIC_BYTES] == 1 ? 2 : 4;
    return (dc_range){
        MAGIC_BYTES + 2 + length_bytes,
        (int64_t)dc_load_unsigned(head + MAGIC_BYTES + 2, length_bytes, DC_HOST_IS_BIG_ENDIAN)};
}

dc_status dc_npy_parse(dc_array_part *part, const dc_npy_head *bytes, dc_error *error) {
    const unsigned char *head = bytes->bytes;
    const int version = head[MAGIC_BYTES];
    const dc_range text = header_text(head);
    const int64_t start = text.first, length = text.count;
    if (version < 1 || version > 3)
        return dc_refuse(error, "%s is .npy of version %d, and 1 to 3 are known", part->path,
                         version);
    char header[sizeof bytes->bytes] = "";
    if (bytes->count < dc_min(start + length, sizeof bytes->bytes))
        return dc_refuse(error, "%s is cut short within its header; copy it again", part->path);
    memcpy(header, head + start, (size_t)dc_min(length, bytes->count - start));
    DC_TRY(parse_type(value_of(header, "descr"), part, error));
    const char *order = value_of(header, "fortran_order");
    bool fortran = !strncmp(order, "True", 4);
    if ((!fortran && strncmp(order, "False", 5) != 0) ||
        !parse_shape(value_of(header, "shape"), &part->shape))
        return dc_refuse(error,
                         "%s is damaged: its header gives no order, or no shape of up to %d "
                         "dimensions",
                         part->path, DC_MOST_DIMENSIONS);
    part->fortran = fortran && part->shape.dimensions > 1;
    part->offset = start + length;
    part->read = dc_raw_read;
    return DC_OK;
}

static bool is_npy(const dc_input *input) {
    return dc_input_starts_with(input, DC_NPY_MAGIC);
}

static dc_status open_npy(dc_team *team, dc_array_part *part, const dc_array_request *request) {
    const dc_range text = header_text(part->input.head);
    dc_npy_head head = {
        .count = dc_min(dc_min(part->input.size, dc_range_end(text)), sizeof head.bytes)};
    DC_TRY(dc_input_read(&part->input, 0, head.bytes, head.count, &team->error));
    DC_TRY(dc_npy_parse(part, &head, &team->error));
    return dc_raw_check(part, &team->error);
}

const dc_array_reader dc_npy_reader = {".npy", is_npy, open_npy};

int64_t dc_npy_plan(const dc_shared_file *file, const dc_shape *shape, dc_number_type type,
                    dc_error *error) {
    enum { START = MAGIC_BYTES + 4 };
    char header[sizeof(dc_shape_text) + 256] = DC_NPY_MAGIC "\x01", *text = header + START;
    dc_append(text, sizeof header - START,
              "{'descr': '%c%c%d', 'fortran_order': False, 'shape': %s, }",
              DC_HOST_IS_BIG_ENDIAN ? '>' : '<', type.kind, type.width, dc_say_shape(shape).text);
    int64_t used = START + (int64_t)strlen(text),
            total = dc_ceil_div(used + 1, ALIGNMENT) * ALIGNMENT;
    memset(header + used, ' ', (size_t)(total - used));
    header[total - 1] = '\n';
    header[START - 2] = (char)((total - START) & 0xff);
    header[START - 1] = (char)((total - START) >> 8);
    dc_shared_write(file, 0, header, total, error);
    return total;
}
