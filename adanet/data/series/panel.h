/* A long table as series: each one's points, in order of time. Gaps take no room. */
#pragma once

#include "adanet/data/series/layout.h"

/* Where points come from. A later part's point takes the place of an earlier one with no value. */
enum panel_part { PANEL_STATE, PANEL_HISTORY, PANEL_FUTURE };

struct point {
    struct moment time;
    double value;     /* NaN if missing */
    int64_t position; /* in steps, from its series' first point */
    uint32_t series;
    uint32_t row; /* of the panel's cells */
    enum panel_part part;
};

struct series {
    const struct point *first, *end;
    const struct point *last_value; /* NULL if it has none */
    size_t value_count;
};

#define KEY_SEPARATOR '\x1f'

/* Starts zeroed, but for its layout. */
struct panel {
    const struct series_layout *layout;
    struct tally names; /* of the series, as they first came: their keys between separators */
    struct tally texts;
    /* A row of covariates for each point: numbers, or places in `texts`. NaN is a blank, and
     * ABSENT_CELL stands for a column that the point's table lacked. */
    double *cells;
    struct point *points;
    size_t point_count, point_capacity, cell_capacity;
    struct series *series; /* one for each name, once sorted */
};

#define ABSENT_CELL INFINITY

void panel_free(struct panel *panel);

/* Sorts the points into series, and refuses repeated times. Of the frequency it needs only to know
 * whether times are dates. */
adanet_status panel_sort(struct panel *panel, adanet_error *err);

/* Then gives each point its position and its series' static values, and refuses other frequencies.
 */
adanet_status panel_align(struct panel *panel, adanet_error *err);

static inline double *panel_cell(const struct panel *panel, const struct point *point, int column)
{
    return &panel->cells[point->row * (size_t)panel->layout->covariate_count + (size_t)column];
}

/* The point some steps after another of its series, or before it; NULL at a gap. */
const struct point *panel_find(const struct panel *panel, const struct point *from, int64_t steps);

/* The time some steps after a point, whether or not the series goes that far. */
struct moment panel_time(const struct panel *panel, const struct point *from, int steps);

/* "series 'a/b'", for messages; it lasts to the end of its block. */
enum { SERIES_NAME_SIZE = EXCERPT_SIZE + 16 };
const char *panel_name(const struct panel *panel, size_t series, char out[SERIES_NAME_SIZE]);
#define SERIES_NAME(panel, series) panel_name(panel, series, (char[SERIES_NAME_SIZE]){0})
