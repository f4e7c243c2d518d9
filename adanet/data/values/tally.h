/* A set of texts and numbers that keeps them in the order first seen, with a count for each. */
#pragma once

#include "adanet/data/values/cell.h"

struct tally_entry {
    const char *text;       /* a copy; NULL where the key is reading.value */
    struct reading reading; /* for a text, the caller's to fill */
    uint32_t count;         /* the caller's, from 0 */
    uint32_t hash;
};

/* A zeroed tally is empty. */
struct tally {
    struct tally_entry *entries;
    size_t count, capacity;
    uint32_t *slots; /* an entry's position plus 1, or 0 */
    size_t slot_count;
    struct arena texts;
};

/* Find the entry or add it; NULL means no memory. It stays in place until the next is added. */
struct tally_entry *tally_add_text(struct tally *tally, struct span text);
struct tally_entry *tally_add_number(struct tally *tally, double number);

/* The entry's position, or -1. */
int tally_find_text(const struct tally *tally, struct span text);
int tally_find_number(const struct tally *tally, double number);

/* Forgets all but the first `count` entries. */
void tally_truncate(struct tally *tally, size_t count);
void tally_free(struct tally *tally);
