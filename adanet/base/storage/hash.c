#include "adanet/base/storage/hash.h"

#include <string.h>

#include "adanet/base/random.h"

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
