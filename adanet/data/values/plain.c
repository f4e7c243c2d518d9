#include "adanet/data/values/plain.h"

#include <endian.h>
#include <stdlib.h>
#include <string.h>

enum { LONGEST = 32 };

#define EACH_BYTE(byte) (UINT64_C(0x0101010101010101) * (byte))

/* Eight characters, the first in the lowest byte, with each digit as its value. */
static inline uint64_t load_word(const char *at)
{
    uint64_t word = 0;
    memcpy(&word, at, sizeof word);
    return le64toh(word) ^ EACH_BYTE('0');
}

/* The top bit of each byte that is no digit. */
static inline uint64_t find_others(uint64_t word)
{
    return ((word + EACH_BYTE(0x80 - 10)) | word) & EACH_BYTE(0x80);
}

static inline unsigned bytes_before(uint64_t others)
{
    return others ? (unsigned)__builtin_ctzll(others) / 8 : 8;
}

/* Joins the first `count` digits into pairs, the pairs into fours, and those into one. */
static inline uint64_t join_digits(uint64_t word, unsigned count)
{
    word = word << (32 - 4 * count) << (32 - 4 * count);
    word = (word * (10 << 8 | 1) >> 8) & 0x00ff00ff00ff00ff;
    word = (word * (100 << 16 | 1) >> 16) & 0x0000ffff0000ffff;
    return word * (UINT64_C(10000) << 32 | 1) >> 32;
}

/* Appends a run of digits to `value`, eight at a time and with no branch on their number. */
static inline const char *add_digits(const char *at, uint64_t *value)
{
    static const uint64_t powers[] = {1,      10,      100,      1000,     10000,
                                      100000, 1000000, 10000000, 100000000};
    for (;; at += 8) {
        uint64_t word = load_word(at);
        unsigned count = bytes_before(find_others(word));
        *value = *value * powers[count] + join_digits(word, count);
        if (count < 8)
            return at + count;
    }
}

static inline enum number_form form_of(char decimal, bool may_be_thousands)
{
    _Static_assert(FORM_LONE_COMMA - FORM_COMMA == FORM_LONE_POINT - FORM_POINT, "one offset");
    return (enum number_form)((decimal == '.' ? FORM_POINT : FORM_COMMA) +
                              (FORM_LONE_POINT - FORM_POINT) * may_be_thousands);
}

/* Numbers taken apart. Converting them in a loop of its own keeps each chain of dependent
 * instructions short, so that the processor overlaps many. */
struct decimals {
    uint64_t digits[PLAIN_RUN];
    int16_t exponents[PLAIN_RUN];
    uint8_t forms[PLAIN_RUN];
};

/* The rare endings: an exponent, or many digits that may mostly be zeros, as in 0.00123. */
static bool read_ending(const char *start, const char *at, size_t digit_count, int *exponent)
{
    if (*start == '0' && !is_digit(start[1]) && *exponent < 0)
        digit_count -= 1 + strspn(start + 2, "0");
    struct span rest = span_of(at);
    *exponent += number_take_exponent(&rest);
    return rest.size == 0 && digit_count <= EXACT_DIGITS && abs(*exponent) <= EXACT_EXPONENT;
}

/* `start` is past any sign, and padded. */
__attribute__((always_inline)) static inline bool take_apart(const char *start, char decimal,
                                                             struct decimals *out, size_t i)
{
    uint64_t digits = (uint64_t)(*start - '0');
    if (digits > 9)
        return false;
    const char *at = is_digit(start[1]) ? add_digits(start + 1, &digits) : start + 1;
    ptrdiff_t whole = at - start;
    ptrdiff_t decimals = 0;
    out->forms[i] = FORM_PLAIN;
    if (*at == '\0') {
        out->forms[i] = number_whole_form(start, whole);
    } else if (*at == decimal) {
        const char *fraction = at + 1;
        at = add_digits(fraction, &digits);
        decimals = at - fraction;
        if (decimals == 0)
            return false;
        out->forms[i] =
            form_of(decimal, decimals == 3 && (whole <= 3) & (*start != '0') & (*at == '\0'));
    }
    out->digits[i] = digits;
    out->exponents[i] = (int16_t)-decimals;
    if (*at == '\0' && whole + decimals <= EXACT_DIGITS)
        return true;
    int exponent = (int)-decimals;
    bool is_plain = read_ending(start, at, (size_t)(whole + decimals), &exponent);
    out->exponents[i] = (int16_t)exponent;
    return is_plain;
}

/* Columns are read from left to right, down rows too far apart for the processor to foresee. */
static inline void fetch_right_of(const adanet_value *cell)
{
    __builtin_prefetch((const char *)cell + CACHE_LINE);
    __builtin_prefetch(cell->text + CACHE_LINE);
}

/* Both set each value to the factor of its decimal, and give the number of plain cells. */
static size_t take_padded_apart(struct cells cells, size_t begin, size_t most, char decimal,
                                struct decimals *decimals, double *factors)
{
    static const double signs[] = {1, -1}; /* a branch on the sign would be a coin toss */
    for (size_t i = 0; i < most; i++) {
        const adanet_value *cell = cell_at(cells, begin + i);
        fetch_right_of(cell);
        size_t negative = *cell->text == '-';
        factors[i] = signs[negative];
        if (!take_apart(cell->text + negative, decimal, decimals, i))
            return i;
    }
    return most;
}

static size_t take_copies_apart(struct cells cells, size_t begin, size_t most, char decimal,
                                struct decimals *decimals, double *factors)
{
    char copy[LONGEST + CELL_PADDING] = "";
    for (size_t i = 0; i < most; i++) {
        const adanet_value *cell = cell_at(cells, begin + i);
        if (!memccpy(copy, cell->text ? cell->text : "1", '\0', LONGEST))
            return i;
        factors[i] = cell->text ? 1 - 2 * (*copy == '-') : cell->number;
        if (!(fabs(factors[i]) <= LARGEST_NUMBER) ||
            !take_apart(copy + (*copy == '-'), decimal, decimals, i))
            return i;
    }
    return most;
}

/* Takes the whole numbers below 10^8, such as counts and pixels, which need no scaling. */
static size_t read_counts(struct cells cells, size_t begin, size_t most, double *values)
{
    for (size_t i = 0; i < most; i++) {
        const char *text = cell_at(cells, begin + i)->text;
        fetch_right_of(cell_at(cells, begin + i));
        uint64_t word = load_word(text);
        unsigned count = bytes_before(find_others(word));
        /* Only the first digit of 0 itself is 0. */
        if (count - 1 > ((word & 0xff) != 0) * 7U || text[count] != '\0')
            return i;
        values[i] = (uint32_t)join_digits(word, count);
    }
    return most;
}

/* Takes the decimals that fit in a word, such as -12.375, by closing it up over the mark. Three
 * decimals may be thousands, and are left to the careful way. */
static size_t read_short(struct cells cells, size_t begin, size_t most, char decimal,
                         double *values)
{
    static const double divisors[2][8] = {{1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6},
                                          {-1, -1e1, -1e2, -1e3, -1e4, -1e5, -1e6}};
    for (size_t i = 0; i < most; i++) {
        const char *text = cell_at(cells, begin + i)->text;
        fetch_right_of(cell_at(cells, begin + i));
        size_t negative = *text == '-';
        text += negative;
        uint64_t word = load_word(text), others = find_others(word);
        size_t whole = bytes_before(others), size = bytes_before(others & (others - 1));
        size_t decimals = size - whole - 1;
        if (whole - 1 > 5 || text[whole] != decimal || text[size] || decimals == 0 || decimals == 3)
            return i;
        uint64_t to_mark = others ^ (others - 1);
        word = (word << 8 & to_mark) | (word & ~to_mark);
        values[i] = (int32_t)join_digits(word, (unsigned)size) / divisors[negative][decimals];
    }
    return most;
}

void plain_read(struct cells cells, size_t begin, size_t end, const struct conventions *conventions,
                struct plain_run *run)
{
    size_t most = MIN(end - begin, PLAIN_RUN);
    bool is_simple = cells.is_padded && conventions->missing.texts.count == 0;
    bool are_counts = is_simple && read_counts(cells, begin, most, run->values) == most;
    if (are_counts ||
        (is_simple && read_short(cells, begin, most, conventions->decimal, run->values) == most)) {
        memset(run->forms, 0, sizeof run->forms);
        run->count = run->forms[are_counts ? FORM_PLAIN : form_of(conventions->decimal, false)] =
            most;
        return;
    }
    struct decimals decimals;
    size_t count = (cells.is_padded ? take_padded_apart : take_copies_apart)(
        cells, begin, most, conventions->decimal, &decimals, run->values);
    for (size_t i = 0; i < count; i++)
        run->values[i] *= number_scale(decimals.digits[i], decimals.exponents[i]);
    /* The user's "1,234" was read as a number without knowing the decimal mark. */
    for (size_t i = 0; i < count && conventions->missing.texts.count > 0; i++)
        if (missing_has_number(&conventions->missing, run->values[i]) ||
            decimals.forms[i] == FORM_LONE_COMMA)
            count = i;
    _Static_assert(PLAIN_RUN < 1 << 9 && 9 * FORM_COUNT <= 64, "the counters fit");
    uint64_t forms = 0; /* a counter of 9 bits for each, so that they stay in a register */
    for (size_t i = 0; i < count; i++)
        forms += UINT64_C(1) << 9 * decimals.forms[i];
    run->count = count;
    for (int form = 0; form < FORM_COUNT; form++)
        run->forms[form] = forms >> 9 * form & 0x1ff;
}

void plain_add_evidence(const struct plain_run *run, struct evidence *evidence)
{
    evidence->kinds[CELL_NUMBER] += run->count;
    for (int form = 0; form < FORM_COUNT; form++)
        evidence->forms[form] += run->forms[form];
}
