/* Shows the library's notes, warnings and progress on standard error, and passes on a request to
 * stop. */
#pragma once

#include "cli/support.h"

struct watcher {
    adanet_observer observer;
    bool quiet;               /* only warnings are shown */
    bool bar_is_drawn;        /* and the cursor is still on its line */
    bool has_heading;         /* the iterations' heading has been printed */
    double last_report;       /* in the search's seconds */
    const char *crash_advice; /* what to do if a plugin crashes; a command may replace it */
};

/* The observer lasts as long as `watcher`. */
const adanet_observer *watcher_start(struct watcher *watcher, bool quiet);

/* Wipes the progress bar, so that other text can follow. */
void watcher_wipe(struct watcher *watcher);
