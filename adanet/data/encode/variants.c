#include "adanet/data/encode/variants.h"

#include <stdio.h>
#include <utf8proc.h>

enum { LONGEST_VARIED = 128, MOST_PADDED_TEXTS = 1 << 18 };

enum letter_case { CASE_KEPT, CASE_LOWER, CASE_UPPER, CASE_SENTENCE, CASE_TITLE, CASE_COUNT };

static void change_case(int32_t *characters, size_t length, enum letter_case letter_case)
{
    bool starts = true;
    for (size_t i = 0; i < length && letter_case != CASE_KEPT; i++) {
        bool is_upper = letter_case == CASE_UPPER || (starts && letter_case != CASE_LOWER);
        utf8proc_category_t category = utf8proc_category(characters[i]);
        bool in_word = category >= UTF8PROC_CATEGORY_LU && category <= UTF8PROC_CATEGORY_ME;
        starts = !in_word && (starts || letter_case == CASE_TITLE);
        characters[i] = (is_upper ? utf8proc_toupper : utf8proc_tolower)(characters[i]);
    }
}

static bool add_word(struct tally *out, const char *text, enum letter_case letter_case,
                     utf8proc_option_t form)
{
    int32_t characters[LONGEST_VARIED + 1];
    utf8proc_ssize_t length = utf8proc_decompose((const uint8_t *)text, 0, characters,
                                                 LONGEST_VARIED, UTF8PROC_NULLTERM | form);
    if (length < 0 || length > LONGEST_VARIED)
        return true;
    change_case(characters, (size_t)length, letter_case);
    length = utf8proc_reencode(characters, length, form);
    return length < 0 || tally_add_text(out, (struct span){(char *)characters, (size_t)length});
}

static bool add_number(struct tally *out, double number)
{
    static const char *const endings[] = {"", ".0", ".00", ",0", ",00"};
    char digits[NUMBER_TEXT_SIZE];
    text_of_double(number, digits);
    for (size_t i = 0; i < (number == floor(number) ? COUNT_OF(endings) : 1); i++) {
        char text[2 * NUMBER_TEXT_SIZE];
        (void)snprintf(text, sizeof text, "%s%s", digits, endings[i]);
        if (!tally_add_text(out, span_of(text)))
            return false;
    }
    return true;
}

bool variants_add(struct tally *out, const char *text, double number)
{
    for (enum letter_case letter_case = 0; letter_case < CASE_COUNT; letter_case++)
        if (!add_word(out, text, letter_case, UTF8PROC_COMPOSE) ||
            !add_word(out, text, letter_case, UTF8PROC_DECOMPOSE))
            return false;
    return tally_add_text(out, span_of(text)) && (isnan(number) || add_number(out, number));
}

bool variants_add_marks(struct tally *out, const struct missing_values *missing)
{
    static const char *const *const lists[] = {missing_marks, missing_words, na_words};
    for (size_t i = 0; i < COUNT_OF(lists); i++)
        for (const char *const *mark = lists[i]; *mark; mark++)
            if (!variants_add(out, *mark, NAN))
                return false;
    for (int i = 0; i < missing->texts.count; i++)
        if (!variants_add(out, missing->texts.items[i], missing->numbers[i]))
            return false;
    return true;
}

struct padding padding_afforded(struct padding wanted, size_t count)
{
    struct padding padding = {MIN(MAX(wanted.before, 1), MAX_PADDING),
                              MIN(MAX(wanted.after, 1), MAX_PADDING)};
    while (padding.before + padding.after > 2 &&
           (padding.before + 1) * (padding.after + 1) * count > MOST_PADDED_TEXTS)
        --*(padding.before > padding.after ? &padding.before : &padding.after);
    return padding;
}
