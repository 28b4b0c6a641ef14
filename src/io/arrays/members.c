#include "io/arrays/members.h"

#include "base/words.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

const char *dc_wanted_member(const dc_array_part *part) {
    return part->member ? part->member + strspn(part->member, "/") : NULL;
}

void dc_members_offer(dc_members *members, const char *name, bool auxiliary) {
    const char *wanted = dc_wanted_member(members->part);
    const bool named = wanted && !strcmp(name, wanted);
    if (named || (!members->found && (!members->count || (!auxiliary && !members->main_count))))
        snprintf(members->chosen, sizeof members->chosen, "%s", name);
    members->found |= named;
    members->main_count += !auxiliary;
    if (++members->count <= DC_MOST_LISTED_MEMBERS)
        dc_append(members->list, sizeof members->list, "%s/%s", *members->list ? ", " : "", name);
}

dc_status dc_members_choose(dc_members *members, dc_error *error) {
    dc_array_part *part = members->part;
    const char *noun = members->noun,
               *more = members->count > DC_MOST_LISTED_MEMBERS ? ", ..." : "";
    if (members->found)
        return DC_OK;
    if (!members->count)
        return dc_refuse(error, "%s holds no %s", part->path, noun);
    if (part->member)
        return dc_refuse(error, "%s has no %s %s; it has %s%s", part->path, noun, part->member,
                         members->list, more);
    if (members->count > 1 && members->main_count != 1)
        return dc_refuse(error, "%s holds %d %ss: %s%s; name one, as in %s:/%s", part->path,
                         members->count, noun, members->list, more, part->path, members->chosen);
    if (members->count > 1)
        dc_part_note(part, "reading /%s", members->chosen);
    return DC_OK;
}

void dc_part_note(dc_array_part *part, const char *format, ...) {
    char text[sizeof part->note];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    dc_append(part->note, sizeof part->note, "%s%s", *part->note ? "; " : "", text);
}
