# shellcheck shell=bash
# Completion of meshbw's commands, options, tests and formats. It never starts the program.

_meshbw() {
    # BEGIN tables, by scripts/reference
    local commands='list doctor check compare report topo nvbandwidth'
    local transports='auto hccs ipulink mpi nvlink roce ucx'
    local tests='mesh_write mesh_read mesh_latency duplex_write duplex_read host_to_device
            device_to_host local_copy host_latency local_read local_write multicast_write
            multicast_reduce multicast_read multicast_all_write multicast_all_reduce
            multicast_all_read egm_write egm_read egm_to_device_write egm_to_device_read
            all_to_one_write all_to_one_read one_to_all_write one_to_all_read all_to_all_write
            all_to_all_read bisect_write bisect_read bisect_random_write bisect_random_read
            ring_write ring_read ring_random_write ring_random_read permutation_write
            permutation_read incast_write incast_read rack_to_rack_write rack_to_rack_read
            device_to_rack_write device_to_rack_read flows_write flows_read loaded_latency
            loaded_latency_p99 loaded_latency_max host_to_all all_to_host duplex_host_to_all
            duplex_all_to_host duplex_host_to_device duplex_device_to_host acceptance'
    local -A options=(
        [measuring]='--test --size --samples --loops --mean --skipVerification --output --resume
            --like --flows --seed --sweep --sweep-sms --duration --peers --serial --timeout --force
            --dry-run --list --transport --nic --share-devices --no-binding --gid-index
            --traffic-class --service-level --queue-pairs --sp-block --rank-table --ipu-topology
            --gw-topology --expect --topology --limits --oversubscription --label --help --version'
        [list]='--help --version'
        [doctor]='--transport --nic --share-devices --no-binding --gid-index --traffic-class
            --service-level --queue-pairs --sp-block --rank-table --ipu-topology --gw-topology
            --expect --topology --format --help --version'
        [check]='--expect --topology --limits --oversubscription --format --help --version'
        [compare]='--label --tolerance --baseline --layouts --format --help --version'
        [report]='--expect --topology --limits --oversubscription --matrix --format --help
            --version'
        [topo]='--input --check-gres --format --help --version'
        [nvbandwidth]='--help --version --list --testcase --testcasePrefixes --bufferSize
            --testSamples --loopCount --useMean --targetNumPairs --pair --disableAffinity --verbose
            --json --format --perfFormatter --force-le-variant --force-raw-pointer --useHugePages
            --skipVerification --disablePerformanceCache --disableNvlinkSMScheduling
            --force-nvml-fabric-info-fallback --output --label --serial --timeout --nic
            --share-devices'
    )
    local -A values=(
        [--baseline]='RUN' [--bufferSize]='MIB' [--check-gres]='FILE' [--duration]='TIME'
        [--expect]='COUNTS' [--flows]='FILE' [--format]='NAME' [--gid-index]='N'
        [--gw-topology]='SHAPE' [--input]='XML' [--ipu-topology]='SHAPE' [--label]='TEXT'
        [--like]='RUN' [--limits]='FILE' [--loopCount]='N' [--loops]='N' [--matrix]='TEST'
        [--nic]='NAME,...' [--output]='DIR' [--oversubscription]='RATIO' [--pair]='UUID'
        [--peers]='K' [--queue-pairs]='N' [--rank-table]='FILE' [--resume]='DIR' [--samples]='N'
        [--seed]='N' [--service-level]='N' [--size]='SIZE' [--sp-block]='N' [--targetNumPairs]='N'
        [--test]='TEST...' [--testSamples]='N' [--testcase]='TEST...'
        [--testcasePrefixes]='PREFIX...' [--timeout]='SECONDS' [--tolerance]='PERCENT'
        [--topology]='FILE' [--traffic-class]='N' [--transport]='NAME' [-F]='NAME' [-P]='N'
        [-b]='SIZE' [-i]='N' [-o]='DIR' [-p]='PREFIX...' [-t]='TEST...'
    )
    # END
    local -A formats=(
        [check]='text json' [compare]='text json html' [doctor]='text json' [topo]='text json gres'
        [report]='text csv json html junit prometheus' [nvbandwidth]='text json perf'
    )
    local typed=$2 command=measuring option='' word choices='' earlier=''

    # `option` is the one whose value is being typed. Bash makes a word of the = in --format=json.
    for word in "${COMP_WORDS[@]:1:COMP_CWORD-1}"; do
        if [[ $word == -* ]]; then
            option=${values[$word]:+$word}
        elif [[ $word == = || ${option:+${values[$option]}} == *[A-Z]... ]]; then
            continue
        elif [[ $option ]]; then
            option=
        elif [[ $command == measuring && $word && ${options[$word]-} ]]; then
            command=$word
        fi
    done

    if [[ $typed == -* ]]; then
        choices=${options[$command]}
    elif [[ $option == --format || $option == -F ]]; then
        choices=${formats[$command]-}
    elif [[ $option == --transport ]]; then
        choices=$transports
    elif [[ $option == --ipu-topology ]]; then
        choices='mesh torus'
    elif [[ $option == --gw-topology ]]; then
        choices='looped switched'
    elif [[ $option ]]; then
        earlier=${typed%"${typed##*,}"}
        case $command:${values[$option]} in
        measuring:TEST...) choices=$tests ;;
        report:TEST) choices="$tests sweep" ;;
        *:NAME,...) choices=$(command ls /sys/class/net /sys/class/infiniband 2>/dev/null | grep -v :) ;;
        *:DIR | *:FILE | *:RUN | *:XML) compopt -o default ;;
        esac
    elif [[ $command == measuring ]]; then
        choices=$commands
    elif [[ $command == check || $command == compare || $command == report ]]; then
        compopt -o default
    fi

    COMPREPLY=()
    for word in $choices; do
        [[ $earlier$word != "$typed"* ]] || COMPREPLY+=("$earlier$word")
    done
}

complete -F _meshbw meshbw
