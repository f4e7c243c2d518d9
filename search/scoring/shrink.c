#include "search/scoring/shrink.h"

#include <stdlib.h>

/* A smaller share of luck would move no printed digit. */
#define NEGLIGIBLE_LUCK 1e-3
/* Rows that were trained on cannot tell a truth table from noise, so its decisions stand. */
#define MOST_LUCK_IN_TRAINING 0.7

/* The loss, summed over the rows, of about as many errors as leave a mixture's scale in doubt. */
#define FEW_ERRORS 10.0

enum { TRIES_PER_ITERATION = 12, BISECTIONS = 12 };

/* The logits between a constant's, at a scale of 0, and a mixture's, at 1. */
struct path {
    const struct objective *objective;
    const struct labels *labels;
    float *constant, *whole, *scaled;
};

static double row_loss_at(const struct path *path, float scale)
{
    size_t rows = path->labels->count, width = (size_t)path->objective->logit_count;
    for (size_t first = 0; first < rows * width; first += width) {
        for (size_t k = 0; k < width; k++)
            path->scaled[first + k] =
                path->constant[k] + scale * (path->whole[first + k] - path->constant[k]);
    }
    return objective_loss(path->objective, path->scaled, path->labels, NULL) /
           (objective_scale(path->objective, rows) * (double)rows);
}

/* The log-likelihood that noise would give: half a unit for each weight, and the logarithm of the
 * number of tries for being the best of them. */
static double luck_of(int iteration, const struct mixture *mixture)
{
    double luck = log(TRIES_PER_ITERATION * (iteration + 1.0));
    for (int i = 0; i < mixture->term_count; i++)
        luck += mixture_norm(mixture, i) > 0 ? 0.5 : 0;
    return luck;
}

static bool has_classes(const struct objective *objective)
{
    for (int h = 0; h < objective->head_count; h++) {
        if (head_has_labels(&objective->heads[h]))
            return true;
    }
    return false;
}

/* Whether a larger scale would lower the loss, if a share `doubt` of the rows went the other way.
 */
static bool pays_to_grow(const struct path *path, float scale, double doubt)
{
    float larger = 1.02f * scale;
    return row_loss_at(path, larger) + doubt * row_loss_at(path, -larger) <
           row_loss_at(path, scale) + doubt * row_loss_at(path, -scale);
}

/* For squared errors the scale is 1 - luck / evidence, which gives up the square of that share of
 * the gain. Other losses give up the same. Rows that are all classed right put no bound on the
 * scale, so that square of them is taken to go the other way, and by Laplace's rule one more: a
 * whole one for even classes, less for a rare one, and next to none once real errors bound it. */
static float choose_scale(const struct problem *problem, const struct path *path, double luck)
{
    double loss = row_loss_at(path, 1), constant_loss = row_loss_at(path, 0);
    double gain = fmax(constant_loss - loss, 0);
    double rows = problem->folds.independent_rows * (double)path->labels->count /
                  (double)problem->dataset->training_count;
    bool classes = has_classes(path->objective);
    double evidence = rows * gain / (classes ? 1 : 2 * loss), share = luck / evidence;
    if (problem->fitting == &problem->samples.training)
        share = fmin(share, MOST_LUCK_IN_TRAINING);
    if (!isfinite(loss) || !(share > NEGLIGIBLE_LUCK))
        return 1;
    if (share >= 1)
        return 0;

    double contrary_rows =
        fmin(constant_loss / M_LN2, 1) / pow(fmax(rows * loss / FEW_ERRORS, 1), 2);
    double doubt = contrary_rows / (rows + 1) + share * share;
    float low = 0, high = 1;
    for (int i = 0; i < BISECTIONS; i++) {
        float middle = (low + high) / 2;
        if (row_loss_at(path, middle) > loss + share * share * gain &&
            (!classes || pays_to_grow(path, middle, doubt)))
            low = middle;
        else
            high = middle;
    }
    return high;
}

static void scale_mixture(struct mixture *mixture, const float *constant, double scale)
{
    for (size_t i = 0; i < mixture->value_count; i++)
        mixture->values[i] *= scale;
    for (int k = 0; k < mixture->objective->logit_count; k++)
        mixture->bias[k] += (1 - scale) * constant[k];
}

adanet_status shrink_mixture(const struct problem *problem, int iteration, struct mixture *mixture,
                             struct mixed fitting, adanet_error *err)
{
    const struct labels *labels = &fitting.sample->labels;
    size_t width = (size_t)problem->objective->logit_count, size = labels->count * width;
    OWNED(free) float *constant = NEW(float, width), *scaled = NEW(float, size);
    OWNED(free) float *whole = mixed_logits(mixture, fitting);
    if (!constant || !whole || !scaled)
        return fail_memory(err);
    objective_constant(problem->objective, labels, constant);
    struct path path = {problem->objective, labels, constant, whole, scaled};
    scale_mixture(mixture, constant, choose_scale(problem, &path, luck_of(iteration, mixture)));
    return ADANET_OK;
}
