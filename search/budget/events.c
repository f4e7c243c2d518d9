#include "search/budget/events.h"

#include <math.h>
#include <stdlib.h>

#include "adanet/base/clock.h"

#define EVENT_INTERVAL 0.1

/* Adds the times. Progress that memory ran out on is simply not told. */
static void send_event(struct budget *budget, double fraction, cJSON *event)
{
    double now = budget->last_event = clock_seconds(), elapsed = now - budget->started;
    if (isnan(budget->first_fraction))
        budget->first_fraction = budget->earlier_flops > 0 ? fraction : 0;

    double gained = fraction - budget->first_fraction;
    double left =
        gained > 0 ? (now - budget->training_started) * (1 - fraction) / gained : INFINITY;
    left = fmin(left, fmax(budget->deadline - now, 0));
    json_add_number(event, "fraction",
                    fmax(fraction, elapsed / (budget->deadline - budget->started)));
    json_add_number(event, "seconds", elapsed);
    json_add_number(event, "seconds_left", left);
    OWNED(free) char *text = NULL;
    if (json_finish(event, &text, NULL) == ADANET_OK)
        observer_progress(budget->problem->observer, text);
}

static cJSON *new_event(const struct budget *budget, const char *kind, int number, int subnetworks)
{
    cJSON *event = cJSON_CreateObject();
    json_add_text(event, "event", kind);
    json_add_number(event, "iteration", number);
    json_add_number(event, "subnetworks", subnetworks);
    json_add_text(event, "metric", budget->problem->shown_metric->name);
    json_add_number(event, "metric_value", budget->progress->leader.metric);
    return event;
}

static double iteration_fraction(const struct iteration *iteration)
{
    double planned = 0, left = 0;
    for (int i = 0; i < iteration->trial_count; i++) {
        const struct trial *trial = &iteration->trials[i];
        for (int fold = 0; fold < trial->task_count; fold++) {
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

void events_tell_training(struct budget *budget, const struct iteration *iteration)
{
    if (!observer_wants_progress(budget->problem->observer) ||
        clock_seconds() < budget->last_event + EVENT_INTERVAL)
        return;
    cJSON *event = new_event(budget, "training", iteration->number, iteration->trial_count);
    double fraction =
        budget_fraction(budget, iteration_fraction(iteration), iteration_work(iteration).flops);
    send_event(budget, fraction, event);
}

void events_tell_iteration(struct budget *budget, const struct iteration *iteration)
{
    if (!observer_wants_progress(budget->problem->observer))
        return;
    const struct leader *leader = &budget->progress->leader;
    cJSON *event = new_event(budget, "iteration", iteration->number, iteration->trial_count);
    json_add_text(event, "winner", leader->name);
    json_add_text(event, "label", iteration->winner->label);
    json_add_bool(event, "improved", !iteration->winner->is_incumbent);
    json_add_number(event, "members", leader->ensemble.count);
    json_add_number(event, "adanet_loss", leader->loss + leader->penalty);
    send_event(budget, budget_fraction(budget, 0, 0), event);
}
