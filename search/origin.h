/* The encoder that a run began with, where this release would fit another from the same table. */
#pragma once

#include "adanet/base/json.h"

/* A run's identity holds this. It rises with each release that fits encoders in another way. */
enum { FIRST_FITTING = 1, CURRENT_FITTING = 2 };

static inline int identity_fitting(const cJSON *identity)
{
    return json_number(identity, "fitting", 0) == CURRENT_FITTING ? CURRENT_FITTING : FIRST_FITTING;
}

/* Gives what struct dataset_request takes as `encoder`: NULL unless `run` holds a search of an
 * earlier fitting to go on with. A run that cannot be read is left for its store to refuse. */
adanet_status origin_read_encoder(const char *run, cJSON **out, adanet_error *err);
