/* Finds the code of a category or a label, however the cell spells it. */
#pragma once

#include "adanet/data/values/tally.h"

/* A spelling of a category, and its code. Rare spellings share one. */
struct level {
    const char *text;
    double number; /* its value if it reads as a number, else NaN */
    uint32_t code;
};

/* A zeroed lexicon is empty. */
struct lexicon {
    struct tally keys, folded_keys; /* each counted by its code */
    bool takes_units;               /* 5% is the level 5, as it is in a numeric column */
    bool has_other_words;
    int truths[2]; /* 1 + the codes of false and true, or 0 */
};

enum { CODE_MISSING = -1, CODE_UNSEEN = -2 };

/* Among more spellings than this, two that look alike may well be different identifiers. */
enum { MOST_FOLDED = 1000, FOLDED_LENGTH = 128 };

struct folded {
    int32_t characters[FOLDED_LENGTH + 1];
};

/* The form that look-alikes share: Unicode's NFKC with single spaces and, but for a short code, in
 * lower case and without a closing full stop. It lies in `scratch`, unless the text is too long. */
struct span lexicon_fold(struct span text, struct folded *scratch);

/* Whether two look-alikes differ only as programs make them differ: in Unicode's composition, in
 * the kind and number of their spaces, or as 1.0 does from 1. */
bool lexicon_are_same(const char *a, const char *b);

/* The number that a level stands for. It is NaN for a word, and for a code that a double
 * would spoil: one with leading zeros, or with too many digits. */
double lexicon_number(const struct lexicon *lexicon, struct reading reading);

/* A number or a folded form that two levels share finds neither. False means no memory. */
bool lexicon_add(struct lexicon *lexicon, const struct level *level);

/* After the last level, adds to `keys` the variants that find a level. No reading changes. */
bool lexicon_add_variants(struct lexicon *lexicon, const struct conventions *conventions);

/* Matches the trimmed text exactly, else its number, else its folded form, else, if every level
 * spells true or false, its truth. */
int lexicon_find(const struct lexicon *lexicon, const adanet_value *cell,
                 const struct conventions *conventions);
int lexicon_find_number(const struct lexicon *lexicon, double number);

void lexicon_free(struct lexicon *lexicon);
