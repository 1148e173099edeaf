#include "parse.h"
#include "timestamp.h"
#include <string.h>

/* What is left to read. */
typedef struct {
    const char *at, *end;
} cursor_t;

static bool is_blank(char c)
{
    return c == ' ' || c == '\t' || c == '\r';
}

static bool is_digit(char c)
{
    return c >= '0' && c <= '9';
}

static size_t length(cursor_t text)
{
    return (size_t)(text.end - text.at);
}

/* The first `c`, or else the end. */
static const char *find(cursor_t text, char c)
{
    const char *found = memchr(text.at, c, length(text));
    return found ? found : text.end;
}

static inline bool skip_blanks(cursor_t *text)
{
    const char *start = text->at;
    while (text->at < text->end && is_blank(*text->at))
        text->at++;
    return text->at > start;
}

static bool at_end_of_field(cursor_t text)
{
    return text.at == text.end || is_blank(*text.at);
}

/* Empty if there is none. */
static inline cursor_t read_word(cursor_t *text)
{
    skip_blanks(text);
    cursor_t word = {text->at, find(*text, ' ')};
    text->at = word.end;
    return word;
}

/* Moves past `[time] "`. What stands before it, such as a user's name, may hold brackets and
 * quotes of its own. */
static inline bool skip_to_request(cursor_t *text, const char **time)
{
    const char *bracket = find(*text, '[');
    for (text->at = bracket; (text->at = find(*text, '"')) < text->end;) {
        const char *before = text->at++ - 1;
        while (is_blank(*before))
            before--;
        if (*before != ']')
            continue;
        bool usual = before - bracket > TIMESTAMP_SIZE && before[-TIMESTAMP_SIZE - 1] == '[';
        *time = usual ? before - TIMESTAMP_SIZE : NULL;
        return true;
    }
    return false;
}

/* Reads up to the closing quote: the first that has an even number of backslashes before it. */
static bool read_quoted(cursor_t *text, cursor_t *quoted)
{
    quoted->at = text->at;
    while ((quoted->end = find(*text, '"')) < text->end) {
        const char *backslashes = quoted->end;
        while (backslashes > quoted->at && backslashes[-1] == '\\')
            backslashes--;
        text->at = quoted->end + 1;
        if ((quoted->end - backslashes) % 2 == 0)
            return true;
    }
    return false;
}

/* False unless the field is all digits and fits 64 bits. */
static inline bool read_number(cursor_t *text, uint64_t *number)
{
    const char *start = text->at;
    uint64_t value = 0;
    for (; text->at < text->end && is_digit(*text->at); text->at++) {
        unsigned digit = (unsigned)(*text->at - '0');
        if (value >= UINT64_MAX / 10 && (value > UINT64_MAX / 10 || digit > UINT64_MAX % 10))
            return false;
        value = value * 10 + digit;
    }
    *number = value;
    return text->at > start && at_end_of_field(*text);
}

static bool read_status(cursor_t *text, unsigned *status)
{
    if (!skip_blanks(text))
        return false;
    const char *start = text->at;
    uint64_t number;
    if (!read_number(text, &number) || text->at - start != 3)
        return false;
    *status = (unsigned)number;
    return true;
}

static bool read_bytes(cursor_t *text, uint64_t *bytes)
{
    skip_blanks(text);
    if (text->at == text->end || *text->at != '-')
        return read_number(text, bytes);
    text->at++;
    *bytes = 0;
    return at_end_of_field(*text);
}

static tally_key_t path_of(cursor_t request)
{
    read_word(&request);
    cursor_t target = read_word(&request);
    if (length(target) == 0)
        return tally_key("-", 1);
    target.end = find(target, '?');
    return tally_key(target.at, length(target));
}

/* In a file whose lines end in a bare CR, all but the first would pass for further fields. */
static bool has_another_request(cursor_t rest)
{
    const char *time;
    rest.at = find(rest, '\r');
    return length(rest) > 0 && skip_to_request(&rest, &time);
}

line_kind_t parse_line(const char *line, size_t size, request_t *request)
{
    static const char byte_order_mark[] = {'\xef', '\xbb', '\xbf'};
    if (size == 0)
        return LINE_BLANK;
    cursor_t text = {line, line + size}, quoted;
    if (size >= sizeof byte_order_mark && !memcmp(line, byte_order_mark, sizeof byte_order_mark))
        text.at += sizeof byte_order_mark;

    cursor_t client = read_word(&text);
    if (length(client) == 0)
        return LINE_BLANK;
    if (!skip_to_request(&text, &request->time))
        return memchr(line, '\0', size) ? LINE_NOT_TEXT : LINE_NO_REQUEST;
    if (!read_quoted(&text, &quoted))
        return LINE_OPEN_QUOTE;
    if (!read_status(&text, &request->status))
        return LINE_BAD_STATUS;
    if (!read_bytes(&text, &request->bytes))
        return LINE_BAD_BYTES;
    if (has_another_request(text))
        return LINE_SEVERAL;
    request->client = tally_key(client.at, length(client));
    request->path = path_of(quoted);
    return LINE_REQUEST;
}

const char *line_problem(line_kind_t kind)
{
    static const char *const problems[] = {
        [LINE_NOT_TEXT] = "it has NUL bytes (is the file compressed, or UTF-16?)",
        [LINE_NO_REQUEST] = "it does not begin with client ... [time] \"request\"",
        [LINE_OPEN_QUOTE] = "the request has no closing quote",
        [LINE_BAD_STATUS] = "the status is not three digits",
        [LINE_BAD_BYTES] = "the size is neither a 64-bit number nor -",
        [LINE_SEVERAL] = "it is several lines that end in CR: convert them to LF or CRLF",
    };
    return problems[kind];
}
