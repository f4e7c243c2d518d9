/* The adanet command: finds the command that was asked for, and turns its outcome into an exit
 * status. */
#include <time.h>

#include "cli/arguments.h"
#include "cli/commands/advice.h"
#include "cli/commands/help.h"
#include "cli/commands/table.h"
#include "cli/display/terminal.h"
#include "cli/process.h"

enum { EXIT_DONE = 0, EXIT_FAILED = 1, EXIT_USAGE = 2, EXIT_SIGNAL_BASE = 128 };

static bool asks_for_help(const char *word)
{
    return same_text(word, "--help") || same_text(word, "-h");
}

static adanet_status run(int count, char **words, adanet_error *err)
{
    if (count < 1)
        return misuse(err, "no command given; see adanet --help\n" HOW_TO_START);
    if (asks_for_help(words[0])) {
        print_help(NULL);
        return ADANET_OK;
    }
    if (same_text(words[0], "plugin") && asks_for_help(words[1])) {
        print_plugin_help();
        return ADANET_OK;
    }
    if (same_text(words[0], "--version")) {
        printf("adanet %s\n", adanet_version());
        return ADANET_OK;
    }

    const struct command *command = NULL;
    SCOPED(arguments_free) struct arguments arguments = {0};
    size_t used = 0;
    TRY(find_command((const char *const *)words, (size_t)count, &command, &used, err));
    TRY(arguments_parse(command, count - (int)used + 1, words + used - 1, &arguments, err));
    if (!arguments.help)
        return command->run(&arguments, err);
    print_help(command);
    return ADANET_OK;
}

/* Under a launcher, the first rank to fail gets the others ended. So rank 1 holds back for
 * rank 0, and the rest for both, and an error that all of them meet is told once. */
static void tell_failure(adanet_status status, const char *message)
{
    int rank = adanet_rank();
    if (rank > 0) {
        nanosleep(&(struct timespec){.tv_sec = rank == 1 ? 4 : 8}, NULL);
        if (status == ADANET_CANCELLED || process_stop_signal())
            return;
        message = scratch_printf("on rank %d: %s", rank, message);
    }
    if (status == ADANET_CANCELLED)
        put_message(YELLOW, "adanet: stopped", message);
    else
        put_message(RED, "adanet: error", message);
}

int main(int argc, char **argv)
{
    adanet_error err = {{0}};
    process_start();

    adanet_status status = run(argc - 1, argv + 1, &err);
    if (status == ADANET_OK)
        status = forgive_closed_pipe(flush_output(&err), "-");
    if (status != ADANET_OK)
        tell_failure(status, in_command_terms(err.message));
    scratch_release(0);

    if (process_stop_signal() && (status == ADANET_OK || status == ADANET_CANCELLED))
        return EXIT_SIGNAL_BASE + process_stop_signal();
    if (status == ADANET_OK)
        return EXIT_DONE;
    return status == ADANET_ERR_USAGE ? EXIT_USAGE : EXIT_FAILED;
}
