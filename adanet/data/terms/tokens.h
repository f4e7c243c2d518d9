/* Text as hashed terms. The C export carries this file, so it is C99 that needs no library; and
 * models store its hashes, so what it gives for a text must never change. */
#ifndef ADANET_TOKENS_H
#define ADANET_TOKENS_H

#include <math.h>
#include <stdint.h>
#include <string.h>

/* ---- Characters ---- */

/* Decodes UTF-8. A stray byte stands for itself. */
static inline uint32_t character_take(const char **text)
{
    const unsigned char *bytes = (const unsigned char *)*text;
    int more = bytes[0] >= 0xf0 ? 3 : bytes[0] >= 0xe0 ? 2 : bytes[0] >= 0xc0;
    uint32_t character = bytes[0] & (0x3fU >> more);
    int taken = 0;
    while (taken < more && (bytes[taken + 1] & 0xc0) == 0x80)
        character = character << 6 | (bytes[++taken] & 0x3fU);
    int is_whole = more > 0 && taken == more;
    *text += is_whole ? 1 + more : 1;
    return is_whole ? character : bytes[0];
}

/* Lower case for Latin, Greek, Cyrillic and Armenian, and ASCII for its full-width forms. */
static inline uint32_t character_fold(uint32_t c)
{
    static const struct {
        uint32_t first, last, step, shift;
    } capitals[] = {
        {0xc0, 0xd6, 1, 32},   {0xd8, 0xde, 1, 32},    {0x100, 0x12e, 2, 1},
        {0x132, 0x136, 2, 1},  {0x139, 0x147, 2, 1},   {0x14a, 0x176, 2, 1},
        {0x179, 0x17d, 2, 1},  {0x391, 0x3ab, 1, 32},  {0x3c2, 0x3c2, 1, 1},
        {0x400, 0x40f, 1, 80}, {0x410, 0x42f, 1, 32},  {0x48a, 0x4be, 2, 1},
        {0x531, 0x556, 1, 48}, {0x1e00, 0x1e94, 2, 1}, {0x1ea0, 0x1efe, 2, 1},
    };
    if (c >= 0xff01 && c <= 0xff5e)
        c -= 0xff01 - '!';
    if (c < 0x80)
        return c >= 'A' && c <= 'Z' ? c + ('a' - 'A') : c;
    for (size_t i = 0; i < sizeof capitals / sizeof *capitals; i++)
        if (c >= capitals[i].first && c <= capitals[i].last)
            return (c - capitals[i].first) % capitals[i].step ? c : c + capitals[i].shift;
    return c == 0x2019 ? '\'' : c;
}

/* Letters join into words. A character of a script without spaces is a word, and so is a symbol. */
enum character_kind {
    CHARACTER_SPACE,
    CHARACTER_MARK,
    CHARACTER_LETTER,
    CHARACTER_UNSPACED,
    CHARACTER_SYMBOL
};

/* Of a folded character. */
static inline enum character_kind character_kind_of(uint32_t c)
{
    static const struct {
        uint32_t last;
        enum character_kind kind;
    } blocks[] = {
        {0xa0, CHARACTER_SPACE},      {0xbf, CHARACTER_MARK},       {0xdff, CHARACTER_LETTER},
        {0x109f, CHARACTER_UNSPACED}, {0x177f, CHARACTER_LETTER},   {0x17ff, CHARACTER_UNSPACED},
        {0x1fff, CHARACTER_LETTER},   {0x200b, CHARACTER_SPACE},    {0x206f, CHARACTER_MARK},
        {0x2bff, CHARACTER_SYMBOL},   {0x2fff, CHARACTER_LETTER},   {0x3000, CHARACTER_SPACE},
        {0x303f, CHARACTER_MARK},     {0x9fff, CHARACTER_UNSPACED}, {0xf8ff, CHARACTER_LETTER},
        {0xfaff, CHARACTER_UNSPACED}, {0xfdff, CHARACTER_LETTER},   {0xfe6f, CHARACTER_MARK},
        {0xff60, CHARACTER_LETTER},   {0xff9f, CHARACTER_UNSPACED}, {0x1efff, CHARACTER_LETTER},
        {0x1ffff, CHARACTER_SYMBOL},
    };
    if (c <= ' ')
        return CHARACTER_SPACE;
    if (c < 0x80)
        return (c >= 'a' && c <= 'z') || (c >= '0' && c <= '9') ? CHARACTER_LETTER : CHARACTER_MARK;
    for (size_t i = 0; i < sizeof blocks / sizeof *blocks; i++)
        if (c <= blocks[i].last)
            return blocks[i].kind;
    return CHARACTER_UNSPACED;
}

/* ---- Hashes ---- */

/* A character at a time, so that each n-gram extends the one before. No hash is 0. */
static inline uint64_t token_extend(uint64_t hash, uint64_t more)
{
    hash = (hash ^ hash >> 29 ^ more << 1) * UINT64_C(0x9e3779b97f4a7c15);
    return hash | 1;
}

static inline uint32_t token_key(uint64_t hash)
{
    return (uint32_t)(token_extend(hash, 0) >> 32);
}

/* ---- Text ---- */

enum {
    MOST_TOKENS = 8192,       /* different ones in a text; more are left out */
    GRAMMED_CHARACTERS = 512, /* only these first ones give n-grams */
    SHORTEST_GRAM = 2,
    LONGEST_GRAM = 5
};

/* A key's lowest bit is 1 for a character n-gram, and 0 for a word or a pair of words. */
struct tokens {
    size_t count, slot_count;
    uint32_t keys[MOST_TOKENS]; /* in the order that they first come */
    float counts[MOST_TOKENS];
    uint16_t slots[2 * MOST_TOKENS]; /* a key's position plus 1, or 0 */
};

static inline void tokens_add(struct tokens *tokens, uint64_t hash, uint32_t is_gram)
{
    uint32_t key = (token_key(hash) & ~UINT32_C(1)) | is_gram;
    size_t mask = tokens->slot_count - 1, slot = key >> 1 & mask;
    while (tokens->slots[slot] && tokens->keys[tokens->slots[slot] - 1] != key)
        slot = (slot + 1) & mask;
    if (tokens->slots[slot]) {
        tokens->counts[tokens->slots[slot] - 1] += 1;
    } else if (tokens->count < MOST_TOKENS) {
        tokens->keys[tokens->count] = key;
        tokens->counts[tokens->count++] = 1;
        tokens->slots[slot] = (uint16_t)tokens->count;
    }
}

static inline void tokens_add_word(struct tokens *tokens, uint64_t word, uint64_t *previous)
{
    tokens_add(tokens, word, 0);
    if (*previous)
        tokens_add(tokens, token_extend(*previous, word), 0);
    *previous = word;
}

static inline void tokens_add_words(struct tokens *tokens, const char *text)
{
    uint64_t word = 0, previous = 0;
    while (*text) {
        uint32_t c = character_fold(character_take(&text));
        enum character_kind kind = character_kind_of(c);
        if (word && kind != CHARACTER_LETTER)
            tokens_add_word(tokens, word, &previous);
        word = kind == CHARACTER_LETTER ? token_extend(word, c) : 0;
        if (kind > CHARACTER_LETTER)
            tokens_add_word(tokens, token_extend(0, c), &previous);
    }
    if (word)
        tokens_add_word(tokens, word, &previous);
}

/* An n-gram may start or end with a space, and has none inside. */
static inline void tokens_add_grams(struct tokens *tokens, const char *text)
{
    uint32_t line[GRAMMED_CHARACTERS + 2];
    size_t size = 0;
    for (line[size++] = ' '; *text && size <= GRAMMED_CHARACTERS;) {
        uint32_t c = character_fold(character_take(&text));
        line[size] = character_kind_of(c) == CHARACTER_SPACE ? ' ' : c;
        size += line[size] != ' ' || line[size - 1] != ' ';
    }
    if (line[size - 1] != ' ')
        line[size++] = ' ';
    for (size_t first = 0; first < size; first++) {
        uint64_t hash = token_extend(0, line[first]);
        for (size_t n = 2; n <= LONGEST_GRAM && first + n <= size; n++) {
            hash = token_extend(hash, line[first + n - 1]);
            if (n >= SHORTEST_GRAM)
                tokens_add(tokens, hash, 1);
            if (line[first + n - 1] == ' ')
                break;
        }
    }
}

static inline void tokens_of_text(struct tokens *tokens, const char *text)
{
    size_t most = (strlen(text) + 1) * (LONGEST_GRAM + 1);
    tokens->count = 0;
    tokens->slot_count = 16;
    while (tokens->slot_count < 2 * most && tokens->slot_count < 2 * (size_t)MOST_TOKENS)
        tokens->slot_count *= 2;
    memset(tokens->slots, 0, tokens->slot_count * sizeof *tokens->slots);
    tokens_add_grams(tokens, text);
    tokens_add_words(tokens, text);
}

/* Before its weight, and before words and n-grams are each scaled to a length of 1. */
static inline float token_value(float count)
{
    return count > 1 ? 1 + logf(count) : 1;
}

/* ---- Sparse vectors ---- */

/* Unlike strtod(), it heeds no locale. NaN unless all of the text is a number. */
static inline double pair_number(const char *text, const char *end)
{
    double digits = 0, exponent = 0, sign = *text == '-' ? -1 : 1;
    int count = 0, decimals = -1;
    for (text += *text == '-' || *text == '+'; text < end && (*text | ' ') != 'e'; text++) {
        if (*text == '.' && decimals < 0) {
            decimals = 0;
            continue;
        }
        if (*text < '0' || *text > '9')
            return NAN;
        digits = 10 * digits + (*text - '0');
        decimals += decimals >= 0;
        count++;
    }
    if (text < end) {
        const char *first = text + 1 + (text[1] == '-' || text[1] == '+'), *at = first;
        for (; at < end && *at >= '0' && *at <= '9'; at++)
            exponent = 10 * exponent + (*at - '0');
        exponent = at == first || at < end ? NAN : text[1] == '-' ? -exponent : exponent;
    }
    exponent -= decimals > 0 ? decimals : 0;
    return count == 0 ? NAN : sign * digits * (exponent == 0 ? 1 : pow(10, exponent));
}

/* Takes the next "index:value", or "index" for a value of 1; 0 at the end. An index of up to nine
 * digits is its own key, and any other is hashed. */
static inline int pair_take(const char **text, uint32_t *key, double *value)
{
    const char *name = *text + strspn(*text, " \t\r\n");
    size_t size = strcspn(name, ": \t\r\n");
    int is_index = size <= 9 && strspn(name, "0123456789") == size;
    uint64_t hash = 0;
    for (size_t i = 0; i < size; i++)
        hash = is_index ? 10 * hash + (uint64_t)(name[i] - '0')
                        : token_extend(hash, (unsigned char)name[i]);
    *text = name + size + strcspn(name + size, " \t\r\n");
    *key = is_index ? (uint32_t)hash : token_key(hash);
    *value = size == 0 ? NAN : name[size] == ':' ? pair_number(name + size + 1, *text) : 1;
    return *name != '\0';
}

/* Whether a value counts: it is not 0, and a float holds it. */
static inline int pair_is_present(double value)
{
    return fabs(value) >= 1e-30 && fabs(value) <= 1e30;
}

/* One far value must not throw a network off. */
static inline float pair_weighed(float value, float weight)
{
    return fmaxf(-100, fminf(value * weight, 100));
}

#endif
