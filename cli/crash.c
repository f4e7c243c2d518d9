#include "cli/crash.h"

#include <ctype.h>
#include <limits.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "cli/support.h"

static struct fatal_signal {
    int number;
    const char *words;
    struct sigaction before;
} fatal_signals[] = {
    {.number = SIGSEGV, .words = "crashed (SIGSEGV)"},
    {.number = SIGBUS, .words = "crashed (SIGBUS)"},
    {.number = SIGFPE, .words = "crashed (SIGFPE)"},
    {.number = SIGILL, .words = "crashed (SIGILL)"},
    {.number = SIGTRAP, .words = "crashed (SIGTRAP)"},
    {.number = SIGABRT, .words = "aborted (SIGABRT)"},
};

/* The message is made beforehand, since a handler may do little but write. */
static char opening[PATH_MAX], closing[256];
static pid_t watched; /* or 0. A child that the plugin forks is its own affair. */

/* A plugin that recurses without end leaves no room on the usual stack. */
static char spare_stack[1 << 16];
static stack_t stack_before;

static void blame(const char *words)
{
    const char *const parts[] = {opening, words, closing};
    for (size_t i = 0; i < LENGTH(parts); i++) {
        if (write(STDERR_FILENO, parts[i], strlen(parts[i])) < 0)
            return;
    }
}

/* Raised again, the signal still leaves a core for a debugger. */
static void on_fatal_signal(int number)
{
    const struct fatal_signal *fatal = fatal_signals;
    while (fatal->number != number)
        fatal++;
    if (watched == getpid())
        blame(fatal->words);
    sigaction(number, &fatal->before, NULL);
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
    snprintf(closing, sizeof closing, " in iteration %d\n  %s\n", iteration, advice);
    for (char *at = opening; *at; at++)
        *at = iscntrl((unsigned char)*at) ? '?' : *at;

    const struct sigaction action = {.sa_handler = on_fatal_signal, .sa_flags = SA_ONSTACK};
    sigaltstack(&(stack_t){.ss_sp = spare_stack, .ss_size = sizeof spare_stack}, &stack_before);
    for (size_t i = 0; i < LENGTH(fatal_signals); i++)
        sigaction(fatal_signals[i].number, &action, &fatal_signals[i].before);
    watched = getpid();
}

void crash_unwatch(void)
{
    if (!watched)
        return;
    watched = 0;
    for (size_t i = 0; i < LENGTH(fatal_signals); i++)
        sigaction(fatal_signals[i].number, &fatal_signals[i].before, NULL);
    sigaltstack(&stack_before, NULL);
}
