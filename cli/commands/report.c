/* adanet report */
#include "adanet/base/files.h"
#include "cli/commands/model/model_job.h"
#include "cli/display/output.h"
#include "cli/flags.h"
#include "cli/process.h"

static adanet_status run_report(const struct arguments *arguments, adanet_error *err)
{
    const char *run = arguments->operands[0], *named = flag_value(arguments, "out");
    const char *path = named;
    if (!path)
        path = arguments->operand_count == 1 && path_is_directory(run)
                   ? scratch_printf("%s%sreport.html", run, ends_with(run, "/") ? "" : "/")
                   : "report.html";

    SCOPED(runs_close) struct runs runs = {0};
    TRY(runs_open(arguments, &runs, err));
    if (is_standard_stream(path))
        return forgive_closed_pipe(adanet_results_report_runs(runs.items, runs.count, named, err),
                                   path);
    process_catch_signals(NULL);
    TRY(adanet_results_report_runs(runs.items, runs.count, named, err));
    print_written(arguments, path, NULL);
    return ADANET_OK;
}

static const struct flag report_flags[] = {
    {FLAG("out", OUTPUT, "FILE.html", NULL), .letter = 'o',
     .help = "the file to write (default: RUN/report.html, or for several runs report.html)"},
    {0},
};

const struct command report_command = {
    .name = "report",
    .synopsis = "RUN... [-o FILE.html]",
    .summary = "write runs as one HTML page",
    .description = "Writes one HTML file that works offline: how good the model is, what drives it "
                   "and what acting on it gains, and then the search in detail. Several runs are "
                   "compared. It needs only the runs, not the data.",
    .examples = EXAMPLES("adanet report train-price.adanet -o price.html"),
    .groups = GROUPS({"Output", report_flags, NULL}, GENERAL_GROUP),
    .fewest_operands = 1,
    .most_operands = SIZE_MAX,
    .run = run_report,
};
