/* Reading a small table at many places at once, from registers where the CPU can. */
#pragma once

#include <stdint.h>

enum { LOOKUP_ROWS = 512, MOST_LOOKUP_ENTRIES = 128 };

/* out[i] = base[i] + table[indices[i]], for LOOKUP_ROWS indices that are all below `count`. There
 * must be MOST_LOOKUP_ENTRIES to read, whatever the count. `out` may be `base`. */
typedef void table_lookup(const float *table, int count, const uint8_t *indices, const float *base,
                          float *out);

/* Those that this CPU runs, the fastest first and then NULL. All give the same bits. */
table_lookup *const *table_lookups(void);
