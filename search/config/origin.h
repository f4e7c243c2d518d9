/* What a run began with, where this release would begin otherwise from the same command. */
#pragma once

#include "adanet/base/json.h"

/* A run's identity holds this. It rises with each release that fits encoders in another way. */
enum { FIRST_FITTING = 1, CURRENT_FITTING = 2 };

static inline int identity_fitting(const cJSON *identity)
{
    return json_number(identity, "fitting", 0) == CURRENT_FITTING ? CURRENT_FITTING : FIRST_FITTING;
}

/* If `run` holds a search of an earlier fitting to go on with, gives what struct dataset_request
 * takes as `encoder`, and adds to `config` those of its settings whose defaults have changed. Else
 * gives NULL. A run that cannot be read is left for its store to refuse. */
adanet_status origin_read(const char *run, cJSON *config, cJSON **encoder, adanet_error *err);
