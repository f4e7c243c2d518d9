#include "tests/adanet/compute/fixture.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "adanet/base/random.h"
#include "tests/support/check.h"

float *fixture_floats(struct fixture *fixture, size_t count)
{
    float *floats = ARENA_NEW(&fixture->arena, float, count);
    assert_non_null(floats);
    return floats;
}

static float *normal_floats(struct fixture *fixture, size_t count, const char *name)
{
    float *floats = fixture_floats(fixture, count);
    for (size_t i = 0; i < count; i++)
        floats[i] = (float)random_normal(random_key(0, name), i);
    return floats;
}

static void add_numbers(struct fixture *fixture)
{
    struct encoder *encoder = &fixture->encoder;
    float *numbers = normal_floats(fixture, TABLE_ROWS * NUMBERS, "numbers");
    for (int f = 0; f < NUMBERS; f++) {
        int count = f == 2 ? 2 : f == 3 ? MAX_KNOTS : 10 + 3 * f;
        float *knots = fixture_floats(fixture, (size_t)count);
        for (int k = 0; k < count; k++)
            knots[k] = sinhf(3 * (float)k / (float)(count - 1) - 1.5f);
        encoder->inputs[f].name = arena_printf(&fixture->arena, "n%d", f);
        encoder->numbers[f] = (struct number_feature){
            .input = f, .has_missing = f == 1 || f == 9, .knots = knots, .knot_count = count};
        for (int r = 0; r < TABLE_ROWS; r++) {
            if (r % 3 == f % 3)
                numbers[r * NUMBERS + f] = knots[random_below(f, r, count)];
            if (encoder->numbers[f].has_missing && r % 4 == 1)
                numbers[r * NUMBERS + f] = NAN;
        }
    }
    fixture->rows.numbers = numbers;
}

static void add_categories(struct fixture *fixture)
{
    struct encoder *encoder = &fixture->encoder;
    encoder->inputs[NUMBERS].name = "few";
    encoder->inputs[NUMBERS + 1].name = "many";
    encoder->categories[0] = (struct category_feature){.input = NUMBERS, .level_count = 3};
    encoder->categories[1] = (struct category_feature){.input = NUMBERS + 1, .level_count = 40};
    encoder->categories[2] =
        (struct category_feature){.input = 4, .from_numbers = true, .level_count = 21};
    fixture->rows.codes = ARENA_NEW(&fixture->arena, uint32_t, TABLE_ROWS * CATEGORIES);
    for (int i = 0; i < TABLE_ROWS * CATEGORIES; i++)
        fixture->rows.codes[i] =
            random_below(7, i, encoder->categories[i % CATEGORIES].level_count);
}

static void add_images(struct fixture *fixture, struct image_shape shape)
{
    fixture->encoder.image = shape;
    fixture->rows.pixel_words = image_words(shape);
    fixture->rows.pixels = ARENA_NEW(&fixture->arena, uint32_t, TABLE_ROWS * image_words(shape));
    for (size_t i = 0; i < TABLE_ROWS * image_words(shape); i++)
        fixture->rows.pixels[i] = (uint32_t)random_bits(11, i);
}

static void add_bags(struct fixture *fixture)
{
    struct encoder *encoder = &fixture->encoder;
    struct rows *rows = &fixture->rows;
    encoder->bag_count = rows->bag_count = BAGS;
    encoder->bags = ARENA_NEW(&fixture->arena, struct bag_feature, BAGS);
    rows->bags = ARENA_NEW(&fixture->arena, struct bag, TABLE_ROWS * BAGS);
    rows->terms = ARENA_NEW(&fixture->arena, struct term, TABLE_ROWS * 40);
    for (int b = 0; b < BAGS; b++) {
        encoder->inputs[encoder->input_count].name = b ? "long" : "short";
        encoder->bags[b] = (struct bag_feature){
            .input = encoder->input_count++, .keys.count = b ? 700 : 20, .mean_terms = 10};
    }
    for (uint32_t i = 0; i < TABLE_ROWS * BAGS; i++) {
        uint32_t count = i % 40 == 39 ? 300 : random_below(8, i, 6);
        rows->bags[i] = (struct bag){(uint32_t)rows->term_count, count, i};
        for (uint32_t t = 0; t < count; t++)
            rows->terms[rows->term_count++] =
                (struct term){random_below(i, t, (uint32_t)encoder->bags[i % BAGS].keys.count),
                              (float)(random_normal(i + 1, t) / sqrt(count))};
    }
}

static void add_head(struct fixture *fixture, char letter, int logits)
{
    struct objective *objective = &fixture->objective;
    int lower = tolower(letter);
    struct head head = {
        .name = "head",
        .kind = lower == 'b'   ? TASK_BINARY
                : lower == 'c' ? TASK_MULTICLASS
                : lower == 'l' ? TASK_MULTILABEL
                               : TASK_REGRESSION,
        .first_logit = objective->logit_count,
        .logit_count = logits,
        .first_target = objective->target_count,
        .target_count = lower == 'c' ? 1 : logits,
        .weight = 1 / (1 + 0.3 * objective->head_count),
        .loss = strchr("aq", lower) ? LOSS_ABSOLUTE
                : lower == 'p'      ? LOSS_POISSON
                : lower == 't'      ? LOSS_TWEEDIE
                : lower == 'h'      ? LOSS_HUBER
                                    : LOSS_SQUARED,
        .huber_delta = 0.7,
        .tweedie_power = 1.3,
    };
    if (lower == 'q') {
        static const double levels[] = {0.1, 0.5, 0.8};
        head.quantiles = (struct quantiles){levels, COUNT_OF(levels), .median = 1};
        head.target_count /= head.quantiles.count;
    }
    if (letter != lower) {
        double *weights = ARENA_NEW(&fixture->arena, double, (size_t)logits + 1);
        for (int i = 0; i <= logits; i++)
            weights[i] = 0.4 + 0.9 * (i % 3);
        head.class_weights = weights;
    }
    fixture->heads[objective->head_count++] = head;
    objective->logit_count += head.logit_count;
    objective->target_count += head.target_count;
}

static void add_targets(struct fixture *fixture, const char *heads)
{
    struct objective *objective = &fixture->objective;
    objective->heads = fixture->heads;
    objective->reduction = strstr(heads, "sum") ? REDUCTION_SUM : REDUCTION_MEAN;
    for (const char *c = heads; *c; c++)
        if (isalpha(*c) && isdigit(c[1]))
            add_head(fixture, *c, (int)strtol(c + 1, NULL, 10));

    int count = objective->target_count;
    float *targets = normal_floats(fixture, TABLE_ROWS * count, "targets");
    for (const struct head *head = fixture->heads; head->name; head++) {
        int labels = head->kind == TASK_MULTICLASS ? head->logit_count : 2;
        for (int r = 0; head->kind != TASK_REGRESSION && r < TABLE_ROWS; r++)
            for (int t = head->first_target; t < head->first_target + head->target_count; t++)
                targets[r * count + t] = (float)random_below(t, r, labels);
    }
    for (int i = 0; strstr(heads, "blanks") && i < TABLE_ROWS * count; i++)
        targets[i] = random_below(1, i, 3) ? targets[i] : NAN;
    fixture->rows.target_count = count;
    fixture->feed.targets = fixture->rows.targets = targets;
}

struct fixture *fixture_table(const char *heads)
{
    struct fixture *fixture = NEW(struct fixture, 1);
    assert_non_null(fixture);
    struct arena *arena = &fixture->arena;
    fixture->encoder = (struct encoder){
        .inputs = ARENA_NEW(arena, struct input_column, NUMBERS + 2 + BAGS),
        .numbers = ARENA_NEW(arena, struct number_feature, NUMBERS),
        .categories = ARENA_NEW(arena, struct category_feature, CATEGORIES),
        .input_count = NUMBERS + 2,
        .number_count = NUMBERS,
        .category_count = CATEGORIES,
    };
    fixture->rows = (struct rows){TABLE_ROWS, NUMBERS, .category_count = CATEGORIES};
    add_numbers(fixture);
    add_categories(fixture);
    add_bags(fixture);
    add_images(fixture, (struct image_shape){7, 5, strstr(heads, "grey") ? 1 : 3});
    add_targets(fixture, heads);

    const float *link = normal_floats(fixture, TABLE_ROWS * LINK_WIDTH, "link");
    size_t logits = TABLE_ROWS * fixture->objective.logit_count;
    fixture->feed.rows = &fixture->rows;
    fixture->feed.links = arena_copy(arena, &link, 1, sizeof link);
    if (strstr(heads, "offset"))
        fixture->feed.offset = normal_floats(fixture, logits, "offset");
    if (strstr(heads, "teacher"))
        fixture->feed.teacher = normal_floats(fixture, logits, "teacher");
    if (strstr(heads, "weights")) {
        fixture->rows.weights = fixture_floats(fixture, TABLE_ROWS);
        for (int r = 0; r < TABLE_ROWS; r++)
            fixture->rows.weights[r] = 0.5f * (float)(r % 5);
    }
    return fixture;
}

adanet_status fixture_compile(struct fixture *fixture, const char *spec)
{
    plan_free(fixture->plan);
    spec_free(fixture->spec);
    struct recipe defaults = recipe_defaults();
    cJSON *json = parsed("{'name': 'net', %s}", spec);
    assert_ok(spec_parse(json, &defaults, &fixture->spec, &test_error));
    cJSON_Delete(json);
    return plan_compile(fixture->spec, &fixture->encoder, &fixture->objective, &(int){LINK_WIDTH},
                        &fixture->plan, &test_error);
}

struct fixture *fixture_new(const char *heads, const char *spec)
{
    struct fixture *fixture = fixture_table(heads);
    assert_ok(fixture_compile(fixture, spec));
    fixture->parameters = fixture_floats(fixture, fixture->plan->parameter_span);
    plan_initialize(fixture->plan, 1, fixture->parameters);
    return fixture;
}

void fixture_free(struct fixture *fixture)
{
    plan_free(fixture->plan);
    spec_free(fixture->spec);
    arena_free(&fixture->arena);
    free(fixture);
}

void fixture_scramble(struct fixture *fixture)
{
    for (int t = 0; t < fixture->plan->tensor_count; t++) {
        const struct tensor *tensor = &fixture->plan->tensors[t];
        for (size_t i = tensor->offset; i < tensor->offset + tensor->rows * tensor->columns; i++)
            fixture->parameters[i] += (float)(0.2 * random_uniform(3, i) - 0.1);
    }
}

uint32_t *fixture_rows(struct fixture *fixture, size_t count)
{
    uint32_t *rows = ARENA_NEW(&fixture->arena, uint32_t, count);
    assert_non_null(rows);
    for (size_t i = 0; i < count; i++)
        rows[i] = i == 2 ? TABLE_ROWS - 1 : random_below(5, i, TABLE_ROWS);
    return rows;
}

#ifdef HAVE_EMULATED_AVX512
void install_emulated(struct kernels *kernels);
#endif

struct isa fixture_isa(const char *name)
{
    const char *with_bf16 = strstr(name, " with bf16");
    if (with_bf16)
        name = quoted("%.*s", (int)(with_bf16 - name), name);
    const struct isa *isa = NULL;
    const char *reason = test_error.message;
    if (strcmp(name, "emulated avx512") == 0) {
        reason = "this SIMDe is too old";
#ifdef HAVE_EMULATED_AVX512
        static const struct isa emulated = {"emulated avx512", .install = install_emulated};
        isa = &emulated;
#endif
    } else if (isa_choose(name, &isa, &test_error) != ADANET_OK) {
        assert_contains(reason, "leave it unset");
    }
    if (!isa) {
        print_message("skipped: %s\n", reason);
        skip();
        abort(); /* skip() does not return */
    }
    struct isa chosen = *isa;
    chosen.has_bf16 |= with_bf16 != NULL;
    return chosen;
}

struct device *fixture_device(const char *isa)
{
    struct device *device = NULL;
    if (strncmp(isa, "cuda", 4) != 0) {
        struct isa chosen = fixture_isa(isa);
        assert_ok(cpu_open(&chosen, NULL, &device, &test_error));
    } else if (getenv("ADANET_MODULE_PATH")) {
        assert_ok(device_open(isa, NULL, NULL, &device, &test_error));
    } else {
        print_message("skipped: ADANET_MODULE_PATH is not set\n");
        skip();
    }
    return device;
}
