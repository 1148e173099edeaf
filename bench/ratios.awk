# Reads the rows of flow-bench and of the peers, and holds each of libflow's against its target.
BEGIN {
    FS = "\t"
    # The fastest peer's figure over libflow's is to be at least this.
    ratio["rendezvous_1t"] = 4
    ratio["buffered_1t"] = 2
    ratio["pingpong_1t"] = 4
    ratio["select_1t"] = 2
    ratio["mpmc_pool"] = 1.5
    ratio["threads_spsc"] = 1
    ratio["spawn_join"] = 2
    ratio["flow_chain"] = 1
    ratio["flow_flatmap"] = 1
    ratio["flow_boundary"] = 5
    parked_bytes = 256
    plain_over_limit = 1.5
    # The pleasant forms may cost this many ns more than the bare ones.
    pleasant_cost = 10
    bare["libflow-each"] = "libflow"
    bare["libflow-collect"] = "libflow-plain"
    layout = "%-14s %-16s %8s  %-20s %8s %8s  %-10s %s\n"
}

{
    figure[$1, $2] = $4 + 0
    if ($1 in result && result[$1] != $3 " " $5) {
        print $1 ": " $2 " disagrees on n or the checksum" >"/dev/stderr"
        failed = 1
    }
    result[$1] = $3 " " $5
}
$2 ~ /^libflow/ { workloads[++count] = $1; names[count] = $2; next }
$2 !~ /^limit:/ && (!($1 in best) || $4 + 0 < figure[$1, best[$1]]) { best[$1] = $2 }

function report(workload, name,    ours, other, theirs, known, outcome, target, met) {
    ours = figure[workload, name]
    other = name in bare ? bare[name] : name == "libflow-plain" ? "limit:c-fnptr" : best[workload]
    known = (workload, other) in figure
    theirs = known ? figure[workload, other] : 0
    outcome = known && ours > 0 ? sprintf("%.2fx", theirs / ours) : "-"
    if (name in bare) {
        outcome = sprintf("%+.1f ns", ours - theirs)
        target = "<= +" pleasant_cost " ns"
        met = ours - theirs <= pleasant_cost
    } else if (name == "libflow-plain") {
        target = sprintf(">= %.2fx", 1 / plain_over_limit)
        met = ours <= theirs * plain_over_limit
    } else if (workload == "parked_bytes") {
        target = "<= " parked_bytes " B"
        met = ours <= parked_bytes
    } else {
        target = ">= " ratio[workload] "x"
        met = theirs >= ours * ratio[workload]
    }
    printf layout, workload, name, sprintf("%.2f", ours), known ? other : "-",
        known ? sprintf("%.2f", theirs) : "-", outcome, target,
        !known && workload != "parked_bytes" ? "no peer" : met ? "met" : "MISSED"
}

END {
    printf layout, "workload", "form", "figure", "against", "figure", "ratio", "target", "verdict"
    for (i = 1; i <= count; i++)
        report(workloads[i], names[i])
    exit failed
}
