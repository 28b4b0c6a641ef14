#include "grids/poisson/amg.h"
#include "mpi/lend.h"

#include <HYPRE.h>
#include <HYPRE_parcsr_ls.h>
#include <stdlib.h>

/* A coarse level may have several times the entries of the finest, and hypre counts them too. */
enum { MOST_ENTRIES_A_ROW = 32 };

enum { B, X };

static const char *why_not(const dc_team *team, int64_t rows, int64_t own_rows) {
    if (dc_team_lend(team) == MPI_COMM_NULL)
        return "hypre needs MPI, and this job runs without it; start it with mpirun or srun, or "
               "give its context a communicator";
    if (sizeof(HYPRE_BigInt) < sizeof rows && rows > INT32_MAX)
        return "this build of hypre counts rows in 32 bits";
    if (sizeof(HYPRE_Int) < sizeof rows && own_rows > INT32_MAX / MOST_ENTRIES_A_ROW)
        return "this build of hypre needs more ranks for so many rows";
    return NULL;
}

static void report(dc_team *team) {
    const HYPRE_Int code = HYPRE_GetError();
    char cause[256];
    HYPRE_DescribeError(code, cause);
    HYPRE_ClearAllErrors();
    if (code)
        dc_error_set(&team->error, DC_FAILED, "hypre's algebraic multigrid failed: %s", cause);
}

/* With the counts of each row's entries in this rank's columns and in the others', hypre fills its
 * matrix in place. Without, it works but takes twice the memory. */
static void reserve_entries(const dc_amg *amg, dc_range rows, dc_row_function *row_of,
                            const void *matrix) {
    HYPRE_Int *inside = calloc(2 * (size_t)rows.count + 1, sizeof *inside);
    if (!inside)
        return;
    HYPRE_Int *outside = inside + rows.count;
    for (int64_t i = 0; i < rows.count; i++) {
        const dc_matrix_row row = row_of(matrix, i);
        for (int k = 0; k < row.count; k++)
            (dc_range_holds(rows, row.column[k]) ? inside : outside)[i]++;
    }
    HYPRE_IJMatrixSetDiagOffdSizes(amg->matrix, inside, outside);
    free(inside);
}

static void fill_matrix(const dc_amg *amg, dc_range rows, dc_row_function *row_of,
                        const void *matrix) {
    HYPRE_IJMatrixSetObjectType(amg->matrix, HYPRE_PARCSR);
    reserve_entries(amg, rows, row_of, matrix);
    HYPRE_IJMatrixInitialize(amg->matrix);
    for (int64_t i = 0; i < rows.count; i++) {
        const dc_matrix_row row = row_of(matrix, i);
        HYPRE_BigInt index = (HYPRE_BigInt)(rows.first + i), columns[DC_MOST_ROW_ENTRIES];
        HYPRE_Int count = row.count;
        for (int k = 0; k < row.count; k++)
            columns[k] = (HYPRE_BigInt)row.column[k];
        HYPRE_IJMatrixSetValues(amg->matrix, 1, &count, &index, columns, row.value);
    }
    HYPRE_IJMatrixAssemble(amg->matrix);
}

/* Sets the solver up, or takes a cycle. */
static void call(const dc_amg *amg, HYPRE_PtrToParSolverFcn function) {
    void *matrix, *b, *x;
    HYPRE_IJMatrixGetObject(amg->matrix, &matrix);
    HYPRE_IJVectorGetObject(amg->vector[B], &b);
    HYPRE_IJVectorGetObject(amg->vector[X], &x);
    HYPRE_ParVectorSetConstantValues(x, 0);
    function(amg->solver, matrix, b, x);
}

static void create(dc_team *team, dc_amg *amg, dc_range rows, dc_row_function *row,
                   const void *matrix) {
    MPI_Comm ranks = dc_team_lend(team);
    const HYPRE_BigInt first = (HYPRE_BigInt)rows.first,
                       last = (HYPRE_BigInt)dc_range_end(rows) - 1;
    /* It is never finalised, since the library's caller may use hypre too. */
    HYPRE_Init();
    amg->count = rows.count;
    HYPRE_IJMatrixCreate(ranks, first, last, first, last, (HYPRE_IJMatrix *)&amg->matrix);
    fill_matrix(amg, rows, row, matrix);
    for (int i = 0; i < 2; i++) {
        HYPRE_IJVectorCreate(ranks, first, last, (HYPRE_IJVector *)&amg->vector[i]);
        HYPRE_IJVectorSetObjectType(amg->vector[i], HYPRE_PARCSR);
        HYPRE_IJVectorInitialize(amg->vector[i]);
        HYPRE_IJVectorAssemble(amg->vector[i]);
    }
    HYPRE_BoomerAMGCreate((HYPRE_Solver *)&amg->solver);
    HYPRE_BoomerAMGSetMaxIter(amg->solver, 1);
    HYPRE_BoomerAMGSetTol(amg->solver, 0);
    /* Extended+i interpolation, by matrix products. The direct kind fails in rough 2-D media. */
    HYPRE_BoomerAMGSetInterpType(amg->solver, 17);
    /* PMIS and a thinner interpolation cost a cycle or two, and save more in the set-up. */
    HYPRE_BoomerAMGSetCoarsenType(amg->solver, 8);
    HYPRE_BoomerAMGSetTruncFactor(amg->solver, 0.2);
    call(amg, HYPRE_BoomerAMGSetup);
    report(team);
}

static void cycle(dc_team *team, dc_amg *amg, double *values) {
    HYPRE_IJVectorSetValues(amg->vector[B], (HYPRE_Int)amg->count, NULL, values);
    call(amg, HYPRE_BoomerAMGSolve);
    HYPRE_IJVectorGetValues(amg->vector[X], (HYPRE_Int)amg->count, NULL, values);
    report(team);
}

static void destroy(dc_amg *amg) {
    HYPRE_BoomerAMGDestroy(amg->solver);
    for (int i = 0; i < 2; i++)
        HYPRE_IJVectorDestroy(amg->vector[i]);
    HYPRE_IJMatrixDestroy(amg->matrix);
}

const dc_amg_table dc_amg_functions = {why_not, create, cycle, destroy};
