#include "io/room.h"

#include "base/paths.h"
#include "base/words.h"

#include <sys/resource.h>
#include <sys/statvfs.h>

dc_status dc_check_room(const char *folder, dc_room_need need, const char *what, dc_error *error) {
    struct rlimit limit;
    if (!getrlimit(RLIMIT_FSIZE, &limit) && (rlim_t)need.largest_file > limit.rlim_cur)
        return dc_refuse(error, "%s needs a file of %s, and ulimit -f allows %s", what,
                         dc_say_bytes(need.largest_file).text,
                         dc_say_bytes((int64_t)limit.rlim_cur).text);
    struct statvfs disk;
    /* Some file systems report no size at all. */
    if (statvfs(dc_existing_part(folder).text, &disk) || !disk.f_blocks)
        return DC_OK;
    const int64_t room = dc_size_product((int64_t)disk.f_bavail, (int64_t)disk.f_frsize);
    if (need.bytes - need.freed <= room)
        return DC_OK;
    return dc_refuse(error, "%s needs %s, and the disk with %s has %s free%s", what,
                     dc_say_bytes(need.bytes).text, folder, dc_say_bytes(room + need.freed).text,
                     need.freed ? " once the files that it replaces are gone" : "");
}

dc_status dc_output_check_room(dc_team *team, const char *path, int64_t bytes, const char *what) {
    if (!team->rank)
        dc_check_room(dc_folder_of(dc_link_target(path).text).text, (dc_room_need){bytes, bytes},
                      what, &team->error);
    return dc_team_agree(team);
}
