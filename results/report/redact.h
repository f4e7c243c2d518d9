/* What a report, which gets passed around, leaves out of a run's description. */
#pragma once

#include "adanet/base/json.h"

/* Removes or blurs whatever is one row's own, and the folders of paths. */
void redact_description(cJSON *run);
