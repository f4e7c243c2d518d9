/* What the tests of tables share. Options are JSON written with ' for ". */
#pragma once

#include "adanet/data/dataset.h"
#include "adanet/data/scan.h"

#include "tests/support/check.h"

int run_cell_tests(void);
int run_dialect_tests(void);
int run_encoder_tests(void);
int run_fold_tests(void);
int run_format_tests(void);
int run_margin_tests(void);
int run_round_trip_tests(void);
int run_scan_tests(void);
int run_schema_tests(void);
int run_term_tests(void);
int run_value_tests(void);

/* The last table loaded, and what the observer has heard since, one message a line. */
extern struct dataset *loaded;
extern const adanet_observer listener;
const char *heard(void);

/* Each takes the place of the last load. A table made from bytes is named t.csv. */
adanet_status load_request(struct dataset_request request, const char *options);
adanet_status load_bytes(const void *bytes, size_t size, const char *options);
adanet_status load(const char *text, const char *options);
adanet_status load_files(const char *first, const char *second, const char *options);

/* These last until the program ends. */
const adanet_table *table_of(const char *text);
struct span gzipped(struct span bytes);

/* A header, and a line for each of `rows` rows. In `pattern`, {n} stands for the row's number
 * modulo n, {} for the number itself, and {?} for a random fraction. */
const char *rows_of(const char *header, int rows, const char *pattern);

/* Of the last load. */
const cJSON *described(const char *column);
const char *type_of(const char *column);
double number_at(const struct rows *rows, size_t row, const char *feature); /* in its own units */
const char *level_at(const struct rows *rows, size_t row, const char *feature);
