#include "search/budget/events.h"

#include <math.h>
#include <stdlib.h>

#include "adanet/base/clock.h"
#include "search/budget/budget.h"

#define PROGRESS_INTERVAL 0.1

static void add_timing(struct search *search, double fraction, cJSON *event)
{
    struct timing *timing = &search->timing;
    double now = timing->last_progress = clock_seconds(), elapsed = now - timing->started;
    if (isnan(timing->first_fraction))
        timing->first_fraction = timing->earlier_flops > 0 ? fraction : 0;

    double gained = fraction - timing->first_fraction;
    double left =
        gained > 0 ? (now - timing->training_started) * (1 - fraction) / gained : INFINITY;
    left = fmin(left, fmax(timing->deadline - now, 0));
    json_add_number(event, "fraction",
                    fmax(fraction, elapsed / (timing->deadline - timing->started)));
    json_add_number(event, "seconds", elapsed);
    json_add_number(event, "seconds_left", left);
}

static cJSON *new_event(const struct search *search, const char *kind, int number, int subnetworks)
{
    cJSON *event = cJSON_CreateObject();
    json_add_text(event, "event", kind);
    json_add_number(event, "iteration", number);
    json_add_number(event, "subnetworks", subnetworks);
    json_add_text(event, "metric", search->shown_metric->name);
    json_add_number(event, "metric_value", search->leader.metric);
    return event;
}

/* Progress that memory ran out on is simply not told. */
static void tell(const struct search *search, cJSON *event)
{
    char *text;
    if (json_finish(event, &text, NULL) == ADANET_OK)
        observer_progress(search->observer, text);
    free(text);
}

static double iteration_fraction(const struct search *search, const struct iteration *iteration)
{
    double planned = 0, left = 0;
    for (int i = 0; i < iteration->trial_count; i++) {
        const struct trial *trial = &iteration->trials[i];
        for (int fold = 0; trial->tasks && fold < search->folds.count; fold++) {
            const struct task *task = &trial->tasks[fold];
            double cost = task->setup.plan->train_flops *
                          plan_step_rows(task->setup.plan, task->setup.training.count);
            planned += cost * (double)task->setup.step_count;
            if (trial_is_live(trial) && task->progress.state == TASK_RUNNING)
                left += cost * (double)(task->setup.step_count - task->progress.step);
        }
    }
    return planned > 0 ? 1 - left / planned : 1;
}

void progress_tell_training(struct search *search, const struct iteration *iteration)
{
    if (!observer_wants_progress(search->observer) ||
        clock_seconds() < search->timing.last_progress + PROGRESS_INTERVAL)
        return;
    cJSON *event = new_event(search, "training", search->totals.iterations, iteration->trial_count);
    double fraction = budget_fraction(search, iteration_fraction(search, iteration),
                                      iteration_flops(search, iteration));
    add_timing(search, fraction, event);
    tell(search, event);
}

void progress_tell_iteration(struct search *search, const struct iteration *iteration)
{
    if (!observer_wants_progress(search->observer))
        return;
    const struct leader *leader = &search->leader;
    cJSON *event =
        new_event(search, "iteration", search->totals.iterations - 1, iteration->trial_count);
    json_add_text(event, "winner", leader->name);
    json_add_bool(event, "improved", !iteration->winner->is_incumbent);
    json_add_number(event, "members", leader->ensemble.count);
    json_add_number(event, "adanet_loss", leader->loss + leader->penalty);
    add_timing(search, budget_fraction(search, 0, 0), event);
    tell(search, event);
}
