#include "adanet/data/rows.h"

#include <stdlib.h>
#include <string.h>

#include "adanet/base/memory.h"
#include "adanet/base/storage/hash.h"

#define ROW_BYTES(array, width) ((size_t)(width) * sizeof *(array))
#define RESIZE(array, width) ((array) = resized(array, count, ROW_BYTES(array, width), &failed))
#define SKIP(array, width) ((array) = (array) ? (array) + first * (size_t)(width) : NULL)

/* Unlike memory_reserve(), it leaves new room untouched, so that it costs nothing until filled. */
static void *resized(void *array, size_t rows, size_t row_bytes, bool *failed)
{
    void *larger = realloc(array, MAX(rows * row_bytes, 1));
    *failed |= !larger;
    return larger ? larger : array;
}

bool rows_reserve(struct rows *rows, size_t count, bool with_weights)
{
    bool failed = false;
    RESIZE(rows->numbers, rows->number_count);
    RESIZE(rows->codes, rows->category_count);
    RESIZE(rows->bags, rows->bag_count);
    RESIZE(rows->pixels, rows->pixel_words);
    if (rows->target_count > 0)
        RESIZE(rows->targets, rows->target_count);
    if (with_weights)
        RESIZE(rows->weights, 1);
    if (rows->has_frames)
        RESIZE(rows->frames, 1);
    return !failed;
}

bool rows_reserve_terms(struct rows *rows, size_t more)
{
    size_t needed = rows->term_count + more;
    if (rows->terms && needed <= rows->term_capacity)
        return true;
    size_t count = needed + needed / 2;
    bool failed = needed > UINT32_MAX;
    if (!failed)
        RESIZE(rows->terms, 1);
    if (!failed)
        rows->term_capacity = count;
    return !failed;
}

void rows_free(struct rows *rows)
{
    free(rows->numbers);
    free(rows->codes);
    free(rows->bags);
    free(rows->terms);
    free(rows->pixels);
    free(rows->targets);
    free(rows->weights);
    free(rows->frames);
    *rows = (struct rows){0};
}

struct rows rows_slice(const struct rows *rows, size_t first, size_t count)
{
    struct rows part = *rows;
    part.count = count;
    SKIP(part.numbers, rows->number_count);
    SKIP(part.codes, rows->category_count);
    SKIP(part.bags, rows->bag_count);
    SKIP(part.pixels, rows->pixel_words);
    SKIP(part.targets, rows->target_count);
    SKIP(part.weights, 1);
    SKIP(part.frames, 1);
    SKIP(part.derived, rows->derived_count);
    return part;
}

static bool append_bag(struct rows *rows, struct bag *bag, const struct term *terms)
{
    if (!rows_reserve_terms(rows, bag->count))
        return false;
    if (bag->count > 0)
        memcpy(rows->terms + rows->term_count, terms + bag->first, bag->count * sizeof *terms);
    bag->first = (uint32_t)rows->term_count;
    rows->term_count += bag->count;
    return true;
}

/* An array of no columns may be NULL. */
static void copy_words(void *to, const void *from, size_t count)
{
    if (to && count > 0)
        memcpy(to, from, count * sizeof(uint32_t));
}

bool rows_append(struct rows *rows, const struct rows *more)
{
    struct rows end = rows_slice(rows, rows->count, more->count);
    copy_words(end.numbers, more->numbers, more->count * (size_t)rows->number_count);
    copy_words(end.codes, more->codes, more->count * (size_t)rows->category_count);
    copy_words(end.pixels, more->pixels, more->count * rows->pixel_words);
    copy_words(end.targets, more->targets, more->count * (size_t)rows->target_count);
    for (size_t row = 0; end.weights && row < more->count; row++)
        end.weights[row] = more->weights ? more->weights[row] : 1;
    for (size_t row = 0; end.frames && row < more->count; row++)
        end.frames[row] = rows_frame(more, row);
    for (size_t i = 0; end.bags && i < more->count * (size_t)rows->bag_count; i++) {
        end.bags[i] = more->bags[i];
        if (!append_bag(rows, &end.bags[i], more->terms))
            return false;
    }
    rows->count += more->count;
    return true;
}

uint64_t rows_hash(const struct rows *rows, size_t first, size_t count, uint64_t seed)
{
    struct rows part = rows_slice(rows, first, count);
    size_t column = count * sizeof(float);
    seed = hash_bytes(seed, part.numbers, column * (size_t)rows->number_count);
    seed = hash_bytes(seed, part.codes, column * (size_t)rows->category_count);
    for (size_t i = 0; i < count * (size_t)rows->bag_count; i++)
        seed = hash_bytes(seed, &part.bags[i].key, sizeof part.bags[i].key);
    if (rows->pixel_words > 0)
        seed = hash_bytes(seed, part.pixels, column * rows->pixel_words);
    return hash_bytes(seed, part.targets, column * (size_t)rows->target_count);
}
