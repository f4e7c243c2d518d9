#include "cli/display/grid.h"

#include <stdlib.h>
#include <string.h>

struct grid_row {
    enum style style;
    const char *line; /* if not NULL, instead of cells */
    const char *cells[MAX_GRID_COLUMNS];
};

/* A width of zero leaves a column out. */
struct layout {
    int widths[MAX_GRID_COLUMNS];
    int gap;
};

static struct grid_row *new_row(struct grid *grid, enum style style)
{
    /* The room is one less than a power of two. */
    if ((grid->row_count & (grid->row_count + 1)) == 0)
        grid->rows = must(reallocarray(grid->rows, 2 * grid->row_count + 1, sizeof *grid->rows));
    struct grid_row *row = &grid->rows[grid->row_count++];
    *row = (struct grid_row){.style = style};
    return row;
}

void grid_add(struct grid *grid, enum style style, const char *const *cells)
{
    memcpy(new_row(grid, style)->cells, cells, grid->column_count * sizeof *cells);
}

void grid_add_line(struct grid *grid, enum style style, const char *text)
{
    new_row(grid, style)->line = text;
}

static const char *title_of(const struct grid *grid, size_t column)
{
    return grid->columns[column].title ? grid->columns[column].title : "";
}

static int natural_width(const struct grid *grid, size_t column)
{
    int widest = 0, title = display_width(title_of(grid, column));
    for (size_t r = 0; r < grid->row_count; r++) {
        int width = grid->rows[r].line ? 0 : display_width(grid->rows[r].cells[column]);
        widest = width > widest ? width : widest;
    }
    return widest > 0 && title > widest ? title : widest;
}

/* How far a column may be clipped. */
static int slack(const struct grid *grid, const struct layout *layout, size_t column)
{
    int shortest = grid->columns[column].shortest;
    return shortest > 0 && layout->widths[column] > shortest ? layout->widths[column] - shortest
                                                             : 0;
}

/* The columns by which the grid is too wide, as it stands or once clipped all it may be. */
static int excess(const struct grid *grid, const struct layout *layout, int room, bool clipped)
{
    int total = -layout->gap;
    for (size_t c = 0; c < grid->column_count; c++) {
        if (layout->widths[c] > 0)
            total += layout->gap + layout->widths[c] - (clipped ? slack(grid, layout, c) : 0);
    }
    return total - room;
}

static bool drop_a_column(const struct grid *grid, struct layout *layout)
{
    size_t choice = 0;
    int highest = 0;
    for (size_t c = 0; c < grid->column_count; c++) {
        if (layout->widths[c] > 0 && grid->columns[c].spare > highest) {
            highest = grid->columns[c].spare;
            choice = c;
        }
    }
    if (highest > 0)
        layout->widths[choice] = 0;
    return highest > 0;
}

static bool clip_a_column(const struct grid *grid, struct layout *layout)
{
    size_t choice = 0;
    for (size_t c = 1; c < grid->column_count; c++) {
        if (slack(grid, layout, c) > slack(grid, layout, choice))
            choice = c;
    }
    bool possible = slack(grid, layout, choice) > 0;
    layout->widths[choice] -= possible;
    return possible;
}

static struct layout lay_out(const struct grid *grid, int room)
{
    struct layout layout = {.gap = 1};
    for (size_t c = 0; c < grid->column_count; c++)
        layout.widths[c] = natural_width(grid, c);

    while (excess(grid, &layout, room, true) > 0 && drop_a_column(grid, &layout)) {
    }
    layout.gap = 2;
    if (excess(grid, &layout, room, !grid->tight) > 0)
        layout.gap = 1;
    while (excess(grid, &layout, room, false) > 0 && clip_a_column(grid, &layout)) {
    }
    return layout;
}

static void print_row(const struct grid *grid, const struct layout *layout,
                      const struct grid_row *row)
{
    if (row->line) {
        put_text(stdout, row->style, clip(row->line, terminal_width(stdout)));
        putchar('\n');
        return;
    }
    int start = grid->indent; /* of the cell */
    int owed = grid->indent;  /* spaces, printed only if text follows them */
    for (size_t c = 0; c < grid->column_count; c++) {
        if (layout->widths[c] == 0)
            continue;
        if (grid->columns[c].wraps && *row->cells[c]) {
            printf("%*s", owed, "");
            put_wrapped(row->style, start, row->cells[c]);
            return;
        }
        const char *cell =
            (grid->columns[c].keeps_end ? clip_middle : clip)(row->cells[c], layout->widths[c]);
        int padding = layout->widths[c] - display_width(cell);
        int before = grid->columns[c].right ? padding : 0;
        owed += before;
        if (*cell) {
            printf("%*s", owed, "");
            put_text(stdout, row->style, cell);
            owed = 0;
        }
        owed += padding - before + layout->gap;
        start += layout->widths[c] + layout->gap;
    }
    putchar('\n');
}

void grid_print(struct grid *grid)
{
    struct layout layout = lay_out(grid, terminal_width(stdout) - grid->indent);
    struct grid_row heading = {.style = BOLD};
    bool titled = false;
    for (size_t c = 0; c < grid->column_count; c++) {
        heading.cells[c] = title_of(grid, c);
        titled |= grid->columns[c].title != NULL;
    }
    if (titled && grid->row_count > 0)
        print_row(grid, &layout, &heading);
    for (size_t r = 0; r < grid->row_count; r++)
        print_row(grid, &layout, &grid->rows[r]);
    free(grid->rows);
    grid->rows = NULL;
    grid->row_count = 0;
}
