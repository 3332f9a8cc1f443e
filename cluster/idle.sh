#!/bin/bash
# End the bill of a forgotten head: `idle.sh MINUTES COMMAND...` runs COMMAND once the head has been idle that long.
#
# It is busy while a Ray job or a sweep runs on it, or a terminal is in use. The autoscaler removes idle workers
# after five minutes, so none is left by then.
set -euo pipefail
limit=$1
shift

# Ray titles an actor's process by its class. Each job has a JobSupervisor on the head, and each sweep a Board.
work='^ray::(JobSupervisor|Board)|raycl[ .](sweep|run|doctor|sync)'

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
