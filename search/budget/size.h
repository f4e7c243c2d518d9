/* The bytes of the model file, which max_model_bytes limits. */
#pragma once

#include "search/problem.h"

/* What the limit leaves for members; infinite without one. */
double size_room(const struct problem *problem);

/* The room that this ensemble sheds weak members for. Without a limit, `auto` has one of its own,
 * which refuses nothing, and lapses if the strongest member or the leader is beyond it. */
adanet_status size_wanted(const struct problem *problem, const struct ensemble *ensemble,
                          const struct ensemble *leader, double *bytes, adanet_error *err);

/* At least what a member adds to the file; and likewise an ensemble, with all that it reads. */
size_t size_of_member(const struct problem *problem, const struct member *member);
adanet_status size_of_ensemble(const struct problem *problem, const struct ensemble *ensemble,
                               double *bytes, adanet_error *err);
