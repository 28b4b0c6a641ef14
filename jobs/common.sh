# shellcheck shell=bash
# What the scripts in this folder share. The settings are in site.sh.

# With --signal=B:USR1 only this shell is warned of the job's end, so it passes the warning on.
step='' warned='' woken=''
trap 'warned=1 woken=1; [[ -z $step ]] || kill -USR1 "$step" 2>/dev/null' USR1

# shellcheck source=jobs/site.sh
source "$(dirname -- "${BASH_SOURCE[0]}")/site.sh"

# Some versions of srun do not inherit --cpus-per-task.
export SRUN_CPUS_PER_TASK=${SLURM_CPUS_PER_TASK:-1}

# SLURM 22.05's other fence does not wait for other nodes, and Open MPI then crashes now and then.
export SLURM_PMIX_FENCE=${SLURM_PMIX_FENCE:-ring}

say() {
    printf '%s: %s\n' "$SLURM_JOB_NAME" "$*" >&2
}

# One task of an array has the array's own id, which would mean them all.
own_job() {
    echo "${SLURM_ARRAY_JOB_ID:-$SLURM_JOB_ID}${SLURM_ARRAY_TASK_ID:+_$SLURM_ARRAY_TASK_ID}"
}

# Where a site grants a GraceTime, preemption sends SIGTERM to the ranks and nothing to this shell.
# Before version 24.05, SLURM does not requeue a job that then ends by itself.
preempted() {
    scontrol show job "$(own_job)" | grep -Eq '^ *(PreemptEligibleTime=.* )?PreemptTime=[^N]'
}

# launch COMMAND ARGUMENTS...: runs distcompute on all the job's tasks, and returns its exit code.
# It requeues the job if preemption killed the ranks.
launch() {
    local code cancelled=''
    # After scancel this shell stays, so that the ranks have the time for a checkpoint.
    trap 'cancelled=1 woken=1' TERM
    # --wait ends the other ranks if one dies. So does --kill-on-bad-exit, but that also turns the
    # exit codes 2 and 75 into a signal's.
    srun --wait=60 --kill-on-bad-exit=0 "$DISTCOMPUTE_PROGRAM" "$@" &
    step=$! woken=1
    while [[ $woken ]]; do # a trap cuts `wait` short
        woken=''
        wait "$step"
        code=$?
    done
    step=''
    trap - TERM
    [[ -z $cancelled ]] || exit "$code"
    if ((code > 128)) && preempted; then
        requeue
    fi
    return "$code"
}

# output_of ARGUMENTS...: what they give to -o.
output_of() {
    local folder='' previous='' argument
    for argument in "$@"; do
        case $previous in -o | --output) folder=$argument ;; esac
        case $argument in -o=* | --output=*) folder=${argument#*=} ;; esac
        previous=$argument
    done
    printf '%s\n' "$folder"
}

# stop_reason ARGUMENTS...: from the record in the folder that they name.
stop_reason() {
    sed -n 's/^ *"stop_reason": "\([a-z_]*\)".*/\1/p' <"$(output_of "$@")/record.json"
}

requeue() {
    local job
    job=$(own_job)
    if ((${SLURM_RESTART_COUNT:-0} >= DISTCOMPUTE_MAX_REQUEUES)); then
        say "not requeued, after $DISTCOMPUTE_MAX_REQUEUES times; submit it again to go on"
    # A cancelled job would come back, and scancel's signal may still be on its way.
    elif [[ $(scontrol show job "$job") != *' JobState=COMPLETING '* ]]; then
        say "requeueing job $job"
        scontrol requeue "$job"
    fi
}

# launch_resumable COMMAND ARGUMENTS...: as launch, for a command that takes --resume. It requeues
# the job if time ran out or it was preempted, but not after a `stop` file, scancel or a failure.
launch_resumable() {
    launch "$1" --resume "${@:2}"
    local code=$? reason
    if ((code == 75)); then
        reason=$(stop_reason "$@")
        if [[ $reason == time_limit || ($reason == signal && $warned) ]] ||
            { [[ $reason == signal ]] && preempted; }; then
            requeue
        else
            say "not requeued, as it was told to stop; submit it again to go on"
        fi
    elif [[ $warned ]] && ((code == 128 + $(kill -l USR1))); then
        requeue # the warning came before the program could catch it
    fi
    return "$code"
}

# 1,2,4,... and last the job's number of tasks.
rank_counts() {
    local ranks
    for ((ranks = 1; ranks < SLURM_NTASKS; ranks *= 2)); do
        printf '%d,' "$ranks"
    done
    echo "$SLURM_NTASKS"
}

# study ARGUMENTS...: runs scale, which calls srun itself, on those rank counts. A preempted study
# is requeued, and goes on with the runs that it lacks.
study() {
    "$DISTCOMPUTE_PROGRAM" scale --ranks "$(rank_counts)" "$@"
    local code=$?
    if ((code)) && preempted; then
        requeue
    fi
    return "$code"
}
