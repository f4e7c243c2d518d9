/* The process's dealings with the system: signals and standard streams. */
#pragma once

#include "cli/support.h"

/* Called first. A closed pipe or a file size limit then fails a write instead of killing. */
void process_start(void);

/* From now on the first SIGINT, SIGTERM or SIGHUP is only noted, and `notice` (which may be NULL)
 * is printed. A second one, unless it is a hangup, ends the process at once. */
void process_catch_signals(const char *notice);

/* The signal that was noted, or 0. */
int process_stop_signal(void);

/* For the status of a write to `path`: ADANET_OK if it failed only because that is standard output
 * and its reader has gone, as `head` does. */
adanet_status forgive_closed_pipe(adanet_status status, const char *path);

/* Flushes standard output, and fails if any of it was lost. */
adanet_status flush_output(adanet_error *err);

/* Reads a file, or "-", as scratch text. It stops early, somewhere past `limit` bytes. */
adanet_status read_input(const char *path, size_t limit, const char **text, size_t *size,
                         adanet_error *err);

bool is_standard_stream(const char *path); /* "-" */
