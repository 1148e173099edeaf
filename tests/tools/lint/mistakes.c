/* flow-lint must report exactly the lines that end in a rule's name. This file is never run. */
#include <flow/flow.h>
#include <stdio.h>

void use(long value);
void fill(int *value);
typedef struct {
    int value, *pointer;
} pair_t;
#define SUSPEND FLOW_AWAIT(flow_yield(co))

FLOW_FN(child, (int *pointer, const char *text, flow_block_t block), ())
{
}
FLOW_END

FLOW_FN(kinds_of_local, (), (int kept))
{
    int scalar = 1, filled, *pointer = &self->kept;
    const int constant = 3;
    char text[8];
    pair_t pair = {0};
    fill(&filled);
    snprintf(text, sizeof text, "x");
    SUSPEND;
    use(scalar);     /* lost-local */
    use(filled);     /* lost-local */
    use(constant);   /* lost-local */
    puts(text);      /* lost-local */
    use(pair.value); /* lost-local */
    *pointer = 1;    /* lost-local */
    scalar += 1;     /* lost-local */
}
FLOW_END

FLOW_FN(loops, (), (int round))
{
    for (int i = 0; i < 3; i++) /* lost-local */
        SUSPEND;
    int before = 1;
    while (self->round++ < 3) {
        use(before); /* lost-local */
        SUSPEND;
    }
    int jumped = 1;
again:
    use(jumped); /* lost-local */
    SUSPEND;
    if (self->round--)
        goto again;
}
FLOW_END

FLOW_FN(one_path_is_enough, (int which), ())
{
    int a = 1;
    if (self->which)
        SUSPEND;
    use(a); /* lost-local */

    int b = 1, c = 1, d = 1;
    SUSPEND;
    if (self->which)
        b = 2;
    use(b); /* lost-local */
    switch (self->which) {
    case 1:
        c = 2;
    }
    use(c); /* lost-local */
    use(self->which && (d = 2));
    use(d); /* lost-local */
}
FLOW_END

FLOW_FN(bodies, (), ())
{
    int outside = 1;
    FLOW_DEFER {
        use(outside); /* lost-local */
    }
    FLOW_SCOPE {
        use(outside); /* lost-local */
        outside = 2;
    }
    use(outside); /* lost-local */

    int left = 0;
    for (;;) {
        FLOW_SCOPE {
            break;
        }
        left = 1;
    }
    use(left); /* lost-local */
}
FLOW_END

FLOW_FN(addresses, (), (int *pointer, const char *text, pair_t pair, flow_block_t block))
{
    int local = 1;
    char text[8] = "";
    pair_t pair = {0};
    self->pointer = &local;                            /* stack-address */
    self->pointer = &pair.value;                       /* stack-address */
    self->pointer = (int[]){1, 2};                     /* stack-address */
    self->text = text + 1;                             /* stack-address */
    self->text = local ? &text[1] : "";                /* stack-address */
    self->pair = (pair_t){.pointer = &local};          /* stack-address */
    self->block = FLOW_BLOCK(child);                   /* stack-address */
    FLOW_LAUNCH(FLOW_BLOCK(child, .pointer = &local)); /* stack-address */
    FLOW_LAUNCH(FLOW_BLOCK(child, .text = text));      /* stack-address */
    FLOW_CALL(child, .block = FLOW_BLOCK(child));      /* stack-address */
}
FLOW_END

FLOW_FN(callback_arguments, (flow_t * flow, flow_state_t *state, const flow_mapper_t *mapper), ())
{
    int local = 1;
    self->flow = flow_map(self->flow, self->mapper, &local);         /* stack-address */
    self->state = flow_state_map(self->state, self->mapper, &local); /* stack-address */
    FLOW_AWAIT(flow_for_each(co, self->flow, NULL, &(int){1}));      /* stack-address */
}
FLOW_END

FLOW_FN(jumps, (int which), ())
{
    if (self->which)
        goto inside; /* jump-across-body */
    FLOW_SCOPE {
    inside:
        FLOW_SCOPE {
            goto inside; /* jump-across-body */
        }
        goto outside; /* jump-across-body */
    }
outside:
    switch (self->which) {
    case 0:
        FLOW_SCOPE {
        case 1: /* jump-across-body */
            use(1);
        }
    }
    while (self->which--) {
        FLOW_WITH_TIMEOUT(1) {
            continue; /* continue-in-body */
        }
        FLOW_DEFER {
            continue; /* continue-in-body */
        }
    }
    (void)flow_yield(co); /* not-awaited */
}
FLOW_END
