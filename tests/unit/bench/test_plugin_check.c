#include "tests/unit/unit.h"

#include "bench/plugin_check.h"

static void never_called(void)
{
    abort();
}
#define ANY(call) .call = (typeof(((struct transport_ops *)0)->call))never_called

static const struct transport_ops LEAST = {.depth = 1,
                                           .max_batch = 1,
                                           ANY(open),
                                           ANY(path),
                                           ANY(attach),
                                           ANY(connect),
                                           ANY(disconnect),
                                           ANY(begin),
                                           ANY(post),
                                           ANY(poll),
                                           ANY(end),
                                           ANY(close)};

/* Empty for a plugin that passes. */
static const char *fault_of(struct plugin plugin)
{
    static struct error error;
    plugin.name = plugin.name ? plugin.name : "mine";
    plugin.summary = "a test";
    return plugin_check(&plugin, "mine", &error) ? "" : error.text;
}

TEST(a_missing_call_is_named)
{
    struct transport_ops ops = LEAST;
    assert_string_equal(fault_of((struct plugin){.transport = &ops}), "");
    ops.disconnect = nullptr;
    assert_string_equal(fault_of((struct plugin){.transport = &ops}),
                        "mine.so: its transport has no disconnect()");
    assert_string_equal(fault_of((struct plugin){.memory = &(struct memory_ops){0}}),
                        "mine.so: its memory has no list()");
}

TEST(devices_in_lockstep_need_other_calls)
{
    struct lockstep_ops lockstep = {
        .needs_compiling = (typeof(lockstep.needs_compiling))never_called,
        .compile = (typeof(lockstep.compile))never_called,
        .load = (typeof(lockstep.load))never_called,
    };
    struct transport_ops ops = {.lockstep = &lockstep, ANY(open), ANY(path), ANY(close)};
    assert_string_equal(fault_of((struct plugin){.transport = &ops}),
                        "mine.so: its transport has no run()");
    lockstep.run = (typeof(lockstep.run))never_called;
    assert_string_equal(fault_of((struct plugin){.transport = &ops}), "");
}

TEST(what_the_core_has_no_room_for_is_refused)
{
    struct transport_ops ops = LEAST;
    ops.depth = MAX_BATCHES;
    assert_string_equal(fault_of((struct plugin){.transport = &ops}), "");
    ops.depth++;
    assert_contains(fault_of((struct plugin){.transport = &ops}), "depth must be from 1 to 64");
    ops = LEAST;
    ops.engines = (const char *[]){"fifteen-letters", "sixteen-letters!", nullptr};
    assert_contains(fault_of((struct plugin){.transport = &ops}), "1 to 15 characters");
    assert_contains(fault_of((struct plugin){.name = "other"}), "must have the name 'mine'");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_missing_call_is_named),
        cmocka_unit_test(devices_in_lockstep_need_other_calls),
        cmocka_unit_test(what_the_core_has_no_room_for_is_refused),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
