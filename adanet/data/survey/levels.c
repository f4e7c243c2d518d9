#include "adanet/data/survey/levels.h"

#include <stdlib.h>

#include "adanet/data/survey/column.h"

static uint32_t add_level(struct level_list *levels, const char *text, double number)
{
    uint32_t position = (uint32_t)levels->count++;
    levels->items[position] =
        (struct merged_level){.text = text, .number = number, .first = position};
    return position;
}

static void add_spelling(struct level_list *levels, struct level spelling, size_t count)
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

/* Whether it holds both true and false, and no other value. */
static bool holds_both_truths(const struct tally *texts)
{
    bool seen[2] = {false, false};
    for (size_t i = 0; i < texts->count; i++) {
        const struct tally_entry *entry = &texts->entries[i];
        if (entry->count == 0 || kind_is_blank(entry->reading.kind))
            continue;
        int truth = span_truth(span_of(entry->text));
        if (truth < 0)
            return false;
        seen[truth] = true;
    }
    return seen[0] && seen[1];
}

/* Spellings of one number, truth or word. They become one level or, if any two seem to mean
 * different things, a level each. */
struct family {
    const struct tally_entry *commonest;
    bool is_split;
    uint32_t level; /* its position plus 1, or 0 */
};

struct merging {
    const struct tally *texts;
    bool only_truths;
    bool are_labels;   /* of the file's own, which only missing values lack */
    bool holds_codes;  /* declared, or so many that look-alikes may well be different */
    struct tally keys; /* in the order of the families */
    struct family *families, **family_of; /* the latter per text; NULL for one in no family */
};

static double number_of(const struct tally_entry *entry)
{
    return lexicon_number(&(struct lexicon){0}, entry->reading);
}

/* What a missing value or a truth stands for, however it is spelled; else NaN. */
static double meaning_of(const struct merging *merging, const struct tally_entry *entry)
{
    if (entry->reading.kind == CELL_MISSING)
        return INFINITY;
    bool is_truth = merging->only_truths && !kind_is_blank(entry->reading.kind);
    return is_truth ? (double)span_truth(span_of(entry->text)) : NAN;
}

static bool join_family(struct merging *merging, size_t index)
{
    const struct tally_entry *entry = &merging->texts->entries[index];
    double meaning = meaning_of(merging, entry);
    double number = isnan(meaning) ? number_of(entry) : meaning;
    if (entry->count == 0 || (isnan(number) && merging->holds_codes) ||
        (merging->are_labels && entry->reading.kind != CELL_MISSING))
        return true;
    struct folded scratch;
    const struct tally_entry *key =
        isnan(number) ? tally_add_text(&merging->keys, lexicon_fold(span_of(entry->text), &scratch))
                      : tally_add_number(&merging->keys, number);
    if (!key)
        return false;
    struct family *family = &merging->families[key - merging->keys.entries];
    if (!family->commonest || entry->count > family->commonest->count)
        family->commonest = entry;
    merging->family_of[index] = family;
    return true;
}

/* A typing mistake is rare beside the right spelling: up to 5 rows to its 100, or 50 to 10,000. */
static bool stands_apart(const struct merging *merging, const struct tally_entry *entry,
                         const struct tally_entry *commonest)
{
    bool is_mistake = entry->count == 1 || entry->count <= sqrt(commonest->count) / 2;
    return entry != commonest && isnan(meaning_of(merging, entry)) &&
           (merging->holds_codes || !is_mistake) && !lexicon_are_same(entry->text, commonest->text);
}

static bool find_families(struct merging *merging)
{
    const struct tally *texts = merging->texts;
    for (size_t i = 0; i < texts->count; i++)
        if (!join_family(merging, i))
            return false;
    for (size_t i = 0; i < texts->count; i++) {
        struct family *family = merging->family_of[i];
        if (family && stands_apart(merging, &texts->entries[i], family->commonest))
            family->is_split = true;
    }
    return true;
}

static bool merge_texts(const struct column *column, struct level_list *levels)
{
    const struct tally *texts = &column->found.texts;
    SCOPED(arena_free) struct arena scratch = {0};
    struct merging merging = {
        .texts = texts,
        .only_truths = holds_both_truths(texts),
        .are_labels = column->conventions.are_labels,
        .holds_codes =
            (column->type_given && column->role != ROLE_GROUP) || texts->count >= MOST_FOLDED,
        .families = ARENA_NEW(&scratch, struct family, texts->count),
        .family_of = ARENA_NEW(&scratch, struct family *, texts->count),
    };
    bool enough_memory = !scratch.failed && find_families(&merging);
    tally_free(&merging.keys);
    for (size_t i = 0; i < texts->count && enough_memory; i++) {
        const struct tally_entry *entry = &texts->entries[i];
        if (entry->count == 0)
            continue;
        struct family alone = {0};
        struct family *family = merging.family_of[i];
        family = family && !family->is_split ? family : &alone;
        const char *text = entry->reading.kind == CELL_MISSING ? NULL : entry->text;
        if (family->level == 0)
            family->level = add_level(levels, text, number_of(entry)) + 1;
        add_spelling(levels, (struct level){text, number_of(entry), family->level - 1},
                     entry->count);
    }
    return enough_memory;
}

static void list_numbers(const struct column *column, size_t rows, struct level_list *levels)
{
    const struct findings *found = &column->found;
    for (size_t i = 0; i < found->parts->share_count; i++) {
        struct value_count share = found->parts->shares[i];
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

bool levels_find(struct column *column, size_t rows)
{
    struct level_list *out = &column->found.levels;
    const struct findings *found = &column->found;
    size_t room = 1 + (found->parts ? found->parts->share_count : found->texts.count);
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

/* The level of the missing values or, failing that, of a word such as NA; else `count`. */
static size_t find_missing(const struct level_list *levels)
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

void levels_fit(const struct level_list *levels, bool from_numbers, bool keeps_rare,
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
