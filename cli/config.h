/* Putting a config together from a file, flags and --set. */
#pragma once

#include "cli/json.h"

/* Reads a JSON object from a file, or from standard input for "-". Delete it even on failure. */
adanet_status config_read(const char *path, cJSON **out, adanet_error *err);

/* Puts `value`, which it takes, at a path such as "ensemblers.0.adanet_lambda". */
adanet_status config_put(cJSON *config, const char *path, cJSON *value, adanet_error *err);

/* Applies "KEY.PATH=VALUE", where the value is JSON or bare text. */
adanet_status config_assign(cJSON *config, const char *assignment, adanet_error *err);
