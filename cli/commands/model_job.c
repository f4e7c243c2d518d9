#include "cli/commands/model_job.h"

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
    return adanet_table_from_files(arguments->operands + 1, arguments->operand_count - 1,
                                   &job->table, err);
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
