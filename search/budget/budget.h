/* How much a search may do, and whether it has. */
#pragma once

#include "search/iteration.h"

void budget_start(struct search *search);

/* Stops the search, and says so, if any limit has been reached. */
bool budget_is_spent(struct search *search);

/* Likewise for the time limit alone, leaving time to close the iteration and the search. */
bool budget_is_out_of_time(struct search *search);

/* When the solver must stop, for its candidates to be scored and the search to conclude in time. */
double budget_solving_deadline(const struct search *search);

struct allowance budget_allowance(const struct search *search);

/* What max_flops leaves; infinite without it. */
double budget_flops_left(const struct search *search);

/* What max_model_bytes leaves for members; infinite without it. */
double budget_member_bytes(const struct search *search);

double budget_cache_bytes(const struct search *search);

/* How far along the search is by the limit that it will reach first, given how far along the
 * iteration under way is and the work that it has done. */
double budget_fraction(const struct search *search, double iteration_fraction,
                       double iteration_flops);
