/* Backward selection: ever fewer parts stand for a whole ensemble, which is the sum of its members'
 * means over their folds. A member is then a factor times the mean of the folds that it keeps, and
 * the factors are fitted by least squares. Parts are numbered as in probe.h. */
#pragma once

#include "adanet/base/memory.h"

struct mimic;

/* `gram` has the products of each two parts, and `times` what one fold of each member takes.
 * Both must outlive the mimic. NULL means no memory. */
struct mimic *mimic_new(const double *gram, const double *times, int members, int folds,
                        struct arena *arena);

/* Drops the part that adds the least squared error for the time that it saves, of which no more
 * than `wanted` counts. Writes each part's share of what is left, and none is negative. False if no
 * part may go. */
bool mimic_drop(struct mimic *mimic, double wanted, double *shares);
