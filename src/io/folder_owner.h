/* Finds out which command wrote a folder that has no manifest. The first release left none, and a
 * copy of a folder's visible files has none. */
#pragma once

#include "base/words.h"
#include "io/run_folder.h"

/* Empty if no job wrote any of the folder's files. Not collective. */
dc_word dc_folder_owner(const dc_run_folder *folder);
