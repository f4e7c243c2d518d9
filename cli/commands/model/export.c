/* adanet export */
#include "cli/commands/model/model_job.h"
#include "cli/commands/table.h"
#include "cli/display/output.h"
#include "cli/display/terminal.h"
#include "cli/flags.h"
#include "cli/process.h"

enum { MARGIN = 10 };

static void print_export(const cJSON *result)
{
    const cJSON *duty, *input;
    const char *inputs = "";
    cJSON_ArrayForEach (input, item_at(result, "inputs")) {
        const char *unit = text_at(input, "unit");
        inputs =
            list_with(inputs, scratch_printf("%s (%s%s%s)", text_at(input, "name"),
                                             text_at(input, "type"), *unit ? " in " : "", unit));
    }
    put_field("Wrote", MARGIN, words_of(item_at(result, "files")));
    put_field("Inputs", MARGIN, inputs);
    put_field("Outputs", MARGIN, words_of(item_at(result, "outputs")));
    put_field("Checksum", MARGIN, text_at(result, "checksum"));
    const cJSON *verified = item_at(result, "verified");
    if (verified)
        put_field("Verified", MARGIN,
                  scratch_printf("on %s, where it is within %.1e of predict",
                                 format_plural(number_at(verified, "rows"), "row"),
                                 number_at(verified, "largest_difference")));

    if (cJSON_GetArraySize(item_at(result, "left_to_caller")) > 0)
        put_heading("Left to the caller");
    cJSON_ArrayForEach (duty, item_at(result, "left_to_caller"))
        put_field("  -", 4, words_of(duty));
}

static adanet_status export_model(const struct arguments *arguments, const char *format,
                                  const char *path, adanet_error *err)
{
    OWNED(adanet_model_free) adanet_model *model = NULL;
    OWNED(cJSON_Delete) cJSON *options = NULL;
    OWNED(adanet_table_free) adanet_table *table = NULL;
    const char *data = flag_value(arguments, "verify");
    char *json = NULL;
    if (data)
        TRY(adanet_table_from_files(&data, 1, &table, err));
    TRY(arguments_options(arguments, &options, err));
    TRY(load_model(arguments->operands[0], &model, err));
    process_catch_signals(NULL);
    struct watcher watcher;
    const adanet_observer *observer = watcher_start(&watcher, arguments->quiet);
    adanet_status status =
        table ? adanet_model_export_verified(model, format, compact(options), path, table, observer,
                                             &json, err)
              : adanet_model_export(model, format, compact(options), path, &json, err);
    watcher_wipe(&watcher);
    if (status == ADANET_OK && !is_standard_stream(path) && (arguments->json || !arguments->quiet))
        print_result(arguments, json, print_export);
    else
        adanet_free(json);
    return forgive_closed_pipe(status, path);
}

static adanet_status export_events(const struct arguments *arguments, const char *directory,
                                   adanet_error *err)
{
    OWNED(adanet_results_close) adanet_results *results = NULL;
    TRY(adanet_results_open(arguments->operands[0], &results, err));
    process_catch_signals(NULL);
    TRY(adanet_results_tensorboard(results, directory, err));
    print_written(arguments, directory,
                  scratch_printf("tensorboard --logdir %s", shell_word(directory)));
    return ADANET_OK;
}

static const struct flag content_flags[] = {
    {FLAG("threshold", NUMBER, "P", "threshold"),
     .help = "the probability that the positive label must exceed (default: the model's)"},
    {FLAG("verify", INPUT, "DATA", NULL),
     .help = "run the export on this table first, and write it only if it agrees with predict"},
    {0},
};

static adanet_status run_export(const struct arguments *arguments, adanet_error *err)
{
    const char *format = flag_value(arguments, "format"), *path = flag_value(arguments, "out");
    if (!format || !path)
        return misuse(err, "export needs %s\nusage: adanet export %s", format ? "-o" : "--format",
                      export_command.synopsis);
    if (flag_value(arguments, "prefix") && !same_text(format, "c"))
        return misuse(err, "--prefix is only for --format c");
    for (const struct flag *flag = content_flags; flag->name; flag++)
        if (flag_value(arguments, flag->name) && same_text(format, "tensorboard"))
            return misuse(err, "--%s is only for --format onnx or c", flag->name);
    if (is_standard_stream(path) && !same_text(format, "onnx"))
        return misuse(err, "--format %s writes several files, so -o cannot be standard output (-)",
                      format);
    if (is_standard_stream(path) && is_terminal(stdout))
        return misuse(err, "ONNX is binary, and standard output is a terminal; use -o FILE.onnx");

    return same_text(format, "tensorboard") ? export_events(arguments, path, err)
                                            : export_model(arguments, format, path, err);
}

static const struct flag export_flags[] = {
    {FLAG("format", TEXT, "FORMAT", NULL), .choices = "onnx|c|tensorboard", .help = "one of"},
    {FLAG("out", OUTPUT, "PATH", NULL), .letter = 'o',
     .help = "the ONNX file, the C source file, or a directory"},
    {FLAG("prefix", TEXT, "NAME", "prefix"),
     .help = "what the C names start with (default: model)"},
    {0},
};

const struct command export_command = {
    .name = "export",
    .synopsis = "MODEL --format onnx|c|tensorboard -o PATH",
    .summary = "write a model as ONNX or C, or a run for TensorBoard",
    .description = "Writes the whole ensemble with its encoders as an ONNX file, or as a C99 "
                   "source file and header that need only libm, and says what they leave to their "
                   "caller. For TensorBoard, MODEL must be a run.",
    .examples = EXAMPLES("adanet export train-price.adanet --format onnx -o price.onnx",
                         "adanet export train-price.adanet --format c --prefix price -o price.c",
                         "adanet export train-price.adanet --format tensorboard -o logs"),
    .groups =
        GROUPS({"Output", export_flags, NULL}, {"The model", content_flags, NULL}, GENERAL_GROUP),
    .fewest_operands = 1,
    .most_operands = 1,
    .run = run_export,
};
