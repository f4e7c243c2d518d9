/* What a generator is told of each subnetwork that it has proposed.  */
#pragma once

#include "search/iteration.h"

/* One entry of the view's "reports", once the iteration has its winner; and that entry's "folds".
 */
cJSON *report_trial(const struct iteration *iteration, const struct trial *trial);
cJSON *report_folds(const struct trial *trial);
