#include "subnetworks/derived/sketches.h"

#include <math.h>

#include "adanet/base/random.h"
#include "subnetworks/gather.h"
#include "subnetworks/trees/growth/derivatives.h"

enum { BLOCK_LOGITS = 1 << 18 };

struct row_list fold_sample(const struct fold_data *data, size_t most, struct arena *arena)
{
    struct row_list sample = {.count = MIN(most, data->training.count)};
    sample.items = ARENA_NEW(arena, uint32_t, sample.count);
    if (!sample.items)
        return sample;
    random_subset(random_key(data->key, "sample"), data->training.count, sample.count,
                  sample.items);
    for (size_t i = 0; i < sample.count; i++)
        sample.items[i] = data->training.items[sample.items[i]];
    return sample;
}

static void normalize(struct moments *moments, size_t count)
{
    double square = 0, curvature = 0;
    for (size_t i = 0; i < count; i++) {
        square += (double)moments[i].gradient * moments[i].gradient / (double)count;
        curvature += moments[i].curvature / (double)count;
    }
    for (struct moments *row = moments; row < moments + count; row++) {
        float gradient = square > 0 ? (float)(row->gradient / sqrt(square)) : 0;
        *row = (struct moments){gradient, curvature > 0 ? (float)(row->curvature / curvature) : 0,
                                gradient * gradient, 1};
    }
}

/* `out` is where these rows start in the first sketch, whose rows are `stride` in all. */
static void add_to_sketches(const struct fold_data *data, struct derivatives derivatives,
                            size_t count, struct moments *out, size_t stride)
{
    size_t width = (size_t)data->objective->logit_count;
    for (size_t k = 0; k < width; k++) {
        bool is_flipped = k >= MAX_DERIVED_SKETCHES && random_below(data->key, k, 2);
        struct moments *sketch = out + k % MAX_DERIVED_SKETCHES * stride;
        for (size_t i = 0; i < count; i++) {
            float gradient = derivatives.gradient[i * width + k];
            sketch[i].gradient += is_flipped ? -gradient : gradient;
            sketch[i].curvature += derivatives.curvature[i * width + k];
        }
    }
}

static void fill(const struct fold_data *data, const struct rows *table, const float *start,
                 struct row_list rows, struct moments *out, struct arena *scratch)
{
    const struct objective *objective = data->objective;
    size_t width = (size_t)objective->logit_count;
    size_t block = MIN(rows.count, BLOCK_LOGITS / width + 1), size = block * width;
    float *targets = ARENA_NEW(scratch, float, rows.count *(size_t)table->target_count);
    float *weights = ARENA_NEW(scratch, float, rows.count);
    float *logits = ARENA_NEW(scratch, float, size);
    struct derivatives derivatives = {ARENA_NEW(scratch, float, size),
                                      ARENA_NEW(scratch, float, size)};
    double *parts = ARENA_NEW(scratch, double, derivatives_parts(block));
    if (scratch->failed)
        return;
    struct labels labels = gather_labels(table, rows, targets, weights);
    objective_constant(objective, &labels, logits);
    for (size_t i = width; i < size; i++)
        logits[i] = logits[i - width];
    for (size_t first = 0; first < rows.count; first += block) {
        struct row_list some = {rows.items + first, MIN(rows.count - first, block)};
        struct labels part = labels_slice(objective, &labels, first, some.count);
        if (start)
            gather_rows(start, (int)width, some, logits);
        derivatives_compute(objective, logits, &part, 1, derivatives, parts, NULL);
        add_to_sketches(data, derivatives, some.count, out + first, rows.count);
    }
}

struct moments *sketches_new(const struct fold_data *data, enum gradient_source source,
                             struct row_list rows, struct arena *arena)
{
    size_t count = (size_t)data->derived->sketch_count * rows.count;
    struct moments *moments = ARENA_NEW(arena, struct moments, count);
    if (arena->failed)
        return NULL;
    struct rows table = *data->table;
    if (source == GRADIENTS_OWN)
        table.targets = (float *)data->targets;
    struct arena scratch = {0};
    fill(data, &table, source == GRADIENTS_OWN ? data->offset : data->ensemble, rows, moments,
         &scratch);
    arena->failed |= scratch.failed;
    arena_free(&scratch);
    normalize(moments, count);
    return arena->failed ? NULL : moments;
}
