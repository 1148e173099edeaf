/* What some actors called, what they got, and when: the input of the sequential model. */
#ifndef TESTS_EXPLORE_HISTORY_H
#define TESTS_EXPLORE_HISTORY_H
#include "explore/scenario.h"

/* Actor 0 is the first thread, which ends the scenario. */
enum {
    ACTORS = 5,
    MOST_CALLS = 64,
    MOST_BUFFERED = 123,
    MOST_CASES = 3,
    MOST_ITEMS = 3,
    CHANNELS = 2
};

typedef enum {
    /* These may wait, and all but ACQUIRE may be cases of a select. */
    SEND,
    RECEIVE,
    AWAIT,
    ACQUIRE,
    /* On a channel. */
    CLOSE,
    CANCEL_CHANNEL,
    LENGTH,
    /* On the lock. */
    RELEASE,
    /* On the job that is completed by hand. */
    COMPLETE,
    FAIL,
    CANCEL_JOB,
    /* On actors. */
    CANCEL_ACTOR,
    SETTLE,
} verb_t;

typedef struct {
    verb_t verb;
    unsigned object; /* a channel or an actor; for the lock, whether it is for writing */
    unsigned count;  /* of items to send, or at most to receive; for CLOSE, whether it fails */
    unsigned ids[MOST_ITEMS]; /* the items given, or got */
    bool copies;              /* the item that is sent is const */
} case_t;

typedef struct {
    case_t cases[MOST_CASES];
    unsigned actor, case_count;
    bool selects, unbiased;
    flow_duration_t limit; /* 0: it only tries */

    unsigned began, ended; /* positions among the events of all actors */
    bool gave_up;          /* it was cancelled, timed out or only tried, and no case won */
    flow_selected_t selected;
    size_t number; /* of items received or buffered; whether it closed the channel */
} call_t;

typedef struct {
    call_t calls[MOST_CALLS];
    unsigned count;
    /* The positions at which its first cancellation began, and at which one first ended. */
    unsigned doomed, cancelled;
} record_t;

enum { NEVER_RECEIVED = UINT8_MAX };

/* Which call got an item, if any did, and where in its array. */
typedef struct {
    const call_t *call;
    unsigned index;
} receipt_t;

typedef struct {
    record_t actors[ACTORS];
    receipt_t receipts[UINT8_MAX + 1];
    size_t capacities[CHANNELS];
    flow_overflow_t overflows[CHANNELS];
    unsigned permits; /* of the lock; a writer takes them all */
} history_t;

/* Whether the calls could have taken effect one step at a time, each between its start and end. */
bool history_is_linearizable(const history_t *history);
void history_print(const history_t *history);
#endif
