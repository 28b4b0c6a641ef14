/* Extra fields as columns of text. A field with several numbers has the columns NAME_0, NAME_1 and
 * so on, and a body whose type lacks a field has nan there. */
#pragma once

#include "io/particles/snapshot.h"
#include "io/particles/text_columns.h"

/* Adds the header's other columns of numbers to the extra fields, and notes the rest as unread.
 * Not collective. */
void dc_text_extras_find(const dc_layout *layout, const dc_particle_columns *columns,
                         dc_particle_header *header, int64_t first_column[DC_MOST_EXTRAS]);

/* Reads them, once the particles have their types. */
dc_status dc_text_extras_read(dc_team *team, const dc_table *table,
                              const int64_t first_column[DC_MOST_EXTRAS], dc_particles *particles);

/* The columns to write. Fields that differ only in their kind of number share theirs. */
typedef struct {
    const dc_particles *particles;
    int count;
    struct {
        const dc_extra *named_by;
        int16_t field[DC_TYPES]; /* the index for each type, or -1 */
    } column[DC_MOST_EXTRAS];
} dc_text_extras;

/* The most that a column's name takes. */
enum { DC_TEXT_NAME_BYTES = DC_EXTRA_NAME_SIZE + 8 };

/* Adds to the plan's `lost` the fields that would not read back as they are. Not collective. */
void dc_text_extras_choose(dc_text_extras *extras, dc_snapshot_plan *plan);

/* These put a space, or the delimiter, after each token, and return the end. `passed` counts the
 * own bodies of each type before this one. */
char *dc_text_extras_put_names(char *to, const dc_text_extras *extras);
char *dc_text_extras_put_values(char *to, const dc_text_extras *extras, int type,
                                const int64_t passed[DC_TYPES], char delimiter);
