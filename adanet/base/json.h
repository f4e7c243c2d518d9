/* Printing, building and reading cJSON's trees: exactly, and simply where memory may run out. */
#pragma once

#include <cjson/cJSON.h>
#include <stdbool.h>
#include <stddef.h>

#include "adanet/base/memory.h"
#include "adanet/base/text.h"

OWNABLE(cJSON_Delete)

/* Compact text whose numbers read back exactly; release it with free(). Fails unless the tree is
 * whole. json_finish() also deletes the tree. */
adanet_status json_print(const cJSON *value, char **out, adanet_error *err);
adanet_status json_finish(cJSON *value, char **out, adanet_error *err);

/* Adds the same text to `out` or, with an `indent` of 0, lines for people. */
enum { JSON_COMPACT = -1 };
void json_write(struct buffer *out, const cJSON *value, int indent);

/* Adds `text` as a JSON string. */
void json_quote(struct buffer *out, const char *text);

/* Building. Each adds to an object, replacing any value of that key, or with a NULL key to a list.
 * None needs checking: a NULL parent is ignored, and a failure leaves the parent invalid. NaN,
 * infinities and NULL text become null. */
cJSON *json_add_object(cJSON *parent, const char *key);
cJSON *json_add_list(cJSON *parent, const char *key);
void json_add_number(cJSON *parent, const char *key, double value);
void json_add_float(cJSON *parent, const char *key, float value); /* prints as a short decimal */
void json_add_bool(cJSON *parent, const char *key, bool value);
void json_add_text(cJSON *parent, const char *key, const char *text);
void json_add_copy(cJSON *parent, const char *key, const cJSON *value); /* NULL becomes null */
void json_add_numbers(cJSON *parent, const char *key, const double *values, int count);
void json_add_texts(cJSON *parent, const char *key, const char *const *texts, int count);
cJSON *json_add(cJSON *parent, const char *key, cJSON *value); /* takes it over; NULL is failure */

/* False for NULL, and for a tree that memory ran out on. */
bool json_is_whole(const cJSON *value);

/* Gives a whole tree to `out`; deletes any other, and fails. */
adanet_status json_hand_over(cJSON *value, cJSON **out, adanet_error *err);

/* Copies `overrides` into `object`, key by key where both hold an object. */
void json_merge(cJSON *object, const cJSON *overrides);

/* Reading, with keys matched exactly. NULL, an absent key or another type gives NULL or
 * `otherwise`. */
cJSON *json_get(const cJSON *object, const char *key);
double json_number(const cJSON *object, const char *key, double otherwise);
const char *json_text(const cJSON *object, const char *key, const char *otherwise);
bool json_is_true(const cJSON *object, const char *key);
bool json_is_given(const cJSON *object, const char *key); /* present, and not null */
