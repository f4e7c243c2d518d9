#include "adanet/data/values/cell.h"

const char *const missing_marks[] = {
    "",        "?",     "n/a",     "#n/a",  "<na>",   "\\n",        "#null!",
    "#div/0!", "#num!", "#value!", "#ref!", "#name?", "0000-00-00", "0000-00-00 00:00:00",
    NULL};
const char *const missing_words[] = {"NaN", "nan", "NaT", "NULL", "null", NULL};
const char *const na_words[] = {"na",   "none",    "nil",    "null", "nan",    "-nan",
                                "n.a.", "missing", "-",      "--",   "---",    ".",
                                "..",   "\u2013",  "\u2014", "#na",  "(null)", NULL};

struct missing_values missing_values_join(struct text_list first, struct text_list second,
                                          struct arena *arena)
{
    int count = first.count + second.count;
    const char **texts = ARENA_NEW(arena, const char *, (size_t)count);
    double *numbers = ARENA_NEW(arena, double, (size_t)count);
    if (arena->failed)
        return (struct missing_values){0};
    for (int i = 0; i < count; i++) {
        struct span text =
            span_trimmed(i < first.count ? first.items[i] : second.items[i - first.count]);
        struct number number;
        texts[i] = arena_printf(arena, "%.*s", (int)text.size, text.text);
        numbers[i] = number_read(text, '.', &number) ? number.value : NAN;
    }
    return (struct missing_values){.texts = {texts, count}, .numbers = numbers};
}

static bool is_missing_text(struct span text, const struct missing_values *missing)
{
    for (int i = 0; i < missing->texts.count; i++)
        if (span_equals(text, missing->texts.items[i]))
            return true;
    return false;
}

bool missing_has_number(const struct missing_values *missing, double number)
{
    for (int i = 0; i < missing->texts.count; i++)
        if (number == missing->numbers[i])
            return true;
    return false;
}

double missing_date(const struct conventions *conventions, int index)
{
    struct conventions bare = *conventions;
    bare.missing = (struct missing_values){0};
    struct reading reading =
        cell_read(&(adanet_value){conventions->missing.texts.items[index], NAN}, &bare);
    return reading.kind == CELL_DATE ? reading.value : NAN;
}

bool missing_has_date(const struct conventions *conventions, double seconds)
{
    for (int i = 0; i < conventions->missing.texts.count; i++)
        if (!conventions->missing.dates_as_text && seconds == missing_date(conventions, i))
            return true;
    return false;
}

static struct reading read_number(struct number number, const struct missing_values *missing)
{
    if (isnan(number.value) || missing_has_number(missing, number.value))
        return (struct reading){.value = NAN, .kind = CELL_MISSING};
    double value = fabs(number.value) > LARGEST_NUMBER ? number.value * INFINITY : number.value;
    return (struct reading){.value = value,
                            .kind = CELL_NUMBER,
                            .form = (uint8_t)number.form,
                            .unit = (uint8_t)number.unit};
}

static enum cell_kind kind_of_word(struct span text)
{
    for (const char *const *word = missing_words; *word; word++)
        if (span_equals(text, *word))
            return CELL_MISSING;
    if (span_is_one_of(text, missing_marks))
        return CELL_MISSING;
    return span_is_one_of(text, na_words) ? CELL_NA : CELL_WORD;
}

struct reading cell_read(const adanet_value *cell, const struct conventions *conventions)
{
    if (!cell->text)
        return read_number((struct number){.value = cell->number}, &conventions->missing);
    struct span text = span_trimmed(cell->text);
    if (text.size == 0 || is_missing_text(text, &conventions->missing))
        return (struct reading){.value = NAN, .kind = CELL_MISSING};

    struct number number;
    if (number_read(text, conventions->decimal, &number)) {
        enum number_form foreign = conventions->decimal == '.' ? FORM_COMMA : FORM_POINT;
        if (conventions->decimal_given && number.form == foreign)
            return (struct reading){.value = NAN, .kind = CELL_WORD};
        struct reading reading = read_number(number, &conventions->missing);
        reading.has_leading_zero = text.size > 1 && text.text[0] == '0' && is_digit(text.text[1]);
        return reading;
    }
    double seconds = 0;
    unsigned orders = date_read(text, conventions->order, &seconds);
    if (conventions->order_given)
        orders &= 1U << conventions->order | 1U << ORDER_CLOCK;
    if (orders && missing_has_date(conventions, seconds))
        return (struct reading){.value = NAN, .kind = CELL_MISSING};
    if (orders)
        return (struct reading){.value = seconds, .kind = CELL_DATE, .orders = (uint8_t)orders};
    return (struct reading){.value = NAN, .kind = (uint8_t)kind_of_word(text)};
}

struct span cell_text(const adanet_value *cell, char scratch[NUMBER_TEXT_SIZE])
{
    if (cell->text)
        return span_trimmed(cell->text);
    return span_of(isnan(cell->number) ? "" : text_of_double(cell->number, scratch));
}

const char *cell_excerpt(const adanet_value *cell, char out[EXCERPT_SIZE])
{
    char scratch[NUMBER_TEXT_SIZE];
    return span_excerpt(cell_text(cell, scratch), out);
}
