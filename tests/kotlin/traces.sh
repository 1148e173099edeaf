#!/usr/bin/env bash
# traces.sh DIR: reads pipelines, and prints each with its trace in kotlinx.coroutines.
# It keeps the compiled Pipelines.kt in DIR.
set -euo pipefail
here=$(dirname "$(readlink -f "${BASH_SOURCE[0]}")")
jar=${1:?usage: traces.sh DIR <PIPELINES}/pipelines.jar

missing() {
    echo "traces.sh: $1. Install Kotlin 2 and a JDK (conda-forge package: kotlin)." >&2
    exit 1
}

for tool in kotlinc java; do
    command -v $tool >/dev/null || missing "$tool is not on PATH"
done
bin=$(dirname "$(readlink -f "$(command -v kotlinc)")")
for lib in "$bin"/../{lib,libexec/kotlin/lib,libexec/lib}; do
    coroutines=$lib/kotlinx-coroutines-core-jvm.jar
    [[ -f $coroutines ]] && break
done
[[ -f $coroutines ]] || missing "there is no ${coroutines##*/} near $bin/kotlinc"

if [[ ! $jar -nt $here/Pipelines.kt ]]; then
    mkdir -p "$1"
    # The compiler next to the jars: a wrapper on PATH may need an activated environment.
    "$lib/../bin/kotlinc" -cp "$coroutines" -d "$jar" "$here/Pipelines.kt" </dev/null >&2
fi
exec java -XX:+UseSerialGC -XX:TieredStopAtLevel=1 -cp "$jar:$coroutines:$lib/kotlin-stdlib.jar" PipelinesKt
