#include "adanet/data/values/cell.h"

#include <string.h>
#include <utf8proc.h>

#include "adanet/data/values/period.h"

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
        if (!conventions->is_format_1 && seconds == missing_date(conventions, i))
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

static bool fits_conventions(const struct number *number, const struct conventions *conventions)
{
    char unit[UNIT_SIZE];
    enum number_form foreign = conventions->decimal == '.' ? FORM_COMMA : FORM_POINT;
    if (conventions->decimal_given && number->form == foreign)
        return false;
    return !*conventions->unit || number->unit_text.size == 0 ||
           strcmp(number_unit_name(number, unit), conventions->unit) == 0;
}

static struct reading read_date(struct date date, unsigned orders,
                                const struct conventions *conventions)
{
    if (conventions->is_format_1)
        date = (struct date){.seconds = date.seconds - date.zone};
    if (missing_has_date(conventions, date.seconds))
        return (struct reading){.value = NAN, .kind = CELL_MISSING};
    return (struct reading){.value = date.seconds,
                            .kind = CELL_DATE,
                            .orders = (uint8_t)orders,
                            .has_short_year = date.has_short_year,
                            .zone = (int16_t)(date.zone / 60)};
}

static struct reading read_text(struct span text, const struct conventions *conventions)
{
    struct number number;
    if ((*conventions->unit ? number_read_measure : number_read)(text, conventions->decimal,
                                                                 &number)) {
        if (!fits_conventions(&number, conventions))
            return (struct reading){.value = NAN, .kind = CELL_WORD};
        struct reading reading = read_number(number, &conventions->missing);
        reading.has_leading_zero = !conventions->is_format_1 && text.size > 1 &&
                                   text.text[0] == '0' && is_digit(text.text[1]);
        bool may_be_date = conventions->numbers_are_dates && !number.unit;
        double seconds = may_be_date ? date_of_number(reading.value) : NAN;
        return isnan(seconds)
                   ? reading
                   : read_date((struct date){.seconds = seconds}, ANY_ORDER, conventions);
    }
    /* Outside a column of dates, a quarter is a label. */
    struct date date = {.seconds = conventions->numbers_are_dates ? period_start(text) : NAN};
    if (!isnan(date.seconds))
        return read_date(date, ANY_ORDER, conventions);
    unsigned orders = date_read(text, conventions->order, conventions->first_year, &date);
    if (conventions->order_given)
        orders &= 1U << conventions->order | 1U << ORDER_CLOCK;
    if (!orders)
        return (struct reading){.value = NAN, .kind = (uint8_t)kind_of_word(text)};
    return read_date(date, orders, conventions);
}

/* The ASCII character that a full-width one or another script's digit stands for; else itself.
 * In a date, Chinese and Japanese put a word after the year, the month and the day. */
static utf8proc_int32_t narrow_character(utf8proc_int32_t code, bool is_date)
{
    if (is_date && (code == U'\u5e74' || code == U'\u6708' || code == U'\u65e5'))
        return code == U'\u65e5' ? ' ' : '-';
    if (code >= 0xff01 && code <= 0xff5e)
        return code - 0xff01 + '!';
    if (code == 0x3000 || code == 0x66b)
        return code == 0x3000 ? ' ' : '.';
    /* Unicode keeps each script's digits together, from zero up. */
    int below = 0;
    while (code > 0x7f && utf8proc_category(code - below) == UTF8PROC_CATEGORY_ND)
        below++;
    return below ? '0' + (below - 1) % 10 : code;
}

enum { LONGEST_RESPELLED = 128, COMPACT_MARKS = 4 };

/* The mark that 20180304T180500 leaves out before `at`, or 0. */
static char compact_mark(const char *text, size_t at)
{
    if (at == 4 || at == 6)
        return '-';
    return (char)((at == 11 || at == 13) && strspn(text + at - 2, "0123456789") > 2 ? ':' : 0);
}

/* The size of a zone's name after a time, such as " EST" or "[Europe/Paris]"; else 0. */
static size_t zone_name_size(const char *text, size_t at)
{
    if ((text[at] != '[' && text[at] != ' ') || !memchr(text, ':', at))
        return 0;
    if (text[at] == '[')
        return strlen(text + at);
    size_t size = 1 + strspn(text + at + 1, "ABCDEFGHIJKLMNOPQRSTUVWXYZ");
    return size >= 4 && size <= 5 && text[at + size - 1] == 'T' ? size : 0;
}

/* Writes a number or a date in the plainest way: in ASCII, with every mark, and without a zone's
 * name. Empty if that changes nothing. */
static struct span respell(struct span text, char out[LONGEST_RESPELLED + COMPACT_MARKS])
{
    bool is_date = strstr(text.text, "\u5e74") && strstr(text.text, "\u6708");
    bool is_compact =
        text.size > 12 && strspn(text.text, "0123456789") == 8 && strchr("T _", text.text[8]);
    size_t end = text.size, size = 0;
    for (size_t at = 0; end < LONGEST_RESPELLED && (at += zone_name_size(text.text, at)) < end;) {
        utf8proc_int32_t code = 0;
        utf8proc_ssize_t taken =
            utf8proc_iterate((const uint8_t *)text.text + at, (utf8proc_ssize_t)(end - at), &code);
        if (taken <= 0)
            return span_of("");
        if (is_compact && compact_mark(text.text, at))
            out[size++] = compact_mark(text.text, at);
        at += (size_t)taken;
        size +=
            (size_t)utf8proc_encode_char(narrow_character(code, is_date), (uint8_t *)out + size);
    }
    out[size] = '\0';
    return span_trimmed(size != text.size || is_compact ? out : "");
}

struct reading cell_read(const adanet_value *cell, const struct conventions *conventions)
{
    if (!cell->text)
        return read_number((struct number){.value = cell->number}, &conventions->missing);
    struct span text = span_trimmed(cell->text);
    if (text.size == 0 || is_missing_text(text, &conventions->missing))
        return (struct reading){.value = NAN, .kind = CELL_MISSING};
    struct reading reading = read_text(text, conventions);
    if (conventions->are_labels && reading.kind == CELL_MISSING && kind_of_word(text) != CELL_WORD)
        reading.kind = CELL_NA;
    if (reading.kind != CELL_WORD || conventions->is_format_1 ||
        (is_letter(*text.text) && !strchr(text.text, ':')))
        return reading;
    char scratch[LONGEST_RESPELLED + COMPACT_MARKS];
    text = respell(text, scratch);
    struct reading respelled = text.size > 0 ? read_text(text, conventions) : reading;
    return kind_is_value(respelled.kind) ? respelled : reading;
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
