#!/bin/bash
# End the bill of a forgotten node: `idle.sh MINUTES COMMAND...` runs COMMAND once the node has been idle that long.
#
# A node is busy while a terminal is in use, or a process's command line matches WORK. By default WORK matches the Ray
# jobs and sweeps on a head.
set -euo pipefail
limit=$1
shift

# Ray titles an actor's process by its class. Each job has a JobSupervisor on the head, and each sweep a Board.
work=${WORK:-'^ray::(JobSupervisor|Board)|raycl[ .](sweep|run|doctor|sync)'}

idle=0
while ((idle < limit)); do
  sleep 60
  if pgrep --full "$work" >/dev/null || [[ -n $(find /dev/pts -name '[0-9]*' -mmin -2) ]]; then
    idle=0
  else
    idle=$((idle + 1))
  fi
done
exec "$@"
