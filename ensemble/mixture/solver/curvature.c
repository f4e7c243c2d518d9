/* Each logit is linear in a few of the unknowns: one per term, or one per input of a matrix, and
 * its bias. Their inputs are that logit's features, and with x those of a row and c its curvature,
 *
 *     Hessian = sum over rows and logits of c x x'  -  sum over rows of v v' / sum(c)
 *
 * where the second part, with v the sum over classes of c x, is for multi-class heads only. The two
 * nearly cancel in a row whose class is sure, so all is summed in double precision. */
#include "ensemble/mixture/solver/curvature.h"

#include <math.h>
#include <string.h>

#include "adanet/heads/vectorized.h"
#include "ensemble/mixture/solver/gram.h"

/* Of many classes, few are likely in any row. The rest are left out: they hold at most this share
 * of their class's curvature, but most of the work. */
#define NEGLIGIBLE_SHARE 1e-2
/* Added to the diagonal, as shares of it and of its first part. Where members are alike, they keep
 * the gradient's rounding from becoming a long step. */
#define DAMPING 1e-6
#define CANCELLATION 1e-9
#define LEAST_CURVATURE 1e-100

enum { BLOCK_ROWS = 256, MANY_CLASSES = 64 };

struct feature {
    const float *input; /* in the block's first row */
    size_t stride, unknown;
};

struct curvature {
    struct mixture_problem *problem;
    size_t block_rows;
    struct feature *features;
    int *curved_rows;    /* block_rows */
    double *row_factors; /* block_rows */
    double *design;      /* block_rows x features: sqrt(c) x */
    double *product;     /* features x features */
    double *means;       /* block_rows x unknowns: v / sqrt(sum(c)) */
    double *first_part;  /* the diagonal without the second part */
    double *deviations;  /* see add_covariances() */
};

static size_t inputs_per_logit(const struct mixture *mixture, const struct mixture_term *term)
{
    return mixture->type == MIXTURE_MATRIX ? term->width : 1;
}

/* Whether a head has few unknowns, which many classes share. */
static bool shares_unknowns(const struct mixture_problem *problem, const struct head *head)
{
    return head_is_softmax(head) && head->logit_count >= MANY_CLASSES &&
           problem->mixture.type == MIXTURE_SCALAR && problem->count == problem->weight_count;
}

struct curvature *curvature_new(struct mixture_problem *problem, bool whole_matrix,
                                struct arena *arena)
{
    const struct mixture *mixture = &problem->mixture;
    size_t rows = MIN(mixture_block_rows(mixture), BLOCK_ROWS), feature_count = 1;
    for (int j = 0; j < mixture->term_count; j++)
        feature_count += inputs_per_logit(mixture, &mixture->terms[j]);

    struct curvature made = {problem, rows,
                             .features = ARENA_NEW(arena, struct feature, feature_count)};
    if (whole_matrix) {
        made.curved_rows = ARENA_NEW(arena, int, rows);
        made.row_factors = ARENA_NEW(arena, double, rows);
        size_t design_size = rows * feature_count, product_size = feature_count * feature_count;
        made.design = ARENA_NEW(arena, double, design_size);
        made.product = ARENA_NEW(arena, double, product_size);
        made.means = ARENA_NEW(arena, double, rows * problem->count);
        made.first_part = ARENA_NEW(arena, double, problem->count);
        size_t classes = 0;
        for (int h = 0; h < mixture->objective->head_count; h++)
            if (shares_unknowns(problem, &mixture->objective->heads[h]))
                classes = MAX(classes, (size_t)mixture->objective->heads[h].logit_count);
        made.deviations = ARENA_NEW(arena, double, (mixture->term_count + 1) * classes);
    }
    struct curvature *curvature = arena_copy(arena, &made, 1, sizeof made);
    return arena->failed ? NULL : curvature;
}

/* Lists a logit's features in the order of their unknowns, and gives their number. */
static int list_features(struct curvature *curvature, int head, int logit)
{
    static const float one = 1;
    const struct mixture_problem *problem = curvature->problem;
    const struct mixture *mixture = &problem->mixture;
    size_t logit_count = mixture->objective->logit_count;
    int count = 0;
    for (int j = 0; j < mixture->term_count; j++) {
        const struct mixture_term *term = &mixture->terms[j];
        const float *input = problem->inputs[j] + (mixture->type == MIXTURE_MATRIX ? 0 : logit);
        size_t unknown = term->first + (mixture->type == MIXTURE_SCALAR ? head : logit);
        for (size_t i = 0; i < inputs_per_logit(mixture, term); i++)
            curvature->features[count++] =
                (struct feature){input + i, term->width, unknown + i * logit_count};
    }
    if (problem->count > problem->weight_count)
        curvature->features[count++] = (struct feature){&one, 0, problem->weight_count + logit};
    return count;
}

/* A safe step moves a regression's logit to its target, and a classifier's by one. */
VECTORIZED static void apply_floor(struct mixture_problem *problem, const struct head *head,
                                   float curvature_floor)
{
    const struct objective *objective = problem->mixture.objective;
    for (size_t r = 0; r < problem->labels.count; r++) {
        size_t at = r * objective->logit_count + head->first_logit;
        const float *slopes = problem->derivatives.gradient + at;
        float *restrict curvatures = problem->derivatives.curvature + at;
        if (head_rules(head)->response != RESPONSE_IDENTITY) {
            for (int k = 0; k < head->logit_count; k++)
                curvatures[k] = MAX(curvatures[k], curvature_floor * fabsf(slopes[k]));
            continue;
        }
        const float *targets =
            problem->labels.targets + r * objective->target_count + head->first_target;
        for (int k = 0; k < head->logit_count; k++)
            if (curvatures[k] == 0 && slopes[k] != 0)
                curvatures[k] = curvature_floor * slopes[k] /
                                (problem->logits[at + k] - targets[head_target_of(head, k)]);
    }
}

static void load_block(struct curvature *curvature, size_t first, double curvature_floor)
{
    struct mixture_problem *problem = curvature->problem;
    const struct objective *objective = problem->mixture.objective;
    problem_load(problem, problem->current.values, first, curvature->block_rows, WITH_CURVATURE);
    for (int h = 0; h < objective->head_count; h++)
        apply_floor(problem, &objective->heads[h], (float)curvature_floor);
}

/* Sets each row's factor to 1 / sqrt(sum(c)). */
static void sum_classes(struct curvature *curvature, const struct head *head)
{
    const struct mixture_problem *problem = curvature->problem;
    const float *row = problem->derivatives.curvature + head->first_logit;
    for (size_t r = 0; r < problem->labels.count; r++) {
        double sum = 0;
        for (int k = 0; k < head->logit_count; k++)
            sum += row[k];
        curvature->row_factors[r] = sum > 0 ? 1 / sqrt(sum) : 0;
        row += problem->mixture.objective->logit_count;
    }
}

static void drop_unlikely_classes(struct curvature *curvature, const struct head *head)
{
    struct mixture_problem *problem = curvature->problem;
    size_t rows = problem->labels.count, stride = problem->mixture.objective->logit_count;
    sum_classes(curvature, head);
    for (int k = 0; k < head->logit_count; k++) {
        float *column = problem->derivatives.curvature + head->first_logit + k;
        double total = 0;
        for (size_t r = 0; r < rows; r++) {
            double mean = column[r * stride] * curvature->row_factors[r];
            total += column[r * stride] - mean * mean;
        }
        float least = (float)(NEGLIGIBLE_SHARE * total / (double)rows);
        for (size_t r = 0; r < rows; r++)
            column[r * stride] *= (float)(column[r * stride] >= least);
    }
    sum_classes(curvature, head);
}

/* Adds one logit's c x x' to the lower triangle, and for a class its c x to the means. */
static void add_logit(struct curvature *curvature, int head, int logit, double *matrix)
{
    const struct mixture_problem *problem = curvature->problem;
    const struct objective *objective = problem->mixture.objective;
    const struct feature *features = curvature->features;
    const float *column = problem->derivatives.curvature + logit;
    int width = list_features(curvature, head, logit), rows = 0;
    for (size_t r = 0; r < problem->labels.count; r++) {
        curvature->curved_rows[rows] = (int)r;
        rows += column[r * objective->logit_count] > 0;
    }

    for (int i = 0; i < rows; i++) {
        size_t r = curvature->curved_rows[i];
        double root = sqrt((double)column[r * objective->logit_count]);
        double *design = curvature->design + (size_t)i * width;
        for (int f = 0; f < width; f++)
            design[f] = root * features[f].input[r * features[f].stride];
        if (!head_is_softmax(&objective->heads[head]))
            continue;
        double *means = curvature->means + r * problem->count;
        double factor = root * curvature->row_factors[r];
        for (int f = 0; f < width; f++)
            means[features[f].unknown] += factor * design[f];
    }
    if (rows == 0)
        return;
    memset(curvature->product, 0, (size_t)width * width * sizeof *curvature->product);
    gram_add(curvature->design, rows, width, 1, curvature->product);
    for (int f = 0; f < width; f++) {
        const double *product = curvature->product + (size_t)f * width;
        for (int g = 0; g <= f; g++)
            matrix[features[f].unknown * problem->count + features[g].unknown] += product[g];
        curvature->first_part[features[f].unknown] += product[f];
    }
}

/* For shared unknowns, a row's two parts together are the covariance of the terms' inputs over the
 * classes, weighted by c. That is summed along the classes, where add_logit() would go across. */
VECTORIZED static void add_covariances(struct curvature *curvature, int h, size_t row,
                                       double *matrix)
{
    const struct mixture_problem *problem = curvature->problem;
    const struct mixture *mixture = &problem->mixture;
    int classes = mixture->objective->heads[h].logit_count;
    size_t first = row * mixture->objective->logit_count + mixture->objective->heads[h].first_logit;
    double *roots = curvature->deviations + (size_t)mixture->term_count * classes;
    for (int k = 0; k < classes; k++)
        roots[k] = sqrtf(problem->derivatives.curvature[first + k]);
    double total = vector_dot(roots, roots, classes);

    for (int j = 0; j < mixture->term_count && total > 0; j++) {
        double *own = curvature->deviations + (size_t)j * classes;
        for (int k = 0; k < classes; k++)
            own[k] = roots[k] * problem->inputs[j][first + k];
        size_t unknown = mixture->terms[j].first + h;
        double sum = vector_dot(own, roots, classes);
        curvature->first_part[unknown] += sum * sum / total;
        vector_add(roots, classes, -sum / total, own);
        for (int i = 0; i <= j; i++)
            matrix[unknown * problem->count + mixture->terms[i].first + h] +=
                vector_dot(own, curvature->deviations + (size_t)i * classes, classes);
    }
}

static void add_head(struct curvature *curvature, int h, double *matrix)
{
    const struct mixture_problem *problem = curvature->problem;
    const struct head *head = &problem->mixture.objective->heads[h];
    int count = (int)problem->count;
    if (shares_unknowns(problem, head)) {
        for (size_t r = 0; r < problem->labels.count; r++)
            add_covariances(curvature, h, r, matrix);
        return;
    }
    if (head_is_softmax(head)) {
        drop_unlikely_classes(curvature, head);
        memset(curvature->means, 0, problem->labels.count * count * sizeof *curvature->means);
    }
    for (int k = 0; k < head->logit_count; k++)
        add_logit(curvature, h, head->first_logit + k, matrix);
    if (head_is_softmax(head))
        gram_add(curvature->means, (int)problem->labels.count, count, -1, matrix);
}

static double ridge_of(const struct mixture_problem *problem, size_t unknown)
{
    return LEAST_CURVATURE + (unknown < problem->weight_count ? problem->ridge : 0);
}

void curvature_matrix(struct curvature *curvature, double curvature_floor, size_t stride,
                      double *matrix)
{
    const struct mixture_problem *problem = curvature->problem;
    size_t count = problem->count, rows = problem->batch->labels.count, sampled = 0;
    memset(matrix, 0, count * count * sizeof *matrix);
    memset(curvature->first_part, 0, count * sizeof *curvature->first_part);
    for (size_t first = 0; first < rows && !problem->halted;
         first += stride * curvature->block_rows) {
        load_block(curvature, first, curvature_floor);
        for (int h = 0; h < problem->mixture.objective->head_count; h++)
            add_head(curvature, h, matrix);
        sampled += problem->labels.count;
    }
    for (size_t i = 0; i < count; i++) {
        double *row = matrix + i * count;
        for (size_t j = 0; j <= i; j++)
            row[j] *= (double)rows / (double)MAX(sampled, 1);
        row[i] += DAMPING * row[i] + CANCELLATION * curvature->first_part[i] + ridge_of(problem, i);
        for (size_t j = 0; j < i; j++)
            matrix[j * count + i] = row[j];
    }
}

static void add_squares(struct curvature *curvature, int head, int logit, double *diagonal)
{
    const struct mixture_problem *problem = curvature->problem;
    const struct feature *features = curvature->features;
    size_t stride = problem->mixture.objective->logit_count;
    int width = list_features(curvature, head, logit);
    for (size_t r = 0; r < problem->labels.count; r++) {
        double weight = problem->derivatives.curvature[r * stride + logit];
        for (int f = 0; f < width; f++) {
            double input = features[f].input[r * features[f].stride];
            diagonal[features[f].unknown] += weight * input * input;
        }
    }
}

void curvature_diagonal(struct curvature *curvature, double curvature_floor, double *diagonal)
{
    const struct mixture_problem *problem = curvature->problem;
    const struct objective *objective = problem->mixture.objective;
    for (size_t i = 0; i < problem->count; i++)
        diagonal[i] = ridge_of(problem, i);
    for (size_t first = 0; first < problem->batch->labels.count && !problem->halted;
         first += curvature->block_rows) {
        load_block(curvature, first, curvature_floor);
        for (int h = 0; h < objective->head_count; h++)
            for (int k = 0; k < objective->heads[h].logit_count; k++)
                add_squares(curvature, h, objective->heads[h].first_logit + k, diagonal);
    }
}
