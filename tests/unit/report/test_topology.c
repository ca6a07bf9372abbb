#include "report/alloc.h"
#include "report/groups.h"
#include "report/hostlist.h"
#include "tests/unit/report/fixture.h"
#include "tests/unit/report/written.h"

static bool apply_topology(struct run *run, const char *file)
{
    return apply((struct criteria_options){.topology = written(file)}, run);
}

static struct groups *groups_with(struct run *run, const char *file)
{
    if (!apply_topology(run, file))
        fail_msg("%s", why);
    return groups_of(run);
}

/* "name/level:members " for each group. */
static void assert_groups(const struct groups *groups, const char *expected)
{
    char text[1024] = "", *end = text;
    for (const struct group *group = groups->items; group < groups->items + groups->count;
         group++) {
        end += sprintf(end, "%s/%d:", group->name, group->level);
        for (uint32_t i = 0; i < group->member_count; i++)
            end += sprintf(end, "%u", group->members[i]);
        end += sprintf(end, " ");
    }
    assert_string_equal(text, expected);
}

static void assert_gives(uint32_t hosts, const char *file, const char *expected)
{
    struct run *run = fixture_run(hosts, 1);
    struct groups *groups = groups_with(run, file);
    assert_groups(groups, expected);
    groups_free(groups);
    run_free(run);
}

static void assert_refuses(struct run *run, const struct refusal *refusals, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        assert_false(apply_topology(run, refusals[i].file));
        assert_contains(why, refusals[i].message);
    }
    run_free(run);
}

static void append_name(const char *name, void *text)
{
    sprintf(strchr(text, '\0'), "%s ", name);
}

TEST(host_lists_expand_as_in_slurm)
{
    const char *list = "a,,r[1-2]n[09-10,7]-ib b[8-10],[001-2]";
    char names[256] = "";
    size_t count = 0;
    assert_true(hostlist_count(list, &count, why));
    hostlist_visit(list, append_name, names);
    assert_string_equal(names,
                        "a r1n09-ib r1n10-ib r1n7-ib r2n09-ib r2n10-ib r2n7-ib b8 b9 b10 001 002 ");
    assert_int_equal(count, 12);
}

TEST(a_tree_gives_groups_and_distances)
{
    struct run *run = fixture_run(10, 2);
    struct groups *groups =
        groups_with(run, "\xef\xbb\xbf# top first\r\n"
                         "switchname=core SWITCHES=spine[1-2],c\r\n"
                         "SwitchName=spine1 Switches=a,b LinkSpeed=900\r\n"
                         "SwitchName=spine2 Switches=\"a, b\"\r\n"
                         "SwitchName = a \\ # continued\r\n\tNodes=N[0-1],other\r\n"
                         "SwitchName=b Nodes=n[2,\\\r\n3]# two\r\n"
                         "SwitchName=c Nodes=n4\r\n"
                         "SwitchName=elsewhere Nodes=n[5-99]\r\n"
                         "SwitchName=empty");
    assert_groups(groups, "a/1:0123 b/1:4567 c/1:89 spine1/2:01234567 core/3:0123456789 ");
    assert_string_equal(groups->items[3].also, "switch spine2");
    const int from_first[] = {0, 0, 1, 1, 2, 2, 2, 2, 3, 3};
    for (uint32_t i = 0; i < 10; i++) {
        assert_int_equal(groups_distance(groups, 0, i), from_first[i]);
        assert_int_equal(groups_distance(groups, i, 0), from_first[i]);
    }
    uint32_t count;
    const uint32_t *holding = groups_holding(groups, 5, &count);
    assert_true(count == 3 && holding[0] == 1 && holding[1] == 3 && holding[2] == 4);
    groups_free(groups);
    run_free(run);
}

TEST(a_node_may_be_on_several_leaves)
{
    struct run *run = fixture_run(3, 1);
    struct groups *groups =
        groups_with(run, "SwitchName=a Nodes=n[0-1]\nSwitchName=b Nodes=n[1-2]\n");
    assert_int_equal(groups_distance(groups, 0, 1), 1);
    assert_int_equal(groups_distance(groups, 1, 2), 1);
    assert_int_equal(groups_distance(groups, 0, 2), 2);
    groups_free(groups);
    run_free(run);
}

TEST(block_sizes_join_neighbouring_blocks)
{
#define BLOCKS                                                                                     \
    "BlockName=a Nodes=n0\nBlockName=b Nodes=n1\nBlockName=c Nodes=n2\nBlockName=d\nBlockName=e "  \
    "Nodes=n3\nBlockName=f Nodes=n4\n"
#define BASE "a/1:0 b/1:1 c/1:2 e/1:3 f/1:4 "
    assert_gives(5, BLOCKS, BASE);
    assert_gives(5, BLOCKS "BlockSizes=18", BASE);
    assert_gives(5, BLOCKS "BlockSizes=30,120", BASE "a..d/2:012 e..f/2:34 ");
    assert_gives(5, "BlockSizes=1,2,8\n" BLOCKS, BASE "a..b/2:01 e..f/2:34 a..f/3:01234 ");
}

TEST(what_scontrol_prints_is_read)
{
    assert_gives(
        2,
        "SwitchName=a Level=0 LinkSpeed=1 Nodes=n0\nSwitchName=b Level=0 LinkSpeed=1 Nodes=n1\n"
        "SwitchName=top Level=1 LinkSpeed=1 Nodes=n[0-1] Switches=a,b\n",
        "a/1:0 b/1:1 top/2:01 ");
    assert_gives(3,
                 "BlockName=b1 BlockIndex=0 Nodes=n0 BlockSize=1\n"
                 "AggregatedBlock=b[1-2] BlockIndex=3 Nodes=n[0-1] BlockSize=2\n"
                 "AggregatedBlock=b[1-3] BlockIndex=4 Nodes=n[0-2] BlockSize=4\n",
                 "b1/1:0 b[1-2]/2:01 b[1-3]/3:012 ");
}

TEST(a_wrong_topology_gets_its_line_and_cause)
{
    const struct refusal refusals[] = {
        {"# nothing\n", "the file has no SwitchName or BlockName"},
        {"\nSwichName=a Nodes=n0", "line 2: unknown key 'SwichName'"},
        {"Rack 7\nSwitchName=a Nodes=n0", "line 1: 'Rack 7' is not KEY=VALUE"},
        {"RingName=a Nodes=n0", "line 1: unknown key 'RingName'"},
        {"---\n- topology: a\n", "topology.yaml"},
        {"SwitchName=a Node=n0", "line 1: unknown key 'Node'"},
        {"SwitchName= Nodes=n0", "line 1: SwitchName has no value"},
        {"SwitchName=a Nodes=n0, n1", "line 1: 'n1' is not KEY=VALUE"},
        {"SwitchName=a Nodes=n0 Nodes=n1", "line 1: Nodes is given twice"},
        {"SwitchName=a \\\nNodes=n0\nSwitchName=a", "line 3: switch a is already defined"},
        {"SwitchName=a\nBlockName=b", "line 2: the file has both switches and blocks"},
        {"SwitchName=s1\nSwitchName=t Switches=s[1-2]", "line 2: switch t has the child s2"},
        {"SwitchName=a Switches=a", "line 1: switch a has the child a, which closes a cycle"},
        {"SwitchName=a Switches=b\nSwitchName=b Switches=a", "line 2: switch b has the child a"},
        {"SwitchName=a Nodes=n[0-1", "line 1: 'n[0-1' has a wrong range"},
        {"SwitchName=a Nodes=n[a-b]", "has a wrong range"},
        {"SwitchName=a Nodes=n0-1]", "has a ] with no ["},
        {"SwitchName=a Nodes=n[1-0]", "runs backwards"},
        {"SwitchName=a Nodes=n[0-99999999999]", "line 1: 'n[0-99999999999]' brings the file"},
        {"SwitchName=a Nodes=[0-999][0-999][0-999]", "more than 2097152 names"},
        {"BlockName=a Nodes=n0\nBlockSizes=8,24", "line 2: BlockSizes=8,24 is wrong"},
        {"BlockSizes=0", "line 1: BlockSizes=0 is wrong"},
        {"Include /no/such.conf", "line 1: cannot open /no/such.conf"},
        {"SwitchName=a Nodes=n[00-01],n0", "lacks 1 of the run's 2 hosts: n1;"},
    };
    assert_refuses(fixture_run(2, 1), refusals, COUNT_OF(refusals));
}

TEST(hosts_match_with_or_without_their_domain)
{
    assert_gives(2, "SwitchName=a Nodes=n0.Example.org,n1\nSwitchName=b Nodes=n1.ib", "a/1:01 ");
    struct run *run = fixture_run(3, 1);
    set_fact(run, 0, "hostname", "GPU1.east");
    set_fact(run, 1, "hostname", "gpu1.west");
    struct groups *groups =
        groups_with(run, "SwitchName=a Nodes=gpu1.east,n2\nSwitchName=b Nodes=gpu1");
    assert_groups(groups, "a/1:02 b/1:1 ");
    groups_free(groups);
    const struct refusal refusals[] = {
        {"SwitchName=a Nodes=gpu1,n2", "gpu1 could be the run's host gpu1.east or gpu1.west"},
        {"SwitchName=a Nodes=gpu1.east,gpu1.north,n2", "hosts: gpu1.west;"},
        {"SwitchName=a Nodes=gpu1.east,gpu1.west,n2.a,n2.b", "host n2 could be n2.a or n2.b"},
    };
    assert_refuses(run, refusals, COUNT_OF(refusals));
}

TEST(facts_give_groups_and_no_distance)
{
    struct run *run = fixture_run(6, 2);
    for (uint32_t i = 0; i < 6; i++) {
        set_fact(run, i, "rail", i % 2 ? "odd" : "even");
        set_fact(run, i, "domain", i < 4 ? "rack" : "");
    }
    struct groups *groups = groups_of(run);
    assert_groups(groups, "even/1:024 odd/1:135 rack/1:0123 ");
    assert_int_equal(groups->items[2].kind, GROUP_DOMAIN);
    assert_true(groups_distance(groups, 0, 2) == 1 && groups_distance(groups, 0, 5) == 1);
    assert_null(groups_port(groups, 0));
    groups_free(groups);
    groups = groups_with(run, "BlockName=a Nodes=n[0-1]\nBlockName=b Nodes=n2");
    assert_groups(groups, "a/1:0123 b/1:45 even/1:024 odd/1:135 ");
    assert_string_equal(groups->items[0].also, "domain rack");
    assert_int_equal(groups_distance(groups, 0, 4), 2);
    groups_free(groups);
    run_free(run);
}

static const char CABLING[] = "Host;Device;Rail;Switch;Port\n"
                              "n0;mlx5_0;A;leaf0;1\nN0;mlx5_1:1;B;leaf1;1\n"
                              "n1;GPU0;a;Leaf0;2\nn1;mlx5_1:2;B;leaf2;Eth1/2\nn9;;A;leaf0;3\n";

TEST(cabling_is_matched_again_once_nics_are_known)
{
    struct run *run = fixture_run(4, 2);
    struct criteria *criteria =
        criteria_read(&(struct criteria_options){.topology = written(CABLING)}, why);
    assert_true(criteria_apply_to_endpoints(criteria, run, why));
    const char *const nics[] = {"mlx5_0:1", "mlx5_1", "mlx5_0:1", "mlx5_1:2"};
    for (uint32_t i = 0; i < 4; i++) {
        set_fact(run, i, "nic", nics[i]);
        set_fact(run, i, "rail", "guessed");
    }
    assert_true(criteria_apply_to_tests(criteria, run, why));
    struct groups *groups = groups_of(run);
    assert_groups(groups, "leaf0/1:02 leaf1/1:1 leaf2/1:3 B/1:13 ");
    assert_string_equal(groups_port(groups, 3), "switch leaf2 port Eth1/2");
    assert_string_equal(groups->items[0].also, "rail A");
    assert_true(groups_distance(groups, 0, 2) == 1 && groups_distance(groups, 1, 3) == 2);
    assert_int_equal(json_array_size(run->notes), 0);

    set_fact(run, 3, "nic", "mlx5_1:1");
    assert_false(criteria_apply_to_tests(criteria, run, why));
    assert_contains(why, "has no row for n1 gpu1, or its NIC mlx5_1:1");
    groups_free(groups);
    criteria_free(criteria);
    run_free(run);
}

TEST(an_endpoint_with_no_known_nic_gets_no_port)
{
    struct run *run = fixture_run(2, 1);
    struct groups *groups = groups_with(run, CABLING);
    assert_groups(groups, "leaf0/1:01 leaf1/1:0 A/1:1 ");
    assert_null(groups_port(groups, 0));
    assert_int_equal(json_array_size(run->notes), 1);
    groups_free(groups);
    run_free(run);
}

TEST(wrong_cabling_gets_its_line_and_cause)
{
    const struct refusal refusals[] = {
        {"host,swtich,port\nn0,a,1\n", "line 1: unknown column 'swtich'"},
        {"host,switch\n", "line 1: there is no row"},
        {"host,switch\nn0,a\n,a\n", "line 3: the row has no host"},
        {"host,switch,port\nn0,,1\n", "line 2: the row has no switch"},
        {"host,nic,switch\nn0,x,a\nn0,x:1,b\n", "line 3: n0 x:1 has another cable on line 2"},
        {"host,switch,port\nn0,a,1\nn1,A,1\n", "line 3: switch a port 1 already has n0, on line 2"},
        {"host,switch\nn0,a\n", "lacks 1 of the run's 2 hosts: n1;"},
    };
    assert_refuses(fixture_run(2, 1), refusals, COUNT_OF(refusals));
}

TEST(the_largest_run_is_stored_as_ranges)
{
    char *file = allocate(512, 128), *end = file;
    for (int i = 0; i < 256; i++)
        end += sprintf(
            end, "SwitchName=leaf%d Nodes=n[%d-%d]\nSwitchName=spine%d Switches=leaf[%d-%d]\n", i,
            32 * i, 32 * i + 31, i, i / 16 * 16, i / 16 * 16 + 15);
    sprintf(end, "SwitchName=core Switches=spine[0-255]");
    struct run *run = fixture_run(MAX_ENDPOINTS, 4);
    struct groups *groups = groups_with(run, file);
    assert_int_equal(groups->count, 256 + 16 + 1);
    assert_int_equal(groups_distance(groups, 32767, 32767 - 127), 1);
    assert_int_equal(groups_distance(groups, 32767, 32767 - 128), 2);
    assert_int_equal(groups_distance(groups, 32767, 32767 - 2048), 3);
    assert_in_range(json_dumpb(criteria_get(run, "topology"), nullptr, 0, JSON_COMPACT), 1, 30000);
    groups_free(groups);
    run_free(run);
    free(file);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(host_lists_expand_as_in_slurm),
        cmocka_unit_test(a_tree_gives_groups_and_distances),
        cmocka_unit_test(a_node_may_be_on_several_leaves),
        cmocka_unit_test(block_sizes_join_neighbouring_blocks),
        cmocka_unit_test(what_scontrol_prints_is_read),
        cmocka_unit_test(a_wrong_topology_gets_its_line_and_cause),
        cmocka_unit_test(hosts_match_with_or_without_their_domain),
        cmocka_unit_test(facts_give_groups_and_no_distance),
        cmocka_unit_test(cabling_is_matched_again_once_nics_are_known),
        cmocka_unit_test(an_endpoint_with_no_known_nic_gets_no_port),
        cmocka_unit_test(wrong_cabling_gets_its_line_and_cause),
        cmocka_unit_test(the_largest_run_is_stored_as_ranges),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
