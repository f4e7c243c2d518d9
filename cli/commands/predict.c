/* adanet predict */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "cli/commands/model_job.h"
#include "cli/display/terminal.h"
#include "cli/flags.h"
#include "cli/process.h"

static adanet_status predict_to(const struct model_job *job, const char *path, adanet_error *err)
{
    return adanet_model_predict_file(job->model, job->table, compact(job->options), path,
                                     &job->watcher.observer, err);
}

static void show_lines(FILE *file)
{
    char *line = NULL;
    size_t room = 0;
    rewind(file);
    while (getline(&line, &room, file) > 0) {
        line[strcspn(line, "\n")] = '\0';
        put_text(stdout, PLAIN, line);
        putchar('\n');
    }
    free(line);
}

/* The library writes labels and kept cells as the data spells them, control codes and all. For a
 * terminal they go to a temporary file first, and are stripped on their way out of it. */
static adanet_status predict_to_terminal(struct model_job *job, adanet_error *err)
{
    FILE *file = tmpfile();
    int terminal = file ? dup(STDOUT_FILENO) : -1;
    adanet_status status;
    if (terminal >= 0 && dup2(fileno(file), STDOUT_FILENO) >= 0) {
        status = predict_to(job, "-", err);
        fflush(stdout);
        dup2(terminal, STDOUT_FILENO);
        watcher_wipe(&job->watcher);
        show_lines(file);
    } else {
        status = fail(err, ADANET_ERR_IO, "cannot make a temporary file: %s; use -o FILE",
                      strerror(errno));
    }
    if (terminal >= 0)
        close(terminal);
    if (file)
        fclose(file);
    return status;
}

static adanet_status predict(struct model_job *job, const char *path, adanet_error *err)
{
    if (!is_standard_stream(path))
        process_catch_signals(NULL); /* so that the unfinished file is removed */
    else if (isatty(STDOUT_FILENO))
        return predict_to_terminal(job, err);
    return forgive_closed_pipe(predict_to(job, path, err), path);
}

static adanet_status run_predict(const struct arguments *arguments, adanet_error *err)
{
    const char *path = flag_value(arguments, "out") ? flag_value(arguments, "out") : "-";
    SCOPED(model_job_close) struct model_job job = {0};
    TRY(model_job_open(arguments, &job, err));
    if (arguments->json)
        json_add_text(job.options, "format", "json");
    return predict(&job, path, err);
}

static const struct flag output_flags[] = {
    {FLAG("out", OUTPUT, "FILE", NULL), .letter = 'o',
     .help = "the file to write (default: standard output)"},
    {FLAG("keep", LIST, "COLUMNS", "keep"), .help = "columns to copy, such as an id"},
    {FLAG("logits", ON, NULL, "logits"), .help = "give logits in place of probabilities"},
    {FLAG("top-k", WHOLE, "K", "top_k"), .help = "give only the K likeliest labels of each row"},
    {FLAG("out-of-fold", ON, NULL, "out_of_fold"),
     .help = "predict a run's training table with the networks that held each row out"},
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
    .groups = GROUPS({"Output", output_flags, NULL}, {"The model", scoring_flags, NULL},
                     READING_GROUP("data"), GENERAL_GROUP),
    .fewest_operands = 2,
    .most_operands = SIZE_MAX,
    .run = run_predict,
};
