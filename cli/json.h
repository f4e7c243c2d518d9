/* The JSON that passes between the command and the library. */
#pragma once

#include "adanet/base/json.h"
#include "cli/support.h"

/* Parses and releases a result of the library. */
cJSON *parse_result(char *json);

/* Scratch text without spaces, for the library. */
const char *compact(const cJSON *value);

/* Prints an indented document to standard output. */
void print_json(const cJSON *value);

/* Readers of an object that may be NULL. What is absent or null gives NULL, "" or NaN. */
cJSON *item_at(const cJSON *object, const char *key);
const char *text_at(const cJSON *object, const char *key);
double number_at(const cJSON *object, const char *key);

double number_of(const cJSON *value);

/* Scratch text for people: a string without its quotes, a fraction to six digits, a list's items
 * between commas. */
const char *words_of(const cJSON *value);
