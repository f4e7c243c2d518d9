/* The settings that depend on the table, and the combinations that cannot work on it. */
#pragma once

#include "adanet/data/series/windows/backtest.h"
#include "search/config/config.h"

/* The first is called before the rows are split, and the second after. */
adanet_status config_choose_split(struct config *config, const struct dataset *dataset,
                                  adanet_error *err);
adanet_status config_fit_table(struct config *config, const struct dataset *dataset,
                               const struct folds *folds, const struct objective *objective,
                               adanet_error *err);

/* How series are cut into rows, which must be settled before there are any. */
struct backtest_request config_backtest(const struct config *config);
