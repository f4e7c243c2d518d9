#include "ensemble/export/spellings.h"

#include <stdlib.h>
#include <string.h>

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
    struct padding padding;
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

static void add_texts(struct listing *listing, const struct tally *texts)
{
    for (size_t i = 0; i < texts->count; i++) {
        const char *text = texts->entries[i].text;
        for (int before = 0; text && before <= (int)listing->padding.before; before++)
            for (int after = 0; after <= (int)listing->padding.after; after++)
                add_cell(listing, (adanet_value){arena_printf(listing->arena, "%*s%s%*s", before,
                                                              "", text, after, ""),
                                                 NAN});
    }
}

const struct spelling *spellings_of(const struct encoder *encoder,
                                    const struct category_feature *category, struct padding padding,
                                    struct arena *arena, size_t *count)
{
    const struct table_column *column = &encoder->columns[encoder->inputs[category->input].column];
    bool by_number = category->from_numbers;
    size_t texts = column->lexicon.keys.count + encoder->marks.count;
    size_t most =
        by_number ? category->spelling_count : texts * (padding.before + 1) * (padding.after + 1);
    struct spelling *all = ARENA_NEW(arena, struct spelling, most);
    *count = 0;
    if (!all)
        return NULL;

    struct listing listing = {column, category, padding, arena, all};
    for (size_t i = 0; by_number && i < category->spelling_count; i++)
        add_cell(&listing, (adanet_value){NULL, category->levels[i].number});
    if (!by_number) {
        add_texts(&listing, &column->lexicon.keys);
        add_texts(&listing, &encoder->marks);
    }

    int (*compare)(const void *, const void *) = by_number ? compare_numbers : compare_texts;
    qsort(all, (size_t)(listing.end - all), sizeof *all, compare);
    for (const struct spelling *next = all; next < listing.end; next++)
        if (*count == 0 || compare(next, &all[*count - 1]) != 0)
            all[(*count)++] = *next;
    return all;
}

double missing_value_of(const struct encoder *encoder, const struct input_column *input, int index)
{
    if (input->type == COLUMN_DATETIME)
        return missing_date(&encoder->columns[input->column].conventions, index);
    return input->type == COLUMN_NUMERIC ? encoder->missing.numbers[index] : NAN;
}
