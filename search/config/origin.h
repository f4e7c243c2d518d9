/* What a run began with, where this release or another time limit would begin otherwise. */
#pragma once

#include "adanet/base/json.h"

/* A run's identity holds this. It rises with each release that fits encoders in another way. */
enum { FIRST_FITTING = 1, CURRENT_FITTING = 2 };

static inline int identity_fitting(const cJSON *identity)
{
    return json_number(identity, "fitting", 0) == CURRENT_FITTING ? CURRENT_FITTING : FIRST_FITTING;
}

/* If `run` holds a search to go on with, adds to `config` those of its settings whose defaults may
 * have changed. If that is of an earlier fitting, gives what struct dataset_request takes as
 * `encoder`, and else NULL. A run that cannot be read is left for its store to refuse. */
adanet_status origin_read(const char *run, cJSON *config, cJSON **encoder, adanet_error *err);
