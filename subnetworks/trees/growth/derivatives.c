#include "subnetworks/trees/growth/derivatives.h"

#include <float.h>

#include "adanet/compute/cpu/float_mode.h"

enum { PART_ROWS = 8192 };

struct job {
    const struct objective *objective;
    const float *logits;
    const struct labels *labels;
    double scale;
    struct derivatives out;
    double *losses;
};

size_t derivatives_parts(size_t rows)
{
    return (rows + PART_ROWS - 1) / PART_ROWS;
}

static void compute_part(void *context, size_t index, int thread)
{
    (void)thread;
    const struct job *job = context;
    const struct objective *objective = job->objective;
    size_t first = index * PART_ROWS, width = (size_t)objective->logit_count;
    struct labels labels =
        labels_slice(objective, job->labels, first, MIN(job->labels->count - first, PART_ROWS));
    struct derivatives out = job->out;
    if (out.gradient)
        out = (struct derivatives){out.gradient + first * width, out.curvature + first * width};

    float_mode mode = float_mode_enter();
    job->losses[index] =
        objective_part(objective, job->logits + first * width, &labels, job->scale, out);
    if (out.gradient)
        objective_take_diagonal(objective, labels.count, out.curvature);
    float_mode_restore(mode);
}

static float error_at(const struct job *job, size_t row, int logit, int target)
{
    return fabsf(job->logits[row * (size_t)job->objective->logit_count + (size_t)logit] -
                 job->labels->targets[row * (size_t)job->objective->target_count + (size_t)target]);
}

/* Over the rows that have a gradient, with each error cut down to `most`. */
static float mean_error(const struct job *job, int logit, int target, float most)
{
    size_t width = (size_t)job->objective->logit_count, count = 0;
    double sum = 0;
    for (size_t row = 0; row < job->labels->count; row++) {
        if (job->out.gradient[row * width + (size_t)logit] != 0) {
            sum += MIN(error_at(job, row, logit, target), most);
            count++;
        }
    }
    return (float)(sum / (double)MAX(count, 1));
}

/* Where a loss is straight, the parabola that has its slope and is lowest at the target stands in
 * for it. Errors count as at least the usual one, or the smallest would hold their leaf still. */
static void bend_straight_loss(const struct job *job, int logit, int target)
{
    size_t width = (size_t)job->objective->logit_count;
    float usual = mean_error(job, logit, target, mean_error(job, logit, target, INFINITY));
    for (size_t row = 0, at = (size_t)logit; row < job->labels->count; row++, at += width) {
        if (job->out.gradient[at] != 0 && job->out.curvature[at] == 0)
            job->out.curvature[at] = fabsf(job->out.gradient[at]) /
                                     fmaxf(error_at(job, row, logit, target), usual + FLT_EPSILON);
    }
}

double derivatives_compute(const struct objective *objective, const float *logits,
                           const struct labels *labels, double scale, struct derivatives out,
                           double *parts, struct pool *pool)
{
    struct job job = {objective, logits, labels, scale, out, parts};
    size_t count = derivatives_parts(labels->count);
    pool_run(pool_has_idle(pool) ? pool : NULL, count, compute_part, &job);
    for (int h = 0; out.gradient && h < objective->head_count; h++) {
        const struct head *head = &objective->heads[h];
        bool is_straight = head_loss(head) == LOSS_ABSOLUTE || head_loss(head) == LOSS_HUBER;
        for (int k = 0; is_straight && k < head->logit_count; k++)
            bend_straight_loss(&job, head->first_logit + k,
                               head->first_target + head_target_of(head, k));
    }
    double loss = 0;
    for (size_t i = 0; i < count; i++)
        loss += parts[i];
    return loss;
}
