#include "adanet/data/rows.h"

#include <stdlib.h>
#include <string.h>

#include "adanet/base/memory.h"
#include "adanet/base/storage/hash.h"

/* Unlike memory_reserve(), it leaves new room untouched, so that it costs nothing until filled. */
static void *resized(void *array, size_t rows, int width, bool *failed)
{
    void *larger = realloc(array, MAX(rows * (size_t)width, 1) * sizeof(float));
    *failed |= !larger;
    return larger ? larger : array;
}

bool rows_reserve(struct rows *rows, size_t count, bool with_weights)
{
    _Static_assert(sizeof *rows->codes == sizeof(float), "one size serves every array");
    bool failed = false;
    rows->numbers = resized(rows->numbers, count, rows->number_count, &failed);
    rows->codes = resized(rows->codes, count, rows->category_count, &failed);
    if (rows->target_count > 0)
        rows->targets = resized(rows->targets, count, rows->target_count, &failed);
    if (with_weights)
        rows->weights = resized(rows->weights, count, 1, &failed);
    return !failed;
}

void rows_free(struct rows *rows)
{
    free(rows->numbers);
    free(rows->codes);
    free(rows->targets);
    free(rows->weights);
    *rows = (struct rows){0};
}

struct rows rows_from(const struct rows *rows, size_t first)
{
    struct rows rest = *rows;
    rest.count -= MIN(first, rest.count);
    rest.numbers += first * (size_t)rows->number_count;
    rest.codes += first * (size_t)rows->category_count;
    if (rest.targets)
        rest.targets += first * (size_t)rows->target_count;
    if (rest.weights)
        rest.weights += first;
    return rest;
}

void rows_append(struct rows *rows, const struct rows *more)
{
    struct rows end = rows_from(rows, rows->count);
    size_t column = more->count * sizeof(float);
    memcpy(end.numbers, more->numbers, column * (size_t)rows->number_count);
    memcpy(end.codes, more->codes, column * (size_t)rows->category_count);
    memcpy(end.targets, more->targets, column * (size_t)rows->target_count);
    for (size_t row = 0; end.weights && row < more->count; row++)
        end.weights[row] = more->weights ? more->weights[row] : 1;
    rows->count += more->count;
}

uint64_t rows_hash(const struct rows *rows, size_t first, size_t count, uint64_t seed)
{
    struct rows part = rows_from(rows, first);
    size_t column = count * sizeof(float);
    seed = hash_bytes(seed, part.numbers, column * (size_t)rows->number_count);
    seed = hash_bytes(seed, part.codes, column * (size_t)rows->category_count);
    return hash_bytes(seed, part.targets, column * (size_t)rows->target_count);
}
