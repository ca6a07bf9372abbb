"""meshbw topo: public machines, machines laid out as nvidia-smi shows them, and the double."""

import json
import re
from itertools import combinations

import pytest

from tests.cluster.command import MESHBW, ROOT
from tests.doubles.verbs.ports import why_no_ports
from tests.harness import ALONE, DOUBLE, execute
from tests.hwloc_xml import Machine, bridge, gpu, host_bridge, nic, switch

SAMPLES = ROOT.parent / "shared/samples"
V100_BUSES = (0x18, 0x3b, 0x86, 0xaf)
# The node of nvidia-smi-topo/v100x4-old-format.fragment.txt and slurm/gres-v100x4-cpus.conf.
V100 = [host_bridge(bus - 1, gpu(bus, "1db1", "Tesla V100")) for bus in V100_BUSES]
V100X4 = Machine([V100[0] + V100[1] + host_bridge(0x5d, nic(0x5e, "mlx5_0")), V100[2] + V100[3]],
                 cores_per_node=18, nvlinks=dict.fromkeys(combinations(V100_BUSES, 2), 50000))
RIGHT_GRES = ("Name=gpu File=/dev/nvidia[0-1] Cores=0-17\n"
              "Name=gpu File=/dev/nvidia[2-3] Cores=18-35\n")


def sample(pattern):
    return next(SAMPLES.glob(pattern), None) or pytest.skip(f"no {pattern} in {SAMPLES}")


def topo(xml, *options, status=0):
    return execute([*ALONE, "topo", "--input", str(xml), *map(str, options)], status)


def described(xml):
    return json.loads(topo(xml, "--format", "json").stdout)


def refusal(xml, *options):
    outcome = topo(xml, *options, status=2)
    assert outcome.stdout == "" and outcome.stderr.splitlines() == outcome.messages
    (message,) = outcome.messages
    return message


def gres_lines(text):
    return [line for line in text.splitlines() if not line.startswith("#")]


def of_gpus(machine, key):
    return [entry[key] for entry in machine["gpus"]]


@pytest.fixture
def save(tmp_path):
    def write(content, name="machine.xml"):
        text = content.xml() if isinstance(content, Machine) else content
        (tmp_path / name).write_bytes(text.encode())
        return tmp_path / name
    return write


@pytest.fixture
def check(save):
    """The (line, message) of each disagreement."""
    def run(text, machine=V100X4):
        outcome = topo(save(machine), "--check-gres", save(text, "gres.conf"), "--format", "json",
                       status=None)
        assert outcome.status < 2, outcome.stderr
        findings = json.loads(outcome.stdout)["findings"]
        assert outcome.status == bool(findings)
        return [(finding["line"], finding["message"]) for finding in findings]
    return run


def expected_distances(places, within):
    """A place is (socket, host bridge); `within` is the distance under one host bridge."""
    return [["X" if i == j else within if a == b else "NODE" if a[0] == b[0] else "SYS"
             for j, b in enumerate(places)] for i, a in enumerate(places)]


@pytest.mark.parametrize("name, within, gpu_bridges, nic_bridges, cpus, nic_buses", [
    ("aws-p4d*", "PHB", [0, 0, 1, 1, 2, 2, 3, 3], [0, 1, 2, 3], ("0-23", "24-47"),
     [16, 16, 32, 32, 144, 144, 160, 160]),
    ("aws-p5*", "PIX", range(8), sorted([*range(8)] * 4), ("0-47", "48-95"),
     [79, 96, 113, 130, 147, 164, 181, 198]),
    ("aws-p6*", "PIX", [0, 0, 1, 1, 2, 2, 3, 3], [2, 2, 0, 0, 1, 1, 2, 2, 3, 3],
     ("0-47,96-143", "48-95,144-191"), [79, 80, 96, 97, 113, 114, 132, 133]),
])
def test_cloud_machines(name, within, gpu_bridges, nic_bridges, cpus, nic_buses):
    xml = sample(f"hwloc/{name}")
    machine = described(xml)
    places = [(index > max(gpu_bridges) / 2, index) for index in [*gpu_bridges, *nic_bridges]]
    assert machine["distances"] == expected_distances(places, within)
    assert of_gpus(machine, "cpus") == [cpus[0]] * 4 + [cpus[1]] * 4
    assert of_gpus(machine, "nic") == [
        f"rdmap{bus}s{27 if within == 'PHB' else 0}" for bus in nic_buses]
    assert "lacks the NVLinks of 8 of 8" in machine["notes"][0]
    assert "no Core objects" in refusal(xml, "--format", "gres")


def test_a_recorded_machines_nvswitch_ports_serve_no_gpu(save):
    """The B200 sample has two, here beside a GPU whose own NIC is farther."""
    assert any("NVSwitches" in note and "(2)" in note
               for note in described(sample("hwloc/aws-p6*"))["notes"])
    for gigabytes, chosen in [(3.938462, "mlx5_1"), (63.015385, "mlx5_0")]:
        near = nic(0x20, "mlx5_0").replace("pci_type=", f'pci_link_speed="{gigabytes}" pci_type=')
        machine = Machine([host_bridge(0, switch(gpu(0x18), near))
                           + host_bridge(1, nic(0x30, "mlx5_1"))])
        assert of_gpus(described(save(machine)), "nic") == [chosen]


def test_power9():
    machine = described(sample("hwloc/power9*"))
    places = [(0, "gpus")] * 2 + [(8, "gpus")] * 2 + [(0, "nics")] * 2 + [(8, "nics")] * 2
    assert machine["distances"] == expected_distances(places, "PIX")
    assert of_gpus(machine, "nic") == ["mlx5_0", "mlx5_1", "mlx5_2", "mlx5_3"]
    assert of_gpus(machine, "numa_nodes") == ["0", "0", "8", "8"]
    assert of_gpus(machine, "cpus") == ["8-87", "8-87", "96-175", "96-175"]
    assert any("leaves out CPUs 0-7,88-95" in note for note in machine["notes"])


def test_slurm_counts_the_cores_that_a_cgroup_hid():
    """An AC922 has two sockets of 22 cores; this export saw 20 of each."""
    text = topo(sample("hwloc/power9*"), "--format", "gres").stdout
    assert re.findall(r"File=(\S+) Cores=(\S+)", text) == [
        (f"/dev/nvidia{i}", cores) for i, cores in enumerate(["0-21"] * 2 + ["22-43"] * 2)]
    assert "lists 40 cores" in text


def test_an_export_without_io_is_named():
    assert "no PCI devices" in refusal(sample("hwloc/gh200*"))


def assert_is_dgx2(xml):
    machine = described(xml)
    assert machine["distances"] == [["X" if a == b else "NV6" for b in range(16)]
                                    for a in range(16)]
    assert of_gpus(machine, "cpus") == ["0-1"] * 8 + ["24-25"] * 8
    assert gres_lines(topo(xml, "--format", "gres").stdout)[9] == (
        "Name=gpu Type=tesla_v100-sxm3-32gb-h File=/dev/nvidia9 Cores=2-3 "
        "Links=0,0,0,0,0,0,0,0,0,-1,0,0,0,0,0,0")


def test_dgx2_is_read_or_names_the_hwloc_that_it_needs():
    xml = sample("hwloc/dgx2*")
    if topo(xml, status=None).status == 0:
        assert_is_dgx2(xml)
    else:
        assert "needs hwloc 2.10 or later" in refusal(xml)


def test_dgx2_in_the_older_format(save):
    text = sample("hwloc/dgx2*").read_text().replace('version="3.0"', 'version="2.0"')
    assert_is_dgx2(save(re.sub(r' id="obj\d+"', "", text).replace('_type="12"', '_type="1"')))


def h200x8():
    rails = [host_bridge(16 * i + 16, switch(gpu(16 * i + 24), nic(16 * i + 25, f"mlx5_{name}")))
             for i, name in enumerate([4, 1, 0, 3, 6, 7, 5, 2])]
    buses = range(24, 152, 16)
    return Machine(["".join(rails[:4]), "".join(rails[4:])], cores_per_node=64,
                   nvlinks=dict.fromkeys(combinations(buses, 2), 18 * 25000))


def rtx6000x4():
    return Machine([host_bridge(bus, gpu(bus + 1)) + host_bridge(bus + 2, gpu(bus + 3))
                    + host_bridge(bus + 4, nic(bus + 5, f"mlx5_{first}")
                                  + nic(bus + 5, f"mlx5_{first + 1}", 1))
                    for bus, first in ((16, 0), (128, 2))])


@pytest.mark.parametrize("name, layout, nics", [
    ("h200x8*", h200x8(), [4, 1, 0, 3, 6, 7, 5, 2]), ("rtx6000*", rtx6000x4(), [0, 1, 2, 3]),
    ("v100x4*", V100X4, [0, 0, 0, 0])])
def test_the_matrix_is_nvidia_smis(save, name, layout, nics):
    def rows(text):
        found = (line.split() for line in text.split("\n\n")[0].splitlines()[1:])
        return [row[1:] for row in found]

    real, ours = (rows(text) for text in (sample(f"nvidia-smi-topo/{name}").read_text(),
                                          topo(save(layout)).stdout))
    # The RTX machine has one thread a core, which ours cannot.
    width = len(real) + (name != "rtx6000*")
    assert [row[:width] for row in ours] == [row[:width] for row in real]
    assert of_gpus(described(save(layout)), "nic") == [f"mlx5_{number}" for number in nics]


def test_each_distance_and_a_port_that_is_down(save):
    near = switch(switch(gpu(1), nic(2, "pix", states=(1,))), nic(3, "pxb", states=(1, 4)))
    machine = described(save(Machine(
        [host_bridge(0, near, nic(4, "phb")) + host_bridge(5, nic(6, "node")),
         host_bridge(7, nic(8, "sys"))], unplaced=host_bridge(9, nic(10, "anywhere")))))
    assert dict(zip((entry["name"] for entry in machine["nics"]), machine["distances"][0][1:])) == {
        "pix": "PIX", "pxb:1": "PXB", "pxb:2": "PXB", "phb": "PHB", "node": "NODE", "sys": "SYS",
        "anywhere": "?"}
    assert of_gpus(machine, "nic") == ["pxb:2"]


def test_a_display_gpu_takes_no_nic_from_the_others(save):
    machine = described(save(Machine([host_bridge(
        0, gpu(1, "1cb3"), gpu(2), gpu(3), nic(4, "mlx5_0"), nic(5, "mlx5_1"))])))
    assert of_gpus(machine, "nic")[1:] == ["mlx5_0", "mlx5_1"]


@pytest.mark.parametrize("device_id, writer, bandwidth, distance", [
    ("15f9", "2.9.0", 80000, "NV4"), ("20b0", "2.9.1", 300000, "NV12"),
    ("2901", "2.12.0", 900000, "NV18"), ("20b0", "2.9.0", 600000, "PHB"),
    ("2330", "2.12.0", 12345, "PHB")])
def test_links_are_counted_by_generation(save, device_id, writer, bandwidth, distance):
    machine = described(save(Machine([host_bridge(0, gpu(1, device_id), gpu(2, device_id))],
                                     nvlinks={(1, 2): bandwidth}, writer=writer)))
    assert machine["distances"][0][1] == distance
    assert of_gpus(machine, "nvlinks_known") == [distance != "PHB"] * 2


def test_xml_as_people_save_it(save):
    clean = described(save(V100X4))
    assert described(save("\ufeff<!-- n07 -->\n" + V100X4.xml().replace("\n", "\r\n"))) == clean


@pytest.mark.parametrize("text, cause", [
    ("", "not hwloc XML"), ('<system version="1"></system>', "NCCL's XML"),
    (V100X4.xml()[:5000], "cut short"),
    (re.sub(r' complete_\w+="[^"]*"', "", V100X4.xml()), "damaged"),
    (V100X4.xml().replace('version="2.0"', 'version="4.0"'), "a later hwloc"),
    (Machine([host_bridge(0, *map(gpu, range(1, 66)))]).xml(), "limit of 64"),
    (Machine([host_bridge(0, switch(switch(switch(switch(switch(switch(switch(switch(
        bridge(gpu(1)))))))))))]).xml(), "limit of 17"),
], ids=lambda value: value if len(value) < 20 else "xml")
def test_bad_xml(save, text, cause):
    assert cause in refusal(save(text))


def test_bad_usage(save, tmp_path):
    assert "No such file" in refusal(tmp_path / "absent.xml")
    assert "Is a directory" in refusal(tmp_path)
    assert "over 64 MiB" in refusal("/dev/zero")
    assert "text, json or gres" in refusal(save(V100X4), "--format", "csv")
    assert "No such file" in refusal(save(V100X4), "--check-gres", tmp_path / "absent.conf")


def test_outside_text_stays_text(save):
    xml = save(Machine([host_bridge(0, gpu(1, model="a&#10;Name=gpu #b"))]))
    assert "a\\x0aName" in topo(xml).stdout.replace("\\x0A", "\\x0a")
    assert gres_lines(topo(xml, "--format", "gres").stdout) == [
        "Name=gpu Type=a_name_gpu__b File=/dev/nvidia0"]


def test_gres_has_slurms_numbers_and_passes_its_own_check(save, check):
    text = topo(save(V100X4), "--format", "gres").stdout
    assert gres_lines(text) == [
        "Name=gpu Type=tesla_v100 File=/dev/nvidia0 Cores=0-17 Links=-1,2,2,2",
        "Name=gpu Type=tesla_v100 File=/dev/nvidia1 Cores=0-17 Links=2,-1,2,2",
        "Name=gpu Type=tesla_v100 File=/dev/nvidia2 Cores=18-35 Links=2,2,-1,2",
        "Name=gpu Type=tesla_v100 File=/dev/nvidia3 Cores=18-35 Links=2,2,2,-1"]
    assert "# in slurm.conf: Gres=gpu:tesla_v100:4\n" in text
    assert check(text) == check("AutoDetect=nvml\n" + text) == []


def test_cores_are_a_whole_socket_of_several_numa_nodes(save, check):
    machine = Machine(["", "", "", host_bridge(0, gpu(1))], nodes_per_socket=2)
    assert of_gpus(described(save(machine)), "cpus") == ["12-15,28-31"]
    assert "Cores=8-15\n" in topo(save(machine), "--format", "gres").stdout
    line = "Name=gpu File=/dev/nvidia0 Cores="
    assert check(line + "8-15", machine) == check(line + "12-15", machine) == []
    assert "write Cores=8-15" in check(line + "8-11", machine)[0][1]


def test_the_real_gres_file_gives_cpu_numbers_for_cores(save):
    conf = sample("slurm/gres-v100x4-cpus.conf")
    lines = topo(save(V100X4), "--check-gres", conf, status=1).stdout.splitlines()
    for number, cores in enumerate(["0-17", "0-17", "18-35", "18-35"], 1):
        assert lines[number - 1].startswith(f"{conf}, line {number}: /dev/nvidia{number - 1} ")
        assert "operating system's CPU numbers" in lines[number - 1]
        assert lines[number - 1].endswith(f"write Cores={cores}")
    assert lines[-1].startswith("FAIL: 4 ")


@pytest.mark.parametrize("text", [
    RIGHT_GRES, RIGHT_GRES.replace("Cores", "CPUs"), "AutoDetect=nvml\n",
    "\ufeff# GPUs\r\n\r\n" + RIGHT_GRES.lower().replace("\n", "  # two\r\n"),
    RIGHT_GRES.replace(" Cores", " \\\n Cores").replace("[0-1]", "0,/dev/nvidia1"),
    RIGHT_GRES.replace("Name", "NodeName=n[01-09],x Name") + "NodeName=n7 Name=gpu File=/dev/x",
    RIGHT_GRES.replace("Name", "NodeName=n07.example.org Type=anything Name"),
    "AutoDetect=off\nNodeName=n[05-07] AutoDetect=nvml\n",
    RIGHT_GRES + "Name=mps Count=200 File=/dev/nvidia[0-1]\nName=shard Count=8\n"
    "Name=bandwidth Type=lustre Count=4G Flags=CountOnly\n",
    "Name=gpu File=/dev/nvidia[1-3]\n" + "".join(
        f"Name=gpu MultipleFiles=/dev/nvidia0,/dev/nvidia-caps/nvidia-cap{cap} Cores=0-17\n"
        for cap in (12, 21)),
    # Minor numbers need not follow PCI order, and Links= says so.
    "".join(f"Name=gpu File=/dev/nvidia{minor} Cores={cores} Links={links}\n"
            for minor, cores, links in [(2, "0-17", "-1,2,2,2"), (3, "0-17", "2,-1,2,2"),
                                        (0, "18-35", "2,2,-1,2"), (1, "18-35", "2,2,2,-1")]),
])
def test_gres_files_that_agree(check, text):
    assert check(text) == []


@pytest.mark.parametrize("last, line, cause", [
    ("Name=gpu File=/dev/nvidia3 Cores=0-17", 2, "on another socket"),
    ("Name=gpu File=/dev/nvidia3 Cores=18-26", 2, "not one whole socket"),
    ("Name=gpu File=/dev/nvidia3 Cores=0-35", 2, "includes another socket"),
    ("Name=gpu File=/dev/nvidia3 Cores=18-36", 2, "does not have"),
    ("Name=gpu File=/dev/nvidia3 Links=2,2,1,-1", 2, "write Links=2,2,2,-1"),
    ("Name=gpu File=/dev/nvidia3 Links=2,-1", 2, "write Links=2,2,2,-1"),
    ("Name=gpu File=/dev/nvidia[3-4]", 2, "/dev/nvidia4 is none of"),
    ("Name=gpu File=/dev/nvidia[2-3]", 2, "GPU of line 1 again"),
    ("Name=gpu File=/dev/nvidia3 Type=a100\nAutoDetect=nvml", 2, "part of tesla_v100"),
    ("Name=gpu Count=1", None, "no line lists"),
    ("NodeName=n08 Name=gpu File=/dev/nvidia3", None, "no line lists the GPU at 0000:af:00.0"),
    ("AutoDetect=nvml\nNodeName=n07 AutoDetect=off", None, "no line lists"),
])
def test_gres_files_that_disagree(check, last, line, cause):
    ((found_line, message),) = check(f"Name=gpu File=/dev/nvidia[0-2]\n{last}\n")
    assert found_line == line and cause in message


def test_a_finding_names_the_included_file(save):
    included = save(RIGHT_GRES.replace("18-35", "0-17"), "gpus.conf")
    outcome = topo(save(V100X4), "--check-gres", save("Include gpus.conf\n", "gres.conf"), status=1)
    assert outcome.stdout.startswith(f"{included}, line 2: /dev/nvidia2 ")


def test_a_file_for_other_nodes(check):
    ((_, message),) = check("NodeName=gpu[1-9] Name=gpu File=/dev/nvidia[0-3]\n")
    assert "n07" in message and "NodeName=" in message


@pytest.mark.parametrize("line, cause", [
    ("Name=gpu File=/dev/nvidia0 Cores=a-b", "Cores=a-b"),
    ("Name=gpu File=/dev/nvidia0 Cores=9-3", "Cores=9-3"),
    ("Name=gpu File=/dev/nvidia0 Cores=0-", "Cores=0-"),
    ("Name=gpu File=/dev/nvidia0 Cores=0-4000000000", "65535"),
    ("Name=gpu File=/dev/nvidia0 Core=0-17", "Core"),
    ("Name=gpu File=/dev/nvidia[0-", "/dev/nvidia[0-"),
    ("Name=gpu File=/dev/nvidia[0-9999]", "1024"),
    ("Name=gpu File=/dev/nvidia0 Links=0,0", "one -1"),
    ("Name=gpu File=/dev/nvidia[0-1] Links=-1,0", "one file"),
    ("Name=gpu File=/dev/nvidia[0-1] Count=3", "Count=3"),
    ("File=/dev/nvidia0", "Name="), ("AutoDetect=cuda", "cuda"),
    ("SwitchName=s0 Nodes=n[1-4]", "SwitchName"),
])
def test_a_bad_gres_file_is_refused_with_its_line(save, line, cause):
    message = refusal(save(V100X4), "--check-gres", save(f"# GPUs\n\n{line}\n", "gres.conf"))
    assert "gres.conf, line 3: " in message and cause in message


def test_node_names_need_the_machines_own(save):
    xml = save(V100X4.xml().replace("HostName", "Other"))
    conf = save("NodeName=n07 Name=gpu File=/dev/nvidia[0-3]\n", "gres.conf")
    assert "HostName" in refusal(xml, "--check-gres", conf)


def test_this_machine_has_the_kernels_numa_nodes():
    machine = json.loads(execute([*ALONE, "topo", "--format", "json"]).stdout)
    node = machine["numa_nodes"][0]
    with open(f"/sys/devices/system/node/node{node['id']}/cpulist") as cpus:
        assert node["cpus"] == cpus.read().strip()


def on_double(model, *options, variables=(), status=0):
    """Real GPUs on this machine's bus would join the double's, so hwloc is shown none."""
    variables = variables or ["HWLOC_SYNTHETIC=package:1 core:2 pu:1"]
    return execute([DOUBLE, *model.split(), "--exec", "env", *variables, str(MESHBW), "topo",
                    *map(str, options)], status)


@pytest.mark.usefixtures("double")
class TestOnTheDouble:
    @pytest.fixture
    def board(self, save):
        """Where hwloc finds the double's first four GPUs, which are on buses 18 to 1b."""
        rails = [host_bridge(i, switch(gpu(0x18 + i), nic(0x40 + i, f"mlx5_{3 - i}")))
                 for i in range(4)]
        return f"HWLOC_XMLFILE={save(Machine([rails[0] + rails[1], rails[2] + rails[3]]))}"

    @pytest.mark.parametrize("model, count, distance", [
        ("hgx8", 8, "NV18"), ("nvl72", 4, "NV18"), ("direct4", 4, "NV4")])
    def test_nvlinks(self, model, count, distance):
        machine = json.loads(on_double(model, "--format", "json").stdout)
        assert of_gpus(machine, "name") == [f"gpu{i}" for i in range(count)]
        assert [row[:count] for row in machine["distances"][:count]] == [
            ["X" if a == b else distance for b in range(count)] for a in range(count)]

    def test_inactive_links_do_not_count(self):
        machine = json.loads(on_double("hgx8 --fault lost-links:1:2", "--format", "json").stdout)
        assert machine["distances"][0][:3] == ["X", "NV16", "NV18"]

    def test_a_lost_gpu_is_named_and_stops_gres(self):
        assert "lists gpu1, but cannot reach it" in on_double("hgx8 --fault lost:1").stdout
        assert "lost a GPU" in on_double("hgx8 --fault lost:1", "--format", "gres", status=2).stderr

    def test_pcie_gpus_in_any_cuda_order(self, board):
        machine = json.loads(on_double("pcie4", "--format", "json",
                                       variables=[board, "CUDA_VISIBLE_DEVICES=3,1,0,2"]).stdout)
        assert of_gpus(machine, "name") == ["gpu0", "gpu1", "gpu2", "gpu3"]
        assert machine["distances"][0] == "X NODE SYS SYS SYS SYS NODE PIX".split()
        assert of_gpus(machine, "nvlinks_known") == [True] * 4

    def test_gres_has_the_drivers_device_files(self, board, save):
        text = on_double("hgx8 --gpus 4", "--format", "gres", variables=[board]).stdout
        assert re.findall(r"File=/dev/nvidia(\d) Cores=(\S+) Links=(\S+)", text) == [
            ("3", "0-3", "-1,0,0,0"), ("2", "0-3", "0,-1,0,0"),
            ("1", "4-7", "0,0,-1,0"), ("0", "4-7", "0,0,0,-1")]
        on_double("hgx8 --gpus 4", "--check-gres", save(text, "good.conf"), variables=[board])
        naive = save("Name=gpu File=/dev/nvidia[0-1] Cores=0-3\n"
                     "Name=gpu File=/dev/nvidia[2-3] Cores=4-7\n", "naive.conf")
        outcome = on_double("hgx8 --gpus 4", "--check-gres", naive, variables=[board], status=1)
        assert outcome.stdout.count("on another socket") == 4

    def test_hidden_gpus_go_by_address_and_stop_gres(self, board):
        variables = [board, "CUDA_VISIBLE_DEVICES=2"]
        machine = json.loads(on_double("hgx8 --gpus 4", "--format", "json",
                                       variables=variables).stdout)
        assert of_gpus(machine, "name") == ["0000:18:00.0", "0000:19:00.0", "gpu2", "0000:1b:00.0"]
        outcome = on_double("hgx8 --gpus 4", "--format", "gres", variables=variables, status=2)
        assert "1 of the machine's 4 GPUs" in outcome.stderr


@pytest.mark.skipif(bool(why_no_ports()), reason=str(why_no_ports()))
@pytest.mark.usefixtures("double")
class TestWithPorts:
    """hwloc sees every port up, and only the transport knows better."""

    @staticmethod
    def choose(xml, *faults):
        model = "two-racks --hosts 1 --gpus 2" + "".join(f" --fault {fault}" for fault in faults)
        text = on_double(model, "--format", "json", variables=[f"HWLOC_XMLFILE={xml}"]).stdout
        return [(entry["nic"], entry["nic_distance"], entry["data_direct"])
                for entry in json.loads(text)["gpus"]]

    @pytest.mark.parametrize("faults, second", [
        ([], ("mlx5_0", "PIX", False)),
        (["port-down:0"], ("mlx5_1", "NODE", False)),
        (["port-nvswitch:0"], ("mlx5_1", "NODE", False))])
    def test_a_gpu_takes_the_nearest_port_that_the_transport_would(self, faults, second, save):
        xml = save(Machine([host_bridge(0, switch(gpu(0x18), nic(0xb1, "mlx5_1")))
                            + host_bridge(1, switch(gpu(0x19), nic(0xb0, "mlx5_0")))]))
        assert self.choose(xml, *faults) == [("mlx5_1", "PIX", False), second]

    def test_of_equally_near_ports_the_faster_goes_first(self, save):
        xml = save(Machine([host_bridge(0, switch(
            gpu(0x18), gpu(0x19), nic(0xb0, "mlx5_0"), nic(0xb1, "mlx5_1")))]))
        assert [chosen[0] for chosen in self.choose(xml)] == ["mlx5_0", "mlx5_1"]
        assert [chosen[0] for chosen in self.choose(xml, "port-half-speed:0")] == [
            "mlx5_1", "mlx5_0"]

    def test_data_direct_makes_a_far_nic_the_nearest(self, save):
        def second_function(bus):
            return nic(bus, "", states=()).replace("15b3:1021", "15b3:2100").replace(
                'osdev_type="3"', 'osdev_type="4"')

        xml = save(Machine([host_bridge(0, switch(gpu(0x18), second_function(0xd1)))
                            + host_bridge(1, switch(gpu(0x19), second_function(0xd0)))
                            + host_bridge(2, nic(0xb0, "mlx5_0"), nic(0xb1, "mlx5_1"))]))
        assert self.choose(xml) == [("mlx5_0", "NODE", False), ("mlx5_1", "NODE", False)]
        assert self.choose(xml, "port-data-direct:0", "port-data-direct:1") == [
            ("mlx5_1", "PIX", True), ("mlx5_0", "PIX", True)]
        assert any("Data Direct" in note for note in described(xml)["notes"])
