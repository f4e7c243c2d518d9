#include "ensemble/export/weights.h"

static float *as_floats(struct arena *arena, const double *values, size_t count)
{
    float *floats = ARENA_NEW(arena, float, count);
    for (size_t i = 0; floats && i < count; i++)
        floats[i] = (float)values[i];
    return floats;
}

const float *export_term_weights(struct arena *arena, const struct mixture *mixture, int term,
                                 size_t *count)
{
    const double *weights = mixture->values + mixture->terms[term].first;
    *count = mixture->terms[term].count;
    if (mixture->type != MIXTURE_SCALAR)
        return as_floats(arena, weights, *count);

    const struct objective *objective = mixture->objective;
    *count = (size_t)objective->logit_count;
    float *per_logit = ARENA_NEW(arena, float, *count);
    for (int h = 0; per_logit && h < objective->head_count; h++)
        for (int i = 0; i < objective->heads[h].logit_count; i++)
            per_logit[objective->heads[h].first_logit + i] = (float)weights[h];
    return per_logit;
}

const float *export_bias(struct arena *arena, const struct mixture *mixture)
{
    return as_floats(arena, mixture->bias, (size_t)mixture->objective->logit_count);
}
