#include "cli/crash.h"

#include <ctype.h>
#include <limits.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "cli/support.h"

static const struct {
    int number;
    const char *words;
} fatal_signals[] = {
    {SIGSEGV, "crashed (SIGSEGV)"}, {SIGBUS, "crashed (SIGBUS)"},   {SIGFPE, "crashed (SIGFPE)"},
    {SIGILL, "crashed (SIGILL)"},   {SIGTRAP, "crashed (SIGTRAP)"}, {SIGABRT, "aborted (SIGABRT)"},
};

/* The message is made beforehand, since a handler may do little but write. */
static char opening[PATH_MAX], closing[256];
static pid_t watched; /* or 0. A child that the plugin forks is its own affair. */

/* A plugin that recurses without end leaves no room on the usual stack. */
static char spare_stack[1 << 16];

static void blame(const char *words)
{
    const char *const parts[] = {opening, words, closing};
    for (size_t i = 0; i < COUNT_OF(parts); i++) {
        if (write(STDERR_FILENO, parts[i], strlen(parts[i])) < 0)
            return;
    }
}

/* Raised again, the signal still leaves a core for a debugger. */
static void on_fatal_signal(int number)
{
    for (size_t i = 0; i < COUNT_OF(fatal_signals); i++) {
        if (fatal_signals[i].number == number && watched == getpid())
            blame(fatal_signals[i].words);
    }
    raise(number);
}

/* exit(0) would otherwise pass for a finished search. */
static void on_exit_call(void)
{
    if (watched != getpid())
        return;
    fflush(NULL);
    blame("called exit()");
    _exit(EXIT_FAILURE);
}

void crash_watch(const char *plugin, int iteration, const char *advice)
{
    static bool hooks_exit;
    hooks_exit = hooks_exit || atexit(on_exit_call) == 0;
    snprintf(opening, sizeof opening, "adanet: error: plugin %s ", plugin);
    for (char *at = opening; *at; at++)
        *at = iscntrl((unsigned char)*at) ? '?' : *at;
    snprintf(closing, sizeof closing, " in iteration %d\n  %s\n", iteration, advice);

    const struct sigaction action = {.sa_handler = on_fatal_signal,
                                     .sa_flags = SA_ONSTACK | SA_RESETHAND};
    sigaltstack(&(stack_t){.ss_sp = spare_stack, .ss_size = sizeof spare_stack}, NULL);
    for (size_t i = 0; i < COUNT_OF(fatal_signals); i++)
        sigaction(fatal_signals[i].number, &action, NULL);
    watched = getpid();
}

void crash_unwatch(void)
{
    watched = 0;
}
