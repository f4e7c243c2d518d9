/* The AdaNet loop. */
#include "search/search.h"

#include <stdarg.h>
#include <stdio.h>

#include "adanet/base/clock.h"
#include "adanet/base/random.h"
#include "search/budget/budget.h"
#include "search/budget/events.h"
#include "search/budget/forecast.h"
#include "search/run/checkpoint.h"
#include "search/run/publish.h"

/* An interruption leaves the trained networks saved, to be judged afresh. */
static adanet_status decide(struct search *search, struct iteration *iteration, adanet_error *err)
{
    adanet_status status = iteration_judge(search, iteration, err);
    if (status == ADANET_OK)
        status = iteration_choose(search, iteration, err);
    if (iteration->halt.cancelled) {
        TRY(iteration_suspend(search, iteration, err));
        return fail_interrupted(err);
    }
    iteration_release_tasks(search, iteration);
    return status;
}

static adanet_status grow(struct search *search, struct iteration *iteration, adanet_error *err)
{
    TRY(iteration_propose(search, iteration, err));
    TRY(iteration_admit(search, iteration, err));
    if (search->stop.reason)
        return ADANET_OK;

    TRY(iteration_form_candidates(search, iteration, err));
    TRY(iteration_train(search, iteration, err));
    if (search->stop.reason && iteration_live_trials(iteration) == 0)
        return ADANET_OK;

    TRY(decide(search, iteration, err));
    TRY(iteration_record(search, iteration, err));
    if (!iteration->winner->is_incumbent)
        TRY(publish_leader(search, err));

    checkpoint_remove(search);
    closing_learn(search, iteration);
    progress_tell_iteration(search, iteration);
    return ADANET_OK;
}

adanet_status search_run(struct search *search, adanet_error *err)
{
    TRY(closing_time_scoring(search, err));
    budget_start(search);
    while (!budget_is_spent(search)) {
        struct iteration iteration = {.started = clock_seconds()};
        adanet_status status = grow(search, &iteration, err);
        iteration_free(search, &iteration);
        TRY(status);
        TRY(cache_trim(search->cache, &search->leader.ensemble, budget_cache_bytes(search), err));
    }
    return ADANET_OK;
}

void search_stop(struct search *search, const char *reason, const char *format, ...)
{
    if (search->stop.reason)
        return;
    search->stop.reason = reason;
    va_list args;
    va_start(args, format);
    (void)vsnprintf(search->stop.message, sizeof search->stop.message, format, args);
    va_end(args);
}

uint64_t search_key(const struct search *search, const char *purpose)
{
    uint64_t key = random_key((uint64_t)search->config.seed, purpose);
    return random_bits(key, (uint64_t)search->totals.iterations);
}
