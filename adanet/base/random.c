#include "adanet/base/random.h"

#include <math.h>
#include <string.h>

#include "adanet/base/storage/hash.h"

/* Box-Muller. */
double random_normal(uint64_t key, uint64_t position)
{
    double radius = sqrt(-2 * log(1 - random_uniform(key, 2 * position)));
    return radius * cos(2 * M_PI * random_uniform(key, 2 * position + 1));
}

uint64_t random_key(uint64_t key, const char *name)
{
    return hash_bytes(key, name, strlen(name));
}

void random_shuffle(uint64_t key, uint32_t *items, size_t count)
{
    for (size_t i = count; i > 1; i--) {
        uint32_t j = random_below(key, i, (uint32_t)i), item = items[j];
        items[j] = items[i - 1];
        items[i - 1] = item;
    }
}

void random_subset(uint64_t key, size_t count, size_t taken, uint32_t *out)
{
    for (size_t i = 0; i < count && taken > 0; i++) {
        if (random_uniform(key, i) * (double)(count - i) < (double)taken) {
            *out++ = (uint32_t)i;
            taken--;
        }
    }
}
