/* adanet predict */
#include "cli/commands/model/model_job.h"
#include "cli/flags.h"

static adanet_status run_predict(const struct arguments *arguments, adanet_error *err)
{
    return model_job_write(arguments, adanet_model_predict_file, err);
}

static const struct flag output_flags[] = {
    {FLAG("out", OUTPUT, "FILE", NULL), .letter = 'o',
     .help = "the file to write (default: standard output)"},
    {FLAG("keep", LIST, "COLUMNS", "keep"), .help = "columns to copy, such as an id"},
    {FLAG("interval", NUMBER, "P", "interval"),
     .help = "add bounds that hold this share of a numeric target's values, such as 0.9"},
    {FLAG("logits", ON, NULL, "logits"), .help = "give logits in place of probabilities"},
    {FLAG("top-k", WHOLE, "K", "top_k"), .help = "give only the K likeliest labels of each row"},
    {FLAG("out-of-fold", ON, NULL, "out_of_fold"),
     .help = "predict a run's training table with the folds that held each row out"},
    {0},
};

const struct command predict_command = {
    .name = "predict",
    .synopsis = "MODEL DATA... [FLAG]...",
    .summary = "predict the rows of a table",
    .description = "Writes CSV with a row for each row of the table, in order: the prediction, "
                   "then for classes the probability of each label. Columns are matched by name, "
                   "and only those that the model reads are needed.",
    .examples = EXAMPLES("adanet predict train-price.adanet new.csv --keep id -o prices.csv",
                         "zcat new.csv.gz | adanet predict model.safetensors - --top-k 3"),
    .groups = GROUPS({"Output", output_flags, NULL}, {"Decisions", decision_flags, NULL},
                     {"The model", model_flags, NULL}, READING_GROUP("data"), GENERAL_GROUP),
    .fewest_operands = 2,
    .most_operands = SIZE_MAX,
    .run = run_predict,
};
