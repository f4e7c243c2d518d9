/* The tokenizer of text, and the reader of sparse vectors. */
#include <ctype.h>
#include <stdlib.h>

#include "adanet/data/terms/tokens.h"
#include "tests/fuzz/targets.h"

bool fuzz_tokens(const uint8_t *data, size_t size)
{
    static struct tokens tokens, capitals;
    char *text = strndup(size ? (const char *)data : "", size);
    REQUIRE(text);
    uint32_t key = 0;
    double value = 0;
    for (const char *at = text, *before = at; pair_take(&at, &key, &value); before = at)
        REQUIRE(at > before && (!pair_is_present(value) || isfinite((float)value)));

    tokens_of_text(&tokens, text);
    REQUIRE(tokens.count <= MOST_TOKENS && 2 * tokens.count <= tokens.slot_count);
    for (size_t i = 0; i < tokens.count; i++)
        REQUIRE(tokens.counts[i] >= 1 && isfinite(token_value(tokens.counts[i])));
    for (char *at = text; *at; at++)
        *at = (char)toupper((unsigned char)*at);
    tokens_of_text(&capitals, text);
    REQUIRE(capitals.count == tokens.count &&
            memcmp(capitals.keys, tokens.keys, tokens.count * sizeof *tokens.keys) == 0);
    free(text);
    return tokens.count > 0;
}
