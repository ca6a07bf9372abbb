#include "tests/unit/unit.h"

#include "transports/nearest_nic.h"

#define SWITCH "pci0000:10/0000:10:01.0/0000:11:00.0/"

TEST(distances_are_those_of_nvidia_smi)
{
    const struct pci_place gpu = {SWITCH "0000:12:00.0/0000:13:00.0", 0, 0};
    const struct pci_place others[] = {
        [PCI_PIX] = {SWITCH "0000:12:01.0/0000:14:00.0", 0, 0},
        [PCI_PXB] = {SWITCH "0000:12:02.0/0000:15:00.0/0000:16:00.0/0000:17:00.0", 0, 0},
        [PCI_PHB] = {"pci0000:10/0000:10:02.0/0000:18:00.0", 0, 0},
        [PCI_NODE] = {"pci0000:20/0000:20:01.0/0000:21:00.0", 0, 0},
        [PCI_SYS] = {"pci0000:90/0000:90:01.0/0000:91:00.0", 1, 0},
    };
    for (int distance = PCI_PIX; distance <= PCI_SYS; distance++)
        assert_int_equal(pci_distance(&gpu, &others[distance]), distance);
}

TEST(equally_near_gpus_take_different_nics_in_any_order)
{
    const struct pci_place gpus[] = {{"pci0000:30/0000:30:01.0", 0, 0},
                                     {"pci0000:20/0000:20:01.0", 0, 0}};
    const struct pci_place nics[] = {{"pci0000:90/0000:90:01.0", 1, 400},
                                     {"pci0000:05/0000:05:01.0", 0, 100},
                                     {"pci0000:40/0000:40:01.0", 0, 400},
                                     {"pci0000:50/0000:50:01.0", 0, 400}};
    int chosen[2];
    nearest_nics(gpus, 2, nics, 4, chosen);
    assert_memory_equal(chosen, ((int[]){3, 2}), sizeof chosen);
}

TEST(a_far_gpu_leaves_a_nic_to_the_one_beside_it)
{
    const struct pci_place gpus[] = {{"pci0000:05/0000:05:01.0", 0, 0},
                                     {SWITCH "0000:12:00.0/0000:13:00.0", 0, 0}};
    const struct pci_place nics[] = {{SWITCH "0000:12:01.0/0000:14:00.0", 0, 0},
                                     {"pci0000:40/0000:40:01.0", 0, 0}};
    int chosen[2];
    nearest_nics(gpus, 2, nics, 2, chosen);
    assert_memory_equal(chosen, ((int[]){1, 0}), sizeof chosen);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(distances_are_those_of_nvidia_smi),
        cmocka_unit_test(equally_near_gpus_take_different_nics_in_any_order),
        cmocka_unit_test(a_far_gpu_leaves_a_nic_to_the_one_beside_it),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
