#include "adanet/data/read/names.h"

enum { LISTED_NAMES = 8 };

static bool take_gap(struct span *name)
{
    size_t size = name->size;
    do
        span_skip_spaces(name);
    while (span_take(name, "_") || span_take(name, "."));
    return name->size < size;
}

bool names_are_alike(struct span a, struct span b)
{
    int split = 0; /* 1 once `a` has had a gap that `b` lacks, -1 for the reverse */
    for (;; a.text++, a.size--, b.text++, b.size--) {
        int extra = take_gap(&a) - take_gap(&b);
        if (a.size == 0 || b.size == 0)
            return a.size == b.size;
        if (lower_case(*a.text) != lower_case(*b.text) ||
            (extra != 0 && (is_digit(*a.text) || extra == -split)))
            return false;
        split = extra != 0 ? extra : split;
    }
}

int names_find(const struct tally *names, const char *name)
{
    struct span wanted = span_trimmed(name);
    int found = tally_find_text(names, wanted);
    if (found >= 0 || wanted.size == 0 || is_digit(*wanted.text))
        return found;
    for (size_t i = 0; i < names->count; i++) {
        if (!names_are_alike(wanted, span_of(names->entries[i].text)))
            continue;
        if (found >= 0)
            return -1;
        found = (int)i;
    }
    return found;
}

static void advise(const struct tally *names, bool has_header, const char *name,
                   struct buffer *advice)
{
    if (!has_header) {
        buffer_printf(advice,
                      "it has no header, so its columns are 0 to %zu (`data.header=true` says that "
                      "it has one)",
                      names->count - 1);
        return;
    }
    struct suggestion nearest = {.word = name};
    for (size_t i = 0; i < names->count; i++)
        suggestion_offer(&nearest, names->entries[i].text);
    if (nearest.best && !is_digit(*name)) {
        buffer_printf(advice, "did you mean '%s'?", EXCERPT(nearest.best));
        return;
    }
    for (size_t i = 0; i < MIN(names->count, LISTED_NAMES); i++)
        buffer_printf(advice, "%s'%s'", i == 0 ? "it has " : ", ", EXCERPT(names->entries[i].text));
    if (names->count > LISTED_NAMES)
        buffer_printf(advice, " and %zu more", names->count - LISTED_NAMES);
    if (names->count == 1)
        buffer_add_text(advice, " alone, so check `data.delimiter`");
    else if (is_digit(*name))
        buffer_add_text(advice, "; if that is a row and no header, give `data.header=false`");
}

adanet_status names_fail(const struct tally *names, bool has_header, const char *table,
                         const char *name, adanet_status status, adanet_error *err)
{
    SCOPED(buffer_free) struct buffer advice = {0};
    advise(names, has_header, name, &advice);
    if (advice.failed)
        return fail_memory(err);
    return fail(err, status, "%s has no column '%s'; %s", table, EXCERPT(name), advice.data);
}
