#include "store.h"
#include <errno.h>

static flow_status_t failure_of(sqlite3 *db)
{
    return flow_fail(sqlite3_errcode(db) == SQLITE_BUSY ? -EBUSY : -EIO, "%s", sqlite3_errmsg(db));
}

flow_status_t store_open(sqlite3 **db, const char *path)
{
    return sqlite3_open(path, db) == SQLITE_OK ? FLOW_OK : failure_of(*db);
}

static int keep_waiting(void *arg, int tries)
{
    (void)tries;
    insertion_t *insertion = arg;
    sqlite3_sleep(2);
    return !atomic_load(&insertion->interrupted);
}

static bool run(sqlite3 *db, const char *sql)
{
    return sqlite3_exec(db, sql, NULL, NULL, NULL) == SQLITE_OK;
}

static bool insert_rows(const insertion_t *insertion)
{
    sqlite3_stmt *row;
    bool ok =
        sqlite3_prepare_v2(insertion->db, "INSERT INTO events (sequence, value) VALUES (?, ?)", -1,
                           &row, NULL) == SQLITE_OK;
    for (size_t i = 0; ok && i < insertion->count; i++)
        ok = sqlite3_bind_int64(row, 1, insertion->events[i].sequence) == SQLITE_OK &&
             sqlite3_bind_double(row, 2, insertion->events[i].value) == SQLITE_OK &&
             sqlite3_step(row) == SQLITE_DONE && sqlite3_reset(row) == SQLITE_OK;
    sqlite3_finalize(row);
    return ok;
}

flow_status_t store_insert(void *insertion)
{
    sqlite3 *db = ((insertion_t *)insertion)->db;
    sqlite3_busy_handler(db, keep_waiting, insertion);
    bool stored = run(db, "BEGIN IMMEDIATE") &&
                  run(db, "CREATE TABLE IF NOT EXISTS events (sequence INTEGER, value REAL)") &&
                  insert_rows(insertion) && run(db, "COMMIT");
    flow_status_t status = stored ? FLOW_OK : failure_of(db);
    if (!sqlite3_get_autocommit(db))
        run(db, "ROLLBACK");
    sqlite3_busy_handler(db, NULL, NULL);
    return status;
}

void store_interrupt(void *insertion)
{
    atomic_store(&((insertion_t *)insertion)->interrupted, true);
}
