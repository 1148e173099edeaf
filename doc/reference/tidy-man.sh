#!/bin/sh
# Mends the man pages that Doxygen has left in the folder $1.
set -eu
cd "$1"

# It also makes pages for folders, and for fields such as `index` and `sync`.
find . -type f ! -name 'flow_*' ! -name 'FLOW_*' ! -name '*.h.3' -exec rm {} +

for page in *.h.3; do
    # It turns double quotes into single ones, even in code, and leaves the synopsis empty.
    sed -E -e "s/([ ({]|\\\\fC)'([^']*)'/\\1\\\\(dq\\2\\\\(dq/g" -e '/^\.SH SYNOPSIS$/d' \
        -e 's/^\.SH "Description"/.SH DESCRIPTION/' "$page" >tidied
    mv tidied "$page"
    # It gives a struct that is described in its header's page no page of its own.
    sed -n 's/^\.RI "struct \\fB\(flow_[a-z_]*\)\\fP"$/\1/p' "$page" | while read -r name; do
        [ -e "$name.3" ] || echo ".so man3/$page" >"$name.3"
    done
done
