/* Prints totals, for programs and for people. */
#ifndef ACCESS_LOG_REPORT_H
#define ACCESS_LOG_REPORT_H
#include "totals.h"
#include <stdio.h>

/* Both list the `top` most requested paths, and return false, with nothing printed, without
 * memory. Control characters become \xNN, as in the server's own log. */
bool print_tsv(FILE *out, const totals_t *totals, size_t top);
bool print_report(FILE *out, const totals_t *totals, size_t top);

/* Draws the `latest` hours that had a request. False without memory. */
bool print_hours(FILE *out, const totals_t *totals, size_t latest);

/* How many malformed lines are worth naming. */
enum { MALFORMED_NAMED = 5 };

/* These two print \xNN for whatever the locale cannot show, so no terminal obeys it. */
void print_malformed(FILE *out, const char *name, uint64_t line_number, line_kind_t kind);
void print_failure(const char *program, const char *message);
#endif
