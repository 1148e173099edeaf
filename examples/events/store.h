/* The table `events` of an SQLite database, written in the manner that flow_blocking() asks for. */
#ifndef EVENTS_STORE_H
#define EVENTS_STORE_H
#include "sensor.h"
#include <flow/status.h>
#include <sqlite3.h>
#include <stddef.h>

/* One try at storing some events. */
typedef struct {
    sqlite3 *db;
    const event_t *events;
    size_t count;
    atomic_bool interrupted;
} insertion_t;

/* `*db` is to be closed even after a failure. */
flow_status_t store_open(sqlite3 **db, const char *path);
/* Stores all the events of an insertion_t, or none. While another process has the database locked,
 * it blocks until store_interrupt(), and then fails with -EBUSY. */
flow_status_t store_insert(void *insertion);
void store_interrupt(void *insertion);
#endif
