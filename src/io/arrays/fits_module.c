/* Finds the HDU to read, and reads images. Their axes are in reverse, as in astropy.
 *
 * CFITSIO delivers the stored numbers, and we decode them: its own test for undefined values would
 * take infinities for them too. */
#include "io/arrays/fits_module.h"

#include "base/words.h"
#include "io/arrays/members.h"
#include "io/scalar.h"

dc_status dc_fits_check(int status, const dc_array_part *part, dc_error *error) {
    char cause[FLEN_STATUS];
    if (!status)
        return DC_OK;
    fits_get_errstatus(status, cause);
    fits_clear_errmsg();
    return dc_refuse(error, "%s is cut short or damaged (CFITSIO says: %s); copy it again",
                     part->path, cause);
}

static double real_of(fitsfile *file, const char *key, double otherwise) {
    double value;
    return fits_read_key_dbl(file, key, &value, NULL, &(int){0}) ? otherwise : value;
}

dc_coding dc_fits_coding(fitsfile *file, dc_number_type type, const char *scale, const char *zero,
                         const char *null) {
    dc_coding coding = dc_plain_coding();
    coding.scale = real_of(file, scale, 1);
    coding.offset = real_of(file, zero, 0);
    coding.excess =
        type.kind == 'i' && type.width == 8 && coding.scale == 1 && coding.offset == 0x1p63;
    coding.offset = coding.excess ? 0 : coding.offset;
    LONGLONG mark;
    if (type.kind == 'f')
        coding.mark[coding.marks++] = NAN;
    else if (!fits_read_key_lnglng(file, null, &mark, NULL, &(int){0}))
        coding.mark[coding.marks++] =
            coding.excess ? (double)((uint64_t)mark ^ UINT64_C(1) << 63) : (double)mark;
    return coding;
}

static dc_status read_tiles(dc_array_part *part, const dc_range *box, void *to, dc_error *error) {
    const dc_fits_file *fits = part->state;
    const int dimensions = part->shape.dimensions, width = part->type.width;
    long first[DC_MOST_DIMENSIONS], last[DC_MOST_DIMENSIONS], step[DC_MOST_DIMENSIONS];
    for (int axis = 0; axis < dimensions; axis++) {
        first[axis] = box[dimensions - 1 - axis].first + 1;
        last[axis] = dc_range_end(box[dimensions - 1 - axis]);
        step[axis] = 1;
    }
    const int type = part->type.kind == 'f' ? (width == 4 ? TFLOAT : TDOUBLE)
                     : width == 1           ? TBYTE
                     : width == 2           ? TSHORT
                     : width == 4           ? TINT
                                            : TLONGLONG;
    /* Among quantised reals, only the library knows the undefined ones. */
    float narrow = NAN;
    double wide = NAN;
    void *undefined = !fits->is_quantised ? NULL : width == 4 ? (void *)&narrow : &wide;
    return dc_fits_check(
        fits_read_subset(fits->file, type, first, last, step, undefined, to, &(int){0}, &(int){0}),
        part, error);
}

static dc_status open_tiles(dc_array_part *part, dc_error *error) {
    dc_fits_file *fits = part->state;
    dc_shape tile = {part->shape.dimensions};
    for (int axis = 0; axis < tile.dimensions; axis++) {
        const int number = tile.dimensions - axis;
        const double whole = (double)part->shape.extent[axis];
        tile.extent[axis] =
            (int64_t)fmax(1, fmin(fmin(whole, DC_MOST_VALUES),
                                  real_of(fits->file, dc_word_printf("ZTILE%d", number).text,
                                          number == 1 ? whole : 1)));
    }
    dc_part_set_chunks(part, &tile);
    fits->is_quantised = part->type.kind == 'f' &&
                         (!fits_get_colnum(fits->file, CASEINSEN, "ZSCALE", &(int){0}, &(int){0}) ||
                          !isnan(real_of(fits->file, "ZSCALE", NAN)));
    part->main_thread_only = true;
    part->read = dc_read_boxes;
    part->read_box = read_tiles;
    return dc_fits_check(fits_set_bscale(fits->file, 1, 0, &(int){0}), part, error);
}

static void close_file(dc_team *team, dc_array_part *part) {
    dc_fits_file *fits = part->state;
    if (fits->file)
        fits_close_file(fits->file, &(int){0});
    fits->file = NULL;
    fits_clear_errmsg();
}

static dc_status open_image(dc_array_part *part, int64_t start, dc_error *error) {
    fitsfile *file = ((dc_fits_file *)part->state)->file;
    dc_shape *shape = &part->shape;
    LONGLONG sides[DC_MOST_DIMENSIONS];
    int bits, status = 0;
    fits_get_img_paramll(file, DC_MOST_DIMENSIONS, &bits, &shape->dimensions, sides, &status);
    DC_TRY(dc_fits_check(status, part, error));
    if (shape->dimensions > DC_MOST_DIMENSIONS)
        return dc_refuse(error, "%s has %d dimensions, and the limit is %d", part->path,
                         shape->dimensions, DC_MOST_DIMENSIONS);
    for (int axis = 0; axis < shape->dimensions; axis++)
        shape->extent[axis] = sides[shape->dimensions - 1 - axis];
    const bool compressed = fits_is_compressed_image(file, &status);
    dc_coding *coding = dc_arena_alloc(&part->arena, 1, sizeof *coding, error);
    if (!coding)
        return error->status;
    part->type = (dc_number_type){(char)(bits < 0    ? 'f'
                                         : bits == 8 ? 'u'
                                                     : 'i'),
                                  abs(bits) / 8, !compressed && !DC_HOST_IS_BIG_ENDIAN, coding};
    *coding = dc_fits_coding(file, part->type, "BSCALE", "BZERO",
                             compressed && isnan(real_of(file, "BLANK", NAN)) ? "ZBLANK" : "BLANK");
    if (compressed)
        return open_tiles(part, error);
    close_file(NULL, part);
    part->offset = start;
    part->read = dc_raw_read;
    return dc_raw_check(part, error);
}

/* Whether the HDU holds a table, or an image that is not empty. */
static bool has_data(fitsfile *file, int kind) {
    LONGLONG first_side = 0;
    int dimensions = 0;
    return kind != IMAGE_HDU ||
           (!fits_get_img_paramll(file, 1, &(int){0}, &dimensions, &first_side, &(int){0}) &&
            dimensions && first_side);
}

/* An HDU goes by its number, from 0, or by its EXTNAME in any letter case. Returns CFITSIO's
 * number of the chosen one. */
static int choose_hdu(dc_array_part *part, fitsfile *file, dc_error *error) {
    const char *wanted = dc_wanted_member(part);
    dc_members members = {part, "HDU"};
    int kind, status = 0, chosen = 0, named = 0;
    LONGLONG end = 0;
    for (int number = 1; !fits_movabs_hdu(file, number, &kind, &status); number++) {
        char name[FLEN_VALUE] = "";
        fits_get_hduaddrll(file, NULL, NULL, &end, &status);
        fits_read_key_str(file, "EXTNAME", name, NULL, &(int){0});
        if (!has_data(file, kind))
            continue;
        const dc_word place = dc_word_printf("%d", number - 1);
        const bool matches = wanted && (!strcasecmp(wanted, name) || !strcmp(wanted, place.text));
        named += matches;
        chosen = matches || !wanted ? number : chosen;
        dc_members_offer(&members, place.text, false);
        if (*name && members.count <= DC_MOST_LISTED_MEMBERS)
            dc_append(members.list, sizeof members.list, " (%s)", name);
    }
    if (named > 1)
        dc_error_set(error, DC_REFUSED, "%s has %d HDUs named %s; give the number of one: %s",
                     part->path, named, wanted, members.list);
    /* An HDU that is lost might have been the one to read. */
    char next = 0;
    if (!named && end < part->input.size && !dc_input_read(&part->input, end, &next, 1, error) &&
        next == 'X')
        dc_fits_check(status, part, error);
    if (!named && !error->status)
        dc_members_choose(&members, error);
    return chosen;
}

static dc_status open_hdu(dc_array_part *part, dc_error *error) {
    dc_fits_file *fits = part->state = dc_arena_alloc(&part->arena, 1, sizeof *fits, error);
    if (!fits)
        return error->status;
    part->close = close_file;
    int kind, status = 0;
    fits_open_diskfile(&fits->file, dc_input_alias(&part->input).text, READONLY, &status);
    DC_TRY(dc_fits_check(status, part, error));
    const int number = choose_hdu(part, fits->file, error);
    DC_TRY(error->status);
    LONGLONG start = 0;
    fits_movabs_hdu(fits->file, number, &kind, &status);
    fits_get_hduaddrll(fits->file, NULL, &start, NULL, &status);
    DC_TRY(dc_fits_check(status, part, error));
    /* That is all of a table but its heap, and a part of an image. */
    const double bytes = real_of(fits->file, "NAXIS1", 0) * real_of(fits->file, "NAXIS2", 0);
    if (bytes > (double)(part->input.size - start))
        return dc_refuse(error, "%s is cut short within HDU %d; copy it again", part->path,
                         number - 1);
    fits->is_ascii = kind == ASCII_TBL;
    return kind == IMAGE_HDU ? open_image(part, start, error) : dc_fits_open_table(part, error);
}

const dc_reader_module dc_fits_functions = {open_hdu};
