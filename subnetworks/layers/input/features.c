#include "subnetworks/layers/input/features.h"

#include <stdlib.h>
#include <string.h>

#include "adanet/base/text.h"

/* About what a product could do in the time that it takes to embed one column. */
enum { FLOPS_PER_EMBEDDING = 800 };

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
    return fail_suggesting(err, &suggestion, NULL, "no input column is named '%s'", name);
}

/* Gives a flag for each input column, set if it is among the names. Sorts first, as a layer may
 * name thousands of columns. */
static adanet_status mark_named(const struct compiler *compiler, struct text_list names, bool **out,
                                adanet_error *err)
{
    const struct encoder *encoder = compiler->encoder;
    bool *named = *out = ARENA_NEW(&compiler->plan->arena, bool, (size_t)encoder->input_count);
    if (!named)
        return fail_memory(err);
    if (names.count == 0)
        return ADANET_OK;

    size_t count = (size_t)encoder->input_count;
    OWNED(free) struct named_input *sorted = NEW(struct named_input, count);
    if (!sorted)
        return fail_memory(err);
    for (int i = 0; i < encoder->input_count; i++)
        sorted[i] = (struct named_input){encoder->inputs[i].name, i};
    qsort(sorted, count, sizeof *sorted, compare_names);

    for (int i = 0; i < names.count; i++) {
        struct named_input key = {.name = names.items[i]};
        const struct named_input *found = bsearch(&key, sorted, count, sizeof key, compare_names);
        if (!found)
            return unknown_column(encoder, key.name, err);
        named[found->input] = true;
    }
    return ADANET_OK;
}

static bool category_suits(const struct layer *layer, const struct category_feature *category)
{
    return (layer->codes || !category->from_numbers) &&
           category->level_count >= layer->min_levels &&
           (layer->max_levels == 0 || category->level_count <= layer->max_levels);
}

/* Other layers leave out a number that has a direction, and so do its codes. */
static bool keeps_directions(const struct layer *layer)
{
    return layer->kind == LAYER_NUMERIC || layer->kind == LAYER_PIECEWISE ||
           layer->kind == LAYER_FOREST;
}

static bool has_direction(const struct encoder *encoder, int input)
{
    const struct input_column *own = &encoder->inputs[input];
    return own->number_count > 0 && encoder->numbers[own->first_number].direction != 0;
}

static adanet_status check_directions(const struct encoder *encoder, const struct layer *layer,
                                      const bool *named, adanet_error *err)
{
    for (int i = 0; i < encoder->input_count && !keeps_directions(layer); i++)
        if (named[i] && has_direction(encoder, i))
            return fail(err, ADANET_ERR_USAGE,
                        "it cannot keep '%s' increasing or decreasing, as a numeric or a piecewise "
                        "layer can",
                        encoder->inputs[i].name);
    return ADANET_OK;
}

adanet_status select_numbers(struct compiler *compiler, struct node *node, int min_knots,
                             adanet_error *err)
{
    const struct encoder *encoder = compiler->encoder;
    const struct layer *layer = node->layer;
    bool *named, *left_out;
    TRY(mark_named(compiler, layer->columns, &named, err));
    TRY(mark_named(compiler, layer->without, &left_out, err));
    TRY(check_directions(encoder, layer, named, err));
    int *features = ARENA_NEW(&compiler->plan->arena, int, (size_t)encoder->number_count);
    if (!features)
        return fail_memory(err);

    int count = 0;
    for (int f = 0; f < encoder->number_count; f++) {
        const struct number_feature *number = &encoder->numbers[f];
        if (left_out[number->input] && number->part == PART_VALUE)
            continue;
        if (number->direction != 0 && !keeps_directions(layer))
            continue;
        /* A curve of one bin still serves to keep a direction. */
        int fewest = number->direction != 0 ? MIN(min_knots, 2) : min_knots;
        if (number->knot_count >= fewest && (layer->columns.count == 0 || named[number->input]))
            features[count++] = f;
    }
    node->shape->features = features;
    node->shape->feature_count = count;

    /* Reading all of them needs no list, and is faster without one. */
    if (count < encoder->number_count)
        node->features = add_constants(compiler, features, (size_t)count);
    return ADANET_OK;
}

static int count_levels(const struct encoder *encoder, const struct layer *layer, int feature)
{
    (void)layer;
    return encoder->categories[feature].level_count;
}

adanet_status select_categories(struct compiler *compiler, struct node *node, adanet_error *err)
{
    const struct encoder *encoder = compiler->encoder;
    const struct layer *layer = node->layer;
    bool *named;
    TRY(mark_named(compiler, layer->columns, &named, err));
    TRY(check_directions(encoder, layer, named, err));
    int *features = ARENA_NEW(&compiler->plan->arena, int, (size_t)encoder->category_count);
    if (!features)
        return fail_memory(err);

    int count = 0;
    for (int f = 0; f < encoder->category_count; f++) {
        const struct category_feature *category = &encoder->categories[f];
        if (category_suits(layer, category) && !has_direction(encoder, category->input) &&
            (layer->columns.count == 0 || named[category->input]))
            features[count++] = f;
    }
    node->shape->features = features;
    node->shape->feature_count = count;
    node->features = add_constants(compiler, features, (size_t)count);
    return lay_out_runs(compiler, node, count_levels, err);
}

static int count_terms(const struct encoder *encoder, const struct layer *layer, int feature)
{
    int known = (int)encoder->bags[feature].keys.count;
    return layer->terms > 0 ? MIN(layer->terms, known) : known;
}

adanet_status select_bags(struct compiler *compiler, struct node *node, adanet_error *err)
{
    const struct encoder *encoder = compiler->encoder;
    struct layer_shape *shape = node->shape;
    bool *named;
    TRY(mark_named(compiler, node->layer->columns, &named, err));
    int *features = ARENA_NEW(&compiler->plan->arena, int, (size_t)encoder->bag_count);
    if (!features)
        return fail_memory(err);
    for (int f = 0; f < encoder->bag_count; f++)
        if (node->layer->columns.count == 0 || named[encoder->bags[f].input])
            features[shape->feature_count++] = f;
    shape->features = features;
    node->features = add_constants(compiler, features, (size_t)shape->feature_count);
    return lay_out_runs(compiler, node, count_terms, err);
}

adanet_status lay_out_runs(struct compiler *compiler, struct node *node,
                           int (*length)(const struct encoder *, const struct layer *, int),
                           adanet_error *err)
{
    struct layer_shape *shape = node->shape;
    size_t count = (size_t)shape->feature_count;
    size_t *starts = ARENA_NEW(&compiler->plan->arena, size_t, count + 1);
    if (!starts)
        return fail_memory(err);
    node->starts = add_constants(compiler, &(uint32_t){0}, 1);
    for (size_t f = 0; f < count; f++) {
        starts[f + 1] =
            starts[f] + (size_t)length(compiler->encoder, node->layer, shape->features[f]);
        if (starts[f + 1] > INT32_MAX)
            return fail(err, ADANET_ERR_USAGE, "its columns have too many levels; read fewer");
        add_constants(compiler, &(uint32_t){(uint32_t)starts[f + 1]}, 1);
    }
    shape->starts = starts;
    return ADANET_OK;
}

adanet_status set_units_per_feature(struct compiler *compiler, struct node *node, adanet_error *err)
{
    compiler->plan->overhead_flops += FLOPS_PER_EMBEDDING * (double)node->shape->feature_count;
    return set_width(node, (size_t)node->shape->feature_count * (size_t)node->layer->units, err);
}

void emit_pick(struct compiler *compiler, int count, struct operand features, enum pick_mode mode,
               struct operand out)
{
    struct operand numbers = {SPACE_NUMBERS, .stride = (size_t)compiler->encoder->number_count};
    emit(compiler, (struct op){OP_PICK, count, .pick = {numbers, features, out, mode}});
}

struct operand pick_numbers(struct compiler *compiler, const struct node *node, enum pick_mode mode)
{
    struct operand x = add_scratch(compiler, node->shape->feature_count);
    emit_pick(compiler, node->shape->feature_count, node->features, mode, x);
    return x;
}

struct level_lookup selected_levels(const struct compiler *compiler, const struct node *node)
{
    struct operand codes = {SPACE_CODES, .stride = (size_t)compiler->encoder->category_count};
    return (struct level_lookup){codes, node->features, node->starts, node->shape->feature_count};
}

struct operand add_marks(struct compiler *compiler, const struct node *node)
{
    struct operand marks = {SPACE_GRADIENTS, .offset = compiler->plan->code.gradient_size};
    compiler->plan->code.gradient_size += run_rows(node);
    return marks;
}

bool reads_codes(const struct layer *layer)
{
    return layer->codes;
}
