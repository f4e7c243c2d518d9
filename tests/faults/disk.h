/* A disk that fails on cue. Each call that writes, syncs, makes, resizes or renames a file counts
 * as one write, whether it is the library's or SQLite's. */
#pragma once

#include <stdbool.h>

#include <limits.h>

enum disk_fault {
    DISK_FAILS_ONCE, /* that write alone fails, with EIO */
    DISK_FILLS,      /* it is cut short, and all later ones fail with ENOSPC */
    DISK_KILLS,      /* it is cut short by SIGKILL */
};

#define NEVER LONG_MAX

/* Strikes at the `nth` write from now, counted from 0. */
void disk_arm(enum disk_fault fault, long nth);

/* Gives the number of writes since it was armed. */
long disk_disarm(void);

/* Whether the fault struck the syncing of a folder. */
bool disk_failed_on_folder(void);
