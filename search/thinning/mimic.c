#include "search/thinning/mimic.h"

#include <math.h>
#include <string.h>

#include "ensemble/mixture/solver/cholesky.h"
#include "ensemble/mixture/solver/gram.h"

/* As a share of a member's square. It holds near 1 the factors of members that are alike. */
#define RIDGE 1e-6

/* A member's vector is the sum of its kept parts. */
struct mimic {
    const double *gram, *times;
    int members, folds, part_count;
    bool *kept;
    int *counts;     /* of each member's kept parts */
    double *crossed; /* parts x members: a part times a member's vector */
    double *aims;    /* each part times the whole */
    double error;    /* the squared distance from the whole, less the whole's square */

    /* The normal equations on trial, with an unknown for each member in `order`. */
    int *order;
    double *matrix, *right, *solution; /* the matrix is the lower triangle */
    struct cholesky factor;
};

struct drop {
    int part;
    double price;
};

static void add_part(struct mimic *mimic, int part, int sign)
{
    int member = part / mimic->folds;
    mimic->kept[part] = sign > 0;
    mimic->counts[member] += sign;
    for (size_t other = 0; other < (size_t)mimic->part_count; other++)
        mimic->crossed[other * mimic->members + member] +=
            sign * mimic->gram[(size_t)part * mimic->part_count + other];
}

struct mimic *mimic_new(const double *gram, const double *times, int members, int folds,
                        struct arena *arena)
{
    size_t width = (size_t)members, parts = width * (size_t)folds;
    struct mimic fresh = {
        gram,
        times,
        members,
        folds,
        members * folds,
        .kept = ARENA_NEW(arena, bool, parts),
        .counts = ARENA_NEW(arena, int, width),
        .crossed = ARENA_NEW(arena, double, parts *width),
        .aims = ARENA_NEW(arena, double, parts),
        .order = ARENA_NEW(arena, int, width),
        .matrix = ARENA_NEW(arena, double, width *width),
        .right = ARENA_NEW(arena, double, width),
        .solution = ARENA_NEW(arena, double, width),
        .factor = {ARENA_NEW(arena, double, width *width), .capacity = members},
    };
    struct mimic *mimic = arena_copy(arena, &fresh, 1, sizeof fresh);
    if (arena->failed)
        return NULL;
    for (size_t part = 0; part < parts; part++) {
        add_part(mimic, (int)part, 1);
        for (size_t other = 0; other < parts; other++)
            mimic->aims[part] += gram[part * parts + other] / folds;
        mimic->error -= mimic->aims[part] / folds;
    }
    return mimic;
}

/* ---- Least squares ---- */

/* Adds a member to the equations, if it has parts. Its unknown is the share of each. */
static void append(struct mimic *mimic, int member)
{
    int last = mimic->factor.size, first = member * mimic->folds;
    if (mimic->counts[member] == 0)
        return;
    double *row = memset(mimic->matrix + (size_t)last * mimic->members, 0,
                         (size_t)mimic->members * sizeof *row);
    mimic->order[last] = member;
    mimic->right[last] = 0;
    for (int part = first; part < first + mimic->folds; part++) {
        for (int i = 0; mimic->kept[part] && i <= last; i++)
            row[i] += mimic->crossed[(size_t)part * mimic->members + mimic->order[i]];
        mimic->right[last] += mimic->kept[part] ? mimic->aims[part] : 0;
    }
    double square = row[last];
    row[last] += RIDGE * square;
    cholesky_append(&mimic->factor, row);
    row[last] = square;
}

static void append_all_but(struct mimic *mimic, int excepted)
{
    mimic->factor.size = 0;
    for (int member = 0; member < mimic->members; member++)
        if (member != excepted)
            append(mimic, member);
}

/* Gives the error. A share that would be negative is zero, as it would turn a constraint round. */
static double solve(struct mimic *mimic)
{
    size_t size = (size_t)mimic->factor.size, width = (size_t)mimic->members;
    double *shares = mimic->solution, error = 0;
    for (size_t i = 0; i < size; i++)
        shares[i] =
            mimic->right[i] + RIDGE * mimic->matrix[i * width + i] / mimic->counts[mimic->order[i]];
    cholesky_solve(&mimic->factor, shares);
    for (size_t i = 0; i < size; i++) {
        const double *row = mimic->matrix + i * width;
        shares[i] = fmax(shares[i], 0);
        error += shares[i] *
                 (2 * vector_dot(row, shares, (int)i) + row[i] * shares[i] - 2 * mimic->right[i]);
    }
    return error;
}

/* ---- Choosing ---- */

static void try_member(struct mimic *mimic, int member, double saving, struct drop *best)
{
    append_all_but(mimic, member);
    int others = mimic->factor.size;
    for (int part = member * mimic->folds; part < (member + 1) * mimic->folds; part++) {
        if (!mimic->kept[part])
            continue;
        add_part(mimic, part, -1);
        append(mimic, member);
        double price = (solve(mimic) - mimic->error) / saving;
        if (mimic->factor.size > 0 && price < best->price)
            *best = (struct drop){part, price};
        mimic->factor.size = others;
        add_part(mimic, part, 1);
    }
}

bool mimic_drop(struct mimic *mimic, double wanted, double *shares)
{
    struct drop best = {-1, INFINITY};
    for (int member = 0; member < mimic->members; member++)
        try_member(mimic, member, fmin(mimic->times[member], wanted), &best);
    if (best.part < 0)
        return false;
    add_part(mimic, best.part, -1);
    append_all_but(mimic, -1);
    mimic->error = solve(mimic);
    memset(shares, 0, (size_t)mimic->part_count * sizeof *shares);
    for (int i = 0; i < mimic->factor.size; i++)
        for (int fold = 0, part = mimic->order[i] * mimic->folds; fold < mimic->folds;
             fold++, part++)
            shares[part] = mimic->kept[part] ? mimic->solution[i] : 0;
    return true;
}
