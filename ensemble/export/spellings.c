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

/* Asks the encoder's own lexicon, so that an export cannot disagree with it. */
static size_t add_cell(const struct table_column *column, const struct category_feature *category,
                       adanet_value cell, struct spelling *out)
{
    if (!cell.text && isnan(cell.number))
        return 0;
    int found = lexicon_find(&column->lexicon, &cell, &column->conventions);
    uint32_t code = found == CODE_MISSING ? category->missing_code : (uint32_t)found;
    *out = (struct spelling){cell.text, cell.number, code};
    return found != CODE_UNSEEN;
}

const struct spelling *spellings_of(const struct encoder *encoder,
                                    const struct category_feature *category, struct arena *arena,
                                    size_t *count)
{
    const struct table_column *column = &encoder->columns[encoder->inputs[category->input].column];
    const struct text_list *own = &encoder->missing.texts;
    size_t most = category->spelling_count + COUNT_OF(usually_missing) + (size_t)own->count;
    struct spelling *all = ARENA_NEW(arena, struct spelling, most);
    *count = 0;
    if (!all)
        return NULL;

    bool by_number = category->from_numbers;
    struct spelling *end = all;
    for (size_t i = 0; i < category->spelling_count; i++) {
        const struct level *level = &category->levels[i];
        adanet_value cell = {by_number ? NULL : level->text, level->number};
        end += add_cell(column, category, cell, end);
    }
    for (size_t i = 0; !by_number && i < COUNT_OF(usually_missing); i++)
        end += add_cell(column, category, (adanet_value){.text = usually_missing[i]}, end);
    for (int i = 0; !by_number && i < own->count; i++)
        end += add_cell(column, category, (adanet_value){.text = own->items[i]}, end);

    int (*compare)(const void *, const void *) = by_number ? compare_numbers : compare_texts;
    qsort(all, (size_t)(end - all), sizeof *all, compare);
    for (const struct spelling *next = all; next < end; next++)
        if (*count == 0 || compare(next, &all[*count - 1]) != 0)
            all[(*count)++] = *next;
    return all;
}
