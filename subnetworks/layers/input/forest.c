/* The logits, as the sum or the mean of trees. They run on the CPU and need no operations;
 * trees/forest.h gives their tensors. */
#include "subnetworks/layers/input/forest.h"

#include "subnetworks/layers/input/features.h"
#include "subnetworks/layers/keys.h"
#include "subnetworks/trees/growth/grower.h"
#include "subnetworks/trees/lookup.h"

enum { USUAL_DEPTH = 6, MAX_DEPTH = 64, MAX_TREES = 1000000 };

static const char *const method_names[] = {"boosting", "bagging", NULL};
static const char *const growth_names[] = {"symmetric", "leafwise", NULL};
static const char *const cuts_names[] = {"best", "random", NULL};

#define SETTING(member, type) FIELD(struct forest_settings, member, type)

static const struct field setting_keys[] = {
    {SETTING(method, CHOICE), .choices = method_names},
    {SETTING(growth, CHOICE), .choices = growth_names},
    {SETTING(cuts, CHOICE), .choices = cuts_names},
    {SETTING(trees, INT), 1, MAX_TREES},
    {SETTING(depth, INT), 1, MAX_DEPTH},
    {SETTING(leaves, INT), 2, MAX_LEAVES},
    {SETTING(min_rows, INT), 2, 1e9},
    {SETTING(bins, INT), 3, MAX_TREE_BINS},
    {SETTING(max_indicated, INT), 0, 256},
    {SETTING(table, BOOL)},
    {SETTING(learning_rate, NUMBER), 1e-6, 1},
    {SETTING(l2, NUMBER), 0, 1e9},
    {SETTING(row_share, NUMBER), 1e-3, 1},
    {SETTING(column_share, NUMBER), 1e-3, 1},
    {SETTING(score_noise, NUMBER), 0, 1e3},
    {0},
};

static const struct field keys[] = {
    {LAYER_KEY(forest, INLINE), .fields = setting_keys},
    {LAYER_KEYS(number_keys)},
    {LAYER_KEY(codes, BOOL)},
    {0},
};

static struct forest_settings default_settings(enum forest_method method, enum tree_growth growth)
{
    bool is_bagged = method == FOREST_BAGGING, is_symmetric = growth == GROWTH_SYMMETRIC;
    return (struct forest_settings){
        .method = method,
        .growth = growth,
        .cuts = is_bagged && !is_symmetric ? CUTS_RANDOM : CUTS_BEST,
        .trees = is_bagged ? 50 : 1000,
        .depth = is_symmetric ? USUAL_DEPTH : MAX_DEPTH,
        .leaves = is_bagged ? 512 : 31,
        .min_rows = is_bagged ? 2 : 20,
        .bins = 128,
        .max_indicated = 10,
        .table = true,
        .learning_rate = 0.05,
        .l2 = is_bagged ? 1 : 2,
        .row_share = is_bagged ? 0.65 : 0.8,
        .column_share = is_symmetric ? 1 : 0.5,
        .score_noise = is_symmetric ? 0.5 : 0,
    };
}

adanet_status forest_layer_read(const cJSON *json, struct arena *arena, struct layer *out,
                                adanet_error *err)
{
    /* The method and the growth decide the other defaults, so the keys are read twice. */
    *out = layer_of_kind(LAYER_FOREST);
    struct forest_settings *settings = &out->forest;
    TRY(fields_read(keys, json, "forest", arena, out, err));
    if (settings->method == FOREST_BAGGING && !json_is_given(json, "growth"))
        settings->growth = GROWTH_LEAFWISE;
    *settings = default_settings(settings->method, settings->growth);
    TRY(fields_read(keys, json, "forest", arena, out, err));

    if (settings->growth == GROWTH_SYMMETRIC && settings->depth > MAX_SYMMETRIC_DEPTH)
        return fail(err, ADANET_ERR_USAGE, "forest.depth may be at most %d for symmetric trees",
                    MAX_SYMMETRIC_DEPTH);
    if (settings->growth == GROWTH_SYMMETRIC && settings->cuts == CUTS_RANDOM)
        return fail(err, ADANET_ERR_USAGE, "forest.cuts 'random' needs growth 'leafwise'");
    return ADANET_OK;
}

void forest_summarize(const struct forest_settings *settings, struct buffer *text)
{
    const char *method = settings->method == FOREST_BAGGING ? "bagged" : "boosted";
    if (settings->growth == GROWTH_SYMMETRIC)
        buffer_printf(text, "%s trees depth %d", method, settings->depth);
    else
        buffer_printf(text, "%s %strees %d leaves", method,
                      settings->cuts == CUTS_RANDOM ? "extra " : "", settings->leaves);
}

static double typical_depth(const struct forest_settings *settings)
{
    return settings->growth == GROWTH_SYMMETRIC ? settings->depth
                                                : fmin(settings->depth, log2(settings->leaves));
}

/* Trees of the usual depth count as one hidden layer does. */
double forest_complexity(const struct forest_settings *settings)
{
    return sqrt(typical_depth(settings) / USUAL_DEPTH);
}

static adanet_status refuse_in_graph(const struct layer *layer, const char *where,
                                     adanet_error *err)
{
    (void)layer;
    return fail(err, ADANET_ERR_USAGE,
                "%s is a forest, which cannot join other layers; give its keys under the spec's "
                "'forest'",
                where);
}

/* ---- Cost ---- */

/* Trees hardly multiply, so their flops are the share of their effort that a network's usually are.
 */
#define FLOPS_PER_EFFORT 0.4

static double scored_bins(const struct forest *forest)
{
    double bins = 0;
    for (int c = 0; c < forest->column_count; c++) {
        const struct forest_column *column = &forest->columns[c];
        int most = column->kind == FOREST_NUMBER
                       ? forest->encoder->numbers[column->feature].knot_count
                   : column->kind == FOREST_DERIVED ? MAX_TREE_BINS
                                                    : 16;
        bins += MIN(most, forest->settings.bins);
    }
    return bins / forest->column_count;
}

/* The factors are nanoseconds, measured on one core. */
static void add_cost(struct plan *plan, const struct forest *forest)
{
    const struct forest_settings *settings = &forest->settings;
    bool is_symmetric = settings->growth == GROWTH_SYMMETRIC;
    bool is_random = settings->cuts == CUTS_RANDOM;
    int groups = (forest->column_count + BIN_LANES - 1) / BIN_LANES;
    double scans = groups * grower_group_share(forest, groups) * forest_sketch_count(forest);
    double depth = typical_depth(settings);

    double per_scan = is_symmetric ? 5 + 0.9 * depth : 10 + 0.5 * depth;
    double per_row = 10 + 8 * forest->outputs + (is_symmetric ? 0 : 8 * depth) +
                     settings->row_share * scans * per_scan;
    double per_leaf = is_random ? 100 : scored_bins(forest) * (is_symmetric ? 2 : 11);
    double per_tree = forest->leaf_count * (scans * per_leaf + 60 + 20 * forest->outputs);
    plan->fixed_step_rows = per_tree / per_row;
    plan->train_flops = FLOPS_PER_EFFORT * EFFORT_PER_NANOSECOND * per_row;
    plan->overhead_flops = (1 - FLOPS_PER_EFFORT) * EFFORT_PER_NANOSECOND * per_row;
    plan->predict_flops = FLOPS_PER_EFFORT * EFFORT_PER_NANOSECOND * settings->trees *
                          (depth * (is_symmetric ? 0.15 : 3) + 0.4 * forest->outputs);

    /* A block of rows visits every split, and then reads its leaves from registers if they fit. */
    bool fits = forest->outputs == 1 && forest->leaf_count <= MOST_LOOKUP_ENTRIES;
    plan->tree_nanoseconds =
        0.1 + (is_symmetric ? 0 : 0.0046 * forest->leaf_count) +
        (fits ? 0.002 * forest->leaf_count : 0.43 * ceil(forest->outputs / 8.0));
    plan->predict_nanoseconds += 0.4 * forest->column_count + 9.0 * forest->outputs;
}

/* ---- Shape ---- */

static void declare_tensors(struct compiler *compiler, struct node *node, struct forest *forest)
{
    size_t trees = (size_t)forest->settings.trees, outputs = (size_t)forest->outputs;
    const struct {
        const char *role;
        size_t rows, columns;
    } tensors[FOREST_TENSOR_COUNT] = {
        [FOREST_COUNT] = {"count", 1, 1},
        [FOREST_BIAS] = {"bias", 1, outputs},
        [FOREST_STATISTICS] = {"statistics", forest->statistic_rows,
                               (size_t)forest->statistic_width},
        [FOREST_SPLITS] = {"splits", trees * (size_t)forest->split_count,
                           (size_t)forest->split_width},
        [FOREST_LEAVES] = {"leaves", trees * (size_t)forest->leaf_count, outputs},
    };
    for (int t = 0; t < FOREST_TENSOR_COUNT; t++) {
        forest->offsets[t] = compiler->plan->parameter_span;
        declare_tensor(compiler, node, tensors[t].role, 0, tensors[t].rows, tensors[t].columns);
    }
}

static adanet_status forest_layer_shape(struct compiler *compiler, struct node *node,
                                        adanet_error *err)
{
    struct plan *plan = compiler->plan;
    TRY(select_numbers(compiler, node, 1, err));
    struct feature_list numbers = {node->shape->features, node->shape->feature_count};
    TRY(select_categories(compiler, node, err));
    struct feature_list categories = {node->shape->features, node->shape->feature_count};
    if (!node->layer->forest.table)
        numbers.count = categories.count = 0;
    struct forest *forest = ARENA_NEW(&plan->arena, struct forest, 1);
    if (!forest)
        return fail_memory(err);
    TRY(forest_shape(&node->layer->forest, compiler->encoder, numbers, categories,
                     plan->derived ? plan->derived->width : 0, plan->objective->logit_count,
                     &plan->arena, forest, err));
    *node->shape = (struct layer_shape){.width = forest->outputs};
    declare_tensors(compiler, node, forest);
    add_cost(plan, forest);
    plan->forest = forest;
    return ADANET_OK;
}

const struct layer_rules forest_rules = {
    .arity = READS_NO_LAYER,
    .keys = keys,
    .check = refuse_in_graph,
    .shape = forest_layer_shape,
};
