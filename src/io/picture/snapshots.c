#include "io/picture/snapshots.h"

#include "base/words.h"
#include "io/run_folder.h"
#include "io/text/tokens.h"

#include <dirent.h>
#include <errno.h>
#include <fnmatch.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static int is_snapshot(const struct dirent *entry) {
    return !fnmatch(DC_SNAPSHOT_NAMES ".@(hdf5|npy)", entry->d_name, FNM_EXTMATCH);
}

static int by_number(const void *a, const void *b) {
    const dc_snapshot_entry *first = a, *second = b;
    return first->number != second->number ? first->number < second->number ? -1 : 1
                                           : first->is_hdf5 - second->is_hdf5;
}

static void read_folder(dc_snapshot_list *list, dc_arena *arena, dc_error *error) {
    struct dirent **names;
    dc_refresh_path(list->folder);
    const int found = scandir(list->folder, &names, is_snapshot, NULL);
    if (found < 0) {
        dc_error_set(error, DC_REFUSED, "cannot read %s as a run's folder: %s", list->folder,
                     strerror(errno));
        return;
    }
    list->entry = dc_arena_alloc(arena, found, sizeof *list->entry, error);
    for (int i = 0; i < found; i++) {
        const char *name = names[i]->d_name;
        if (list->entry)
            list->entry[list->count++] = (dc_snapshot_entry){
                strtoll(strchr(name, '_') + 1, NULL, 10), dc_has_extension(name, ".hdf5"), NAN};
        free(names[i]);
    }
    free((void *)names);
    if (list->entry)
        qsort(list->entry, (size_t)list->count, sizeof *list->entry, by_number);
}

static void share(dc_team *team, dc_snapshot_list *list) {
    dc_team_broadcast(team, 0, list->entry, list->count * (int64_t)sizeof *list->entry);
}

dc_status dc_snapshots_list(dc_team *team, const char *folder, dc_snapshot_list *list,
                            dc_arena *arena) {
    *list = (dc_snapshot_list){folder};
    if (!team->rank)
        read_folder(list, arena, &team->error);
    dc_team_broadcast(team, 0, &list->count, sizeof list->count);
    if (team->rank)
        list->entry = dc_arena_alloc(arena, list->count, sizeof *list->entry, &team->error);
    DC_TRY(dc_team_agree(team));
    share(team, list);
    return DC_OK;
}

/* Takes the rows at multiples of `interval`, or with 0 all rows, for the snapshots from number 0
 * on. Returns whether there was one for each number, and none over. */
static bool match_rows(FILE *table, dc_snapshot_list *list, double interval) {
    char *line = NULL;
    size_t room = 0;
    int64_t number = 0, next = 0;
    rewind(table);
    while (getline(&line, &room, table) > 0) {
        double time;
        if (!dc_token_real((dc_span){line, (int64_t)strcspn(line, ",")}, '.', &time) ||
            (interval > 0 && fabs(time / interval - round(time / interval)) > 1e-6))
            continue;
        for (; next < list->count && list->entry[next].number == number; next++)
            list->entry[next].time = time;
        number++;
    }
    free(line);
    return next == list->count && number - 1 == list->entry[next - 1].number;
}

bool dc_snapshots_date(dc_team *team, dc_snapshot_list *list, const char *table, double interval) {
    FILE *file = team->rank || !list->count
                     ? NULL
                     : fopen(dc_path_printf("%s/%s", list->folder, table).text, "re");
    const bool matched = file && (match_rows(file, list, 0) || match_rows(file, list, interval));
    if (file)
        fclose(file);
    for (int64_t i = 0; !matched && i < list->count; i++)
        list->entry[i].time = NAN;
    share(team, list);
    return list->count && !isnan(list->entry[0].time);
}

dc_path dc_snapshots_path(const dc_snapshot_list *list, int64_t index, const char *extension) {
    const dc_snapshot_entry *entry = &list->entry[index];
    return dc_path_printf("%s/snapshot_%04" PRId64 ".%s", list->folder, entry->number,
                          extension        ? extension
                          : entry->is_hdf5 ? "hdf5"
                                           : "npy");
}
