/* Aligned tables that fit the terminal, and use more of a wide one. */
#pragma once

#include "cli/display/terminal.h"

enum { MAX_GRID_COLUMNS = 16 };

struct grid_column {
    const char *title; /* a grid whose titles are all NULL has no heading */
    bool right;        /* aligned to the right, as numbers are */
    int shortest;      /* the width that its cells may be clipped to; 0 if they may not */
    int spare;         /* nonzero if it may be left out; the highest goes first */
    bool keeps_end;    /* clipped in the middle */
    bool wraps; /* for the last column: long cells take more lines instead of being clipped */
};

/* Start with the columns and their count. A column whose cells are all empty is left out. */
struct grid {
    const struct grid_column *columns;
    size_t column_count;
    int indent;
    bool tight; /* narrows its gaps sooner than clip a column */
    struct grid_row *rows;
    size_t row_count;
};

/* Takes a cell for each column. Their text must last until the grid is printed. */
void grid_add(struct grid *grid, enum style style, const char *const *cells);

/* Adds a line of text that runs across the columns. */
void grid_add_line(struct grid *grid, enum style style, const char *text);

/* Prints the rows to standard output, and releases them. */
void grid_print(struct grid *grid);
