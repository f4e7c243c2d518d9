/* adanet show */

#include "adanet/base/files.h"
#include "cli/commands/model/model_job.h"
#include "cli/display/grid.h"
#include "cli/display/scores.h"
#include "cli/display/tree.h"
#include "cli/flags.h"
#include "cli/process.h"

enum { MARGIN = 14, SPEC_MARGIN = 24 };

/* ---- A model ---- */

static const char *describe_target(const cJSON *target)
{
    const cJSON *labels = item_at(target, "labels");
    const char *name = text_at(target, "name");
    if (item_at(target, "threshold"))
        return scratch_printf("%s: %s if its probability is over %.3g, else %s", name,
                              words_of(cJSON_GetArrayItem(labels, 1)),
                              number_at(target, "threshold"),
                              words_of(cJSON_GetArrayItem(labels, 0)));
    if (labels)
        return scratch_printf("%s: one of %d labels (%s)", name, cJSON_GetArraySize(labels),
                              clip(words_of(labels), 120));
    return scratch_printf("%s: a number", name);
}

static void print_model(const cJSON *model)
{
    const cJSON *target, *mixture = item_at(model, "mixture"), *members = item_at(model, "members");
    put_field("Ensemble", MARGIN, text_at(model, "name"));
    cJSON_ArrayForEach (target, item_at(model, "targets"))
        put_field("Predicts", MARGIN, describe_target(target));
    put_field("Reads", MARGIN,
              format_plural(cJSON_GetArraySize(item_at(model, "inputs")), "column"));
    put_field("Mixes", MARGIN,
              scratch_printf("%s with %s weights, trained on %s",
                             format_plural(cJSON_GetArraySize(members), "member"),
                             text_at(mixture, "type"),
                             format_plural(number_at(model, "folds"), "fold")));
    put_field("Size", MARGIN,
              scratch_printf("%s, %s, %s flops a row",
                             format_plural(number_at(model, "parameters"), "parameter"),
                             format_bytes(number_at(model, "bytes")),
                             format_count(number_at(model, "predict_flops"))));
    putchar('\n');
    print_member_tree(members);
}

/* ---- A candidate ---- */

static void print_folds(const cJSON *folds, double typical_loss)
{
    static const struct grid_column columns[] = {
        {.title = "fold", .right = true},
        {.title = "loss", .right = true},
        {.title = "steps", .right = true},
        {.title = "best at", .right = true},
    };
    struct grid grid = {.columns = columns, .column_count = COUNT_OF(columns)};
    const cJSON *fold;
    cJSON_ArrayForEach (fold, folds) {
        bool trained = item_at(fold, "steps");
        const char *cells[] = {format_whole((double)grid.row_count),
                               format_score_like(number_at(fold, "loss"), typical_loss),
                               trained ? format_whole(number_at(fold, "steps")) : "",
                               trained ? format_whole(number_at(fold, "best_step")) : ""};
        grid_add(&grid, PLAIN, cells);
    }
    if (grid.row_count > 0)
        putchar('\n');
    grid_print(&grid);
}

/* Whether a layer's setting adds to what the tree has shown. */
static bool is_telling(const cJSON *setting)
{
    static const char *const drawn[] = {"name",    "type",   "inputs", "activation",
                                        "dropout", "member", "layer",  NULL};
    return word_position(drawn, setting->string) < 0 &&
           number_of(setting) != (ends_with(setting->string, "_multiplier") ? 1 : 0) &&
           !cJSON_IsFalse(setting);
}

static void print_layer_settings(const char *name, const cJSON *layer)
{
    const cJSON *setting;
    const char *text = "";
    cJSON_ArrayForEach (setting, layer) {
        if (is_telling(setting))
            text = list_with(text, scratch_printf("%s %s", setting->string, words_of(setting)));
    }
    put_field(scratch_printf("  layer %s", name), SPEC_MARGIN, text);
}

static void print_spec(const cJSON *subnetwork)
{
    const cJSON *setting, *layer;
    put_heading(scratch_printf("Spec of %s", text_at(subnetwork, "name")));
    cJSON_ArrayForEach (setting, item_at(subnetwork, "spec")) {
        const char *key = setting->string;
        if (same_text(key, "layers")) {
            cJSON_ArrayForEach (layer, setting)
                print_layer_settings(text_at(layer, "name"), layer);
        } else if (same_text(key, "logits")) {
            print_layer_settings(key, setting);
        } else if (!same_text(key, "name") && !same_text(key, "initial_weights")) {
            put_field(scratch_printf("  %s", key), SPEC_MARGIN, words_of(setting));
        }
    }
}

/* The ensembles that hold a subnetwork, or the later iterations that an ensemble competed in. */
static void print_contests(const char *title, const cJSON *contests)
{
    const cJSON *contest;
    if (cJSON_GetArraySize(contests) > 0)
        put_heading(title);
    cJSON_ArrayForEach (contest, contests) {
        const char *name = item_at(contest, "label") ? short_name(number_at(contest, "iteration"),
                                                                  text_at(contest, "label"))
                                                     : "";
        put_field(scratch_printf("  iteration %s", words_of(item_at(contest, "iteration"))), 16,
                  scratch_printf("%s%s%s", name, *name ? ": " : "", text_at(contest, "reason")));
    }
}

static bool is_new_in(const cJSON *ensemble, const cJSON *member)
{
    return number_at(member, "iteration") == number_at(ensemble, "iteration");
}

static void print_verdict(const char *kind, const cJSON *candidate)
{
    const char *loss = format_score(number_at(candidate, "loss"));
    put_field(kind, MARGIN, text_at(candidate, "name"));
    put_field("Architecture", MARGIN, text_at(candidate, "architecture"));
    put_field("Outcome", MARGIN,
              scratch_printf("%s, in iteration %s", text_at(candidate, "outcome"),
                             words_of(item_at(candidate, "iteration"))));
    put_field("Why", MARGIN, text_at(candidate, "reason"));
    if (item_at(candidate, "adanet_loss")) {
        put_field("adanet_loss", MARGIN,
                  scratch_printf("%s = loss %s + penalty %s",
                                 format_score(number_at(candidate, "adanet_loss")), loss,
                                 format_score(number_at(candidate, "complexity_regularization"))));
    } else if (item_at(candidate, "loss")) {
        put_field("Loss", MARGIN, loss);
    }
    put_field("Scores", MARGIN, scores_in_words(item_at(candidate, "metrics")));
    put_field("Cost", MARGIN,
              scratch_printf("%s, %s of training",
                             format_plural(number_at(candidate, "parameters"), "parameter"),
                             format_duration(number_at(candidate, "seconds"))));
    print_folds(item_at(candidate, "folds"), number_at(candidate, "loss"));
    putchar('\n');
}

static void print_ensemble(const cJSON *ensemble)
{
    const cJSON *member;
    print_verdict("Ensemble", ensemble);
    print_member_tree(item_at(ensemble, "member_list"));
    print_contests("Later", item_at(ensemble, "defences"));
    cJSON_ArrayForEach (member, item_at(ensemble, "member_list")) {
        if (is_new_in(ensemble, member))
            print_spec(member);
    }
}

static void print_subnetwork(const cJSON *subnetwork)
{
    if (item_at(subnetwork, "outcome"))
        print_verdict("Subnetwork", subnetwork);
    print_layer_tree(item_at(subnetwork, "layers"));
    print_contests("In ensembles", item_at(subnetwork, "ensembles"));
    print_spec(subnetwork);
}

/* An ensemble stands for the member that it added, or a list if it added several. */
static void print_new_specs(const cJSON *ensemble)
{
    cJSON *specs = must(cJSON_CreateArray());
    const cJSON *member;
    cJSON_ArrayForEach (member, item_at(ensemble, "member_list")) {
        if (is_new_in(ensemble, member) && item_at(member, "spec"))
            json_add(specs, NULL, cJSON_Duplicate(item_at(member, "spec"), true));
    }
    print_json(cJSON_GetArraySize(specs) == 1 ? specs->child : specs);
    cJSON_Delete(specs);
}

static void print_candidate(const struct arguments *arguments, const cJSON *candidate)
{
    const cJSON *spec = item_at(candidate, "spec");
    if (flag_value(arguments, "record"))
        print_json(candidate);
    else if (arguments->json && spec)
        print_json(spec);
    else if (arguments->json)
        print_new_specs(candidate);
    else if (spec)
        print_subnetwork(candidate);
    else
        print_ensemble(candidate);
}

/* ---- The command ---- */

static adanet_status show_candidate(const struct arguments *arguments, adanet_error *err)
{
    OWNED(adanet_results_close) adanet_results *results = NULL;
    char *json = NULL;
    TRY(adanet_results_open(arguments->operands[0], &results, err));
    TRY(adanet_results_candidate(results, arguments->operands[1], &json, err));
    OWNED(cJSON_Delete) cJSON *candidate = parse_result(json);
    print_candidate(arguments, candidate);
    return ADANET_OK;
}

static adanet_status show_member(const struct arguments *arguments, const cJSON *members,
                                 adanet_error *err)
{
    const char *names = "";
    const cJSON *member;
    cJSON_ArrayForEach (member, members) {
        if (same_text(text_at(member, "name"), arguments->operands[1])) {
            print_candidate(arguments, member);
            return ADANET_OK;
        }
        names = list_with(names, text_at(member, "name"));
    }
    return misuse(err, "%s has no member %s; name its run to see any candidate\nits members: %s",
                  arguments->operands[0], arguments->operands[1], clip(names, 300));
}

static adanet_status run_show(const struct arguments *arguments, adanet_error *err)
{
    const char *path = arguments->operands[0];
    bool of_candidate = arguments->operand_count > 1;
    if (of_candidate && (path_is_directory(path) || ends_with(path, ".db")))
        return show_candidate(arguments, err);

    OWNED(adanet_model_free) adanet_model *model = NULL;
    char *json = NULL;
    TRY(load_model(path, &model, err));
    TRY(adanet_model_describe(model, &json, err));

    OWNED(cJSON_Delete) cJSON *description = parse_result(json);
    if (of_candidate)
        return show_member(arguments, item_at(description, "members"), err);
    (arguments->json || flag_value(arguments, "record") ? print_json : print_model)(description);
    return ADANET_OK;
}

static const struct flag show_flags[] = {
    {FLAG("record", ON, NULL, NULL), .help = "print all that is recorded of it, as JSON"},
    {0},
};

const struct command show_command = {
    .name = "show",
    .synopsis = "MODEL [CANDIDATE] [FLAG]...",
    .summary = "draw the ensemble, or explain one candidate",
    .description =
        "Draws the ensemble as a tree of members and layers. Given a candidate, by its name or its "
        "number on the leaderboard, tells its scores per fold, its spec, and why it won or lost. "
        "With --json a candidate is printed as a spec that the pool generator accepts; for an "
        "ensemble, that of the member that it added.",
    .examples = EXAMPLES("adanet show train-price.adanet", "adanet show train-price.adanet 2",
                         "adanet show train-price.adanet t0_sparse --json"),
    .groups = GROUPS({"Output", show_flags, NULL}, GENERAL_GROUP),
    .fewest_operands = 1,
    .most_operands = 2,
    .run = run_show,
};
