/* JSON whose numbers keep their spelling. cJSON alone would print 0.1 + 0.2 as 0.3. */
#pragma once

#include <cjson/cJSON.h>

#include "cli/support.h"

/* Parses what a person wrote: strictly, with the line of any fault, refusing repeated keys and deep
 * nesting. `origin` names the text in messages. */
adanet_status parse_strictly(const char *text, const char *origin, cJSON **out, adanet_error *err);

/* Parses and releases a result of the library. */
cJSON *parse_result(char *json);

/* Scratch text without spaces, for the library. */
const char *compact(const cJSON *value);

/* Prints an indented document to standard output. */
void print_json(const cJSON *value);

/* Adds to a list, or sets an object's key. Both take `value`, which NULL stands for when memory ran
 * out. */
void append_item(cJSON *list, cJSON *value);
void set_item(cJSON *object, const char *key, cJSON *value);

/* Readers of an object that may be NULL. What is absent gives NULL, "", NaN or false. */
cJSON *item_at(const cJSON *object, const char *key);
const char *text_at(const cJSON *object, const char *key);
double number_at(const cJSON *object, const char *key);
bool true_at(const cJSON *object, const char *key);

double number_of(const cJSON *value);

/* Scratch text for people: a string without its quotes, a fraction to six digits, a list's items
 * between commas. */
const char *words_of(const cJSON *value);
