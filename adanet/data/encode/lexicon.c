#include "adanet/data/encode/lexicon.h"

#include <string.h>
#include <utf8proc.h>

#include "adanet/data/encode/variants.h"

enum { LONGEST_CODE = 2 };

/* The text under utf8proc's `options`, composed and with single spaces. */
static struct span normalize(struct span text, utf8proc_option_t options, struct folded *scratch)
{
    options |= UTF8PROC_COMPOSE | UTF8PROC_STRIPCC;
    utf8proc_ssize_t length =
        utf8proc_decompose((const uint8_t *)text.text, (utf8proc_ssize_t)text.size,
                           scratch->characters, FOLDED_LENGTH, options);
    if (length < 0 || length > FOLDED_LENGTH)
        return text;
    length = utf8proc_reencode(scratch->characters, length, options);
    char *out = (char *)scratch->characters;
    size_t size = 0;
    for (utf8proc_ssize_t i = 0; i < length; i++)
        if (out[i] != ' ' || (size > 0 && out[size - 1] != ' '))
            out[size++] = out[i];
    return (struct span){out, size};
}

struct span lexicon_fold(struct span text, struct folded *scratch)
{
    bool is_word = text.size > LONGEST_CODE;
    struct span out = normalize(text, UTF8PROC_COMPAT | (is_word ? UTF8PROC_CASEFOLD : 0), scratch);
    bool is_folded = out.text != text.text;
    out.size -= is_folded && out.size > LONGEST_CODE && out.text[out.size - 1] == '.';
    return out;
}

static struct span plain_form(const char *text, struct folded *scratch)
{
    struct span out = normalize(span_of(text), UTF8PROC_LUMP, scratch);
    if (out.size > 2 && memcmp(out.text + out.size - 2, ".0", 2) == 0)
        out.size -= 2;
    return out;
}

bool lexicon_are_same(const char *a, const char *b)
{
    struct folded scratch[2];
    struct span first = plain_form(a, &scratch[0]);
    struct span second = plain_form(b, &scratch[1]);
    return first.size == second.size && memcmp(first.text, second.text, first.size) == 0;
}

/* The key is `number`, unless that is NaN. */
static bool add_key(struct tally *keys, struct span text, double number, uint32_t code)
{
    size_t known = keys->count;
    struct tally_entry *entry =
        isnan(number) ? tally_add_text(keys, text) : tally_add_number(keys, number);
    if (keys->count > known)
        entry->count = code;
    else if (entry && entry->count != code) /* look-alikes were kept apart, so a third is new */
        entry->count = (uint32_t)CODE_UNSEEN;
    return entry != NULL;
}

double lexicon_number(const struct lexicon *lexicon, struct reading reading)
{
    if (reading.kind != CELL_NUMBER)
        return NAN;
    bool plain =
        reading.unit == UNIT_NONE && fabs(reading.value) < 0x1p53 && !reading.has_leading_zero;
    return plain || lexicon->takes_units ? reading.value : NAN;
}

static bool add_look_alike(struct lexicon *lexicon, const struct level *level)
{
    struct folded scratch;
    struct span text = span_of(level->text);
    if (!isnan(level->number))
        return add_key(&lexicon->keys, text, level->number, level->code);
    return lexicon->folded_keys.count >= MOST_FOLDED ||
           add_key(&lexicon->folded_keys, lexicon_fold(text, &scratch), NAN, level->code);
}

bool lexicon_add(struct lexicon *lexicon, const struct level *level)
{
    struct span text = span_of(level->text);
    if (!add_key(&lexicon->keys, text, NAN, level->code) || !add_look_alike(lexicon, level))
        return false;
    int truth = lexicon->has_other_words ? -1 : span_truth(text);
    if (truth < 0)
        lexicon->has_other_words = true;
    else if (!lexicon->truths[truth])
        lexicon->truths[truth] = (int)level->code + 1;
    return true;
}

static int code_at(const struct lexicon *lexicon, int position)
{
    return position < 0 ? CODE_UNSEEN : (int)lexicon->keys.entries[position].count;
}

int lexicon_find_number(const struct lexicon *lexicon, double number)
{
    return code_at(lexicon, tally_find_number(&lexicon->keys, number));
}

int lexicon_find(const struct lexicon *lexicon, const adanet_value *cell,
                 const struct conventions *conventions)
{
    int code = CODE_UNSEEN;
    if (cell->text && conventions->missing.texts.count == 0)
        code = code_at(lexicon, tally_find_text(&lexicon->keys, span_trimmed(cell->text)));
    if (code >= 0)
        return code;
    struct reading reading = cell_read(cell, conventions);
    if (reading.kind == CELL_MISSING)
        return CODE_MISSING;
    if (!cell->text && (code = lexicon_find_number(lexicon, reading.value)) >= 0)
        return code;

    char scratch[NUMBER_TEXT_SIZE];
    struct span text = cell_text(cell, scratch);
    code = code_at(lexicon, tally_find_text(&lexicon->keys, text));
    if (code < 0)
        code = lexicon_find_number(lexicon, lexicon_number(lexicon, reading));
    if (code >= 0)
        return code;
    const struct tally *folded = &lexicon->folded_keys;
    struct folded folding;
    int position =
        folded->count < MOST_FOLDED ? tally_find_text(folded, lexicon_fold(text, &folding)) : -1;
    if (position >= 0)
        return (int)folded->entries[position].count;
    int truth = lexicon->has_other_words ? -1 : span_truth(text);
    if (truth >= 0 && lexicon->truths[truth])
        return lexicon->truths[truth] - 1;
    return reading.kind == CELL_NA ? CODE_MISSING : CODE_UNSEEN;
}

static bool list_variants(const struct lexicon *lexicon, struct tally *out)
{
    for (size_t i = 0; i < lexicon->keys.count; i++) {
        const struct tally_entry *key = &lexicon->keys.entries[i];
        if (!variants_add(out, key->text ? key->text : "", key->reading.value))
            return false;
    }
    for (int truth = 0; truth < 2 && !lexicon->has_other_words; truth++)
        for (const char *const *word = truth_words[truth]; *word; word++)
            if (!variants_add(out, *word, NAN))
                return false;
    return true;
}

bool lexicon_add_variants(struct lexicon *lexicon, const struct conventions *conventions)
{
    SCOPED(tally_free) struct tally variants = {0};
    /* A level has two keys at most: its text and its number. */
    bool enough_memory =
        lexicon->keys.count >= 2 * MOST_FOLDED || list_variants(lexicon, &variants);
    for (size_t i = 0; i < variants.count && enough_memory; i++) {
        const char *text = variants.entries[i].text;
        int code = lexicon_find(lexicon, &(adanet_value){text, NAN}, conventions);
        enough_memory = code < 0 || add_key(&lexicon->keys, span_of(text), NAN, (uint32_t)code);
    }
    return enough_memory;
}

void lexicon_free(struct lexicon *lexicon)
{
    tally_free(&lexicon->keys);
    tally_free(&lexicon->folded_keys);
}
