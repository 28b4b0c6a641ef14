/* distcompute.h for .Call. The R code has checked the types and the shapes.
 *
 * Each call returns a list that starts with its status. R's matrices lie by columns, so what the
 * header calls a row is a column here. */
#define _GNU_SOURCE
#define R_NO_REMAP
#include <R_ext/Rdynload.h>
#include <Rinternals.h>
#include <distcompute.h>
#include <dlfcn.h>
#include <pthread.h>

static distcompute_context *context_of(SEXP handle) {
    distcompute_context *context = TYPEOF(handle) == EXTPTRSXP ? R_ExternalPtrAddr(handle) : NULL;
    if (!context)
        Rf_errorcall(R_NilValue, "the context is closed, or comes from another process");
    return context;
}

/* A protected list. `names` starts with "status", and ends with "". */
static SEXP new_result(const char **names) {
    return PROTECT(Rf_mkNamed(VECSXP, names));
}

static double *add_vector(SEXP result, int place, int length) {
    return REAL(SET_VECTOR_ELT(result, place, Rf_allocVector(REALSXP, length)));
}

static double *add_matrix(SEXP result, int place, int rows, int columns) {
    return REAL(SET_VECTOR_ELT(result, place, Rf_allocMatrix(REALSXP, rows, columns)));
}

static SEXP finish(SEXP result, distcompute_status status) {
    SET_VECTOR_ELT(result, 0, Rf_ScalarInteger((int)status));
    UNPROTECT(1);
    return result;
}

static void release(SEXP handle) {
    distcompute_destroy(R_ExternalPtrAddr(handle));
    R_ClearExternalPtr(handle);
}

static SEXP destroy(SEXP handle) {
    if (TYPEOF(handle) == EXTPTRSXP)
        release(handle);
    return R_NilValue;
}

static SEXP create(SEXP device, SEXP threads, SEXP memory, SEXP gpu_memory, SEXP card) {
    const distcompute_options options = {.size = sizeof options,
                                         .device = Rf_asInteger(device),
                                         .threads = Rf_asInteger(threads),
                                         .memory = (int64_t)Rf_asReal(memory),
                                         .gpu_memory = (int64_t)Rf_asReal(gpu_memory),
                                         .has_card = !Rf_isNull(card),
                                         .card = Rf_isNull(card) ? 0 : Rf_asInteger(card)};
    SEXP result = new_result((const char *[]){"status", "handle", ""});
    SEXP handle = SET_VECTOR_ELT(result, 1, R_MakeExternalPtr(NULL, R_NilValue, R_NilValue));
    R_RegisterCFinalizer(handle, release);
    distcompute_context *context;
    const distcompute_status status = distcompute_create(&options, &context);
    R_SetExternalPtrAddr(handle, context);
    return finish(result, status);
}

static SEXP message(SEXP handle) {
    return Rf_mkString(distcompute_message(context_of(handle)));
}

static SEXP warnings(SEXP handle) {
    return Rf_mkString(distcompute_warnings(context_of(handle)));
}

static SEXP run(SEXP handle, SEXP arguments) {
    const int count = Rf_length(arguments);
    const char **words = (const char **)R_alloc((size_t)count, sizeof *words), *record;
    for (int i = 0; i < count; i++)
        words[i] = Rf_translateChar(STRING_ELT(arguments, i));
    SEXP result = new_result((const char *[]){"status", "record", ""});
    const distcompute_status status = distcompute_run(context_of(handle), count, words, &record);
    if (record)
        SET_VECTOR_ELT(result, 1, Rf_ScalarString(Rf_mkCharCE(record, CE_UTF8)));
    return finish(result, status);
}

static SEXP gravity(SEXP handle, SEXP mass, SEXP position, SEXP softening, SEXP constant,
                    SEXP method, SEXP theta, SEXP precision) {
    const int count = Rf_length(mass);
    const Rboolean shared = Rf_length(softening) == 1;
    const distcompute_gravity_options options = {.size = sizeof options,
                                                 .method = Rf_asInteger(method),
                                                 .precision = Rf_asInteger(precision),
                                                 .G = Rf_asReal(constant),
                                                 .theta = Rf_asReal(theta),
                                                 .softening = shared ? Rf_asReal(softening) : 0,
                                                 .softenings = shared ? NULL : REAL(softening)};
    SEXP result = new_result((const char *[]){"status", "acceleration", "potential", ""});
    return finish(result, distcompute_gravity(context_of(handle), &options, count, REAL(mass),
                                              REAL(position), add_matrix(result, 1, 3, count),
                                              add_vector(result, 2, count)));
}

/* The library sees the transposes, whose product in the other order is that of the result. */
static SEXP matmul(SEXP handle, SEXP a, SEXP b) {
    const int rows = Rf_nrows(a), columns = Rf_ncols(b);
    SEXP result = new_result((const char *[]){"status", "product", ""});
    return finish(result,
                  distcompute_matmul(context_of(handle), columns, Rf_nrows(b), rows, REAL(b),
                                     Rf_ncols(a), REAL(a), add_matrix(result, 1, rows, columns)));
}

static SEXP pca(SEXP handle, SEXP table, SEXP components, SEXP standardize) {
    const int features = Rf_nrows(table), samples = Rf_ncols(table);
    const int count = Rf_asInteger(components);
    const distcompute_pca_options options = {sizeof options, Rf_asLogical(standardize)};
    SEXP result = new_result((const char *[]){"status", "components", "variances",
                                              "variance_ratios", "mean", "scale", "scores", ""});
    return finish(result,
                  distcompute_pca(context_of(handle), &options, samples, features, REAL(table),
                                  count, add_matrix(result, 1, features, count),
                                  add_vector(result, 2, count), add_vector(result, 3, count),
                                  add_vector(result, 4, features), add_vector(result, 5, features),
                                  add_matrix(result, 6, count, samples)));
}

static int (*pause_openmp)(int kind);

/* OpenMP's threads do not survive a fork, as by mclapply, and the child would wait for them. */
static void end_threads(void) {
    enum { SOFT = 1 };
    pause_openmp(SOFT);
}

#define CALL(name, arguments)                                                                      \
    { #name, (DL_FUNC)(void (*)(void))(name), arguments }

void R_init_distcompute(DllInfo *library) {
    static const R_CallMethodDef calls[] = {CALL(create, 5),   CALL(destroy, 1), CALL(message, 1),
                                            CALL(warnings, 1), CALL(run, 2),     CALL(gravity, 8),
                                            CALL(matmul, 3),   CALL(pca, 4),     {0}};
    R_registerRoutines(library, NULL, calls, NULL, NULL);
    R_useDynamicSymbols(library, FALSE);
    *(void **)&pause_openmp = dlsym(RTLD_DEFAULT, "omp_pause_resource_all");
    if (pause_openmp)
        pthread_atfork(end_threads, NULL, NULL);
}
