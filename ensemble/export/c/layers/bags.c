#include "ensemble/export/c/layers/bags.h"

#include "adanet/data/survey/sort.h"
#include "ensemble/export/c/literals.h"

static const char bag_code[] =
    "static const struct term *find_term(const struct bag *bag, uint32_t key)\n"
    "{\n"
    "    long low = 0, high = bag->term_count;\n"
    "    while (low < high) {\n"
    "        long middle = low + (high - low) / 2;\n"
    "        if (bag->terms[middle].key < key)\n"
    "            low = middle + 1;\n"
    "        else\n"
    "            high = middle;\n"
    "    }\n"
    "    return low < bag->term_count && bag->terms[low].key == key ? &bag->terms[low] : NULL;\n"
    "}\n\n"
    "/* Adds each term's value times its row of `table`, if that has it, to `out`. */\n"
    "static void add_bag(const struct bag *bag, const char *text, const float *table, long rows,\n"
    "                    int units, float *out)\n"
    "{\n"
    "    const struct term *term;\n"
    "    uint32_t key;\n"
    "    double value;\n"
    "    while (!bag->is_text && pair_take(&text, &key, &value))\n"
    "        if (pair_is_present(value) && (term = find_term(bag, key)) && term->index < rows)\n"
    "            for (int j = 0; j < units; j++)\n"
    "                out[j] += pair_weighed((float)value, term->weight) * table[term->index * "
    "units "
    "+ j];\n\n"
    "    struct tokens tokens;\n"
    "    float squares[2] = {0};\n"
    "    tokens_of_text(&tokens, bag->is_text ? text : \"\");\n"
    "    for (size_t i = 0; i < tokens.count; i++) {\n"
    "        term = find_term(bag, tokens.keys[i]);\n"
    "        float x = term ? pair_weighed(token_value(tokens.counts[i]), term->weight) : 0;\n"
    "        squares[tokens.keys[i] & 1] += x * x;\n"
    "        tokens.counts[i] = x;\n"
    "    }\n"
    "    for (size_t i = 0; i < tokens.count; i++) {\n"
    "        if (!(term = find_term(bag, tokens.keys[i])) || term->index >= rows)\n"
    "            continue;\n"
    "        float x = tokens.counts[i] / sqrtf(squares[tokens.keys[i] & 1]);\n"
    "        for (int j = 0; j < units; j++)\n"
    "            out[j] += x * table[term->index * units + j];\n"
    "    }\n"
    "}\n\n";

static void add_terms(struct buffer *out, const struct bag_feature *bag, int position,
                      struct arena *arena)
{
    size_t count = bag->keys.count;
    uint64_t *keys = ARENA_NEW(arena, uint64_t, 2 * count);
    if (!keys)
        return;
    for (size_t i = 0; i < count; i++)
        keys[i] = (uint64_t)bag_key(bag, i) << 32 | i;
    const uint64_t *sorted = count > 0 ? sort_keys(keys, count, 4) : keys;
    buffer_printf(out, "static const struct term terms_%d[] = {", position);
    for (size_t i = 0; i < count; i++) {
        uint32_t index = (uint32_t)sorted[i];
        c_next_item(out, i, 3, 4);
        buffer_printf(out, "{0x%x, %s, %u}", (unsigned)bag_key(bag, index),
                      c_float(bag->weights[index]).text, (unsigned)index);
    }
    buffer_add_text(out, count > 0 ? "};\n\n" : "{0, 0, 0}};\n\n");
}

void c_bags(struct buffer *out, const struct encoder *encoder, struct arena *arena)
{
    buffer_add_text(out, embedded_tokens);
    buffer_add_text(out, "\nstruct term {\n"
                         "    uint32_t key;\n"
                         "    float weight;\n"
                         "    long index;\n"
                         "};\n\n");
    for (int i = 0; i < encoder->bag_count; i++)
        add_terms(out, &encoder->bags[i], i, arena);
    buffer_add_text(out, "static const struct bag {\n"
                         "    int input, is_text;\n"
                         "    long term_count;\n"
                         "    const struct term *terms;\n"
                         "} bags[] = {\n");
    for (int i = 0; i < encoder->bag_count; i++) {
        const struct bag_feature *bag = &encoder->bags[i];
        buffer_printf(out, "    {%d, %d, %zu, terms_%d},\n", bag->input, bag->is_text,
                      bag->keys.count, i);
    }
    buffer_add_text(out, "};\n\n");
    buffer_add_text(out, bag_code);
}
