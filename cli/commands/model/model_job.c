#include "cli/commands/model/model_job.h"

#include <errno.h>
#include <unistd.h>

#include "cli/display/terminal.h"
#include "cli/process.h"

adanet_status load_model(const char *path, adanet_model **out, adanet_error *err)
{
    if (!is_standard_stream(path))
        return adanet_model_load(path, out, err);

    const char *bytes = NULL;
    size_t size = 0;
    TRY(read_input(path, SIZE_MAX, &bytes, &size, err));
    return adanet_model_from_bytes(bytes, size, out, err);
}

adanet_status model_job_open(const struct arguments *arguments, struct model_job *job,
                             adanet_error *err)
{
    *job = (struct model_job){0};
    watcher_start(&job->watcher, arguments->quiet);
    TRY(arguments_options(arguments, &job->options, err));
    TRY(load_model(arguments->operands[0], &job->model, err));
    if (arguments->operand_count == 1)
        return ADANET_OK;
    return arguments_table(arguments, arguments->operands + 1, arguments->operand_count - 1,
                           "labels", &job->table, err);
}

void model_job_close(struct model_job *job)
{
    watcher_wipe(&job->watcher);
    adanet_table_free(job->table);
    adanet_model_free(job->model);
    cJSON_Delete(job->options);
}

adanet_status runs_open(const struct arguments *arguments, struct runs *runs, adanet_error *err)
{
    runs->items = must(calloc(arguments->operand_count, sizeof(adanet_results *)));
    for (; runs->count < arguments->operand_count; runs->count++)
        TRY(adanet_results_open(arguments->operands[runs->count], &runs->items[runs->count], err));
    return ADANET_OK;
}

void runs_close(struct runs *runs)
{
    for (size_t i = 0; i < runs->count; i++)
        adanet_results_close(runs->items[i]);
    free(runs->items);
}

/* ---- Writing rows ---- */

static adanet_status write_to(const struct model_job *job, row_writer *write_rows, const char *path,
                              adanet_error *err)
{
    return write_rows(job->model, job->table, compact(job->options), path, &job->watcher.observer,
                      err);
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
static adanet_status write_to_terminal(struct model_job *job, row_writer *write_rows,
                                       adanet_error *err)
{
    FILE *file = tmpfile();
    int terminal = file ? dup(STDOUT_FILENO) : -1;
    adanet_status status;
    if (terminal >= 0 && dup2(fileno(file), STDOUT_FILENO) >= 0) {
        status = write_to(job, write_rows, "-", err);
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

static adanet_status write_result(struct model_job *job, row_writer *write_rows, const char *path,
                                  adanet_error *err)
{
    if (!is_standard_stream(path))
        process_catch_signals(NULL); /* so that the unfinished file is removed */
    else if (isatty(STDOUT_FILENO))
        return write_to_terminal(job, write_rows, err);
    return forgive_closed_pipe(write_to(job, write_rows, path, err), path);
}

adanet_status model_job_write(const struct arguments *arguments, row_writer *write_rows,
                              adanet_error *err)
{
    const char *path = flag_value(arguments, "out") ? flag_value(arguments, "out") : "-";
    SCOPED(model_job_close) struct model_job job = {0};
    TRY(model_job_open(arguments, &job, err));
    if (arguments->json)
        json_add_text(job.options, "format", "json");
    return write_result(&job, write_rows, path, err);
}
