#include "search/scoring/cache.h"

#include <stdlib.h>
#include <string.h>

enum { ROWS_PER_JOB = 512 };

/* In place of a layer: the logits of a member's offset, and the list of its links' values. */
enum { OFFSET = -1, LINKS = -2 };

struct key {
    struct member *member;
    const struct sample *sample; /* NULL for every row of one fold */
    int fold, layer;
};

struct entry {
    struct key key;
    void *values;
    size_t bytes;
};

struct lane {
    struct workspace *workspace;
    adanet_status status;
    adanet_error error;
};

struct cache {
    const struct member_context *context;
    const struct rows *rows;
    struct row_list every_row;
    struct pool *pool;
    double byte_limit;
    struct lane *lanes; /* per thread */
    struct entry *entries;
    size_t count, capacity;
};

adanet_status cache_new(const struct member_context *context, const struct rows *rows,
                        struct pool *pool, double byte_limit, struct cache **out, adanet_error *err)
{
    struct cache *cache = *out = NEW(struct cache, 1);
    if (!cache)
        return fail_memory(err);
    *cache = (struct cache){
        .context = context,
        .rows = rows,
        .every_row = {NEW(uint32_t, rows->count), rows->count},
        .pool = pool,
        .byte_limit = byte_limit > 0 ? byte_limit : (double)memory_limit() / 4,
        .lanes = NEW(struct lane, (size_t)pool_threads(pool)),
    };
    if (!cache->every_row.items || !cache->lanes)
        return fail_memory(err);
    for (size_t i = 0; i < rows->count; i++)
        cache->every_row.items[i] = (uint32_t)i;
    for (int i = 0; i < pool_threads(pool); i++)
        TRY(workspace_new(context->device, &cache->lanes[i].workspace, err));
    return ADANET_OK;
}

static void entry_free(struct entry *entry)
{
    member_release(entry->key.member);
    free(entry->values);
}

void cache_free(struct cache *cache)
{
    if (!cache)
        return;
    for (size_t i = 0; i < cache->count; i++)
        entry_free(&cache->entries[i]);
    for (int i = 0; cache->lanes && i < pool_threads(cache->pool); i++)
        workspace_free(cache->lanes[i].workspace);
    free(cache->entries);
    free(cache->lanes);
    free(cache->every_row.items);
    free(cache);
}

struct pass {
    struct cache *cache;
    const struct member *member;
    int fold;
    struct feed feed;
    struct row_list rows;
    struct tap tap;
};

static void run_block(void *context, size_t index, int thread)
{
    const struct pass *pass = context;
    struct lane *lane = &pass->cache->lanes[thread];
    size_t first = index * ROWS_PER_JOB;
    size_t width = member_width(pass->member, pass->tap.layer);
    struct row_list rows = {pass->rows.items + first, MIN(ROWS_PER_JOB, pass->rows.count - first)};
    struct tap tap = {pass->tap.layer, pass->tap.values + first * width};
    if (lane->status == ADANET_OK)
        lane->status = member_run(pass->member, pass->fold, lane->workspace, &pass->feed, rows,
                                  &tap, 1, &lane->error);
}

static adanet_status run_fold(struct cache *cache, struct member *member, int fold,
                              struct row_list rows, struct tap tap, adanet_error *err)
{
    struct pass pass = {cache, member, fold, .rows = rows, .tap = tap};
    TRY(cache_feed(cache, member, fold, &pass.feed, err));
    pool_run(cache->pool, (rows.count + ROWS_PER_JOB - 1) / ROWS_PER_JOB, run_block, &pass);
    for (int i = 0; i < pool_threads(cache->pool); i++) {
        if (cache->lanes[i].status != ADANET_OK)
            return fail(err, cache->lanes[i].status, "%s", cache->lanes[i].error.message);
    }
    return ADANET_OK;
}

/* Of the first `folds`. `tap.values` starts as zeros. */
static adanet_status run_mean(struct cache *cache, struct member *member, int folds,
                              struct row_list rows, struct tap tap, adanet_error *err)
{
    size_t count = rows.count * member_width(member, tap.layer);
    OWNED(free) float *one = NEW(float, count);
    if (!one)
        return fail_memory(err);
    for (int fold = 0; fold < folds; fold++) {
        TRY(run_fold(cache, member, fold, rows, (struct tap){tap.layer, one}, err));
        for (size_t i = 0; i < count; i++)
            tap.values[i] += one[i] / (float)folds;
    }
    return ADANET_OK;
}

static adanet_status run_sample(struct cache *cache, struct key key, float *values,
                                adanet_error *err)
{
    for (int i = 0; i < key.sample->part_count; i++) {
        const struct fold_rows *part = &key.sample->parts[i];
        struct tap tap = {key.layer, values};
        int folds = part->fold == ALL_FOLDS ? cache->context->fold_count : part->fold + 1;
        TRY(part->fold == ALL_FOLDS || key.sample->averages_folds
                ? run_mean(cache, key.member, folds, part->rows, tap, err)
                : run_fold(cache, key.member, part->fold, part->rows, tap, err));
        values += part->rows.count * member_width(key.member, key.layer);
    }
    return ADANET_OK;
}

static adanet_status list_links(struct cache *cache, struct key key, const float **values,
                                adanet_error *err)
{
    struct member_sources sources = member_sources(key.member);
    for (int i = 0; i < sources.link_count; i++) {
        const struct member_link *link = &sources.links[i];
        TRY(cache_layer(cache, link->member, key.fold, link->layer, &values[i], err));
    }
    return ADANET_OK;
}

static adanet_status compute(struct cache *cache, struct key key, void *values, adanet_error *err)
{
    if (key.sample)
        return run_sample(cache, key, values, err);
    if (key.layer == LINKS)
        return list_links(cache, key, values, err);
    if (key.layer == OFFSET)
        return cache_ensemble_logits(cache, member_sources(key.member).offset, key.fold, values,
                                     err);
    return run_fold(cache, key.member, key.fold, cache->every_row, (struct tap){key.layer, values},
                    err);
}

static size_t bytes_of(const struct cache *cache, struct key key)
{
    if (key.layer == LINKS)
        return (size_t)member_sources(key.member).link_count * sizeof(float *);
    size_t width = key.layer == OFFSET ? (size_t)cache->context->objective->logit_count
                                       : member_width(key.member, key.layer);
    size_t rows = key.sample ? key.sample->labels.count : cache->rows->count;
    return rows * width * sizeof(float);
}

static adanet_status fetch(struct cache *cache, struct key key, const void **out, adanet_error *err)
{
    for (size_t i = 0; i < cache->count; i++) {
        const struct key *other = &cache->entries[i].key;
        if (other->member == key.member && other->sample == key.sample && other->fold == key.fold &&
            other->layer == key.layer) {
            *out = cache->entries[i].values;
            return ADANET_OK;
        }
    }
    struct entry entry = {key, .bytes = bytes_of(cache, key)};
    OWNED(free) void *values = memory_new(entry.bytes, 1);
    TRY(values ? compute(cache, key, values, err) : fail_memory(err));
    if (!RESERVE(cache->entries, cache->capacity, cache->count + 1))
        return fail_memory(err);
    entry.values = TAKE(values);
    member_retain(key.member);
    cache->entries[cache->count++] = entry;
    *out = entry.values;
    return ADANET_OK;
}

static adanet_status fetch_matrix(struct cache *cache, struct key key, const float **out,
                                  adanet_error *err)
{
    const void *values = NULL;
    TRY(fetch(cache, key, &values, err));
    *out = values;
    return ADANET_OK;
}

adanet_status cache_layer(struct cache *cache, struct member *member, int fold, int layer,
                          const float **out, adanet_error *err)
{
    return fetch_matrix(cache, (struct key){member, NULL, fold, layer}, out, err);
}

adanet_status cache_sample(struct cache *cache, struct member *member, const struct sample *sample,
                           enum mixture_type type, const float **out, adanet_error *err)
{
    struct key key = {member, sample, ALL_FOLDS, member_output_layer(member, type)};
    return fetch_matrix(cache, key, out, err);
}

adanet_status cache_feed(struct cache *cache, struct member *member, int fold, struct feed *out,
                         adanet_error *err)
{
    const void *links = NULL;
    struct member_sources sources = member_sources(member);
    if (sources.link_count > 0)
        TRY(fetch(cache, (struct key){member, NULL, fold, LINKS}, &links, err));
    *out = (struct feed){.rows = cache->rows, .links = links};
    return sources.offset->count > 0 ? cache_layer(cache, member, fold, OFFSET, &out->offset, err)
                                     : ADANET_OK;
}

adanet_status cache_ensemble_logits(struct cache *cache, const struct ensemble *ensemble, int fold,
                                    float *logits, adanet_error *err)
{
    OWNED(free) const float **inputs = NEW(const float *, (size_t)ensemble->count);
    if (!inputs)
        return fail_memory(err);
    for (int i = 0; i < ensemble->count; i++) {
        struct member *member = ensemble->members[i];
        int layer = member_output_layer(member, ensemble->mixture->type);
        TRY(cache_layer(cache, member, fold, layer, &inputs[i], err));
    }
    mixture_apply(ensemble->mixture, inputs, cache->rows->count, logits);
    return ADANET_OK;
}

adanet_status cache_trim(struct cache *cache, const struct ensemble *ensemble, adanet_error *err)
{
    OWNED(free) struct member **needed = NULL;
    int needed_count;
    TRY(ensemble_closure(ensemble, &needed, &needed_count, err));

    size_t first_kept = cache->count;
    double bytes = 0;
    for (size_t i = cache->count; i-- > 0;) {
        struct entry entry = cache->entries[i];
        bool keep = entry.key.layer != LINKS && /* they point into other entries */
                    member_position(needed, needed_count, entry.key.member) >= 0;
        if (keep && !entry.key.sample) {
            bytes += (double)entry.bytes;
            keep = bytes <= cache->byte_limit;
        }
        if (keep)
            cache->entries[--first_kept] = entry;
        else
            entry_free(&entry);
    }
    cache->count -= first_kept;
    if (cache->count > 0)
        memmove(cache->entries, cache->entries + first_kept, cache->count * sizeof *cache->entries);
    return ADANET_OK;
}
