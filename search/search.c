/* The AdaNet loop. */
#include "search/search.h"

#include "search/budget/events.h"
#include "search/budget/reserve.h"
#include "search/placement/ranks/dispatch.h"
#include "search/run/checkpoint.h"
#include "search/run/publish.h"
#include "search/steps/admit.h"
#include "search/steps/candidates.h"
#include "search/steps/choose.h"
#include "search/steps/judge.h"
#include "search/steps/propose.h"
#include "search/steps/record.h"
#include "search/steps/train.h"

static adanet_status grow(struct search *search, struct iteration *iteration, adanet_error *err)
{
    struct budget *budget = &search->budget;
    struct run *run = &search->run;

    TRY(iteration_propose(iteration, budget, run, err));
    iteration_admit(iteration, budget);
    if (budget->stop.reason)
        return ADANET_OK;

    TRY(iteration_form_candidates(iteration, err));
    TRY(iteration_train(iteration, budget, search->placement, run, err));
    TRY(iteration_judge(iteration, budget_solving_deadline(budget), err));
    TRY(iteration_choose(iteration, err));
    iteration_release_tasks(iteration);

    TRY(iteration_record(iteration, run, &search->progress, err));
    if (!iteration->winner->is_incumbent)
        TRY(publish_leader(run, &search->problem, &search->progress.leader, err));

    checkpoint_remove(run);
    reserve_learn(budget, iteration);
    events_tell_iteration(budget, iteration);
    return ADANET_OK;
}

/* Saves the training, so that running again goes on from here, and leaves some model behind. */
static adanet_status suspend(struct search *search, struct iteration *iteration, adanet_error *err)
{
    TRY(placement_gather(search->placement, err));
    TRY(checkpoint_save(iteration, &search->run, err));
    /* An interruption is no reason to give up an earlier run's model for a last resort. */
    bool keeps_earlier_model = store_is_replacing(search->run.store) && !search->budget.stop.reason;
    if (!progress_has_leader(&search->progress) && !keeps_earlier_model)
        TRY(publish_last_resort(&search->run, iteration, &search->progress, err));
    return iteration->halt.cancelled ? fail_interrupted(err) : ADANET_OK;
}

adanet_status search_run(struct search *search, adanet_error *err)
{
    const struct problem *problem = &search->problem;
    budget_start_training(&search->budget);
    search->run.last_checkpoint = search->budget.training_started;
    while (!budget_is_spent(&search->budget)) {
        struct iteration iteration = iteration_new(problem, &search->progress);
        adanet_status status = grow(search, &iteration, err);
        if (status == ADANET_CANCELLED && (iteration.halt.cancelled || iteration.is_out_of_time))
            status = suspend(search, &iteration, err);
        iteration_free(&iteration);
        TRY(status);
        TRY(cache_trim(problem->cache, &search->progress.leader.ensemble, err));
    }
    return ADANET_OK;
}
