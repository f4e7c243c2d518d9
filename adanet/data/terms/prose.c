#include "adanet/data/terms/prose.h"

#include "adanet/data/terms/tokens.h"

enum {
    SAMPLED_TEXTS = 2000,
    SAMPLED_BYTES = 1000, /* of each */
    FEWEST_TEXTS = 20,
    FEWEST_PHRASES = 32, /* fewer do well enough as categories */
    MOST_PHRASE_WORDS = 8,
};

/* Words a cell, on average. People's names, which are identifiers, stay below the second. */
#define FEWEST_PHRASE_WORDS 1.8
#define FEWEST_TEXT_WORDS 2.5

/* The plain words of some texts. */
struct wording {
    double words;
    size_t tokens;
    struct tally distinct;
};

static void wording_free(struct wording *wording)
{
    tally_free(&wording->distinct);
}

static bool count_word(struct wording *wording, uint64_t hash, double words)
{
    wording->words += words;
    wording->tokens++;
    return tally_add_number(&wording->distinct, token_key(hash)) != NULL;
}

/* A word has letters, and no digit or sign of an address. Two unspaced characters make about one.
 */
static bool count_words(struct wording *wording, const char *text)
{
    const char *start = text;
    uint64_t hash = 0;
    bool is_plain = true, enough_memory = true;
    for (bool goes_on = true; goes_on;) {
        goes_on = *text && text - start < SAMPLED_BYTES;
        uint32_t c = goes_on ? character_fold(character_take(&text)) : ' ';
        enum character_kind kind = character_kind_of(c);
        if (kind > CHARACTER_LETTER)
            enough_memory &= count_word(wording, c, kind == CHARACTER_SYMBOL ? 1 : 0.5);
        if (kind == CHARACTER_SPACE && hash && is_plain)
            enough_memory &= count_word(wording, hash, 1);
        is_plain = kind == CHARACTER_SPACE || (is_plain && c != '@' && (c < '0' || c > '9'));
        hash = kind == CHARACTER_LETTER ? token_extend(hash, c) : kind == CHARACTER_MARK ? hash : 0;
    }
    return enough_memory;
}

bool prose_recognize(struct column *column)
{
    const struct tally *texts = &column->found.texts;
    if (column->role != ROLE_INPUT || column->type != COLUMN_CATEGORICAL || column->type_given ||
        texts->count < FEWEST_TEXTS)
        return true;
    SCOPED(wording_free) struct wording wording = {0};
    size_t sampled = MIN(texts->count, SAMPLED_TEXTS), cells = 0;
    for (size_t i = 0; i < sampled; i++)
        if (!count_words(&wording, texts->entries[i * texts->count / sampled].text))
            return false;
    for (size_t i = 0; i < texts->count; i++)
        cells += texts->entries[i].reading.kind == CELL_MISSING ? 0 : texts->entries[i].count;

    double words = wording.words / (double)sampled;
    bool repeats = !column->found.gave_up_on_texts && 2 * texts->count <= cells;
    bool shares_words = 10 * wording.distinct.count <= 9 * wording.tokens;
    if (!shares_words || words < (repeats ? FEWEST_PHRASE_WORDS : FEWEST_TEXT_WORDS) ||
        (repeats && texts->count < FEWEST_PHRASES))
        return true;
    column->reads_text = true;
    column->keeps_levels = repeats && words <= MOST_PHRASE_WORDS;
    column_explain(column,
                   column->keeps_levels ? "repeated phrases, read as categories too"
                                        : "about %.0f words a cell",
                   words);
    return true;
}
