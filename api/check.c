/* A generator's dry run: the real loop's first steps, with made-up scores in place of training. */

#include "adanet/base/json/parse.h"
#include "adanet/base/random.h"
#include "adanet/base/system/locale.h"
#include "api/arguments.h"
#include "search/prepare.h"
#include "search/run/state.h"
#include "search/steps/admit.h"
#include "search/steps/candidates.h"
#include "search/steps/choose.h"
#include "search/steps/propose.h"

enum { DRY_ITERATIONS = 3, MADE_UP_ROWS = 1000 };

static adanet_status make_up_table(adanet_table **out, adanet_error *err)
{
    static const char *const colours[] = {"red", "green", "blue"};
    double size[MADE_UP_ROWS], count[MADE_UP_ROWS];
    const char *colour[MADE_UP_ROWS], *label[MADE_UP_ROWS];
    for (size_t i = 0; i < MADE_UP_ROWS; i++) {
        size[i] = random_normal(1, i);
        count[i] = random_below(2, i, 40);
        colour[i] = colours[random_below(3, i, COUNT_OF(colours))];
        label[i] = size[i] + random_normal(4, i) > 0 ? "yes" : "no";
    }
    TRY(adanet_table_new(MADE_UP_ROWS, out, err));
    TRY(adanet_table_add_numbers(*out, "size", size, err));
    TRY(adanet_table_add_numbers(*out, "count", count, err));
    TRY(adanet_table_add_texts(*out, "colour", colour, err));
    return adanet_table_add_texts(*out, "label", label, err);
}

static void describe(struct iteration *iteration, cJSON *object)
{
    json_add_number(object, "iteration", iteration->number);
    cJSON *proposals = json_add_list(object, "proposals");
    for (int i = 0; i < iteration->trial_count; i++) {
        const struct trial *trial = &iteration->trials[i];
        const struct spec *spec = member_spec(trial->member);
        cJSON *item = json_add_object(proposals, NULL);
        json_add_text(item, "name", spec->name);
        json_add_text(item, "architecture", spec_summarize(spec, &iteration->arena));
        json_add_number(item, "parameters", (double)member_parameter_count(trial->member));
        json_add_number(item, "complexity", spec->complexity);
        cJSON *prune = json_add_list(item, "prune");
        for (int j = 0; j < trial->prune.count; j++)
            json_add_text(prune, NULL, trial->prune.items[j]);
        json_add(item, "spec", spec_to_json(spec));
    }
    json_add_text(object, "finished", iteration->proposals.finish_reason);
}

static struct score made_up_score(const struct iteration *iteration, int position)
{
    double constant = json_number(iteration->problem->table_view, "constant_loss", 1);
    double luck = random_uniform(iteration_key(iteration, "dry run"), (uint64_t)position);
    double loss = constant * (0.5 + 0.2 * luck) / (1 + 0.1 * iteration->number);
    return (struct score){.loss = loss, .metric = loss};
}

/* Gives a trial all that training would, so that its report lacks nothing and the budget falls. */
static adanet_status make_up_training(struct iteration *iteration, int position, adanet_error *err)
{
    const struct problem *problem = iteration->problem;
    struct trial *trial = &iteration->trials[position];
    struct score constant;
    TRY(score_constant(problem, problem->judging, &constant, err));
    trial->score = made_up_score(iteration, position);
    trial->score.metrics = constant.metrics;
    json_add_number(trial->score.metrics, problem->shown_metric->name, trial->score.metric);
    trial->tasks = ARENA_NEW(&iteration->arena, struct task, (size_t)problem->folds.count);
    if (!trial->tasks || !json_is_whole(trial->score.metrics))
        return fail_memory(err);
    trial->task_count = problem->folds.count;
    for (int fold = 0; fold < trial->task_count; fold++) {
        struct task *task = &trial->tasks[fold];
        task->setup = member_task_setup(trial->member, fold, NULL);
        task->progress.step = task->setup.step_count;
        task->progress.best_step = task->progress.step;
        task->progress.best_loss = trial->score.loss;
    }
    return ADANET_OK;
}

static adanet_status pretend_to_train(struct iteration *iteration, struct progress *progress,
                                      adanet_error *err)
{
    const struct problem *problem = iteration->problem;
    for (int i = 0; i < iteration->trial_count; i++) {
        struct trial *trial = &iteration->trials[i];
        trial_check_memory(iteration, trial);
        if (!trial_is_live(trial))
            return fail(err, generator_fault(problem->generator), "%s, candidate '%s': %s",
                        problem_proposer(problem), member_spec(trial->member)->name,
                        trial->verdict.reason);
        TRY(make_up_training(iteration, i, err));
    }
    TRY(iteration_form_candidates(iteration, err));
    for (int i = 0; i < iteration->candidate_count; i++)
        iteration->candidates[i].score = made_up_score(iteration, i);
    TRY(iteration_choose(iteration, err));

    OWNED(cJSON_Delete) cJSON *state = NULL;
    TRY(state_after(iteration, &state, err));
    return state_adopt(progress, iteration, state, err);
}

static bool has_work_left(const struct search *search)
{
    return !search->budget.stop.reason && !search->progress.generator_finished &&
           budget_allowance(&search->budget).flops_left > 0;
}

static adanet_status run_dry(struct search *search, cJSON *result, adanet_error *err)
{
    struct problem *problem = &search->problem;
    problem->config.force_grow = true;
    json_add_text(result, "generator", problem->generator->entry.name);
    cJSON *iterations = json_add_list(result, "iterations");
    for (int number = 0; number < DRY_ITERATIONS && has_work_left(search); number++) {
        if (observer_stops(problem->observer))
            return fail(err, ADANET_CANCELLED, "the check was interrupted");
        struct iteration iteration = iteration_new(problem, &search->progress);
        adanet_status status = iteration_propose(&iteration, &search->budget, &search->run, err);
        if (status == ADANET_OK)
            describe(&iteration, json_add_object(iterations, NULL));
        if (status == ADANET_OK && iteration.trial_count > 0)
            status = pretend_to_train(&iteration, &search->progress, err);
        iteration_free(&iteration);
        TRY(status);
    }
    return ADANET_OK;
}

static adanet_status complete_config(const char *config, const char *generator, bool made_up,
                                     const adanet_observer *observer, char **out, adanet_error *err)
{
    cJSON *json;
    TRY(json_parse_options(config, "the config", &json, err));
    cJSON *options = json_get(json, "generator");
    json_add_text(cJSON_IsObject(options) ? options : json_add_object(json, "generator"), "name",
                  generator);
    if (made_up && json_get(json, "data"))
        observer_tell(observer, ADANET_WARNING,
                      "no table was given, so the settings for reading one are not used");
    if (made_up)
        json_add_text(json_add_object(json, "data"), "target", "label");
    return json_finish(json, out, err);
}

static adanet_status check(const adanet_search_options *options, char **json, adanet_error *err)
{
    SCOPED(search_close) struct search search = {0};
    OWNED(cJSON_Delete) cJSON *result = cJSON_CreateObject();
    TRY(search_prepare(&search, options, NULL, err));
    TRY(run_dry(&search, result, err));
    return json_print(result, json, err);
}

adanet_status adanet_generator_check(const char *generator, const char *config,
                                     const adanet_table *data, const adanet_observer *observer,
                                     char **json, adanet_error *err)
{
    USE_C_LOCALE;
    TRY(check_call(__func__, generator, json, err));
    OWNED(adanet_table_free) adanet_table *made_up = NULL;
    OWNED(free) char *whole_config = NULL;
    TRY(complete_config(config, generator, !data, observer, &whole_config, err));
    if (!data)
        TRY(make_up_table(&made_up, err));
    adanet_search_options options = {
        .config = whole_config, .data = data ? data : made_up, .observer = observer};
    return check(&options, json, err);
}
