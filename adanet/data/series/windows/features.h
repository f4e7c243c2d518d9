/* What a model reads of a window. A row stands for one window and one step ahead, so each feature
 * has a value for each step, or one for them all. */
#pragma once

#include "adanet/data/series/layout.h"
#include "adanet/data/series/windows/signals.h"

enum feature_kind {
    FEATURE_FRAME,    /* the row's offset, a Theta forecast, and its scale; see features.c */
    FEATURE_FORECAST, /* another statistical forecast, less the offset and over the scale */
    FEATURE_LAG,      /* earlier values, less the level and over the usual change */
    FEATURE_RELATIVE, /* the same, over the series' size */
    FEATURE_CHANGE,   /* differences of earlier values, over the usual change */
    FEATURE_TRAIT,    /* the step, and how the series behaves */
    FEATURE_KNOWN,    /* a known number, against its own past */
};
extern const char *const feature_kind_names[];

struct feature {
    const char *name;
    enum feature_kind kind;
    int reach; /* the steps that a lag goes back, or 0 */
    struct signal signal;
};

enum { OFFSET_FEATURE, SCALE_FEATURE };

/* A known number's last `lookback` values, and its next `horizon`. */
struct known_signals {
    int covariate;
    struct signal past, future;
};

/* Its signals point into it, so it must stay in place. */
struct features {
    struct arena arena;
    struct signal_program program;
    struct signal history; /* the target's last `lookback` values */
    struct known_signals *known;
    struct feature *items;
    size_t known_count, count, capacity;
};

/* Free them even after a failure. */
adanet_status features_make(const struct series_layout *layout, struct features *out,
                            adanet_error *err);
void features_free(struct features *features);

/* NULL if there is none of that name. */
const struct feature *features_find(const struct features *features, const char *name);

/* Sets the lookback and the cycle, given the horizon, the season and the longest series. */
void features_choose_lookback(struct series_layout *layout, size_t longest);

/* "time.month" and the like, for a part that the layout's calendar has. */
const char *calendar_name(const struct series_layout *layout, enum date_part part,
                          struct arena *arena);
