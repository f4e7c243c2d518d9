/* Rows too alike to be chance. A network that has trained on one of them knows the others, so its
 * score on those says nothing of new rows. In a table with few possible rows, repeats are chance,
 * and new rows are repeats too. */
#pragma once

#include "adanet/data/dataset.h"

/* Puts each row's copies in its group, unless they are too few to move a score. */
adanet_status copies_group(struct dataset *dataset, const adanet_observer *observer,
                           adanet_error *err);

enum { MOST_TEST_ROWS_CHECKED = 1 << 16 };

/* Refuses `rows`, given to `option` as the table `name`, if they are mostly the training rows. */
adanet_status copies_check_held_out(const struct dataset *dataset, const struct rows *rows,
                                    const char *option, const char *name,
                                    const adanet_observer *observer, adanet_error *err);
