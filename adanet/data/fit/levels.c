#include "adanet/data/fit/levels.h"

#include <stdlib.h>

static uint32_t add_level(struct levels *levels, const char *text, double number)
{
    uint32_t position = (uint32_t)levels->count++;
    levels->items[position] =
        (struct merged_level){.text = text, .number = number, .first = position};
    return position;
}

static void add_spelling(struct levels *levels, struct level spelling, size_t count)
{
    struct merged_level *level = &levels->items[spelling.code];
    level->count += count;
    if (count > level->text_count) {
        level->text = spelling.text;
        level->text_count = count;
    }
    if (spelling.text) {
        levels->spelling_rows[levels->spelling_count] = count;
        levels->spellings[levels->spelling_count++] = spelling;
    }
}

static bool holds_only_truths(const struct tally *texts)
{
    for (size_t i = 0; i < texts->count; i++) {
        const struct tally_entry *entry = &texts->entries[i];
        if (entry->count > 0 && entry->reading.kind <= CELL_WORD &&
            span_truth(span_of(entry->text)) < 0)
            return false;
    }
    return true;
}

static bool merge_texts(const struct column *column, struct levels *levels)
{
    const struct tally *texts = &column->found.texts;
    bool is_declared = column->type_given && column->role != ROLE_GROUP;
    const struct lexicon plain = {0};
    bool only_truths = holds_only_truths(texts);
    struct tally keys = {0}; /* each counted by its level's position plus 1 */
    size_t i = 0;
    for (; i < texts->count; i++) {
        const struct tally_entry *entry = &texts->entries[i];
        if (entry->count == 0)
            continue;
        bool missing = entry->reading.kind == CELL_MISSING;
        struct level spelling = {missing ? NULL : entry->text,
                                 lexicon_number(&plain, entry->reading), 0};
        double key = missing ? INFINITY : spelling.number;
        if (only_truths && entry->reading.kind <= CELL_WORD)
            key = span_truth(span_of(entry->text));
        struct folded scratch;
        struct tally_entry *known = &(struct tally_entry){0};
        if (!isnan(key))
            known = tally_add_number(&keys, key);
        else if (!is_declared && texts->count < MOST_FOLDED)
            known = tally_add_text(&keys, lexicon_fold(span_of(entry->text), &scratch));
        if (!known)
            break;
        if (known->count == 0)
            known->count = add_level(levels, spelling.text, spelling.number) + 1;
        spelling.code = known->count - 1;
        add_spelling(levels, spelling, entry->count);
    }
    tally_free(&keys);
    return i == texts->count;
}

static void list_numbers(const struct column *column, size_t rows, struct levels *levels)
{
    const struct findings *found = &column->found;
    for (size_t i = 0; i < found->parts->share_count; i++) {
        struct share share = found->parts->shares[i];
        int label = tally_find_number(&found->labels, share.value);
        const char *text = label >= 0
                               ? found->texts.entries[found->labels.entries[label].count].text
                               : arena_printf(&levels->arena, "%.0f", share.value);
        add_spelling(levels,
                     (struct level){text, share.value, add_level(levels, text, share.value)},
                     share.count);
    }
    size_t missing = rows - found->parts->count - found->infinities;
    if (missing > 0)
        levels->items[add_level(levels, NULL, NAN)].count = missing;
}

static int commonest_first(const void *a, const void *b)
{
    const struct merged_level *left = a;
    const struct merged_level *right = b;
    if (left->count != right->count)
        return left->count > right->count ? -1 : 1;
    return left->first < right->first ? -1 : 1;
}

bool levels_of(const struct column *column, size_t rows, struct levels *out)
{
    const struct findings *found = &column->found;
    size_t room = 1 + (found->parts ? found->parts->share_count : found->texts.count);
    *out = (struct levels){0};
    out->items = ARENA_NEW(&out->arena, struct merged_level, room);
    out->spellings = ARENA_NEW(&out->arena, struct level, room);
    out->spelling_rows = ARENA_NEW(&out->arena, size_t, room);
    uint32_t *positions = ARENA_NEW(&out->arena, uint32_t, room);
    if (out->arena.failed || (!found->parts && !merge_texts(column, out)))
        return false;
    if (found->parts)
        list_numbers(column, rows, out);
    qsort(out->items, out->count, sizeof *out->items, commonest_first);
    for (size_t i = 0; i < out->count; i++)
        positions[out->items[i].first] = (uint32_t)i;
    for (size_t i = 0; i < out->spelling_count; i++)
        out->spellings[i].code = positions[out->spellings[i].code];
    return !out->arena.failed;
}

void levels_free(struct levels *levels)
{
    arena_free(&levels->arena);
}

/* The level of the missing values or, failing that, of a word such as NA; else `count`. */
static size_t find_missing(const struct levels *levels)
{
    static const struct conventions usual = {.decimal = '.'};
    size_t found = levels->count;
    for (size_t i = 0; i < levels->count; i++) {
        const char *text = levels->items[i].text;
        if (!text)
            return i;
        if (found == levels->count && isnan(levels->items[i].number) &&
            cell_read(&(adanet_value){text, NAN}, &usual).kind == CELL_NA)
            found = i;
    }
    return found;
}

void levels_fit(const struct levels *levels, bool from_numbers, bool keeps_rare,
                struct arena *arena, struct category_feature *category)
{
    /* Levels seen once share the last code, which thereby learns what a new level is like. */
    size_t common = 0;
    while (common < levels->count && is_shared(levels->items[common].count))
        common++;
    bool pooled = (common > 0 || !keeps_rare) && common < levels->count;
    size_t last = pooled ? common : levels->count - 1;
    size_t missing = find_missing(levels);
    size_t unknown = missing < levels->count ? missing : 0;
    category->level_count = (int)last + 1;
    category->unknown_code = (uint32_t)(pooled ? last : unknown);
    category->missing_code =
        missing < levels->count ? (uint32_t)MIN(missing, last) : category->unknown_code;

    category->levels = ARENA_NEW(arena, struct level, levels->spelling_count);
    for (size_t i = 0; i < levels->spelling_count && category->levels; i++) {
        const struct level *spelling = &levels->spellings[i];
        bool has_own_code = !pooled || spelling->code < last;
        /* A rare spelling finds its level through the usual one. */
        bool is_usual = is_shared(levels->spelling_rows[i]) ||
                        spelling->text == levels->items[spelling->code].text;
        if (keeps_rare ? has_own_code || !from_numbers : has_own_code && is_usual)
            category->levels[category->spelling_count++] = (struct level){
                arena_text(arena, spelling->text), NAN, (uint32_t)MIN(spelling->code, last)};
    }
}
