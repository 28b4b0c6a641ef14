/* Algebraic multigrid for a symmetric, positive definite matrix whose rows lie on a team's hosts:
 * hypre's BoomerAMG, in a module of its own. The result depends on how the rows are split. */
#pragma once

#include "mpi/team.h"

/* Its members are hypre's. */
typedef struct {
    void *matrix, *vector[2], *solver;
    int64_t count;
} dc_amg;

enum { DC_MOST_ROW_ENTRIES = 7 };

/* No column comes twice. */
typedef struct {
    int count;
    int64_t column[DC_MOST_ROW_ENTRIES];
    double value[DC_MOST_ROW_ENTRIES];
} dc_matrix_row;

/* `row` counts from this rank's first. */
typedef dc_matrix_row dc_row_function(const void *matrix, int64_t row);

typedef struct {
    /* Not collective. NULL if it can take so many rows in all, and on this rank. */
    const char *(*why_not)(const dc_team *team, int64_t rows, int64_t own_rows);
    /* These leave their errors in the team. Destroy it even after one. */
    void (*create)(dc_team *team, dc_amg *amg, dc_range rows, dc_row_function *row,
                   const void *matrix);
    /* Replaces this rank's part of b by that of about A⁻¹ b, by one symmetric V-cycle. */
    void (*cycle)(dc_team *team, dc_amg *amg, double *values);
    void (*destroy)(dc_amg *amg);
} dc_amg_table;
