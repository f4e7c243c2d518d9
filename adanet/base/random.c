#include "adanet/base/random.h"

#include <math.h>
#include <string.h>

/* Box-Muller. */
double random_normal(uint64_t key, uint64_t position)
{
    double radius = sqrt(-2 * log(1 - random_uniform(key, 2 * position)));
    return radius * cos(2 * M_PI * random_uniform(key, 2 * position + 1));
}

uint64_t random_key(uint64_t key, const char *name)
{
    return hash_bytes(key, name, strlen(name));
}

void random_shuffle(uint64_t key, uint32_t *items, size_t count)
{
    for (size_t i = count; i > 1; i--) {
        uint32_t j = random_below(key, i, (uint32_t)i), item = items[j];
        items[j] = items[i - 1];
        items[i - 1] = item;
    }
}

void random_subset(uint64_t key, size_t count, size_t taken, uint32_t *out)
{
    for (size_t i = 0; i < count && taken > 0; i++) {
        if (random_uniform(key, i) * (double)(count - i) < (double)taken) {
            *out++ = (uint32_t)i;
            taken--;
        }
    }
}

/* One-to-one in the state and in the word, so that a change to one word always changes the hash. */
static uint64_t absorb(uint64_t state, uint64_t word)
{
    state = (state ^ word) * 0x9fb21c651e98df25U;
    return state ^ (state >> 29);
}

uint64_t hash_bytes(uint64_t seed, const void *bytes, size_t size)
{
    enum { LANES = 4, WORD = sizeof(uint64_t), STRIPE = LANES * WORD };
    const unsigned char *next = bytes;
    uint64_t state = random_bits(seed, size);

    if (size >= STRIPE) {
        uint64_t lanes[LANES] = {1, 2, 3, 4}, words[LANES];
        for (; size >= STRIPE; size -= STRIPE, next += STRIPE) {
            memcpy(words, next, STRIPE);
            for (int i = 0; i < LANES; i++)
                lanes[i] = absorb(lanes[i], words[i]);
        }
        for (int i = 0; i < LANES; i++)
            state = absorb(state, lanes[i]);
    }
    for (uint64_t word; size >= WORD; size -= WORD, next += WORD) {
        memcpy(&word, next, WORD);
        state = absorb(state, word);
    }
    uint64_t tail = 0;
    for (size_t i = 0; i < size; i++)
        tail |= (uint64_t)next[i] << (8 * i);
    return random_bits(state ^ tail, 0);
}
