/* Chooses among the arrays in one file: the one that the user named, or else the only one. */
#pragma once

#include "io/arrays/part.h"

enum { DC_LONGEST_MEMBER = 1024, DC_MOST_LISTED_MEMBERS = 20 };

/* Names have no slash at their start. */
typedef struct {
    dc_array_part *part;
    const char *noun; /* the format's word for one, such as "variable" */
    int count, main_count;
    bool found;
    char chosen[DC_LONGEST_MEMBER], list[1024];
} dc_members;

/* What the user named, or NULL. */
const char *dc_wanted_member(const dc_array_part *part);

/* An `auxiliary` one, such as a coordinate, is read only by name or if there is nothing else. */
void dc_members_offer(dc_members *members, const char *name, bool auxiliary);

/* Refuses, with a list of what there is, unless `chosen` is the one to read. */
dc_status dc_members_choose(dc_members *members, dc_error *error);
