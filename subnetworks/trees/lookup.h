/* Reading a small table at many places at once, from registers where the CPU can. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum { LOOKUP_ROWS = 512, MOST_LOOKUP_ENTRIES = 128 };

struct small_table {
    const float *entries; /* MOST_LOOKUP_ENTRIES may be read, whatever the count */
    int count;
    bool is_short; /* every entry is a bfloat16 */
};

/* out[i] = base[i] + entries[indices[i]], for LOOKUP_ROWS indices that are all below the count.
 * `out` may be `base`. */
typedef void table_lookup(struct small_table table, const uint8_t *indices, const float *base,
                          float *out);

/* Those that this CPU runs, the fastest first and then NULL. All give the same bits. */
table_lookup *const *table_lookups(void);
