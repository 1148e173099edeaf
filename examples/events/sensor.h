/* Stands in for a vendor's library that knows nothing of libflow: it makes up readings on a thread
 * of its own, and reports each through a callback. */
#ifndef EVENTS_SENSOR_H
#define EVENTS_SENSOR_H
#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

typedef struct {
    int64_t sequence; /* from 1 up */
    double value;
} event_t;

typedef struct {
    bool (*on_event)(void *arg, event_t event); /* false refuses it, and ends the readings */
    void (*on_end)(void *arg);                  /* called last */
    void *arg;
} sensor_listener_t;

/* Starts as zero, apart from `rate`. */
typedef struct {
    long rate;        /* events a second; 0 is as many as the listener takes */
    int64_t accepted; /* to be read after sensor_join() */
    sensor_listener_t listener;
    atomic_bool stopping;
    pthread_t thread;
} sensor_t;

/* Returns 0 or an errno. */
int sensor_start(sensor_t *sensor, sensor_listener_t listener);
/* Asks for the readings to end. Any thread, at any time. */
void sensor_stop(sensor_t *sensor);
/* Blocks until the last callback has returned. */
void sensor_join(sensor_t *sensor);
#endif
