/* A search, and its loop. The steps see only the parts that they are handed. */
#pragma once

#include "search/budget/budget.h"
#include "search/placement/placement.h"
#include "search/run/run.h"

struct search {
    struct problem problem;
    struct progress progress;
    struct budget budget;
    struct run run;
    struct placement *placement;
    adanet_observer cancel_observer; /* a worker's: stops its reading once the job is over */
};

/* Runs iterations until the budget stops them. */
adanet_status search_run(struct search *search, adanet_error *err);
