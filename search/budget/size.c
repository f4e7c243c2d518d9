#include "search/budget/size.h"

#include <math.h>
#include <string.h>

#include "ensemble/model/file/encode.h"

#define USUAL_MODEL_BYTES 50e6

double size_room(const struct problem *problem)
{
    double limit = problem->config.run.max_model_bytes;
    return limit > 0 ? limit - (double)problem->base_bytes : INFINITY;
}

size_t size_of_member(const struct problem *problem, const struct member *member)
{
    return model_member_bytes(member) +
           (config_has_matrix_weights(&problem->config) ? model_matrix_bytes(member) : 0);
}

adanet_status size_of_ensemble(const struct problem *problem, const struct ensemble *ensemble,
                               double *bytes, adanet_error *err)
{
    OWNED(free) struct member **members = NULL;
    int count;
    TRY(ensemble_closure(ensemble, &members, &count, err));
    *bytes = 0;
    for (int i = 0; i < count; i++)
        *bytes += (double)size_of_member(problem, members[i]);
    return ADANET_OK;
}

adanet_status size_wanted(const struct problem *problem, const struct ensemble *ensemble,
                          const struct ensemble *leader, double *bytes, adanet_error *err)
{
    const struct config *config = &problem->config;
    *bytes = size_room(problem);
    if (isfinite(*bytes) || config->preset == PRESET_BEST || problem->backbone ||
        strcmp(config->generator_name, "auto") != 0)
        return ADANET_OK;

    int strongest = 0;
    for (int i = 1; i < ensemble->count; i++)
        if (mixture_norm(ensemble->mixture, i) > mixture_norm(ensemble->mixture, strongest))
            strongest = i;
    double usual = USUAL_MODEL_BYTES - (double)problem->base_bytes, held = 0;
    if (leader->count > 0)
        TRY(size_of_ensemble(problem, leader, &held, err));
    if (fmax(held, (double)size_of_member(problem, ensemble->members[strongest])) <= usual)
        *bytes = usual;
    return ADANET_OK;
}
