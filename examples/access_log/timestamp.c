/* By hand, since strptime() and timegm() would take longer than all the rest of a line. */
#include "timestamp.h"
#include <string.h>

/* -1 unless there are `count` digits, whose value is at most `highest`. */
static int read_digits(const char *text, int count, int highest)
{
    int value = 0;
    for (int i = 0; i < count; i++) {
        if (text[i] < '0' || text[i] > '9')
            return -1;
        value = value * 10 + text[i] - '0';
    }
    return value <= highest ? value : -1;
}

/* From 0 for January; -1 for no month. */
static int read_month(const char *text)
{
    static const char names[12][4] = {"Jan", "Feb", "Mar", "Apr", "May", "Jun",
                                      "Jul", "Aug", "Sep", "Oct", "Nov", "Dec"};
    int month = 11;
    while (month >= 0 && memcmp(text, names[month], 3) != 0)
        month--;
    return month;
}

static int leap_years_up_to(int year)
{
    return year / 4 - year / 100 + year / 400;
}

/* From 1970 to the start of `month`, which may be 12 for the end of the year. */
static int days_before(int year, int month)
{
    static const int in_year[] = {0, 31, 59, 90, 120, 151, 181, 212, 243, 273, 304, 334, 365};
    int leap_days = leap_years_up_to(month < 2 ? year - 1 : year) - leap_years_up_to(1969);
    return (year - 1970) * 365 + leap_days + in_year[month];
}

bool parse_timestamp(const char *text, int64_t *seconds)
{
    if (!text)
        return false;
    int day = read_digits(text, 2, 31), month = read_month(text + 3);
    int year = read_digits(text + 7, 4, 9999), hour = read_digits(text + 12, 2, 23);
    int minute = read_digits(text + 15, 2, 59), second = read_digits(text + 18, 2, 60);
    int zone_hours = read_digits(text + 22, 2, 23), zone_minutes = read_digits(text + 24, 2, 59);
    char sign = text[21];
    if (day < 1 || month < 0 || year < 0 || hour < 0 || minute < 0 || second < 0 ||
        zone_hours < 0 || zone_minutes < 0 || (sign != '+' && sign != '-'))
        return false;

    int64_t days = days_before(year, month) + day - 1;
    int zone = zone_hours * HOUR + zone_minutes * MINUTE;
    int in_day = hour * HOUR + minute * MINUTE + second - (sign == '+' ? zone : -zone);
    *seconds = days * 24 * HOUR + in_day;
    return days < days_before(year, month + 1) && *seconds >= 0;
}
