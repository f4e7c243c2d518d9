#include "ensemble/export/spellings.h"

#include <stdlib.h>
#include <string.h>

static const char *const usually_missing[] = {"",    "?",   "NA",   "N/A",  "#N/A", "<NA>",
                                              "NaN", "nan", "NULL", "null", "None"};

static int compare_texts(const void *a, const void *b)
{
    return strcmp(((const struct spelling *)a)->text, ((const struct spelling *)b)->text);
}

static int compare_numbers(const void *a, const void *b)
{
    double first = ((const struct spelling *)a)->number;
    double second = ((const struct spelling *)b)->number;
    return (first > second) - (first < second);
}

struct listing {
    const struct table_column *column;
    const struct category_feature *category;
    struct arena *arena;
    struct spelling *end;
};

/* Asks the encoder's own lexicon, so that an export cannot disagree with it. */
static void add_cell(struct listing *listing, adanet_value cell)
{
    if (!cell.text && isnan(cell.number))
        return;
    int found = lexicon_find(&listing->column->lexicon, &cell, &listing->column->conventions);
    uint32_t code = found == CODE_MISSING ? listing->category->missing_code : (uint32_t)found;
    if (found != CODE_UNSEEN)
        *listing->end++ = (struct spelling){cell.text, cell.number, code};
}

/* ONNX cannot trim text, and many tables have a space before or after each word. */
enum { PADDINGS = 3 };

static void add_text(struct listing *listing, const char *text)
{
    add_cell(listing, (adanet_value){text, NAN});
    add_cell(listing, (adanet_value){arena_printf(listing->arena, " %s", text), NAN});
    add_cell(listing, (adanet_value){arena_printf(listing->arena, "%s ", text), NAN});
}

const struct spelling *spellings_of(const struct encoder *encoder,
                                    const struct category_feature *category, struct arena *arena,
                                    size_t *count)
{
    const struct text_list *own = &encoder->missing.texts;
    size_t most = category->spelling_count + COUNT_OF(usually_missing) + (size_t)own->count;
    struct spelling *all = ARENA_NEW(arena, struct spelling, PADDINGS * most);
    *count = 0;
    if (!all)
        return NULL;

    const struct table_column *column = &encoder->columns[encoder->inputs[category->input].column];
    struct listing listing = {column, category, arena, all};
    bool by_number = category->from_numbers;
    for (size_t i = 0; i < category->spelling_count; i++) {
        if (by_number)
            add_cell(&listing, (adanet_value){NULL, category->levels[i].number});
        else
            add_text(&listing, category->levels[i].text);
    }
    for (size_t i = 0; !by_number && i < COUNT_OF(usually_missing); i++)
        add_text(&listing, usually_missing[i]);
    for (int i = 0; !by_number && i < own->count; i++)
        add_text(&listing, own->items[i]);

    int (*compare)(const void *, const void *) = by_number ? compare_numbers : compare_texts;
    qsort(all, (size_t)(listing.end - all), sizeof *all, compare);
    for (const struct spelling *next = all; next < listing.end; next++)
        if (*count == 0 || compare(next, &all[*count - 1]) != 0)
            all[(*count)++] = *next;
    return all;
}
