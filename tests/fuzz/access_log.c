/* The log parser must stay inside its line, and no byte of the line may act on a terminal or add a
 * field to a report. */
#include "fuzz/fuzz.h"

#include "../../examples/access_log/report.h"
#include "../../examples/access_log/timestamp.h"
#include <stdlib.h>
#include <string.h>

static bool lies_in(const char *part, size_t part_size, const char *line, size_t size)
{
    return part >= line && part_size <= size && (size_t)(part - line) <= size - part_size;
}

static void check_reports(const totals_t *totals)
{
    char *text;
    size_t size, tabs = 0;
    FILE *out = open_memstream(&text, &size);
    assert(print_tsv(out, totals, 1) && print_report(out, totals, 1) &&
           print_hours(out, totals, 1));
    fclose(out);
    for (size_t i = 0; i < size; i++) {
        tabs += text[i] == '\t';
        assert(((unsigned char)text[i] >= ' ' && text[i] != 0x7f) || text[i] == '\t' ||
               text[i] == '\n');
    }
    assert(tabs == 4 + 2 + 2); /* four totals, a status and a path */
    free(text);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    const char *line = (const char *)data;
    request_t request;
    line_kind_t kind = parse_line(line, size, &request);
    if (kind != LINE_REQUEST) {
        assert(kind == LINE_BLANK || line_problem(kind));
        return 0;
    }
    assert(request.status < STATUS_LIMIT && request.client.size > 0);
    assert(lies_in(request.client.data, request.client.size, line, size));
    assert(lies_in(request.path.data, request.path.size, line, size) ||
           strcmp(request.path.data, "-") == 0);
    assert(!request.time || lies_in(request.time, TIMESTAMP_SIZE, line, size));

    totals_t totals = {0};
    int64_t time;
    assert(totals_add(&totals, &request));
    if (parse_timestamp(request.time, &time))
        assert(time >= 0 && totals_add_to_hour(&totals, time, 1));
    check_reports(&totals);
    totals_free(&totals);
    return 0;
}
