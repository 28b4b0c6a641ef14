/* The choice between the direct sum and the tree, once the bodies are known. */
#pragma once

#include "particles/commands/gravity.h"

/* Until the bodies are read, `auto` takes them all to have mass. This makes the choice final, and
 * puts it into the record, with the G, the units and the softening that the run uses. */
void dc_gravity_settle_method(dc_job *job, dc_gravity *gravity, int64_t sources);

/* Whether `auto` took the direct sum only because so many bodies have no mass. */
bool dc_gravity_passed_over_tree(const dc_job *job, const dc_gravity *gravity);

/* Sets the method, and the precision that goes with it. */
void dc_gravity_set_method(dc_job *job, dc_gravity *gravity, bool by_tree);
