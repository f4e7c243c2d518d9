#include "cli/commands/advice.h"

#include <ctype.h>
#include <string.h>

#include "cli/commands/table.h"

static const struct {
    const char *library, *command;
} synonyms[] = {
    {"`run`", "--out"},
    {"adanet_table_inspect()", "`adanet inspect`"},
    {"adanet_model_describe()", "`adanet show`"},
    {"adanet_model_evaluate()", "`adanet evaluate`"},
    {"adanet_model_forecast()", "`adanet forecast`"},
    {"adanet_model_predict_table()", "`adanet predict`"},
};

static bool is_switch(const struct flag *flag)
{
    return flag->type == FLAG_ON || flag->type == FLAG_OFF;
}

/* A flag takes bare text, so a JSON list, object, string or null needs --set. */
static bool takes(const struct flag *flag, const char *value)
{
    if (is_switch(flag))
        return !value || same_text(value, flag->type == FLAG_ON ? "true" : "false");
    return !value || !value[1] || !(strchr("[{\"", *value) || same_text(value, "null"));
}

static const struct flag *flag_for(const char *key, const char *value)
{
    for (const struct command *const *command = commands; *command; command++) {
        for (const struct flag_group *group = (*command)->groups; group->flags; group++) {
            for (const struct flag *flag = group->flags; flag->name; flag++) {
                const char *own = !flag->key ? flag->name
                                  : group->section
                                      ? scratch_printf("%s.%s", group->section, flag->key)
                                      : flag->key;
                if (same_text(own, key) && takes(flag, value))
                    return flag;
            }
        }
    }
    return NULL;
}

/* For "KEY" or "KEY=VALUE". NULL if it is neither, or a key that has no flag. */
static const char *spell(const char *setting)
{
    const char *value = setting, *key = next_part(&value, '=');
    if (strchr(key, ' ') || (value && !*value))
        return NULL;
    const struct flag *flag = flag_for(key, value);
    if (!flag)
        return value ? scratch_printf("--set %s", shell_word(setting)) : NULL;
    if (!value || is_switch(flag))
        return scratch_printf("--%s", flag->name);
    return scratch_printf("--%s%c%s", flag->name, *value == '-' ? '=' : ' ', shell_word(value));
}

/* What the command says for the start of `text`, which it moves past; or NULL. */
static const char *translate(const char **text)
{
    for (size_t i = 0; i < COUNT_OF(synonyms); i++) {
        if (strncmp(*text, synonyms[i].library, strlen(synonyms[i].library)) == 0) {
            *text += strlen(synonyms[i].library);
            return synonyms[i].command;
        }
    }
    const char *end = **text == '`' ? strchr(*text + 1, '`') : NULL;
    if (!end)
        return NULL;
    end += end[-1] == '=' && end[1] == '`'; /* a backquote as the value */
    const char *spelled = spell(scratch_printf("%.*s", (int)(end - *text - 1), *text + 1));
    *text = spelled ? end + 1 : *text;
    return spelled;
}

const char *in_command_terms(const char *message)
{
    struct buffer words = {0};
    for (const char *at = message; *at;) {
        const char *spelled = translate(&at);
        if (spelled) {
            buffer_add_text(&words, spelled);
            continue;
        }
        /* Quoted text is the user's own, and stays as it is. */
        bool opens = *at == '\'' && (at == message || !isalnum((unsigned char)at[-1]));
        const char *last = opens ? strchr(at + 1, '\'') : NULL;
        size_t size = last ? (size_t)(last + 1 - at) : 1;
        buffer_add(&words, at, size);
        at += size;
    }
    return scratch_buffer(&words);
}
