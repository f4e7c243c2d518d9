#include "subnetworks/batches.h"

#include <stdlib.h>
#include <string.h>

#include "adanet/base/memory.h"
#include "adanet/base/random.h"

int batch_size_for(int wanted, size_t rows)
{
    return (int)MIN((size_t)wanted, rows);
}

adanet_status batches_open(struct batches *batches, struct row_list rows, int size, uint64_t key,
                           adanet_error *err)
{
    *batches = (struct batches){
        .rows = rows,
        .size = batch_size_for(size, rows.count),
        .key = key,
        .shuffled_epoch = -1,
        .order = NEW(uint32_t, rows.count),
    };
    return batches->order ? ADANET_OK : fail_memory(err);
}

void batches_close(struct batches *batches)
{
    free(batches->order);
    batches->order = NULL;
}

void batches_fill(struct batches *batches, int64_t first_step, int count, uint32_t *out)
{
    size_t size = (size_t)batches->size, rows = batches->rows.count;
    int64_t per_epoch = (int64_t)(rows / size);
    for (int64_t step = first_step; step < first_step + count; step++, out += size) {
        int64_t epoch = step / per_epoch;
        if (epoch != batches->shuffled_epoch) {
            memcpy(batches->order, batches->rows.items, rows * sizeof *batches->order);
            random_shuffle(random_bits(batches->key, (uint64_t)epoch), batches->order, rows);
            batches->shuffled_epoch = epoch;
        }
        memcpy(out, batches->order + (size_t)(step % per_epoch) * size, size * sizeof *out);
    }
}
