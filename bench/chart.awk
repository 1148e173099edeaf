# Draws the table of ratios.awk as SVG: a bar for each workload that has a peer and a target ratio.
# The scale is logarithmic, and bars start at 1x, so a loss points left.
$2 == "libflow" && $4 !~ /_1e4$|^logstats/ && $6 ~ /x$/ && $7 == ">=" {
    count++
    workload[count] = $1
    peer[count] = $4
    ratio[count] = $6 + 0
    target[count] = $8 + 0
    met[count] = $9 == "met"
    widen(ratio[count])
    widen(target[count])
}

function widen(value) {
    while (value > 0 && value < lowest) lowest /= 2
    while (value > highest) highest *= 2
}

function x_of(value) {
    return left + (right - left) * log(value > lowest ? value / lowest : 1) / log(highest / lowest)
}

function text(x, y, anchor, words) {
    gsub(/&/, "\\&amp;", words)
    gsub(/</, "\\&lt;", words)
    printf "<text x=\"%.1f\" y=\"%d\" text-anchor=\"%s\">%s</text>\n", x, y, anchor, words
}

function box(x1, x2, y, height, colour) {
    printf "<rect x=\"%.1f\" y=\"%d\" width=\"%.1f\" height=\"%d\" fill=\"%s\"/>\n",
        (x1 < x2 ? x1 : x2), y, (x1 < x2 ? x2 - x1 : x1 - x2), height, colour
}

BEGIN { lowest = 0.5; highest = 8; width = 760; left = 130; right = 540; top = 56; step = 26 }

END {
    if (!count) {
        print "chart: no workload was run beside a peer" >"/dev/stderr"
        exit 1
    }
    bottom = top + count * step
    printf "<svg xmlns=\"http://www.w3.org/2000/svg\" viewBox=\"0 0 %d %d\" width=\"%d\" ", width, bottom + 30, width
    print "font-family=\"sans-serif\" font-size=\"13\" fill=\"#222\" role=\"img\">"
    print "<title>libflow against its fastest peer</title>"
    box(0, width, 0, bottom + 30, "#fff")
    text(12, 22, "start", "The fastest peer's time over libflow's: further right is faster")
    text(12, 40, "start", "A black mark is the target. Blue meets it, and orange misses it.")
    for (value = lowest; value <= highest; value *= 2) {
        box(x_of(value) - 0.5, x_of(value) + 0.5, top, bottom - top, value == 1 ? "#888" : "#ddd")
        text(x_of(value), bottom + 18, "middle", value "x")
    }
    for (i = 1; i <= count; i++) {
        y = top + (i - 1) * step
        text(left - 10, y + 17, "end", workload[i])
        box(x_of(1), x_of(ratio[i]), y + 5, 16, met[i] ? "#2b7bba" : "#e08214")
        box(x_of(target[i]) - 1, x_of(target[i]) + 1, y + 2, 22, "#000")
        text(right + 56, y + 17, "end", sprintf("%.2fx", ratio[i]))
        text(right + 64, y + 17, "start", peer[i])
    }
    print "</svg>"
}
