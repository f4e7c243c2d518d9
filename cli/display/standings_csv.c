#include "cli/display/standings_csv.h"

#include <unistd.h>

#include "cli/display/terminal.h"

static const char *const ensemble_fields[] = {"rank",
                                              "name",
                                              "iteration",
                                              "architecture",
                                              "adanet_loss",
                                              "loss",
                                              "complexity_regularization",
                                              "metric",
                                              "metric_value",
                                              "members",
                                              "parameters",
                                              "seconds",
                                              "status",
                                              "selected",
                                              "outcome",
                                              "reason",
                                              NULL};
static const char *const subnetwork_fields[] = {
    "rank",         "name",       "iteration",   "architecture", "loss",   "complexity", "metric",
    "metric_value", "parameters", "train_flops", "seconds",      "status", "selected",   "outcome",
    "reason",       NULL};

static void print_csv_cell(const cJSON *value)
{
    struct buffer text = {0};
    buffer_add_csv(&text, cJSON_IsNumber(value) ? compact(value) : words_of(value));
    const char *cell = scratch_buffer(&text);
    if (isatty(STDOUT_FILENO))
        put_text(stdout, PLAIN, cell);
    else
        fputs(cell, stdout);
}

/* A NULL row is the header. */
static void print_csv_fields(const cJSON *row, const char *const *fields, char last)
{
    for (; *fields; fields++) {
        if (row)
            print_csv_cell(item_at(row, *fields));
        else
            fputs(*fields, stdout);
        putchar(fields[1] ? ',' : last);
    }
}

void standings_print_csv(const cJSON *rows, bool subnetworks, bool with_runs)
{
    static const char *const run_fields[] = {"run", "comparable", NULL};
    const cJSON *row = NULL;
    do {
        if (with_runs)
            print_csv_fields(row, run_fields, ',');
        print_csv_fields(row, subnetworks ? subnetwork_fields : ensemble_fields, '\n');
        row = row ? row->next : rows->child;
    } while (row);
}
