/* adanet evaluate */
#include "cli/commands/model/model_job.h"
#include "cli/display/output.h"
#include "cli/display/scores.h"
#include "cli/flags.h"

static void print_result_of_table(const cJSON *evaluation)
{
    print_evaluation(evaluation, "");
}

static adanet_status run_evaluate(const struct arguments *arguments, adanet_error *err)
{
    SCOPED(model_job_close) struct model_job job;
    char *json = NULL;
    TRY(model_job_open(arguments, &job, err));
    TRY(adanet_model_evaluate(job.model, job.table, compact(job.options), &job.watcher.observer,
                              &json, err));
    watcher_wipe(&job.watcher);
    print_result(arguments, json, print_result_of_table);
    return ADANET_OK;
}

static const struct flag score_flags[] = {
    {FLAG("by", TEXT, "COLUMN", "by"), .help = "also score the rows of each of its values"},
    {FLAG("interval", NUMBER, "P", "interval"),
     .help = "also give the coverage and the mean width of such intervals, such as 0.9"},
    {0},
};

const struct command evaluate_command = {
    .name = "evaluate",
    .synopsis = "MODEL DATA... [FLAG]...",
    .summary = "score a model on a table that has the target",
    .description = "Scores the model beside the best constant prediction, in the target's own "
                   "units. Rows without a target are counted and left out. A label that "
                   "training never saw is a wrong decision.",
    .examples = EXAMPLES("adanet evaluate train-price.adanet test.csv",
                         "adanet evaluate model.safetensors test.csv --threshold 0.3 --json"),
    .groups = GROUPS({"Scores", score_flags, NULL}, {"Decisions", decision_flags, NULL},
                     {"The model", model_flags, NULL}, READING_GROUP("data"), GENERAL_GROUP),
    .fewest_operands = 2,
    .most_operands = SIZE_MAX,
    .run = run_evaluate,
};
