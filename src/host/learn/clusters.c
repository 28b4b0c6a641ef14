#include "kernels/learn/clusters.h"

#include <omp.h>

/* Each thread keeps the sums of its own clusters. */
DC_KERNEL(clusters_move) {
#pragma omp parallel if (job->x.rows.count * job->columns > 1 << 16)
    {
        const int threads = omp_get_num_threads(), thread = omp_get_thread_num();
        for (int64_t row = 0; row < job->x.rows.count; row++) {
            const int32_t clusters[] = {job->members[row] - 1, (int32_t)job->nearest[row].row};
            for (int joins = 0; joins < 2 && clusters[0] != clusters[1]; joins++)
                if (clusters[joins] >= 0 && clusters[joins] % threads == thread)
                    for (int64_t column = 0; column < job->columns; column++)
                        dc_cluster_add(job, row, column, clusters[joins], joins ? 1 : -1);
        }
#pragma omp barrier
#pragma omp for
        for (int64_t row = 0; row < job->x.rows.count; row++)
            job->members[row] = (int32_t)job->nearest[row].row + 1;
    }
}
