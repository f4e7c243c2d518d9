#include "cli/display/output.h"

#include "cli/display/terminal.h"

void print_result(const struct arguments *arguments, char *json, void (*print)(const cJSON *result))
{
    cJSON *result = parse_result(json);
    (arguments->json ? print_json : print)(result);
    cJSON_Delete(result);
}

void print_written(const struct arguments *arguments, const char *path, const char *next)
{
    if (arguments->json) {
        cJSON *result = must(cJSON_CreateObject());
        json_add(result, "files", cJSON_CreateStringArray(&path, 1));
        print_json(result);
        cJSON_Delete(result);
    } else if (!arguments->quiet) {
        put_field("Wrote", 6, path);
        if (next)
            print_next_steps(next);
    }
}

void print_next_steps(const char *lines)
{
    put_heading("Next");
    while (lines) {
        put_text(stdout, CYAN, scratch_printf("  %s", next_part(&lines, '\n')));
        putchar('\n');
    }
}
