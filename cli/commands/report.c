/* adanet report */
#include "adanet/base/files.h"
#include "cli/arguments.h"
#include "cli/display/output.h"
#include "cli/flags.h"
#include "cli/process.h"

static adanet_status run_report(const struct arguments *arguments, adanet_error *err)
{
    const char *run = arguments->operands[0], *named = flag_value(arguments, "out");
    const char *path = named;
    if (!path)
        path = path_is_directory(run)
                   ? scratch_printf("%s%sreport.html", run, ends_with(run, "/") ? "" : "/")
                   : "report.html";

    OWNED(adanet_results_close) adanet_results *results = NULL;
    TRY(adanet_results_open(run, &results, err));
    if (is_standard_stream(path))
        return forgive_closed_pipe(adanet_results_report(results, named, err), path);
    process_catch_signals(NULL);
    TRY(adanet_results_report(results, named, err));
    print_written(arguments, path, NULL);
    return ADANET_OK;
}

static const struct flag report_flags[] = {
    {FLAG("out", OUTPUT, "FILE.html", NULL), .letter = 'o',
     .help = "the file to write (default: RUN/report.html)"},
    {0},
};

const struct command report_command = {
    .name = "report",
    .synopsis = "RUN [-o FILE.html]",
    .summary = "write a run as one HTML page",
    .description = "Writes one HTML file that works offline, with the search's progress, its "
                   "leaderboard, the ensemble, how well it fits and which columns matter. It needs "
                   "only the run, not the data.",
    .examples = EXAMPLES("adanet report train-price.adanet -o price.html"),
    .groups = GROUPS({"Output", report_flags, NULL}, GENERAL_GROUP),
    .fewest_operands = 1,
    .most_operands = 1,
    .run = run_report,
};
