#include "sensor.h"
#include <time.h>

static void wait_for_next(struct timespec *due, long rate)
{
    const long second = 1000000000;
    due->tv_nsec += second / rate;
    due->tv_sec += due->tv_nsec / second;
    due->tv_nsec %= second;
    clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, due, NULL);
}

static void *take_readings(void *arg)
{
    sensor_t *sensor = arg;
    const sensor_listener_t *listener = &sensor->listener;
    struct timespec due;
    clock_gettime(CLOCK_MONOTONIC, &due);
    while (!atomic_load(&sensor->stopping)) {
        event_t event = {sensor->accepted + 1, 20 + (double)(sensor->accepted % 50) / 10};
        if (!listener->on_event(listener->arg, event))
            break;
        sensor->accepted++;
        if (sensor->rate)
            wait_for_next(&due, sensor->rate);
    }
    listener->on_end(listener->arg);
    return NULL;
}

int sensor_start(sensor_t *sensor, sensor_listener_t listener)
{
    sensor->listener = listener;
    return pthread_create(&sensor->thread, NULL, take_readings, sensor);
}

void sensor_stop(sensor_t *sensor)
{
    atomic_store(&sensor->stopping, true);
}

void sensor_join(sensor_t *sensor)
{
    pthread_join(sensor->thread, NULL);
}
