/* Which of the table's numbers or categories a layer reads. */
#include <stdlib.h>
#include <string.h>

#include "adanet/base/text.h"
#include "subnetworks/plan/compiler.h"

struct named_input {
    const char *name;
    int input;
};

static int compare_names(const void *a, const void *b)
{
    return strcmp(((const struct named_input *)a)->name, ((const struct named_input *)b)->name);
}

static adanet_status unknown_column(const struct encoder *encoder, const char *name,
                                    adanet_error *err)
{
    struct suggestion suggestion = {.word = name};
    for (int i = 0; i < encoder->input_count; i++)
        suggestion_offer(&suggestion, encoder->inputs[i].name);
    if (suggestion.best)
        return fail(err, ADANET_ERR_USAGE, "no input column is named '%s'; did you mean '%s'?",
                    name, suggestion.best);
    return fail(err, ADANET_ERR_USAGE, "no input column is named '%s'", name);
}

/* Sorts first, as a layer may name thousands of columns. */
static adanet_status mark_named(const struct encoder *encoder, struct text_list names, bool *named,
                                adanet_error *err)
{
    size_t count = (size_t)encoder->input_count;
    struct named_input *sorted = NEW(struct named_input, count);
    if (!sorted)
        return fail_memory(err);
    for (int i = 0; i < encoder->input_count; i++)
        sorted[i] = (struct named_input){encoder->inputs[i].name, i};
    qsort(sorted, count, sizeof *sorted, compare_names);

    adanet_status status = ADANET_OK;
    for (int i = 0; i < names.count && status == ADANET_OK; i++) {
        struct named_input key = {.name = names.items[i]};
        const struct named_input *found = bsearch(&key, sorted, count, sizeof key, compare_names);
        if (found)
            named[found->input] = true;
        else
            status = unknown_column(encoder, key.name, err);
    }
    free(sorted);
    return status;
}

static bool category_suits(const struct layer *layer, const struct category_feature *category)
{
    return (layer->codes || !category->from_numbers) &&
           category->level_count >= layer->min_levels &&
           (layer->max_levels == 0 || category->level_count <= layer->max_levels);
}

static bool number_suits(const struct layer *layer, const struct number_feature *number,
                         bool left_out)
{
    if (left_out && number->part == PART_VALUE)
        return false;
    return layer->kind != LAYER_PIECEWISE || number->knot_count >= 3;
}

adanet_status select_features(struct compiler *compiler, struct node *node, adanet_error *err)
{
    const struct encoder *encoder = compiler->encoder;
    const struct layer *layer = node->layer;
    bool categories = layer->kind == LAYER_INDICATOR || layer->kind == LAYER_EMBEDDING;
    int available = categories ? encoder->category_count : encoder->number_count;
    struct arena *arena = &compiler->plan->arena;
    int *features = ARENA_NEW(arena, int, (size_t)available);
    bool *named = ARENA_NEW(arena, bool, (size_t)encoder->input_count);
    bool *left_out = ARENA_NEW(arena, bool, (size_t)encoder->input_count);
    if (arena->failed)
        return fail_memory(err);
    if (layer->columns.count > 0)
        TRY(mark_named(encoder, layer->columns, named, err));
    if (layer->without.count > 0)
        TRY(mark_named(encoder, layer->without, left_out, err));

    int count = 0;
    for (int f = 0; f < available; f++) {
        int input = categories ? encoder->categories[f].input : encoder->numbers[f].input;
        bool suits = categories ? category_suits(layer, &encoder->categories[f])
                                : number_suits(layer, &encoder->numbers[f], left_out[input]);
        if (suits && (layer->columns.count == 0 || named[input]))
            features[count++] = f;
    }
    node->shape->features = features;
    node->shape->feature_count = count;

    /* Reading all of them needs no list, and is faster without one. */
    if (categories || count < available)
        node->features = add_constants(compiler, features, (size_t)count);
    return ADANET_OK;
}
