/* One table per struct says how it is read from JSON, checked, and written back. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "adanet/base/json.h"
#include "adanet/base/memory.h"

struct text_list {
    const char **items;
    int count;
};

struct number_list {
    double *items;
    int count;
};

enum field_type {
    FIELD_END,
    FIELD_BOOL,    /* bool */
    FIELD_INT,     /* int, within min and max */
    FIELD_LONG,    /* int64_t, within min and max */
    FIELD_NUMBER,  /* double, within min and max */
    FIELD_TEXT,    /* const char *; a number is taken as its text */
    FIELD_CHOICE,  /* an enum: the position of the word in `choices`, which ends with NULL */
    FIELD_TEXTS,   /* struct text_list; one value stands for a list of one */
    FIELD_NUMBERS, /* struct number_list, each within min and max */
    FIELD_OBJECT,  /* a struct described by `fields`; text stands for {"name": text} */
    FIELD_JSON,    /* const cJSON *, borrowed from the object read, for the caller to interpret */
    FIELD_INLINE,  /* a struct described by `fields`, whose keys lie in this same object */
};

/* A table of these ends with {0}. */
struct field {
    const char *key;
    enum field_type type;
    size_t offset;
    double min, max;
    const char *const *choices;
    const struct field *fields;
};

/* The start of an entry whose key is the member's name:
 * {FIELD(struct layer, units, INT), 1, 99}. */
#define FIELD(owner, member, kind) \
    .key = #member, .type = FIELD_##kind, .offset = offsetof(owner, member)

/* Fills `out` from `object`, which may be NULL. A key that is absent or null keeps the value that
 * `out` had. An unknown key or a bad value is ADANET_ERR_USAGE, with a message that gives its path
 * below `where` (which may be empty) and the nearest valid word. Text and lists go in `arena`. */
adanet_status fields_read(const struct field *fields, const cJSON *object, const char *where,
                          struct arena *arena, void *out, adanet_error *err);

/* The same for the value of one field, which is not FIELD_INLINE. */
adanet_status field_read(const struct field *field, const cJSON *value, const char *where,
                         struct arena *arena, void *out, adanet_error *err);

/* Adds every field to `object`, but for NULL text or JSON, empty lists, NaN, and choices of -1. */
void fields_write(const struct field *fields, const void *in, cJSON *object);
