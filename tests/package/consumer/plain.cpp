// C++ cannot define suspending functions, but it can use channels and flows from its threads.
#include <cstdio>
#include <flow/flow.h>
#include <flow/nats.h>
#include <thread>

static int sum_from_a_thread()
{
    flow_channel_options_t options{};
    options.size_ = sizeof options;
    options.name = "numbers";
    flow_channel_t *channel = flow_channel_new(FLOW_TYPE(int), FLOW_RENDEZVOUS, &options);
    std::thread sender([channel] {
        for (int n = 0; n < 10; n++)
            flow_send_blocking(channel, flow_slot_of(FLOW_TYPE(int), &n), FLOW_FOREVER);
        flow_channel_close(channel, FLOW_OK);
    });
    int sum = 0, item;
    while (flow_receive_blocking(channel, flow_slot_of(FLOW_TYPE(int), &item), FLOW_SECONDS(60)) ==
           FLOW_OK)
        sum += item;
    sender.join();
    flow_channel_unref(channel);
    return sum;
}

int main()
{
    std::printf("%d from a thread\n", sum_from_a_thread());

    size_t count = 0;
    flow_count_blocking(flow_take(flow_range(0, 100), 3), &count);
    std::printf("%zu in a flow\n", count);

    flow_nats_t *nats = nullptr;
    if (flow_nats_new(&nats, nullptr, nullptr) == FLOW_EMISUSE)
        std::puts(flow_error_message(flow_fail(FLOW_EUSER, "no %s", "servers")));
}
