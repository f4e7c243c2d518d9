#include "adanet/data/values/tally.h"

#include <stdlib.h>
#include <string.h>

#include "adanet/base/random.h"

enum { SMALL_SLOTS = 512 };

struct key {
    struct span text; /* NULL text for a number */
    double number;
    uint32_t hash;
};

/* Unlike hash_bytes(), it takes the end of a short text in one step, by overlapping the last word.
 */
static inline struct key text_key(struct span text)
{
    uint64_t hash = text.size;
    uint64_t word = 0;
    for (size_t at = 0; at + sizeof word < text.size; at += sizeof word) {
        memcpy(&word, text.text + at, sizeof word);
        hash = (hash ^ word) * UINT64_C(0x9fb21c651e98df25);
        hash ^= hash >> 32;
    }
    if (text.size >= sizeof word)
        memcpy(&word, text.text + text.size - sizeof word, sizeof word);
    for (size_t at = 0; text.size < sizeof word && at < text.size; at++)
        word = word << 8 | (uint8_t)text.text[at];
    return (struct key){text, NAN, (uint32_t)random_bits(hash ^ word, 0)};
}

static struct key number_key(double number)
{
    uint64_t bits = 0;
    number += 0.0; /* makes -0 into 0 */
    memcpy(&bits, &number, sizeof bits);
    return (struct key){.number = number, .hash = (uint32_t)random_bits(bits, 0)};
}

/* The slot that holds the key, or the empty one where it belongs. */
static inline uint32_t *probe(const struct tally *tally, struct key key)
{
    for (size_t i = key.hash;; i++) {
        uint32_t *slot = &tally->slots[i & (tally->slot_count - 1)];
        if (*slot == 0)
            return slot;
        const struct tally_entry *entry = &tally->entries[*slot - 1];
        if (entry->hash == key.hash &&
            (key.text.text ? entry->text && span_equals(key.text, entry->text)
                           : !entry->text && entry->reading.value == key.number))
            return slot;
    }
}

static inline int find(const struct tally *tally, struct key key)
{
    return tally->count > 0 ? (int)*probe(tally, key) - 1 : -1;
}

static bool make_room(struct tally *tally)
{
    if (!RESERVE(tally->entries, tally->capacity, tally->count + 1))
        return false;
    /* A small table can afford to be so empty that the first slot tried is nearly always right. */
    if ((tally->slot_count < SMALL_SLOTS ? 16 : 2) * tally->count < tally->slot_count)
        return true;
    size_t slot_count = MAX(2 * tally->slot_count, 16);
    uint32_t *slots = NEW(uint32_t, slot_count);
    if (!slots)
        return false;
    for (size_t e = 0; e < tally->count; e++) {
        size_t i = tally->entries[e].hash;
        while (slots[i & (slot_count - 1)])
            i++;
        slots[i & (slot_count - 1)] = (uint32_t)e + 1;
    }
    free(tally->slots);
    tally->slots = slots;
    tally->slot_count = slot_count;
    return true;
}

static struct tally_entry *insert(struct tally *tally, struct key key)
{
    if (!make_room(tally))
        return NULL;
    char *text = NULL;
    if (key.text.text) {
        text = ARENA_NEW(&tally->texts, char, key.text.size + 1);
        if (!text)
            return NULL;
        memcpy(text, key.text.text, key.text.size);
    }
    *probe(tally, key) = (uint32_t)tally->count + 1;
    struct tally_entry *entry = &tally->entries[tally->count++];
    *entry = (struct tally_entry){.text = text, .reading.value = key.number, .hash = key.hash};
    return entry;
}

static inline struct tally_entry *add(struct tally *tally, struct key key)
{
    int position = find(tally, key);
    return position >= 0 ? &tally->entries[position] : insert(tally, key);
}

struct tally_entry *tally_add_text(struct tally *tally, struct span text)
{
    return add(tally, text_key(text));
}

struct tally_entry *tally_add_number(struct tally *tally, double number)
{
    return add(tally, number_key(number));
}

int tally_find_text(const struct tally *tally, struct span text)
{
    return find(tally, text_key(text));
}

int tally_find_number(const struct tally *tally, double number)
{
    return find(tally, number_key(number));
}

void tally_truncate(struct tally *tally, size_t count)
{
    for (size_t i = 0; i < tally->slot_count; i++)
        if (tally->slots[i] > count)
            tally->slots[i] = 0;
    tally->count = count;
}

void tally_free(struct tally *tally)
{
    free(tally->entries);
    free(tally->slots);
    arena_free(&tally->texts);
    *tally = (struct tally){0};
}
