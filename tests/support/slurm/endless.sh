#!/usr/bin/env bash
# Stands in for the program in jobs/site.sh, so that no test races with the end of a run. In a
# folder whose name has "endless" in it, the first start never ends, and a requeued one ends a few
# steps after the point where the first stopped. The folder is the last argument.
# A command that cannot be resumed first just waits; with "slow" in the name, it outlasts
# SIGTERM until the test removes its mark.
set -eu
folder=${*: -1}
if [[ $folder != *endless* ]]; then
    exec "$REAL_PROGRAM" "$@"
elif [[ $1 != nbody ]]; then
    ((${SLURM_RESTART_COUNT:-0} == 0)) || exec "$REAL_PROGRAM" "$@"
    [[ $folder != *slow* ]] || trap '' TERM
    touch "$folder.waiting"
    while [[ -e $folder.waiting ]]; do sleep 0.2; done
    exit $((128 + $(kill -l TERM)))
elif ((${SLURM_RESTART_COUNT:-0} == 0)); then
    exec "$REAL_PROGRAM" "$@" --steps 100000000
fi
# Each task reads the record before MPI lets any of them write a new one.
steps=$(sed -n '/"result"/,$ s/^ *"steps": \([0-9]*\).*/\1/p' "$folder/record.json" | head -n 1)
exec "$REAL_PROGRAM" "$@" --steps $((steps + 7))
