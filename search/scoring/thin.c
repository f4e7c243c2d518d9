/* Leaving a fold out moves the model's logits a little. That is as likely to be toward the truth
 * as away from it, so its harm is the mean of the losses at the held-out logits plus and minus the
 * move. No fold is thus chosen for fitting these rows' targets. */
#include "search/scoring/thin.h"

#include <float.h>

#include "adanet/data/survey/sort.h"
#include "ensemble/explain/inputs.h"
#include "ensemble/model/runner/runner.h"

enum { FEWEST_ROWS = 256, MOST_ROWS = 2048, MOST_LOGITS = 8192 };
enum { FEWEST_OUTLIERS = 2, ROWS_PER_OUTLIER = 200 };

/* Of the rows, which are drawn whatever their slopes. */
#define EVEN_SHARE 0.2

/* A member's part in the logits. */
struct part {
    float *folds; /* one after another */
    float *mean;  /* of the kept folds */
    bool kept[MAX_FOLDS];
    int kept_count;
    double effort; /* of one fold */
};

struct thinning {
    const struct problem *problem;
    const struct ensemble *ensemble;
    struct halt halt;
    struct arena arena;
    struct rows rows;
    struct labels labels;
    size_t size;     /* of each array of logits */
    float *held_out; /* the logits that moves start from */
    float *move, *spare;
    struct part *parts; /* per member */
};

struct drop {
    struct part *part;
    int fold;
    double loss, price;
};

/* ---- The rows to try on ---- */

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
static bool draw_rows(struct thinning *job, const struct sample *sample, const float *logits)
{
    const struct member_context *context = &job->problem->context;
    const struct rows *table = &job->problem->dataset->rows;
    struct arena *arena = &job->arena;
    size_t width = (size_t)context->objective->logit_count;
    size_t most = MAX(FEWEST_ROWS, MIN(MOST_ROWS, MOST_LOGITS / width));
    const float *chances = find_chances(context->objective, &sample->labels, logits, most, arena);
    struct row_list drawn = {ARENA_NEW(arena, uint32_t, most), 0};
    float *weights = ARENA_NEW(arena, float, most);
    job->held_out = ARENA_NEW(arena, float, most *width);
    job->rows = inputs_rows_new(context->encoder, most, arena);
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
                       (struct row_at){&job->rows, drawn.count});
            memcpy(job->held_out + drawn.count * width, logits + at * width,
                   width * sizeof *logits);
            weights[drawn.count] = (float)(labels_weight(&sample->labels, at) / chances[at]);
            drawn.items[drawn.count++] = part->rows.items[i];
        }
    }
    inputs_share_terms(table, &job->rows);
    job->rows.count = drawn.count;
    job->size = drawn.count * width;
    job->labels = sample_gather_labels(table, drawn, arena);
    job->labels.weights = weights;
    return !arena->failed;
}

static adanet_status measure_part(struct thinning *job, int term, adanet_error *err)
{
    struct part *part = &job->parts[term];
    int folds = part->kept_count = job->problem->context.fold_count;
    part->effort = member_cost(job->ensemble->members[term]).predict_effort;
    part->folds = ARENA_NEW(&job->arena, float, (size_t)folds * job->size);
    part->mean = ARENA_NEW(&job->arena, float, job->size);
    bool *alone = ARENA_NEW(&job->arena, bool, job->ensemble->count);
    if (job->arena.failed)
        return fail_memory(err);
    alone[term] = true;

    SCOPED(ensemble_free) struct ensemble ensemble;
    TRY(ensemble_select(job->ensemble, alone, &ensemble, err));
    struct model model = {job->problem->context, .ensemble = ensemble};
    OWNED(model_runner_free) struct model_runner *runner = NULL;
    TRY(model_runner_new(&model, &runner, err));
    for (int fold = 0; fold < folds && !halt_is_due(&job->halt); fold++) {
        float *logits = part->folds + (size_t)fold * job->size;
        TRY(model_runner_logits(runner, &job->rows, fold, logits, err));
        for (size_t i = 0; i < job->size; i++)
            part->mean[i] += logits[i] / (float)folds;
        part->kept[fold] = true;
    }
    return ADANET_OK;
}

/* ---- Choosing ---- */

/* How far one logit moves when the member loses this fold. */
static float step_of(const struct thinning *job, const struct part *part, int fold, size_t i)
{
    return (part->mean[i] - part->folds[(size_t)fold * job->size + i]) /
           (float)(part->kept_count - 1);
}

static double loss_without(const struct thinning *job, const struct part *part, int fold)
{
    double loss = 0;
    for (int sign = -1; sign <= 1; sign += 2) {
        for (size_t i = 0; i < job->size; i++)
            job->spare[i] =
                job->held_out[i] + (float)sign * (job->move[i] + step_of(job, part, fold, i));
        loss += objective_loss(job->problem->objective, job->spare, &job->labels, NULL) / 2;
    }
    return loss;
}

/* Drops the fold that adds the least loss for the time that it saves. False if none may go. */
static bool drop_fold(struct thinning *job, double *loss, double limit)
{
    struct drop best = {.price = INFINITY};
    for (struct part *part = job->parts; part < job->parts + job->ensemble->count; part++) {
        for (int fold = 0; part->kept_count > 1 && fold < job->problem->context.fold_count;
             fold++) {
            double without = part->kept[fold] ? loss_without(job, part, fold) : INFINITY;
            double price = (without - *loss) / part->effort;
            if (without <= limit && price < best.price)
                best = (struct drop){part, fold, without, price};
        }
    }
    if (!best.part)
        return false;
    for (size_t i = 0; i < job->size; i++) {
        float step = step_of(job, best.part, best.fold, i);
        job->move[i] += step;
        best.part->mean[i] += step;
    }
    best.part->kept[best.fold] = false;
    best.part->kept_count--;
    *loss = best.loss;
    return true;
}

/* ---- The whole ---- */

/* With times, later folds know more. Scores on other rows are those of all the folds together. A
 * fold of one member needs the same fold of any that it reads. */
static bool may_thin(const struct problem *problem, const struct ensemble *ensemble,
                     const struct sample *sample)
{
    for (int i = 0; i < ensemble->count; i++)
        if (member_reads_others(ensemble->members[i]))
            return false;
    return problem->config.run.thinning > 0 && problem->context.fold_count > 1 &&
           sample == &problem->samples.held_out && !sample->averages_folds;
}

/* As a share of the loss. Where most of the loss is noise, the same rise spoils far more of the
 * ranking, so it is scaled by the share of the constant's loss that the model explains. */
static double allowed_rise(const struct problem *problem, const struct sample *sample,
                           const float *logits)
{
    double loss = objective_loss(problem->objective, logits, &sample->labels, NULL);
    return problem->config.run.thinning * fmax(1 - loss / problem->constant_loss, 0);
}

static void release(struct thinning *job)
{
    arena_free(&job->arena);
}

static adanet_status keep_folds(const struct thinning *job, struct ensemble *out, adanet_error *err)
{
    TRY(ensemble_select(job->ensemble, NULL, out, err));
    for (int i = 0; i < out->count; i++) {
        struct member *thinned;
        TRY(member_select_folds(&job->problem->context, out->members[i], job->parts[i].kept,
                                &thinned, err));
        member_release(out->members[i]);
        out->members[i] = thinned;
    }
    return ADANET_OK;
}

adanet_status ensemble_thin(const struct problem *problem, const struct ensemble *ensemble,
                            const struct sample *sample, const float *logits, double deadline,
                            struct ensemble *out, adanet_error *err)
{
    *out = (struct ensemble){0};
    SCOPED(release) struct thinning job = {problem, ensemble, .halt = halt_for(problem->observer)};
    job.halt.deadline = deadline;
    if (!may_thin(problem, ensemble, sample) || halt_is_due(&job.halt))
        return halt_check(&job.halt, err);
    if (!draw_rows(&job, sample, logits))
        return fail_memory(err);
    job.move = ARENA_NEW(&job.arena, float, job.size);
    job.spare = ARENA_NEW(&job.arena, float, job.size);
    job.parts = ARENA_NEW(&job.arena, struct part, ensemble->count);
    if (job.arena.failed)
        return fail_memory(err);
    for (int i = 0; i < ensemble->count; i++)
        TRY(measure_part(&job, i, err));

    double loss = objective_loss(problem->objective, job.held_out, &job.labels, NULL);
    double limit = loss * (1 + allowed_rise(problem, sample, logits));
    while (!halt_is_due(&job.halt))
        if (!drop_fold(&job, &loss, limit))
            return keep_folds(&job, out, err);
    return halt_check(&job.halt, err);
}
