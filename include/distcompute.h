/* distcompute's engine, on a caller's ranks and arrays.
 *
 * A function that takes a context is collective unless it says otherwise: all of its ranks call it,
 * and get the same status and message. One thread uses a context, the one that may call MPI. The
 * library never prints or exits, and leaves MPI's life cycle and the signal handlers alone. A NULL
 * context is refused, but on that rank alone.
 *
 * Arrays are in C order, without gaps. Each rank passes its own rows, any number of them, and the
 * whole is those in the order of the ranks. An array without values may be NULL.
 * Those of distcompute_gravity and distcompute_matmul may also be in the memory of the rank's card.
 *
 * Options may be NULL. Else zero them, set `size` to their sizeof, and then set what you need: zero
 * always means the default. Later releases only add members at the end. */
#ifndef DISTCOMPUTE_H
#define DISTCOMPUTE_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* The values are the program's exit codes. */
typedef enum {
    DISTCOMPUTE_OK = 0,
    DISTCOMPUTE_FAILED = 1,  /* the work went wrong */
    DISTCOMPUTE_REFUSED = 2, /* the arguments or the input are wrong */
    DISTCOMPUTE_STOPPED = 75 /* it ended early, and can go on from where it is */
} distcompute_status;

typedef struct distcompute_context distcompute_context;

/* Such as "0.1.0". */
const char *distcompute_version(void);

enum { DISTCOMPUTE_DEVICE_AUTO, DISTCOMPUTE_DEVICE_CPU, DISTCOMPUTE_DEVICE_GPU };

typedef struct {
    size_t size;
    int32_t device;             /* the same on all ranks */
    int32_t threads;            /* by default, the rank's share of the cores */
    int64_t memory, gpu_memory; /* caps in bytes on what a call takes beside the caller's arrays */
    /* By default a node's ranks spread over its cards. Unless `has_card` is 0, this rank takes the
     * one with the index `card`, from 0 as for cudaSetDevice. */
    int32_t has_card, card;
} distcompute_options;

/* A context of this process alone, which never calls MPI. Even after a failure `*context` holds the
 * message, unless it is NULL, and must be destroyed. */
distcompute_status distcompute_create(const distcompute_options *options,
                                      distcompute_context **context);

/* The same on a duplicate of a communicator, which is given as MPI_Comm_c2f(communicator). */
distcompute_status distcompute_create_mpi(int communicator, const distcompute_options *options,
                                          distcompute_context **context);

/* Harmless on NULL, and after MPI_Finalize. */
void distcompute_destroy(distcompute_context *context);

/* Why the last call did not succeed, or "". Not collective. It lasts until the next call. */
const char *distcompute_message(const distcompute_context *context);

/* The last call's warnings, each ended by a line end; on other ranks than the first, "". Not
 * collective. They last until the next call. */
const char *distcompute_warnings(const distcompute_context *context);

/* Makes the current or the next long run checkpoint and stop, or such a search stop. Other
 * calls leave it pending. Not collective: one rank is enough, on any thread or in a signal handler.
 */
void distcompute_interrupt(distcompute_context *context);

/* Names a cudaStream_t whose work on arrays in a card's memory must end before the next call uses
 * them. Up to 16 can be named for one call; with none, it waits for the default stream. Its results
 * are complete when it returns. Not collective. */
void distcompute_await_stream(distcompute_context *context, void *stream);

/* Runs a command line, without the program's name. The context's options are its defaults.
 * Unless `record` is NULL, it gets the record as JSON, which lasts until the next call; or NULL, if
 * the call itself was wrong. */
distcompute_status distcompute_run(distcompute_context *context, int count,
                                   const char *const *arguments, const char **record);

enum { DISTCOMPUTE_METHOD_AUTO, DISTCOMPUTE_METHOD_DIRECT, DISTCOMPUTE_METHOD_TREE };
enum { DISTCOMPUTE_PRECISION_AUTO, DISTCOMPUTE_PRECISION_SINGLE, DISTCOMPUTE_PRECISION_DOUBLE };

/* The defaults are those of the `forces` command. All but `softenings` is the same on all ranks. */
typedef struct {
    size_t size;
    int32_t method;           /* by default, as --method auto chooses */
    int32_t precision;        /* of the pairs; by default, single for the tree and else double */
    double G;                 /* 1 */
    double theta;             /* 0.5 */
    double softening;         /* Plummer's length */
    const double *softenings; /* in its place: one for each of this rank's bodies */
} distcompute_gravity_options;

/* The pull of all ranks' bodies on this rank's. `position` and `acceleration` are count x 3, and
 * the potential is per unit mass. Either output may be NULL, or take an input's place. */
distcompute_status distcompute_gravity(distcompute_context *context,
                                       const distcompute_gravity_options *options, int64_t count,
                                       const double *mass, const double *position,
                                       double *acceleration, double *potential);

/* The nbody command on all ranks' bodies, which it numbers from 1. `options` are that command's, as
 * in {"--dt", "0.01", "--until", "5"}; the time starts at 0, and -o may be left out. `softenings`
 * may be NULL. On success `position` and `velocity`, which are count x 3, become the last state.
 * `record` is as for distcompute_run. */
distcompute_status distcompute_evolve(distcompute_context *context, int64_t count,
                                      const double *mass, const double *softenings,
                                      double *position, double *velocity, int option_count,
                                      const char *const *options, const char **record);

/* The sum of all ranks' values, rounded once. */
distcompute_status distcompute_sum(distcompute_context *context, int64_t count,
                                   const double *values, double *sum);

/* C = A B. This rank has `rows` x `inner` of A, and `b_rows` x `columns` of B; all ranks' `b_rows`
 * add up to `inner`. It gets `rows` x `columns` of C, which may not overlap A or B. If one
 * array is on a card, all must be, on all ranks. */
distcompute_status distcompute_matmul(distcompute_context *context, int64_t rows, int64_t inner,
                                      int64_t columns, const double *a, int64_t b_rows,
                                      const double *b, double *c);

typedef struct {
    size_t size;
    int64_t standardize; /* unless 0, divide each column by its standard deviation */
} distcompute_pca_options;

/* The first `count` principal components of a table, of which this rank has `rows` x `columns`. Any
 * output may be NULL. All ranks get `components` (count x columns), `variances` and
 * `variance_ratios` (count), and `mean` and `scale` (columns). `scores` is rows x count. Variances
 * divide by all rows less one. */
distcompute_status distcompute_pca(distcompute_context *context,
                                   const distcompute_pca_options *options, int64_t rows,
                                   int64_t columns, const double *table, int64_t count,
                                   double *components, double *variances, double *variance_ratios,
                                   double *mean, double *scale, double *scores);

/* Sets `value`, and `gradient` unless that is NULL, to this rank's share of them at `point`. They
 * start as zeros. A result other than 0 fails the search. All ranks are called in step, so it may
 * communicate, but not through the context of the search. */
typedef int (*distcompute_objective)(void *data, int64_t count, const double *point, double *value,
                                     double *gradient);

typedef struct {
    size_t size;
    int64_t max_evaluations; /* 10,000 */
    int64_t no_gradient;     /* unless 0, Nelder-Mead takes the place of L-BFGS */
} distcompute_minimize_options;

/* Minimises the sum of all ranks' objectives over `count` parameters. `point` is the start, the
 * same on all ranks, and becomes the best that was seen. It succeeds once a fresh descent gains
 * less than 1e-12 of the value, which may be at a local minimum; parameters of like size suit it
 * best. The status is DISTCOMPUTE_STOPPED if the evaluations ran out. `value` and `evaluations` may
 * be NULL. */
distcompute_status distcompute_minimize(distcompute_context *context,
                                        const distcompute_minimize_options *options,
                                        distcompute_objective objective, void *data, int64_t count,
                                        double *point, double *value, int64_t *evaluations);

#ifdef __cplusplus
}
#endif

#endif
