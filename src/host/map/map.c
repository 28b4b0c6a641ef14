#include "host/map/map.h"

void dc_host_map_formula(const dc_map_job *job, dc_range places) {
    const double *columns[DC_MOST_SYMBOLS];
    for (int symbol = 0; symbol < job->code.symbols; symbol++)
        if (job->code.places[symbol] >= 0)
            columns[symbol] = job->operands + job->code.places[symbol] * job->count + places.first;
    dc_formula_run(&job->code, places.count, columns, job->code.numbers,
                   &(double *){job->results + places.first});
}

DC_KERNEL(map_formula) {
    dc_host_map_formula(job, (dc_range){0, job->count});
}
