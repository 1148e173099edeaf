#!/usr/bin/env bash
# compare.sh PROGRAM TRACES: runs the pipelines of Kotlin's TRACES in libflow. Fails if a trace
# differs, unless it is the very one that departures.txt has.
set -euo pipefail
here=$(dirname "${BASH_SOURCE[0]}")

sed 's/ =.*//' "$2" | "$1" | awk -v traces="$2" -v list="$here/departures.txt" '
    BEGIN { while ((getline line <list) > 0) { sub(/^[^\t]*\t/, "", line); listed[line] } }
    { getline theirs <traces }
    $0 == theirs { same++; next }
    $0 in listed { departed++; next }
    { print "Kotlin:  " theirs "\nlibflow: " $0; wrong++ }
    END {
        printf "%d agree, %d are listed departures, %d differ\n", same, departed, wrong
        exit wrong || !same || (getline theirs <traces) > 0
    }'
