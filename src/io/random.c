#include "io/random.h"

#include <Random123/philox.h>
#include <math.h>

double dc_random_uniform(dc_random *random) {
    philox2x64_ctr_t counter = {{random->index, random->drawn++}};
    philox2x64_key_t key = {{random->seed}};
    return ((double)(philox2x64(counter, key).v[0] >> 12) + 0.5) * 0x1p-52;
}

double dc_random_normal(dc_random *random) {
    double radius = sqrt(-2 * log(dc_random_uniform(random)));
    return radius * cos(2 * M_PI * dc_random_uniform(random));
}
