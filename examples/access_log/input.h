/* The lines of a log. A path of "-" is standard input.
 *
 * `interrupt` is a job that ends when the user asks to stop. The flows then complete, after the
 * last whole line that has arrived. They borrow both arguments. */
#ifndef ACCESS_LOG_INPUT_H
#define ACCESS_LOG_INPUT_H
#include <flow/flow.h>

/* What messages call the log. */
const char *log_name(const char *path);

/* The lines of a plain or gzip log, up to its end. */
flow_t *log_lines(const char *path, flow_job_t *interrupt);

/* The lines of a plain log, and those that it gains, through rotation and truncation. */
flow_t *log_lines_live(const char *path, flow_job_t *interrupt);
#endif
