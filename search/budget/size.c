#include "search/budget/size.h"

#include <math.h>
#include <string.h>

#include "ensemble/model/file/encode.h"

#define USUAL_MEMBER_BYTES 48e6 /* which leaves a model of a table under 50 MB */

double size_room(const struct problem *problem)
{
    double limit = problem->config.run.max_model_bytes;
    return limit > 0 ? limit - (double)problem->base_bytes : INFINITY;
}

double size_wanted(const struct problem *problem)
{
    const struct config *config = &problem->config;
    bool is_usual = config->run.max_model_bytes == 0 && config->preset != PRESET_BEST &&
                    strcmp(config->generator_name, "auto") == 0;
    return is_usual ? USUAL_MEMBER_BYTES : size_room(problem);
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
