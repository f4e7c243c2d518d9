#include "search/shrink.h"

#include <stdlib.h>

/* A smaller share of luck would move no printed digit. */
#define NEGLIGIBLE_LUCK 1e-3

enum { BISECTIONS = 12 };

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
static double luck_of(const struct search *search, const struct mixture *mixture)
{
    double luck = 1.5 + log(search->totals.iterations + 1);
    for (int i = 0; i < mixture->term_count; i++)
        luck += mixture_norm(mixture, i) > 0 ? 0.5 : 0;
    return luck;
}

/* The loss that a unit of log-likelihood is worth. Errors count against their own spread. */
static double dispersion(const struct objective *objective, double row_loss)
{
    for (int h = 0; h < objective->head_count; h++) {
        if (objective->heads[h].kind != HEAD_REGRESSION)
            return 1;
    }
    return 2 * row_loss;
}

/* For squared errors the scale is 1 - luck / evidence, which gives up the square of that share of
 * the gain. Other losses give up the same. */
static float choose_scale(const struct search *search, const struct path *path, double luck)
{
    double loss = row_loss_at(path, 1), gain = row_loss_at(path, 0) - loss;
    double rows = search->folds.independent_rows * (double)path->labels->count /
                  (double)search->dataset->training_count;
    double share = luck * dispersion(path->objective, loss) / (rows * fmax(gain, 0));
    if (!isfinite(loss) || !(share > NEGLIGIBLE_LUCK))
        return 1;
    if (share >= 1)
        return 0;

    float low = 0, high = 1;
    for (int i = 0; i < BISECTIONS; i++) {
        float middle = (low + high) / 2;
        if (row_loss_at(path, middle) > loss + share * share * gain)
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

adanet_status shrink_mixture(const struct search *search, struct mixture *mixture,
                             struct mixed fitting, adanet_error *err)
{
    const struct labels *labels = &fitting.sample->labels;
    size_t width = (size_t)search->objective->logit_count, size = labels->count * width;
    struct path path = {search->objective, labels, NEW(float, width),
                        mixed_logits(mixture, fitting), NEW(float, size)};
    bool has_memory = path.constant && path.whole && path.scaled;
    if (has_memory) {
        objective_constant(search->objective, labels, path.constant);
        scale_mixture(mixture, path.constant,
                      choose_scale(search, &path, luck_of(search, mixture)));
    }
    free(path.constant);
    free(path.whole);
    free(path.scaled);
    return has_memory ? ADANET_OK : fail_memory(err);
}
