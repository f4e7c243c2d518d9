#include "search/thinning/probe.h"

#include <float.h>

#include "adanet/base/random.h"
#include "adanet/data/survey/sort.h"
#include "ensemble/explain/inputs.h"
#include "ensemble/mixture/solver/gram.h"
#include "ensemble/model/runner/runner.h"
#include "subnetworks/trees/growth/derivatives.h"

enum { FEWEST_ROWS = 256, MOST_ROWS = 2048, MOST_LOGITS = 8192 };
enum { FEWEST_OUTLIERS = 2, ROWS_PER_OUTLIER = 200 };

/* Of the rows, which are drawn whatever their slopes. */
#define EVEN_SHARE 0.2

/* ---- The rows ---- */

/* Each row's chance to be among about `wanted`. It follows the slope of the row's loss: where a
 * class is rare, those few rows are all that a move harms. The rows with the very highest losses
 * have none, or one mistyped target would make every harm look small. */
static const float *find_chances(const struct objective *objective, const struct labels *labels,
                                 const float *logits, size_t wanted, struct arena *arena)
{
    size_t width = (size_t)objective->logit_count, count = labels->count;
    float *gradient = ARENA_NEW(arena, float, width), *chances = ARENA_NEW(arena, float, count);
    uint64_t *losses = ARENA_NEW(arena, uint64_t, count),
             *sorted = ARENA_NEW(arena, uint64_t, 2 * count);
    if (arena->failed)
        return NULL;
    for (size_t i = 0; i < count; i++) {
        struct labels one = labels_slice(objective, labels, i, 1);
        losses[i] = sorted[i] =
            sort_key_of(objective_loss(objective, logits + i * width, &one, gradient));
        for (size_t k = 0; k < width; k++)
            chances[i] += fabsf(gradient[k]);
    }
    size_t outliers = MIN(FEWEST_OUTLIERS + count / ROWS_PER_OUTLIER, count - 1);
    uint64_t highest = sort_keys(sorted, count, 0)[count - 1 - outliers];
    double mean = DBL_MIN;
    for (size_t i = 0; i < count; i++)
        mean += losses[i] <= highest ? chances[i] / (double)count : 0;
    for (size_t i = 0; i < count; i++) {
        double appeal = (1 - EVEN_SHARE) * chances[i] / mean + EVEN_SHARE;
        double chance = count <= wanted ? 1 : fmin(appeal * (double)wanted / (double)count, 1);
        chances[i] = losses[i] <= highest ? (float)chance : 0;
    }
    return chances;
}

/* Draws rows at even steps of their chances, and weighs each by those that it stands for. */
static bool draw_rows(struct probe *probe, const struct problem *problem,
                      const struct sample *sample, const float *logits, struct rows *rows)
{
    const struct member_context *context = &problem->context;
    const struct rows *table = &problem->dataset->rows;
    struct arena *arena = &probe->arena;
    size_t width = (size_t)context->objective->logit_count;
    size_t most = MAX(FEWEST_ROWS, MIN(MOST_ROWS, MOST_LOGITS / width));
    const float *chances = find_chances(context->objective, &sample->labels, logits, most, arena);
    struct row_list drawn = {ARENA_NEW(arena, uint32_t, most), 0};
    float *weights = ARENA_NEW(arena, float, most);
    probe->held_out = ARENA_NEW(arena, float, most *width);
    *rows = inputs_rows_new(context->encoder, most, arena);
    if (arena->failed)
        return false;

    size_t at = 0;
    double owed = 0;
    for (const struct fold_rows *part = sample->parts; at < sample->labels.count; part++) {
        for (size_t i = 0; i < part->rows.count; i++, at++) {
            owed += chances[at];
            if (owed < 1 || drawn.count == most)
                continue;
            owed--;
            input_copy(context->encoder, EVERY_INPUT, (struct row_at){table, part->rows.items[i]},
                       (struct row_at){rows, drawn.count});
            memcpy(probe->held_out + drawn.count * width, logits + at * width,
                   width * sizeof *logits);
            weights[drawn.count] = (float)(labels_weight(&sample->labels, at) / chances[at]);
            drawn.items[drawn.count++] = part->rows.items[i];
        }
    }
    inputs_share_terms(table, rows);
    rows->count = drawn.count;
    probe->size = drawn.count * width;
    probe->labels = sample_gather_labels(table, drawn, arena);
    probe->labels.weights = weights;
    return !arena->failed;
}

/* Folds agree more on rows that they trained on than on new ones. Giving every other row one input
 * of some other row about makes up for that. */
static void disguise_rows(const struct encoder *encoder, const struct rows *rows)
{
    enum { INPUT_KEY = 1, ROW_KEY };
    for (size_t row = 1; row < rows->count; row += 2) {
        int input = (int)random_below(INPUT_KEY, row, (uint32_t)encoder->input_count);
        size_t other = 2 * (size_t)random_below(ROW_KEY, row, (uint32_t)(rows->count / 2));
        input_copy(encoder, input, (struct row_at){rows, other}, (struct row_at){rows, row});
    }
}

/* ---- The parts ---- */

static float *part_at(const struct probe *probe, int part)
{
    return probe->parts + (size_t)part * probe->size;
}

static adanet_status run_member(struct probe *probe, struct model model, int term,
                                const struct rows *rows, struct halt *halt, adanet_error *err)
{
    bool *alone = ARENA_NEW(&probe->arena, bool, model.ensemble.count);
    if (!alone)
        return fail_memory(err);
    alone[term] = true;
    SCOPED(ensemble_free) struct ensemble ensemble;
    TRY(ensemble_select(&model.ensemble, alone, &ensemble, err));
    memset(ensemble.mixture->bias, 0, (size_t)probe->objective->logit_count * sizeof(double));
    model.ensemble = ensemble;
    OWNED(model_runner_free) struct model_runner *runner = NULL;
    TRY(model_runner_new(&model, &runner, err));
    for (int fold = 0; fold < probe->fold_count && !halt_is_due(halt); fold++)
        TRY(model_runner_logits(runner, rows, fold, part_at(probe, term * probe->fold_count + fold),
                                err));
    return ADANET_OK;
}

adanet_status probe_take(const struct problem *problem, const struct ensemble *ensemble,
                         const struct sample *sample, const float *logits, struct halt *halt,
                         struct probe *out, adanet_error *err)
{
    int folds = problem->context.fold_count;
    *out = (struct probe){.objective = problem->objective,
                          .part_count = ensemble->count * folds,
                          .fold_count = folds};
    struct rows rows;
    if (!draw_rows(out, problem, sample, logits, &rows))
        return fail_memory(err);
    if (problem->context.encoder->input_count > 1) /* or it would be another row altogether */
        disguise_rows(problem->context.encoder, &rows);
    out->parts = ARENA_NEW(&out->arena, float, (size_t)out->part_count * out->size);
    out->move = ARENA_NEW(&out->arena, float, out->size);
    out->spare = ARENA_NEW(&out->arena, float, out->size);
    if (out->arena.failed)
        return fail_memory(err);
    struct model model = {problem->context, .ensemble = *ensemble};
    for (int term = 0; term < ensemble->count; term++)
        TRY(run_member(out, model, term, &rows, halt, err));
    return ADANET_OK;
}

void probe_free(struct probe *probe)
{
    arena_free(&probe->arena);
}

/* ---- What they are worth ---- */

/* Writes a column of the design, for one head in one row. Classes heed only their differences. */
static void weigh_logits(const struct head *head, const float *logits, const float *curvature,
                         size_t stride, double *out)
{
    double sum = 0, total = DBL_MIN;
    for (int k = 0; head_is_softmax(head) && k < head->logit_count; k++) {
        sum += (double)curvature[k] * logits[k];
        total += curvature[k];
    }
    for (int k = 0; k < head->logit_count; k++)
        out[(size_t)k * stride] = sqrt((double)curvature[k]) * (logits[k] - sum / total);
}

const double *probe_gram(struct probe *probe, struct halt *halt)
{
    const struct objective *objective = probe->objective;
    struct arena *arena = &probe->arena;
    size_t count = (size_t)probe->part_count, width = (size_t)objective->logit_count;
    double *gram = ARENA_NEW(arena, double, count *count);
    double *design = ARENA_NEW(arena, double, width *count);
    double *losses = ARENA_NEW(arena, double, derivatives_parts(probe->labels.count));
    float *curvature = ARENA_NEW(arena, float, probe->size);
    if (arena->failed)
        return NULL;
    derivatives_compute(objective, probe->held_out, &probe->labels, 1,
                        (struct derivatives){probe->spare, curvature}, losses, NULL);
    for (size_t row = 0; row < probe->labels.count && !halt_is_due(halt); row++) {
        for (int h = 0; h < objective->head_count; h++) {
            size_t first = (size_t)objective->heads[h].first_logit, at = row * width + first;
            for (int part = 0; part < probe->part_count; part++)
                weigh_logits(&objective->heads[h], part_at(probe, part) + at, curvature + at, count,
                             design + first * count + part);
        }
        gram_add(design, objective->logit_count, probe->part_count, 1, gram);
    }
    for (size_t i = 0; i < count; i++)
        for (size_t j = 0; j < i; j++)
            gram[j * count + i] = gram[i * count + j];
    return gram;
}

/* A move away from the whole model is as likely to be toward the truth as away from it, so both are
 * tried. No part is thus preferred for having trained on these rows. */
double probe_loss(struct probe *probe, const double *shares)
{
    memset(probe->move, 0, probe->size * sizeof *probe->move);
    for (int part = 0; part < probe->part_count; part++) {
        const float *logits = part_at(probe, part);
        float change = (float)(shares[part] - 1.0 / probe->fold_count);
        for (size_t i = 0; i < probe->size; i++)
            probe->move[i] += change * logits[i];
    }
    double loss = 0;
    for (int sign = -1; sign <= 1; sign += 2) {
        for (size_t i = 0; i < probe->size; i++)
            probe->spare[i] = probe->held_out[i] + (float)sign * probe->move[i];
        loss += objective_loss(probe->objective, probe->spare, &probe->labels, NULL) / 2;
    }
    return loss;
}
