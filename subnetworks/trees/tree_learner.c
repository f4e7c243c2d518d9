/* Every array has an entry for each row of the table, and rows that are not trained on weigh
 * nothing. So the folds share the bins as they lie, and held-out rows are predicted on the way. */
#include "subnetworks/trees/tree_learner.h"

#include <string.h>

#include "adanet/base/random.h"
#include "adanet/compute/cpu/float_mode.h"
#include "adanet/compute/float_bits.h"
#include "adanet/data/sharing.h"
#include "adanet/heads/vectorized.h"
#include "subnetworks/trees/growth/derivatives.h"
#include "subnetworks/trees/growth/grower.h"
#include "subnetworks/trees/growth/monotone.h"
#include "subnetworks/trees/statistics.h"

/* In rows. It keeps the score of an empty side finite. */
#define LEAST_L2 1e-3

_Static_assert(FEWEST_OWNERS == 2, "a leaf remembers only its first owner");

/* One output of one leaf, over all the training rows. */
struct leaf_sums {
    double gradient, curvature;
    double magnitude; /* of the gradients */
    uint32_t owner_count, first_owner;
};

struct tree_learner {
    struct tree_data data;
    float *parameters;
    int trees;
    size_t rows, outputs;
    struct labels labels;
    double scale; /* on the loss, so that a row weighs about 1 in each output */
    float *sums;  /* of the leaves so far */
    float *logits;
    struct derivatives derivatives; /* with bagging, those before the first tree */
    double *loss_parts;

    struct bin_table bins;
    struct grower *grower;
    uint32_t *sampled, *shuffled_outputs;
    struct gradient_pair *pairs;
    uint16_t *leaves;
    struct leaf_sums *leaf_sums;
    struct leaf_pools *pools; /* NULL unless a column has a direction */
};

static bool is_boosted(const struct tree_learner *learner)
{
    return learner->data.forest->settings.method == FOREST_BOOSTING;
}

/* ---- Logits ---- */

static void predict_row(const struct tree_learner *learner, size_t row, float *out)
{
    const struct forest *forest = learner->data.forest;
    const float *bias = learner->parameters + forest->offsets[FOREST_BIAS];
    float scale = forest_scale(forest, learner->trees);
    for (size_t k = 0; k < learner->outputs; k++)
        out[k] = bias[k] + scale * learner->sums[row * learner->outputs + k];
}

void tree_learner_predict(const struct tree_learner *learner, struct row_list rows, float *out)
{
    for (size_t i = 0; i < rows.count; i++)
        predict_row(learner, rows.items[i], out + i * learner->outputs);
}

/* The loops of a step are written once, and compiled apart for the usual single output. */
#define FOR_ANY_WIDTH static inline __attribute__((always_inline))

FOR_ANY_WIDTH void write_logits(const struct tree_learner *learner, size_t outputs)
{
    const struct forest *forest = learner->data.forest;
    const float *restrict bias = learner->parameters + forest->offsets[FOREST_BIAS];
    const float *restrict sums = learner->sums;
    float scale = forest_scale(forest, learner->trees), *restrict logits = learner->logits;
    for (size_t row = 0; row < learner->rows; row++)
        for (size_t k = 0; k < outputs; k++)
            logits[row * outputs + k] = bias[k] + scale * sums[row * outputs + k];
    for (size_t i = 0; learner->data.offset && i < learner->rows * outputs; i++)
        logits[i] += learner->data.offset[i];
}

static double take_derivatives(struct tree_learner *learner, struct derivatives out)
{
    const struct tree_data *data = &learner->data;
    double loss = derivatives_compute(data->objective, learner->logits, &learner->labels,
                                      learner->scale, out, learner->loss_parts, data->pool);
    return loss / learner->scale * objective_scale(data->objective, data->training.count);
}

FOR_ANY_WIDTH void add_tree(struct tree_learner *learner, size_t outputs)
{
    const float *restrict values =
        learner->parameters + forest_leaves_at(learner->data.forest, learner->trees++);
    float *restrict sums = learner->sums;
    for (size_t row = 0; row < learner->rows; row++)
        for (size_t k = 0; k < outputs; k++)
            sums[row * outputs + k] += values[learner->leaves[row] * outputs + k];
}

/* ---- What a tree is grown on ---- */

static struct row_list sample_rows(const struct tree_learner *learner, uint64_t key)
{
    enum { DRAW_BITS = 16, DRAWS = 64 / DRAW_BITS };
    struct row_list all = learner->data.training, sample = {learner->sampled, 0};
    uint32_t limit = (uint32_t)ceil(ldexp(learner->data.forest->settings.row_share, DRAW_BITS));
    uint64_t draws = 0;
    for (size_t i = 0; i < all.count; i++, draws >>= DRAW_BITS) {
        if (i % DRAWS == 0)
            draws = random_bits(key, i);
        sample.items[sample.count] = all.items[i];
        sample.count += (uint16_t)draws < limit;
    }
    return sample;
}

/* Deals the outputs out to the sketches. */
FOR_ANY_WIDTH void sketch_derivatives(const struct tree_learner *learner, size_t outputs,
                                      uint64_t key)
{
    size_t sketches = MIN(outputs, MAX_SKETCHES), rows = learner->rows;
    uint32_t *dealt = learner->shuffled_outputs; /* twice each output, plus 1 to flip its sign */
    for (uint32_t k = 0; k < outputs; k++)
        dealt[k] = 2 * k + random_below(key, outputs + k, learner->pools ? 1 : 2);
    random_shuffle(key, dealt, outputs);
    const float *restrict gradient = learner->derivatives.gradient;
    const float *restrict curvature = learner->derivatives.curvature;
    for (size_t row = 0; row < rows; row++) {
        for (size_t s = 0; s < sketches; s++) {
            struct gradient_pair pair = {0};
            for (size_t k = s; k < outputs; k += sketches) {
                size_t at = outputs > 1 ? row * outputs + dealt[k] / 2 : row;
                pair.gradient += gradient[at] * (outputs > 1 ? 1 - 2 * (float)(dealt[k] % 2) : 1);
                pair.curvature += curvature[at];
            }
            learner->pairs[s * rows + row] = pair;
        }
    }
}

/* Scales the pairs to a typical size of 1, and gives the mean curvature that they had. */
VECTORIZED static double normalize_pairs(struct gradient_pair *pairs, size_t count, double trained)
{
    double squares[BIN_LANES] = {0}, curvatures[BIN_LANES] = {0}, square = 0, curvature = 0;
    for (size_t first = 0; first < count; first += BIN_LANES) {
        for (size_t lane = 0; lane < BIN_LANES; lane++) {
            squares[lane] += (double)pairs[first + lane].gradient * pairs[first + lane].gradient;
            curvatures[lane] += pairs[first + lane].curvature;
        }
    }
    for (int lane = 0; lane < BIN_LANES; lane++) {
        square += squares[lane] / trained;
        curvature += curvatures[lane] / trained;
    }
    curvature = fmax(curvature, FLT_MIN);
    struct gradient_pair factor = {(float)(1 / fmax(sqrt(square), FLT_MIN)),
                                   (float)(1 / curvature)};
    for (size_t i = 0; i < count; i++) {
        pairs[i].gradient *= factor.gradient;
        pairs[i].curvature *= factor.curvature;
    }
    return curvature;
}

/* Noise keeps early trees from all taking the same splits, and fades once the model has grown long
 * enough to have fitted the rows. */
static double score_noise(const struct tree_learner *learner)
{
    const struct forest_settings *settings = &learner->data.forest->settings;
    double length = is_boosted(learner) ? settings->learning_rate * learner->trees : 0;
    return settings->score_noise /
           (1 + exp(fmin(length, 50)) / (double)learner->data.training.count);
}

FOR_ANY_WIDTH struct tree_sample draw_sample(const struct tree_learner *learner, size_t outputs)
{
    const struct forest *forest = learner->data.forest;
    uint64_t key = random_bits(learner->data.key, (uint64_t)learner->trees);
    size_t sketches = (size_t)forest_sketch_count(forest);
    sketch_derivatives(learner, outputs, random_key(key, "sketches"));
    double curvature = normalize_pairs(learner->pairs, sketches * learner->rows,
                                       (double)(sketches * learner->data.training.count));
    double l2 = is_boosted(learner) ? forest->settings.l2 / curvature : 0;
    return (struct tree_sample){
        .rows = sample_rows(learner, random_key(key, "rows")),
        .pairs = learner->pairs,
        .l2 = (float)fmin(fmax(l2, LEAST_L2), 1e12),
        .noise = (float)score_noise(learner),
        .key = key,
    };
}

/* ---- Leaves ---- */

FOR_ANY_WIDTH void sum_leaves(const struct tree_learner *learner, size_t outputs)
{
    const struct tree_data *data = &learner->data;
    memset(learner->leaf_sums, 0,
           (size_t)data->forest->leaf_count * outputs * sizeof *learner->leaf_sums);
    for (size_t i = 0; i < data->training.count; i++) {
        size_t row = data->training.items[i];
        const float *gradient = learner->derivatives.gradient + row * outputs;
        const float *curvature = learner->derivatives.curvature + row * outputs;
        struct leaf_sums *sums = learner->leaf_sums + learner->leaves[row] * outputs;
        for (size_t k = 0; k < outputs; k++, sums++) {
            sums->gradient += gradient[k];
            sums->curvature += curvature[k];
            sums->magnitude += fabsf(gradient[k]);
            if (is_shared(sums->owner_count) || (gradient[k] == 0 && curvature[k] == 0))
                continue;
            uint32_t owner = data->owners ? data->owners[row] : (uint32_t)row;
            sums->owner_count += sums->owner_count == 0 || owner != sums->first_owner;
            sums->first_owner = owner;
        }
    }
}

/* The whole way to a count's best mean, which Newton's step may overshoot by far: the log of what
 * was observed over what was expected. */
static double count_value(const struct head *head, const struct leaf_sums *sums, double prior)
{
    double power = head_power(head);
    return log((fmax(sums->curvature - (2 - power) * sums->gradient, 0) + prior) /
               (fmax(sums->curvature + (power - 1) * sums->gradient, 0) + prior));
}

static double boosted_value(const struct head *head, const struct leaf_sums *sums, double l2)
{
    return head_rules(head)->response == RESPONSE_EXP ? count_value(head, sums, l2)
                                                      : -sums->gradient / (sums->curvature + l2);
}

/* A bagged leaf must go the whole way in one step, which for a probability is the log of the ratio
 * of the gradients that pull up to those that pull down. `prior` is a curvature. */
static double bagged_value(const struct head *head, const struct leaf_sums *sums, double prior)
{
    if (!head_has_labels(head))
        return boosted_value(head, sums, prior);
    return log((fmax(sums->magnitude - sums->gradient, 0) + 2 * prior) /
               (fmax(sums->magnitude + sums->gradient, 0) + 2 * prior));
}

static void fill_output(const struct tree_learner *learner, const struct head *head, size_t output,
                        float *values)
{
    const struct forest *forest = learner->data.forest;
    size_t outputs = learner->outputs, end = (size_t)forest->leaf_count * outputs;
    double l2 = fmax(forest->settings.l2, LEAST_L2), curvature = DBL_MIN;
    for (size_t i = output; i < end; i += outputs)
        curvature += learner->leaf_sums[i].curvature / (double)learner->data.training.count;
    for (size_t i = output; i < end; i += outputs) {
        const struct leaf_sums *sums = &learner->leaf_sums[i];
        if (!is_shared(sums->owner_count))
            continue;
        values[i] = (float)(is_boosted(learner)
                                ? forest->settings.learning_rate * boosted_value(head, sums, l2)
                                : bagged_value(head, sums, l2 * curvature));
    }
}

static float *next_splits(const struct tree_learner *learner)
{
    return learner->parameters + forest_splits_at(learner->data.forest, learner->trees);
}

static void keep_directions(const struct tree_learner *learner, size_t output, float *values)
{
    const struct forest *forest = learner->data.forest;
    for (int leaf = 0; leaf < forest->leaf_count; leaf++) {
        size_t i = (size_t)leaf * learner->outputs + output;
        const struct leaf_sums *sums = &learner->leaf_sums[i];
        leaf_pools_set(learner->pools, leaf, values[i],
                       is_shared(sums->owner_count) ? sums->curvature + forest->settings.l2 : 0);
    }
    leaf_pools_settle(learner->pools, next_splits(learner), values + output);
}

static void fill_leaves(const struct tree_learner *learner)
{
    const struct objective *objective = learner->data.objective;
    const struct forest *forest = learner->data.forest;
    float *values = learner->parameters + forest_leaves_at(forest, learner->trees);
    for (const struct head *head = objective->heads;
         head < objective->heads + objective->head_count; head++)
        for (int k = 0; k < head->logit_count; k++)
            fill_output(learner, head, (size_t)head->first_logit + (size_t)k, values);
    for (size_t output = 0; learner->pools && output < learner->outputs; output++)
        keep_directions(learner, output, values);
    /* Short leaves are looked up faster, and later trees make up for the rounding. */
    for (int leaf = 0; is_boosted(learner) && learner->outputs == 1 && leaf < forest->leaf_count;
         leaf++)
        values[leaf] = nearest_bf16(values[leaf]);
}

/* ---- Steps ---- */

FOR_ANY_WIDTH double step(struct tree_learner *learner, size_t outputs)
{
    write_logits(learner, outputs);
    double loss = take_derivatives(learner, is_boosted(learner) ? learner->derivatives
                                                                : (struct derivatives){0});
    struct tree_sample sample = draw_sample(learner, outputs);
    grower_grow(learner->grower, &sample, next_splits(learner));
    grower_route(learner->grower, next_splits(learner), learner->leaves);
    sum_leaves(learner, outputs);
    fill_leaves(learner);
    add_tree(learner, outputs);
    return loss;
}

double tree_learner_step(struct tree_learner *learner)
{
    float_mode mode = float_mode_enter();
    double loss = learner->outputs == 1 ? step(learner, 1) : step(learner, learner->outputs);
    float_mode_restore(mode);
    return loss;
}

/* ---- Starting ---- */

double tree_learner_bytes(const struct forest *forest, size_t rows)
{
    double per_row = 4.0 * sizeof(float) * forest->outputs + 5 * sizeof(uint32_t) +
                     2 * sizeof(struct gradient_pair) * (double)forest_sketch_count(forest);
    for (int c = 0; c < forest->column_count; c++)
        per_row += forest->columns[c].kind == FOREST_STATISTIC ||
                   forest->columns[c].kind == FOREST_DERIVED;
    return per_row * (double)rows + grower_bytes(forest) +
           sizeof(struct leaf_sums) * (double)forest->leaf_count * forest->outputs;
}

static void weigh_rows(struct tree_learner *learner, float *weights)
{
    const struct tree_data *data = &learner->data;
    const struct objective *objective = data->objective;
    double rows = 0, heads = 0;
    for (size_t i = 0; i < data->training.count; i++) {
        uint32_t row = data->training.items[i];
        weights[row] = data->table->weights ? data->table->weights[row] : 1;
        rows += weights[row] / (double)data->training.count;
    }
    for (int h = 0; h < objective->head_count; h++)
        heads += objective->heads[h].weight / objective->target_count /
                 MAX(objective->heads[h].quantiles.count, 1);
    learner->labels = (struct labels){learner->rows, data->targets, weights, NULL};
    learner->scale = rows * heads > 0 ? 1 / (rows * heads) : 1;
}

static void bin_derived_columns(struct tree_learner *learner, struct arena *arena)
{
    const struct tree_data *data = &learner->data;
    const struct forest *forest = data->forest;
    size_t width = (size_t)data->table->derived_count;
    float *values = width > 0 ? ARENA_NEW(arena, float, learner->rows) : NULL;
    for (int c = 0; values && c < forest->column_count && !arena->failed; c++) {
        if (forest->columns[c].kind != FOREST_DERIVED)
            continue;
        for (size_t row = 0; row < learner->rows; row++)
            values[row] = data->table->derived[row * width + (size_t)forest->columns[c].feature];
        bins_add(&learner->bins, c, values, learner->rows, data->training, forest->settings.bins,
                 arena);
    }
}

static void catch_up(struct tree_learner *learner, int trees, struct arena *arena)
{
    const struct tree_data *data = &learner->data;
    write_logits(learner, learner->outputs);
    take_derivatives(learner, learner->derivatives);
    statistics_fit(data, learner->derivatives, learner->parameters, &learner->bins, arena);
    bin_derived_columns(learner, arena);
    learner->grower = grower_new(data->forest, &learner->bins, learner->rows, data->pool, arena);
    while (learner->grower && learner->trees < trees) {
        grower_route(learner->grower, next_splits(learner), learner->leaves);
        add_tree(learner, learner->outputs);
    }
}

struct tree_learner *tree_learner_new(const struct tree_data *data, float *parameters, int trees,
                                      struct arena *arena)
{
    const struct forest *forest = data->forest;
    size_t rows = data->table->count, outputs = (size_t)forest->outputs, size = rows * outputs;
    struct tree_learner fresh = {
        .data = *data,
        .parameters = parameters,
        .rows = rows,
        .outputs = outputs,
        .sums = ARENA_NEW(arena, float, size),
        .logits = ARENA_NEW(arena, float, size),
        .derivatives = {ARENA_NEW(arena, float, size), ARENA_NEW(arena, float, size)},
        .loss_parts = ARENA_NEW(arena, double, derivatives_parts(rows)),
        .bins = bins_extend(data->bins, forest, arena),
        .sampled = ARENA_NEW(arena, uint32_t, data->training.count),
        .shuffled_outputs = ARENA_NEW(arena, uint32_t, outputs),
        /* With zeros after them, up to a whole vector. */
        .pairs = ARENA_NEW(arena, struct gradient_pair,
                           rows * (size_t)forest_sketch_count(forest) + BIN_LANES),
        .leaves = ARENA_NEW(arena, uint16_t, rows),
        .leaf_sums = ARENA_NEW(arena, struct leaf_sums, outputs * (size_t)forest->leaf_count),
        .pools = forest_is_monotone(forest) ? leaf_pools_new(forest, arena) : NULL,
    };
    float *weights = ARENA_NEW(arena, float, rows);
    struct tree_learner *learner = arena_copy(arena, &fresh, 1, sizeof fresh);
    if (arena->failed)
        return NULL;
    weigh_rows(learner, weights);
    float_mode mode = float_mode_enter();
    catch_up(learner, trees, arena);
    float_mode_restore(mode);
    return arena->failed ? NULL : learner;
}
