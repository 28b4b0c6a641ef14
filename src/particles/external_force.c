#include "particles/external_force.h"

static dc_status accelerate(void *external, dc_system *system, const dc_evaluation *evaluation) {
    if (system->bodies.count)
        DC_LAUNCH(system->device, DC_STREAM_COMPUTE, external_pull,
                  &(dc_external_job){system->bodies, *(const dc_external *)external,
                                     system->particles->header.time + evaluation->elapsed});
    return DC_OK;
}

dc_force dc_external_force(const dc_external *external) {
    return (dc_force){(void *)external, accelerate};
}
